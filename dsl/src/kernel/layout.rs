//! Where a launch puts a kernel's arguments. Only the runtime reads this.

use std::ops::Range;

use wgweave_ir::TextureType;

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
    /// A value.
    Parameter {
        /// Where each of its words goes.
        words: Vec<usize>,
        /// It has no Rust type, so any value with the same scalars will do.
        by_scalars: bool,
    },
}

/// A texture, and how it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextureLayout {
    /// Where the WGSL declares it.
    pub slot: Slot,
    /// Its format, and whether it is written.
    pub ty: TextureType,
    /// It is read through a sampler.
    pub is_sampled: bool,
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
    /// The WGSL type mixes scalar types, so any tensor may supply its bytes.
    pub mixed: bool,
    /// `Some(others)` if a launch sets every element without reading any, as long as its grid's
    /// x axis and the buffers with these binding indices are at least as long.
    pub overwritten_within: Option<Vec<usize>>,
    /// The words that receive the tensor's shape, one for each axis that it must have.
    pub shape: Option<Range<usize>>,
}
