//! Keeps the blocks of dropped tensors for new ones, since both back ends make them slowly.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::MemoryStats;

/// With no limit set, the pool keeps this much, or as much as tensors have ever held at once.
const MIN_KEPT_BYTES: u64 = 256 << 20;

/// Each block costs more than its bytes, so the pool keeps only this many, or as many as tensors
/// have ever held at once.
const MIN_KEPT_BLOCKS: usize = 4096;

/// Eight sizes for each power of two, so that at most an eighth of a block is spare.
pub(crate) fn size_class(bytes: u64) -> u64 {
    let bytes = bytes.max(256);
    bytes.next_multiple_of(1 << (bytes.ilog2() - 3))
}

pub(crate) struct Pool<Block> {
    /// By size, oldest first, each with the time at which it was freed.
    free: FxHashMap<u64, VecDeque<(u64, Block)>>,
    clock: u64,
    free_bytes: u64,
    held_bytes: u64,
    peak_bytes: u64,
    limit: Option<u64>,
    free_blocks: usize,
    pub held_blocks: usize,
    peak_blocks: usize,
    pub created: u64,
}

impl<Block> Default for Pool<Block> {
    fn default() -> Self {
        let (free, clock, free_bytes, held_bytes, peak_bytes, limit, created) = Default::default();
        let (free_blocks, held_blocks, peak_blocks) = Default::default();
        Self {
            free,
            clock,
            free_bytes,
            held_bytes,
            peak_bytes,
            limit,
            free_blocks,
            held_blocks,
            peak_blocks,
            created,
        }
    }
}

impl<Block> Pool<Block> {
    pub fn limit(&self) -> u64 {
        self.limit.unwrap_or(self.peak_bytes.max(MIN_KEPT_BYTES))
    }

    pub fn set_limit(&mut self, bytes: u64) {
        self.limit = Some(bytes);
    }

    /// The oldest of this size, if that is ready.
    pub fn take(&mut self, size: u64, is_ready: impl Fn(&Block) -> bool) -> Option<Block> {
        let (_, block) = self.free.get_mut(&size)?.pop_front_if(|(_, block)| is_ready(block))?;
        self.free_bytes -= size;
        self.free_blocks -= 1;
        self.hold(size);
        Some(block)
    }

    /// A tensor has a block that the pool could not supply.
    pub fn note_created(&mut self, size: u64) {
        self.created += 1;
        self.hold(size);
    }

    fn hold(&mut self, size: u64) {
        self.held_blocks += 1;
        self.peak_blocks = self.peak_blocks.max(self.held_blocks);
        self.hold_bytes(size);
    }

    /// A tensor has memory that is no block of the pool's.
    pub fn hold_bytes(&mut self, size: u64) {
        self.held_bytes += size;
        self.peak_bytes = self.peak_bytes.max(self.held_bytes);
    }

    /// A tensor has let go of its block.
    pub fn release(&mut self, size: u64) {
        self.held_blocks -= 1;
        self.release_bytes(size);
    }

    pub fn release_bytes(&mut self, size: u64) {
        self.held_bytes -= size;
    }

    pub fn put(&mut self, size: u64, block: Block) {
        self.free_bytes += size;
        self.free_blocks += 1;
        self.clock += 1;
        self.free.entry(size).or_default().push_back((self.clock, block));
    }

    /// Gives up the longest unused blocks, until `keep` bytes are left.
    pub fn shrink(&mut self, keep: u64) -> Vec<Block> {
        let mut dropped = Vec::new();
        while self.free_bytes > keep || self.free_blocks > self.peak_blocks.max(MIN_KEPT_BLOCKS) {
            let sizes = self.free.iter_mut().filter(|(_, blocks)| !blocks.is_empty());
            let Some((size, blocks)) = sizes.min_by_key(|(_, blocks)| blocks[0].0) else { break };
            self.free_bytes -= size;
            self.free_blocks -= 1;
            dropped.extend(blocks.pop_front().map(|(_, block)| block));
        }
        dropped
    }

    pub fn stats(&self) -> MemoryStats {
        MemoryStats {
            used_bytes: self.held_bytes,
            peak_bytes: self.peak_bytes,
            pooled_bytes: self.free_bytes,
            pool_limit: self.limit(),
            staging_bytes: 0,
            driver_bytes: None,
        }
    }
}
