//! What can be wrong with a launch's arguments.

use super::suggest::{advice, quoted};

/// The cause of an [`Error::Argument`](crate::Error::Argument).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArgumentError {
    /// Some arguments were not given.
    #[error("nothing was passed for {}; pass every argument of the kernel", quoted(names))]
    #[non_exhaustive]
    Missing {
        /// Their names.
        names: Vec<String>,
    },
    /// The kernel has no argument of this name.
    #[error("there is no argument `{name}`; {}", advice("the kernel takes", suggestion.as_deref(), known))]
    #[non_exhaustive]
    Unknown {
        /// The name given.
        name: String,
        /// The name that was probably meant.
        suggestion: Option<String>,
        /// The kernel's arguments.
        known: Vec<String>,
    },
    /// A name was given twice.
    #[error("`{name}` was passed twice; pass it once")]
    #[non_exhaustive]
    Repeated {
        /// The name.
        name: String,
    },
    /// An argument has the wrong type.
    #[error("`{name}` was given a `{found}`; pass a `{expected}`")]
    #[non_exhaustive]
    WrongType {
        /// The argument.
        name: String,
        /// The type that it takes.
        expected: String,
        /// The type that it was given.
        found: String,
    },
    /// The fields of a Rust type do not lie as those of the type that existing WGSL declares.
    #[error("`{name}` was given a `{found}`, but {detail}")]
    #[non_exhaustive]
    Layout {
        /// The argument.
        name: String,
        /// The type that it was given.
        found: String,
        /// The first field that differs, and the remedy.
        detail: String,
    },
    /// A render pipeline cannot use a tensor where it lies.
    #[error("`{name}` cannot be bound for drawing, since {detail}")]
    #[non_exhaustive]
    Unbindable {
        /// The argument.
        name: String,
        /// The cause, and the remedy.
        detail: String,
    },
    /// A selector was given a tensor or a texture.
    #[error(
        "`{name}` was given a `{found}`; pass a selector slices, or launch on the tensor's device"
    )]
    #[non_exhaustive]
    NoSlice {
        /// The argument.
        name: String,
        /// The type that it was given.
        found: String,
    },
    /// A buffer that the kernel may write was given a `&Tensor`.
    #[error("the kernel may write to `{name}`, which was passed with `&`; pass it with `&mut`")]
    #[non_exhaustive]
    ReadOnly {
        /// The argument.
        name: String,
    },
    /// One tensor was bound twice, or two views overlap, and the kernel may write to one.
    #[error(
        "`{first}` and `{second}` share elements, and the kernel may write to them; \
         pass two tensors, or write a kernel that works in place"
    )]
    #[non_exhaustive]
    Aliased {
        /// One argument.
        first: String,
        /// The other.
        second: String,
    },
    /// A tensor belongs to another device.
    #[error("`{name}` is on another device; copy it with `tensor.copy_to(&device)`")]
    #[non_exhaustive]
    OtherDevice {
        /// The argument.
        name: String,
    },
    /// A `usize` needs more than 32 bits.
    #[error("`{name}` is {value}, and a kernel's `usize` is 32 bits wide; pass at most 4294967295")]
    #[non_exhaustive]
    UsizeTooLarge {
        /// The argument.
        name: String,
        /// Its value.
        value: u64,
    },
    /// An `isize` needs more than 32 bits.
    #[error(
        "`{name}` is {value}, and a kernel's `isize` is 32 bits wide; pass what fits in an `i32`"
    )]
    #[non_exhaustive]
    IsizeTooLarge {
        /// The argument.
        name: String,
        /// Its value.
        value: i64,
    },
    /// An `NdSlice` was given a tensor with another number of axes.
    #[error(
        "`{name}` is an `NdSlice` of rank {rank}, and was given a tensor of shape {shape:?}; \
         `reshape` it, or make it with `tensor_with_shape`"
    )]
    #[non_exhaustive]
    WrongRank {
        /// The argument.
        name: String,
        /// The number of axes that it takes.
        rank: usize,
        /// The shape that it was given.
        shape: Vec<usize>,
    },
    /// A tensor of scalars is not a whole number of the buffer's vectors.
    #[error(
        "`{name}` has {len} elements, which is not a whole number of `{vector}`s; pad the tensor"
    )]
    #[non_exhaustive]
    PartialVector {
        /// The argument.
        name: String,
        /// The tensor's length.
        len: usize,
        /// The type of the buffer's elements.
        vector: String,
    },
    /// The tensor of an [`IndirectGrid`](crate::IndirectGrid) has this many elements.
    #[error("the indirect grid's tensor has {0} elements; give it one for each axis, so 1, 2 or 3")]
    IndirectAxes(usize),
    /// A tensor is not a whole value of the type that a WGSL kernel declares.
    #[error(
        "`{name}` has {bytes} bytes, and its WGSL type takes {min_bytes} or more, \
         in steps of {stride}; pad the tensor"
    )]
    #[non_exhaustive]
    WrongSize {
        /// The argument.
        name: String,
        /// The tensor's size.
        bytes: u64,
        /// The smallest size that fits.
        min_bytes: u64,
        /// The difference between sizes that fit.
        stride: u64,
    },
}
