//! The memory of every tensor and texture, and what the recording knows of it.
//!
//! A block is free as soon as its tensor is dropped, since the next owner's work is recorded after
//! the last one's. It is kept for reuse, because wgpu makes and drops buffers slowly.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::slabs::Slabs;
use crate::backend::Pool;
use crate::backend::gpu::{Allocation, BatchId};

#[derive(Clone, PartialEq)]
pub(crate) enum Memory {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
}

impl Memory {
    /// Frees it once what has been submitted has run.
    pub fn destroy(&self) {
        match self {
            Self::Buffer(buffer) => buffer.destroy(),
            Self::Texture(view) => view.texture().destroy(),
        }
    }
}

/// What memory is for, which decides the block that it gets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// It may get a block that the open batch uses. The block then does not depend on where batches
    /// end, and a loop finds its bind groups again.
    Tensor,
    /// It is uploaded to or read at once, which would end a batch that uses its block.
    Transfer,
}

/// A texture, a buffer, or part of a slab.
pub(crate) struct Block {
    pub id: u64,
    pub memory: Memory,
    /// Where it starts in its buffer.
    pub offset: u64,
    pub size: u64,
    /// The slab that it is part of.
    pub slab: Option<u64>,
    /// What it was last taken for.
    pub purpose: Purpose,
    /// The last batch that uses it in any way.
    pub used_in: BatchId,
    /// The last batch that uses it after its uploads: in a launch, or in a copy to the host.
    pub bound_in: BatchId,
    /// The last batch that copies it to the host.
    pub read_in: BatchId,
    /// It still holds a former owner's data.
    pub needs_zeros: bool,
    /// The application holds it too. This is set when its allocation is dropped.
    pub is_shared: bool,
}

#[derive(Default)]
pub(crate) struct Blocks {
    /// By the key of each one's allocation.
    pub(super) held: FxHashMap<u64, Block>,
    pub pool: Pool<Block>,
    pub(super) slabs: Slabs,
    pub(super) ids: Ids,
}

/// Numbers blocks, slabs and allocations, from 1.
#[derive(Default)]
pub(super) struct Ids(u64);

impl Ids {
    pub fn next(&mut self) -> u64 {
        self.0 += 1;
        self.0
    }
}

impl Block {
    /// wgpu fills new memory with zeros itself.
    pub(super) fn new(id: u64, memory: Memory, size: u64) -> Self {
        let (offset, slab, used_in, bound_in, read_in, needs_zeros, is_shared) = Default::default();
        let purpose = Purpose::Tensor;
        Self {
            id,
            memory,
            offset,
            size,
            slab,
            purpose,
            used_in,
            bound_in,
            read_in,
            needs_zeros,
            is_shared,
        }
    }

    /// `None` for a texture.
    pub fn buffer(&self) -> Option<&wgpu::Buffer> {
        match &self.memory {
            Memory::Buffer(buffer) => Some(buffer),
            Memory::Texture(_) => None,
        }
    }
}

impl Index<&Allocation> for Blocks {
    type Output = Block;

    fn index(&self, allocation: &Allocation) -> &Block {
        &self.held[&allocation.key]
    }
}

impl IndexMut<&Allocation> for Blocks {
    fn index_mut(&mut self, allocation: &Allocation) -> &mut Block {
        self.held.get_mut(&allocation.key).expect("an allocation has a block until it is dropped")
    }
}
