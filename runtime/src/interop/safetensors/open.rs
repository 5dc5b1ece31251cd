//! Reads the header of a file, and the index of a model that is sharded over several.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Component, Path};
use std::sync::Arc;

use safetensors::tensor::Metadata;

use super::source::Source;
use super::{Entry, TensorFile};
use crate::{Error, Result};

/// A file up to this size is read at once, so that nothing which happens to it later matters.
const MAX_READ_AT_ONCE: u64 = 64 << 20;

/// The format's own limit, which serves for an index too.
pub(super) const MAX_HEADER_BYTES: u64 = 100_000_000;

/// The header follows its own length.
pub(super) const PREFIX_BYTES: u64 = size_of::<u64>() as u64;

#[derive(serde::Deserialize)]
struct Index {
    /// The shard of each tensor.
    weight_map: BTreeMap<String, String>,
}

impl TensorFile {
    /// Opens a safetensors file, or the shards that an index such as `model.safetensors.index.json`
    /// lists, and checks their headers.
    ///
    /// Shards, and a file of over 64 MiB, stay open and are read as tensors are loaded. Such a file
    /// may be deleted or [saved](Self::save) over meanwhile. If it is written in place, loading fails.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) {
            true => Self::open_shards(path),
            false => Self::open_one(path, MAX_READ_AT_ONCE),
        }
    }

    fn open_one(path: &Path, read_up_to: u64) -> Result<Self> {
        let damaged = |cause: &dyn Display| {
            let detail = format!(
                "is damaged, or is no safetensors file ({cause}); copy or download it again"
            );
            Error::file(path, detail)
        };
        let (source, buffer) = (Arc::new(Source::open(path, read_up_to)?), &mut Vec::new());
        let rest =
            source.len().checked_sub(PREFIX_BYTES).ok_or_else(|| damaged(&"it has no header"))?;
        let header_bytes: u64 =
            bytemuck::pod_read_unaligned(source.read(0, PREFIX_BYTES as usize, buffer)?);
        if header_bytes > rest.min(MAX_HEADER_BYTES) {
            return Err(damaged(&"it does not start with the length of a header"));
        }
        let header = source.read(PREFIX_BYTES, header_bytes as usize, buffer)?;
        // This checks that the tensors follow each other with no gaps, each as long as its shape says.
        let header: Metadata = serde_json::from_slice(header).map_err(|error| damaged(&error))?;
        let (listed, found) = (header.data_len() as u64, rest - header_bytes);
        if listed != found {
            return Err(damaged(&format!(
                "its header lists {listed} bytes of tensors, and {found} follow"
            )));
        }
        let entries = header.tensors().into_iter().map(|(name, it)| {
            let (start, end) = it.data_offsets;
            let (dtype, shape, source) = (it.dtype, it.shape.clone(), Arc::clone(&source));
            let (start, bytes) = (PREFIX_BYTES + header_bytes + start as u64, end - start);
            (name, Entry { dtype, shape, source, start, bytes })
        });
        let metadata = header.metadata().clone().into_iter().flatten().collect();
        Ok(Self { path: Some(path.to_owned()), entries: entries.collect(), metadata })
    }

    fn open_shards(path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn Display| {
            let detail = format!(
                "is no index of a sharded model ({cause}); open a `.safetensors` file, or the `.safetensors.index.json` beside its shards"
            );
            Error::file(path, detail)
        };
        let (source, buffer) = (Source::open(path, 0)?, &mut Vec::new());
        if source.len() > MAX_HEADER_BYTES {
            return Err(refuse(&format!("it has over {MAX_HEADER_BYTES} bytes")));
        }
        let text = source.read(0, source.len() as usize, buffer)?;
        // Some editors save a byte order mark.
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if [[0xff, 0xfe], [0xfe, 0xff]].iter().any(|mark| text.starts_with(mark)) {
            return Err(Error::file(path, "is UTF-16; save it as UTF-8".into()));
        }
        let Index { weight_map } = serde_json::from_slice(text).map_err(|error| refuse(&error))?;

        let mut shards = BTreeMap::new();
        for shard in BTreeSet::from_iter(weight_map.values()) {
            let is_within = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            if !Path::new(shard).components().all(is_within) {
                return Err(refuse(&format!("the shard `{shard}` is outside its folder")));
            }
            shards.insert(shard, Self::open_one(&path.with_file_name("").join(shard), 0)?);
        }
        let mut model = Self { path: Some(path.to_owned()), ..Self::default() };
        for (name, shard) in &weight_map {
            let entry = shards.get_mut(shard).and_then(|it| it.entries.remove(name)).ok_or_else(|| {
                model.fault(name, format!("is not in `{shard}`, where the index puts it; copy or download both again"))
            })?;
            model.entries.insert(name.clone(), entry);
        }
        model.metadata.extend(shards.into_values().rev().flat_map(|shard| shard.metadata));
        Ok(model)
    }
}
