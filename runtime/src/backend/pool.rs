//! Keeps the blocks of dropped tensors for new ones, since both back ends make them slowly.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::MemoryStats;

/// With no limit set, the pool keeps this much, or as much as tensors have ever held at once.
const MIN_KEPT_BYTES: u64 = 256 << 20;

/// Each block costs more than its bytes, so the pool keeps only this many, or as many as tensors
/// have ever held at once.
const MIN_KEPT_BLOCKS: usize = 4096;

/// How many blocks are tried in the search for one that is ready.
const MAX_TRIES: usize = 8;

/// Eight sizes for each power of two, so that at most an eighth of a block is spare.
pub(crate) fn size_class(bytes: u64) -> u64 {
    let bytes = bytes.max(256);
    bytes.next_multiple_of(1 << (bytes.ilog2() - 3))
}

struct Entry<Block> {
    rank: u64,
    freed_at: u64,
    block: Block,
}

/// The free blocks of one size.
struct Free<Block> {
    /// By rank. What a tensor gets then depends on which blocks are free, and not on the order in
    /// which they were freed, so each iteration of a loop gets the same ones.
    ranked: VecDeque<Entry<Block>>,
    /// Those that join the others once they are ready, oldest first.
    waiting: VecDeque<Entry<Block>>,
}

impl<Block> Free<Block> {
    fn insert(&mut self, entry: Entry<Block>) {
        self.ranked.insert(self.ranked.partition_point(|it| it.rank < entry.rank), entry);
    }

    fn least_used(&self) -> Option<&Entry<Block>> {
        self.ranked.back().or(self.waiting.front())
    }
}

pub(crate) struct Pool<Block> {
    /// By size.
    free: FxHashMap<u64, Free<Block>>,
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

    /// The first block of this size. One that must be ready is sought from the last, so that it
    /// leaves the choices of the others as they were.
    pub fn take(
        &mut self,
        size: u64,
        must_be_ready: bool,
        is_ready: impl Fn(&Block) -> bool,
    ) -> Option<Block> {
        let free = self.free.get_mut(&size)?;
        while let Some(entry) = free.waiting.pop_front_if(|it| is_ready(&it.block)) {
            free.insert(entry);
        }
        let mut last = (0..free.ranked.len()).rev().take(MAX_TRIES);
        let at = if must_be_ready { last.find(|&at| is_ready(&free.ranked[at].block))? } else { 0 };
        let block = free.ranked.remove(at)?.block;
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

    /// A block that `waits` goes to no one until it is ready.
    pub fn put(&mut self, size: u64, block: Block, rank: u64, waits: bool) {
        self.free_bytes += size;
        self.free_blocks += 1;
        self.clock += 1;
        let none = || Free { ranked: VecDeque::new(), waiting: VecDeque::new() };
        let (free, entry) = (
            self.free.entry(size).or_insert_with(none),
            Entry { rank, freed_at: self.clock, block },
        );
        if waits { free.waiting.push_back(entry) } else { free.insert(entry) }
    }

    /// Gives up the longest unused blocks, until `keep` bytes are left.
    pub fn shrink(&mut self, keep: u64) -> Vec<Block> {
        let mut dropped = Vec::new();
        while self.free_bytes > keep || self.free_blocks > self.peak_blocks.max(MIN_KEPT_BLOCKS) {
            let sizes =
                self.free.iter_mut().filter_map(|it| Some((it.1.least_used()?.freed_at, it)));
            let Some((_, (size, free))) = sizes.min_by_key(|&(freed_at, _)| freed_at) else {
                break;
            };
            self.free_bytes -= size;
            self.free_blocks -= 1;
            let entry = free.ranked.pop_back().or_else(|| free.waiting.pop_front());
            dropped.extend(entry.map(|it| it.block));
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
