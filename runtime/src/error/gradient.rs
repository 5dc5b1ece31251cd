//! Why a tape gives no gradient, or a check finds a wrong one.

use super::Error;

/// The cause of an [`Error::Gradient`]. A kernel that has no derivative gives an [`Error::Build`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GradientError {
    /// The gradient of a tensor was asked for, and the tape did not watch it.
    #[error(
        "the tape did not watch this tensor, or it holds no floats; call `tape.watch` before the work that reads it"
    )]
    NotWatched,
    /// The gradient of a parameter was asked for, and no recorded launch has it.
    #[error(
        "no recorded launch has a watched parameter `{name}: {ty}`; call `tape.watch_parameter` first, and ask for the type that the kernel declares"
    )]
    #[non_exhaustive]
    UnknownParameter {
        /// The name asked for.
        name: String,
        /// The type asked for.
        ty: String,
    },
    /// Nothing that the tape has recorded leads from what it watches to the result.
    #[error(
        "this tensor depends on nothing that the tape watches; call `tape.watch` first, and then compute it within `tape.record`, on the same thread"
    )]
    NotRecorded,
    /// `backward` was given more or less than one float.
    #[error(
        "`backward` takes a tensor of one float, and this is a `{found}`; sum it first, or pass its gradient to `backward_with`"
    )]
    #[non_exhaustive]
    NotScalar {
        /// The tensor's type and shape.
        found: String,
    },
    /// A tensor was written between two recorded uses, by a command that the tape did not see.
    #[error(
        "a gradient must pass through a tensor that was changed outside `tape.record`; record that too, or use a new tape after each update"
    )]
    ChangedOutside,
    /// A tensor's floats were written or read as another type.
    #[error(
        "a gradient must pass through a tensor that is used both as `{first}` and as `{second}`; convert it with a kernel, in place of `reinterpret`"
    )]
    #[non_exhaustive]
    Reinterpreted {
        /// The type that its gradient is of.
        first: String,
        /// The other type.
        second: String,
    },
    /// One tape recorded within another's `record`.
    #[error(
        "another tape recorded while this one did, so this one has missed launches; use one tape at a time"
    )]
    NestedTapes,
    /// A tape was used both within the recording of a sequence and outside it.
    #[error(
        "this tape was used both within `Device::record` and outside it; make it, record it and call `backward` in one place"
    )]
    OtherSequence,
    /// A parameter of a launch that has a [`Rule`](crate::gradient::Rule) was exposed.
    #[error(
        "a sequence exposes a parameter of an operation whose gradient would not see the new value; pass that value in a tensor, or record a sequence for each"
    )]
    ExposedInRule,
    /// The size of a launch's log depends on the data, and the host could not wait to learn it.
    #[error(
        "the gradient of kernel `{kernel}` needs a log whose size depends on the data, and that cannot be measured in a sequence, in a browser, or with a texture to write; give its loops bounds that are parameters or lengths, or keep what it reads back in a variable"
    )]
    #[non_exhaustive]
    UnmeasuredLog {
        /// The kernel's name.
        kernel: String,
    },
    /// A texture that a backward kernel reads has been written since its launch.
    #[error(
        "a gradient needs what a texture held before it was overwritten; write to another texture, or use a tensor"
    )]
    TextureOverwritten,
    /// A [`GradientCheck`](crate::gradient::GradientCheck) has failed.
    #[error(
        "the gradient of `{argument}{element}` is {found}, and finite differences give {expected}"
    )]
    #[non_exhaustive]
    Mismatch {
        /// The argument's name.
        argument: String,
        /// The indices and fields within it, such as `[2].mass`.
        element: String,
        /// What the tape gave.
        found: f64,
        /// The central difference.
        expected: f64,
    },
}

impl From<GradientError> for Error {
    fn from(fault: GradientError) -> Self {
        Self::Gradient(fault)
    }
}
