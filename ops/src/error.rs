//! Why an operation is refused.

use std::fmt;
use std::sync::Arc;

/// A `Result` whose error is that of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. It has changed no tensor.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two shapes do not go together.
    #[error("`{operation}` cannot take the shapes {left:?} and {right:?}: {rule}")]
    #[non_exhaustive]
    Shapes {
        /// The operation's name.
        operation: String,
        /// The first shape.
        left: Vec<usize>,
        /// The second.
        right: Vec<usize>,
        /// What they must be.
        rule: String,
    },
    /// The operation takes no tensor of this shape.
    #[error("`{operation}` cannot take the shape {shape:?}: {rule}")]
    #[non_exhaustive]
    Shape {
        /// The operation's name.
        operation: String,
        /// The shape.
        shape: Vec<usize>,
        /// What it must be.
        rule: String,
    },
    /// The tensor has no such axis.
    #[error(
        "`{operation}`: the shape {shape:?} has no axis {axis}; choose from -{} to {}",
        shape.len().max(1), shape.len().max(1) - 1
    )]
    #[non_exhaustive]
    Axis {
        /// The operation's name.
        operation: String,
        /// The axis asked for.
        axis: isize,
        /// The tensor's shape.
        shape: Vec<usize>,
    },
    /// An argument that is no tensor has a value that the operation cannot take.
    #[error("`{operation}` cannot take {argument}: {rule}")]
    #[non_exhaustive]
    Argument {
        /// The operation's name.
        operation: String,
        /// The argument, with its value.
        argument: String,
        /// What it must be.
        rule: String,
    },
    /// The tensors are not all on one device.
    #[error("`{operation}` has tensors on two devices; bring them together with `copy_to`")]
    #[non_exhaustive]
    OtherDevice {
        /// The operation's name.
        operation: String,
    },
    /// Every operand is a plain value, so there is no device to run on.
    #[error("`{operation}` has only plain values; make one of them a tensor")]
    #[non_exhaustive]
    NoTensor {
        /// The operation's name.
        operation: String,
    },
    /// A [`Tuner`](crate::Tuner) had nothing to choose from.
    #[error("`{name}` has no candidates to tune; give at least one")]
    #[non_exhaustive]
    NoCandidates {
        /// What was to be tuned.
        name: String,
    },
    /// A [`Tuner`](crate::Tuner) would have to wait for a browser's GPU.
    #[error(
        "timing `{name}` would have to block, which a browser does not allow; use `tuner.pick_async(..).await`"
    )]
    #[non_exhaustive]
    Untimed {
        /// What was to be tuned.
        name: String,
    },
    /// The device refused or failed.
    #[error(transparent)]
    Runtime(wgweave::Error),
}

impl Error {
    pub(crate) fn shapes(name: &str, left: &[usize], right: &[usize], rule: &str) -> Self {
        let (operation, rule) = (name.to_owned(), rule.to_owned());
        Self::Shapes { operation, left: left.to_vec(), right: right.to_vec(), rule }
    }

    pub(crate) fn argument(name: &str, argument: &str, rule: &str) -> Self {
        let (operation, argument) = (name.to_owned(), argument.to_owned());
        Self::Argument { operation, argument, rule: rule.to_owned() }
    }

    pub(crate) fn shape(name: &str, shape: &[usize], rule: &str) -> Self {
        Self::Shape { operation: name.to_owned(), shape: shape.to_vec(), rule: rule.to_owned() }
    }
}

/// Lets `?` follow an operation in the closure of [`Device::record`](wgweave::Device::record).
impl From<Error> for wgweave::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Runtime(error) => error,
            own => Self::External(Arc::new(own)),
        }
    }
}

impl From<wgweave::Error> for Error {
    fn from(error: wgweave::Error) -> Self {
        let own = match &error {
            wgweave::Error::External(external) => external.downcast_ref::<Self>().cloned(),
            _ => None,
        };
        own.unwrap_or(Self::Runtime(error))
    }
}

impl From<wgweave::BuildError> for Error {
    fn from(error: wgweave::BuildError) -> Self {
        Self::Runtime(error.into())
    }
}

// `main` and `unwrap` print errors with `Debug`, and should explain them too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
