//! Why a model or a text cannot be used.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A `Result` whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each names its cause and a remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file is missing, damaged, or holds something else.
    #[error("`{}` {detail}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        detail: String,
    },
    /// A file of the model did not arrive.
    #[error(
        "`{url}` cannot be downloaded: {cause}. Try again, or give --model a folder that has the \
         model's files"
    )]
    Download {
        /// Its address.
        url: String,
        /// What happened.
        cause: String,
    },
    /// What was asked of the model does not fit it.
    #[error("{0}")]
    Request(String),
    /// The device refused or failed.
    #[error(transparent)]
    Device(#[from] wgweave::Error),
}

impl Error {
    /// `detail` follows the path, as the rest of a sentence.
    pub fn file(path: &Path, detail: impl Display) -> Self {
        Self::File { path: path.to_owned(), detail: detail.to_string() }
    }

    /// A file that its format does not allow.
    pub fn damaged(path: &Path, cause: impl Display) -> Self {
        Self::file(path, format!("is damaged ({cause}); copy or download it again"))
    }

    /// A file that could not be read.
    pub fn unreadable(path: &Path, cause: std::io::Error) -> Self {
        Self::file(path, format!("cannot be read: {cause}"))
    }

    /// A file that could not be written.
    pub fn unwritable(path: &Path, cause: std::io::Error) -> Self {
        Self::file(path, format!("cannot be written: {cause}"))
    }
}

impl From<wgweave_ops::Error> for Error {
    fn from(error: wgweave_ops::Error) -> Self {
        Self::Device(error.into())
    }
}
