//! What can be wrong with a sequence, as it is recorded or evaluated.

use super::{ArgumentError, Error, advice, nearest};

/// The cause of an [`Error::Sequence`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SequenceError {
    /// The recording did something that cannot be a step.
    #[error(
        "nothing runs while it is recorded, so it cannot {what}; do that before or after, and \
         name results with `download`"
    )]
    #[non_exhaustive]
    NotRecordable {
        /// What it did.
        what: &'static str,
    },
    /// A tensor that the recording made was used before any evaluation.
    #[error("it made this tensor, and has not been evaluated; evaluate it first")]
    NotEvaluated,
    /// A parameter was exposed, and the last step is no launch.
    #[error("`{name}` does not follow a launch; expose a parameter right after its launch")]
    #[non_exhaustive]
    NoLaunch {
        /// The parameter.
        name: String,
    },
    /// The last launch has no such parameter.
    #[error("`{kernel}` has no parameter `{name}`; {}", advice("it has", nearest(name, known).as_deref(), known))]
    #[non_exhaustive]
    UnknownParameter {
        /// The launch's kernel.
        kernel: String,
        /// The name given.
        name: String,
        /// The kernel's parameters.
        known: Vec<String>,
    },
    /// Two uploads or downloads have one name, or two parameters of different types do.
    #[error("`{name}` already names something else; choose another name")]
    #[non_exhaustive]
    NameTaken {
        /// The name.
        name: String,
    },
    /// A tensor, or another sequence, belongs to another device.
    #[error("`{name}` is on another device; use one device for all of a sequence's work")]
    #[non_exhaustive]
    OtherDevice {
        /// The upload, download or sequence.
        name: String,
    },
    /// An evaluation gave a name that is no upload and no exposed parameter.
    #[error("no upload or exposed parameter is named `{name}`; {}", advice("it takes", nearest(name, known).as_deref(), known))]
    #[non_exhaustive]
    UnknownInput {
        /// The name given.
        name: String,
        /// The sequence's inputs.
        known: Vec<String>,
    },
    /// An evaluation gave nothing for an upload.
    #[error("nothing was passed for `{name}`; pass every upload to each evaluation")]
    #[non_exhaustive]
    Missing {
        /// The upload.
        name: String,
    },
    /// An input was given twice, or has the wrong type, as a launch's argument can.
    #[error(transparent)]
    Argument(ArgumentError),
    /// A slice is not as long as its upload or download.
    #[error(
        "`{name}` was recorded with {expected} elements, and was given {found}; pass that many, or record a sequence for this size"
    )]
    #[non_exhaustive]
    WrongLength {
        /// The upload or download.
        name: String,
        /// Its length.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// No download has this name.
    #[error("no download is named `{name}`; {}", advice("it gives", nearest(name, known).as_deref(), known))]
    #[non_exhaustive]
    UnknownOutput {
        /// The name given.
        name: String,
        /// The sequence's downloads.
        known: Vec<String>,
    },
    /// A download was asked for as another type.
    #[error("`{name}` holds `{element}`, and was read as `{asked}`; read it as `{element}`")]
    #[non_exhaustive]
    OutputType {
        /// The download.
        name: String,
        /// The type of its elements.
        element: String,
        /// The type asked for.
        asked: String,
    },
}

impl SequenceError {
    pub(crate) fn of(self, sequence: &str) -> Error {
        Error::Sequence { sequence: sequence.to_owned(), fault: self }
    }
}
