//! Where the bytes of stored tensors are: in the host's memory, or in a file that stays open.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::platform::files::File;
use crate::{Error, Result};

/// A file is read, and not mapped, since another program could change a mapping under us.
pub(super) enum Source {
    Memory(Vec<u8>),
    File { file: Mutex<File>, path: PathBuf, opened_as: Stamp },
}

/// A file's length, and when it was last written.
type Stamp = (u64, Option<SystemTime>);

fn stamp(file: &File) -> io::Result<Stamp> {
    file.metadata().map(|it| (it.len(), it.modified().ok()))
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    Error::file(path, format!("cannot be read: {error}"))
}

impl Source {
    /// A file of at most `read_up_to` bytes is read at once, and so is a pipe.
    pub fn open(path: &Path, read_up_to: u64) -> Result<Self> {
        let open = || {
            let mut file = File::open(path)?;
            let opened_as = stamp(&file)?;
            if file.metadata()?.is_file() && opened_as.0 > read_up_to {
                return Ok(Self::File { file: file.into(), path: path.to_owned(), opened_as });
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map(|_| Self::Memory(bytes))
        };
        open().map_err(|error| unreadable(path, error))
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File { opened_as, .. } => opened_as.0,
        }
    }

    /// Bytes that lie within it. Those of a file are put in `buffer`.
    pub fn read<'a>(&'a self, start: u64, len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let (mut file, path, opened_as) = match self {
            Self::Memory(bytes) => return Ok(&bytes[start as usize..][..len]),
            Self::File { file, path, opened_as } => (file.lock(), path, opened_as),
        };
        buffer.resize(len, 0);
        let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(buffer));
        if stamp(&file).is_ok_and(|now| now != *opened_as) {
            return Err(Error::file(path, "has changed since it was opened; open it again".into()));
        }
        read.map(|()| &buffer[..]).map_err(|error| unreadable(path, error))
    }
}
