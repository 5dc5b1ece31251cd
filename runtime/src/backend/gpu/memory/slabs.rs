//! Buffers that many small tensors share, once a program holds thousands of them.
//!
//! Each of wgpu's submissions takes time in proportion to the most buffers that the device has ever
//! had at once. Tensors share no sooner, because wgpu's barriers cover whole buffers.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

use super::blocks::{Block, Ids, Memory};

/// With this many blocks in use, small tensors go into slabs.
pub(super) const MAX_OWN_BLOCKS: usize = 2048;
pub(super) const MAX_BLOCK_BYTES: u64 = 128 << 10;

const BLOCKS_PER_SLAB: u64 = 1024;
const MAX_SLAB_BYTES: u64 = 16 << 20;

/// Of each size, so many slabs with room are searched, and are kept though they are empty.
const SPARE_SLABS: usize = 2;

#[derive(Default)]
pub(super) struct Slabs {
    by_id: FxHashMap<u64, Slab>,
    /// The size of its blocks and the id of each slab that has a free one.
    with_room: BTreeSet<(u64, u64)>,
}

struct Slab {
    /// Oldest first.
    free: VecDeque<Block>,
    blocks: usize,
}

impl Slabs {
    /// The size of a slab whose blocks are `stride` bytes apart.
    pub fn bytes_for(stride: u64) -> u64 {
        (stride * BLOCKS_PER_SLAB).min(MAX_SLAB_BYTES)
    }

    pub fn add(&mut self, ids: &mut Ids, buffer: &wgpu::Buffer, size: u64, stride: u64) {
        let id = ids.next();
        let block = |position| Block {
            offset: position * stride,
            slab: Some(id),
            ..Block::new(ids.next(), Memory::Buffer(buffer.clone()), size)
        };
        let free = VecDeque::from_iter((0..buffer.size() / stride).map(block));
        self.by_id.insert(id, Slab { blocks: free.len(), free });
        self.with_room.insert((size, id));
    }

    pub fn take(&mut self, size: u64, is_ready: impl Fn(&Block) -> bool) -> Option<Block> {
        let mut newest = self.with_room.range((size, 0)..(size + 1, 0)).rev().take(SPARE_SLABS);
        let &(_, id) = newest.find(|(_, id)| self.by_id[id].free.front().is_some_and(&is_ready))?;
        let free = &mut self.by_id.get_mut(&id)?.free;
        if free.len() == 1 {
            self.with_room.remove(&(size, id));
        }
        free.pop_front()
    }

    /// Gives the slab's blocks, if it is now empty and is not needed.
    pub fn put(&mut self, id: u64, block: Block) -> Vec<Block> {
        let (size, slab) =
            (block.size, self.by_id.get_mut(&id).expect("a slab outlives its blocks"));
        slab.free.push_back(Block { needs_zeros: true, ..block });
        self.with_room.insert((size, id));
        let is_empty = slab.free.len() == slab.blocks;
        match is_empty && self.with_room.range((size, 0)..(size + 1, 0)).nth(SPARE_SLABS).is_some()
        {
            true => self.remove(size, id),
            false => Vec::new(),
        }
    }

    /// Gives the blocks of every empty slab.
    pub fn remove_empty(&mut self) -> Vec<Block> {
        let is_empty = |(_, id): &(u64, u64)| self.by_id[id].free.len() == self.by_id[id].blocks;
        let empty = Vec::from_iter(self.with_room.iter().copied().filter(is_empty));
        empty.into_iter().flat_map(|(size, id)| self.remove(size, id)).collect()
    }

    fn remove(&mut self, size: u64, id: u64) -> Vec<Block> {
        self.with_room.remove(&(size, id));
        self.by_id.remove(&id).map_or(Vec::new(), |slab| slab.free.into())
    }
}
