//! Writes a file, a piece at a time.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use safetensors::tensor::{Metadata, TensorInfo};

use super::open::{MAX_HEADER_BYTES, PREFIX_BYTES};
use super::{Entry, PIECE_BYTES, TensorFile};
use crate::platform::files;
use crate::{Error, Result};

/// The metadata that says how wgweave wrote a file. Files without it are read too.
const VERSION: (&str, &str) = ("wgweave_format", "1");

/// Python's `transformers` refuses metadata that does not say whose layout the tensors have.
const USUAL_FORMAT: (&str, &str) = ("format", "pt");

impl TensorFile {
    /// Writes every tensor and the metadata to one file, and syncs it. An existing file, or the one
    /// that a link leads to, is replaced whole or not at all.
    ///
    /// The metadata gains `"wgweave_format": "1"`, and `"format": "pt"` unless it has a `format`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let saved = files::replace(path, |file| self.write(&mut BufWriter::new(file)));
        // A failure to read a tensor names the file that it was in.
        saved.map_err(|error| {
            error
                .downcast()
                .unwrap_or_else(|error| Error::file(path, format!("cannot be written: {error}")))
        })
    }

    fn write(&self, file: &mut impl Write) -> io::Result<()> {
        // The widest types come first, so that every tensor is aligned for a reader that maps the file.
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_by_key(|(_, entry)| Reverse(entry.dtype));
        let header = self.header(&entries)?;
        file.write_all(&(header.len() as u64).to_le_bytes())?;
        file.write_all(&header)?;
        let buffer = &mut Vec::new();
        for (_, entry) in entries {
            for start in (0..entry.bytes).step_by(PIECE_BYTES) {
                let piece = entry.read(start, PIECE_BYTES.min(entry.bytes - start), buffer);
                file.write_all(piece.map_err(io::Error::other)?)?;
            }
        }
        file.flush()
    }

    fn header(&self, entries: &[(&String, &Entry)]) -> io::Result<Vec<u8>> {
        let owned = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
        let metadata =
            [USUAL_FORMAT].into_iter().chain(self.metadata()).chain([VERSION]).map(owned);
        let tensors = entries.iter().scan(0, |end, &(name, Entry { dtype, shape, bytes, .. })| {
            *end += bytes;
            let (dtype, shape, data_offsets) = (*dtype, shape.clone(), (*end - bytes, *end));
            Some((name.clone(), TensorInfo { dtype, shape, data_offsets }))
        });
        let header = Metadata::new(Some(HashMap::from_iter(metadata)), tensors.collect());
        let mut header = serde_json::to_vec(&header.map_err(io::Error::other)?)?;
        header.resize(header.len().next_multiple_of(PREFIX_BYTES as usize), b' ');
        match header.len() as u64 <= MAX_HEADER_BYTES {
            true => Ok(header),
            false => Err(io::Error::other(format!(
                "its names and metadata take over {MAX_HEADER_BYTES} bytes, which is the format's limit"
            ))),
        }
    }
}
