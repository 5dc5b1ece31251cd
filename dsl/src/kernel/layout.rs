//! Where a launch puts a kernel's arguments. Only the runtime reads this.

use std::ops::Range;

use naga::{ImageClass, ImageDimension, StorageAccess};
use wgweave_ir::{Edge, TextureFormat, TextureType};

use crate::wgsl::import::{storage_format, texture_shape};

/// What a launch needs to know about a kernel as a whole, on any device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// How many four-byte words the launch fills with its parameters.
    pub words: usize,
    /// The size of the buffer for `println!` and `assert!`, if it needs one.
    pub message_words: Option<usize>,
    /// It has an assertion, after which an invocation may stop.
    pub can_fail: bool,
    /// It may run more than a few thousand loop iterations.
    pub has_loops: bool,
    /// Bytes of workgroup memory.
    pub workgroup_memory: u64,
    /// Its invocations can tell which others run beside them.
    pub(crate) needs_workgroups: bool,
}

/// `@group` and `@binding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Slot {
    pub group: u32,
    pub binding: u32,
}

/// Where one argument goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// A storage buffer.
    Buffer(BufferLayout),
    /// A texture.
    Texture(TextureLayout),
    /// A value, in these of the launch's words.
    Parameter(Range<usize>),
    /// A uniform of existing WGSL, or a member of one.
    Uniform {
        /// Its first byte among the launch's words.
        offset: usize,
        /// For a struct, the kernel's bindings that it is made of.
        members: Range<usize>,
    },
    /// An `override` of existing WGSL.
    Override,
    /// A sampler of existing WGSL.
    #[allow(missing_docs)]
    Sampler { slot: Slot, compares: bool },
    /// A tensor that a backward kernel does not need.
    Unused,
}

/// A texture, and how it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct TextureLayout {
    /// Where the WGSL declares it.
    pub slot: Slot,
    pub dimension: ImageDimension,
    pub is_array: bool,
    pub class: ImageClass,
    /// It is read through a sampler that blends.
    pub is_filtered: bool,
}

impl TextureLayout {
    pub(super) fn is_written(&self) -> bool {
        matches!(self.class, ImageClass::Storage { access, .. } if access != StorageAccess::LOAD)
    }

    /// Whether a texture of this format and shape can be bound here.
    pub(super) fn takes(&self, given: &TextureType) -> bool {
        texture_shape(self.dimension, self.is_array) == Some(given.shape)
            && match self.class {
                ImageClass::Storage { format, .. } => format == storage_format(given.format),
                class => class == sampled_class(given.format),
            }
    }
}

/// The class of a texture of this format that is no storage texture.
pub(super) fn sampled_class(format: TextureFormat) -> ImageClass {
    ImageClass::Sampled { kind: naga::Scalar::from(storage_format(format)).kind, multi: false }
}

/// How a sampler reads a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Sampling {
    pub edge: Edge,
    pub blends: bool,
    /// The runtime's number for how it compares depths, if it does.
    pub comparison: Option<u8>,
}

impl Sampling {
    /// That of `sample`.
    pub const fn linear(edge: Edge) -> Self {
        Self { edge, blends: true, comparison: None }
    }
}

/// A storage buffer, and which tensors fit it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BufferLayout {
    /// Where the WGSL declares it.
    pub slot: Slot,
    /// Declared `read_write`.
    pub writable: bool,
    /// The tensor has at least this many bytes,
    pub min_bytes: u64,
    /// and any more come in multiples of this.
    pub stride: u64,
    /// `Some(others)` if a launch sets every element without reading any, as long as its grid's
    /// x axis and the buffers with these binding indices are at least as long.
    pub overwritten_within: Option<Vec<usize>>,
    /// The words that receive the tensor's shape, one for each axis that it must have.
    pub shape: Option<Range<usize>>,
}
