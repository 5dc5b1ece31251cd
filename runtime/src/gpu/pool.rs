//! Whole buffers, kept for reuse: wgpu makes and drops them slowly.
//!
//! Only views share a buffer, because wgpu's barriers cover whole buffers. A buffer is free as
//! soon as its tensor is dropped, since the next owner's work is recorded after the last one's.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rustc_hash::FxHashMap;
use wgpu::BufferUsages;

use super::{BatchId, Gpu};
use crate::{Error, MemoryStats, Result};

/// With no limit set, the pool keeps this much, or as much as tensors have ever held at once.
const MIN_KEPT_BYTES: u64 = 256 << 20;

/// Up to this size, another buffer costs less than ending a batch in order to reuse one.
const CHEAP_BYTES: u64 = 256 << 10;

/// An empty tensor is bound as one element, which may be this large if it is seen as vectors.
const LARGEST_VECTOR: u64 = 32;

/// Indirect grids need the first, and an application that draws a tensor the others.
const FOR_DRAWING: BufferUsages =
    BufferUsages::INDIRECT.union(BufferUsages::VERTEX).union(BufferUsages::INDEX);

#[derive(Clone)]
pub(super) enum Memory {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
}

/// A buffer or texture, and what the recorder knows of it. The atomics change under the recorder's lock.
pub(super) struct Block {
    pub id: u64,
    pub memory: Memory,
    size: u64,
    /// The last batch that uses it in any way.
    pub used_in: AtomicU64,
    /// The last batch that copies it to the host.
    pub read_in: AtomicU64,
    /// It still holds a former owner's data.
    pub needs_zeros: AtomicBool,
    /// An application holds it too.
    pub is_shared: AtomicBool,
}

/// A tensor's or texture's hold on a block.
pub(crate) struct Allocation {
    gpu: Arc<Gpu>,
    pub(super) block: Arc<Block>,
    bytes: u64,
    padded_bytes: u64,
}

impl Allocation {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// `None` for a texture.
    pub fn buffer(&self) -> Option<&wgpu::Buffer> {
        match &self.block.memory {
            Memory::Buffer(buffer) => Some(buffer),
            Memory::Texture(_) => None,
        }
    }

    /// Bindings and copies are whole words, and never empty. Binding no more than this keeps an
    /// index that is out of range away from the rest of the block.
    pub(super) fn padded_bytes(&self) -> u64 {
        self.padded_bytes
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mut recorder = self.gpu.recorder.lock();
        recorder.pool.held_bytes -= self.block.size;
        if matches!(self.block.memory, Memory::Texture(_)) || self.block.is_shared.load(Relaxed) {
            return recorder.bind_groups.forget(&[self.block.id]);
        }
        recorder.pool.put(Arc::clone(&self.block));
        let keep = recorder.pool.limit();
        recorder.shrink_pool(keep);
    }
}

/// Eight sizes for each power of two, so that at most an eighth of a buffer is spare.
pub(super) fn size_class(bytes: u64) -> u64 {
    let bytes = bytes.max(256);
    bytes.next_multiple_of(1 << (bytes.ilog2() - 3))
}

#[derive(Default)]
pub(super) struct Pool {
    /// By size, oldest first, each with the time at which it was freed.
    free: FxHashMap<u64, VecDeque<(u64, Arc<Block>)>>,
    clock: u64,
    free_bytes: u64,
    held_bytes: u64,
    peak_bytes: u64,
    limit: Option<u64>,
    pub created: u64,
}

impl Pool {
    fn limit(&self) -> u64 {
        self.limit.unwrap_or(self.peak_bytes.max(MIN_KEPT_BYTES))
    }

    fn take(&mut self, size: u64, submitted: BatchId) -> Option<Arc<Block>> {
        let blocks = self.free.get_mut(&size)?;
        let (_, block) = blocks.pop_front_if(|(_, block)| {
            size > CHEAP_BYTES || block.used_in.load(Relaxed) <= submitted
        })?;
        block.needs_zeros.store(true, Relaxed);
        self.free_bytes -= size;
        self.hold(size);
        Some(block)
    }

    /// wgpu fills new memory with zeros itself.
    fn adopt(&mut self, memory: Memory, size: u64) -> Arc<Block> {
        self.created += 1;
        self.hold(size);
        let (used_in, read_in, needs_zeros, is_shared) = Default::default();
        Arc::new(Block { id: self.created, memory, size, used_in, read_in, needs_zeros, is_shared })
    }

    fn hold(&mut self, size: u64) {
        self.held_bytes += size;
        self.peak_bytes = self.peak_bytes.max(self.held_bytes);
    }

    fn put(&mut self, block: Arc<Block>) {
        let size = block.size;
        self.free_bytes += size;
        self.clock += 1;
        self.free.entry(size).or_default().push_back((self.clock, block));
    }

    /// Drops the longest unused blocks until `keep` bytes are left, and gives their ids.
    pub fn shrink(&mut self, keep: u64) -> Vec<u64> {
        let mut dropped = Vec::new();
        while self.free_bytes > keep {
            let sizes = self.free.values_mut().filter(|blocks| !blocks.is_empty());
            let oldest = sizes.min_by_key(|blocks| blocks[0].0).and_then(VecDeque::pop_front);
            let Some((_, block)) = oldest else { break };
            self.free_bytes -= block.size;
            dropped.push(block.id);
        }
        dropped
    }
}

impl Gpu {
    /// Memory that reads as zeros, for elements that are `stride` bytes apart.
    pub fn allocate(self: &Arc<Self>, bytes: u64, stride: u64) -> Result<Allocation> {
        self.timeline.check()?;
        let padded_bytes =
            if bytes == 0 { stride.max(LARGEST_VECTOR) } else { bytes }.next_multiple_of(4);
        let size = size_class(padded_bytes).min(self.info.max_tensor_bytes);
        let pooled = self.recorder.lock().pool.take(size, self.timeline.submitted());
        let block = match pooled {
            Some(block) => block,
            None => {
                let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
                let buffer = self.create_buffer(size, usage | FOR_DRAWING)?;
                self.recorder.lock().pool.adopt(Memory::Buffer(buffer), size)
            }
        };
        Ok(Allocation { gpu: Arc::clone(self), block, bytes, padded_bytes })
    }

    /// A texture, or an application's buffer. A copy of it takes `bytes`.
    pub(super) fn adopt_memory(self: &Arc<Self>, memory: Memory, bytes: u64) -> Allocation {
        let block = self.recorder.lock().pool.adopt(memory, bytes);
        Allocation { gpu: Arc::clone(self), block, bytes, padded_bytes: bytes }
    }

    pub fn memory(&self) -> MemoryStats {
        let driver_bytes =
            self.device.generate_allocator_report().map(|it| it.total_reserved_bytes);
        let staging_bytes = self.for_reads.bytes() + self.for_writes.bytes();
        let pool = &self.recorder.lock().pool;
        MemoryStats {
            used_bytes: pool.held_bytes,
            peak_bytes: pool.peak_bytes,
            pooled_bytes: pool.free_bytes,
            pool_limit: pool.limit(),
            staging_bytes,
            driver_bytes,
        }
    }

    pub fn limit_pool(&self, bytes: u64) {
        let mut recorder = self.recorder.lock();
        recorder.pool.limit = Some(bytes);
        recorder.shrink_pool(bytes);
    }

    /// It waits first, since work in flight holds memory, and hands its staging buffers back.
    pub fn release_memory(&self) -> Result<()> {
        self.synchronize()?;
        self.recorder.lock().shrink_pool(0);
        self.for_reads.clear();
        self.for_writes.clear();
        self.poll();
        Ok(())
    }

    /// One that the host writes comes mapped.
    pub(super) fn create_buffer(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        tracing::debug!(size, ?usage, "creating a buffer");
        let mapped_at_creation = usage.contains(BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation };
        self.allocating(size, || self.device.create_buffer(&descriptor))
    }

    /// Runs wgpu calls that allocate. If memory runs out, frees all that is kept and tries again.
    pub(super) fn allocating<T>(&self, bytes: u64, calls: impl Fn() -> T) -> Result<T> {
        let mut attempt = self.catching(&calls);
        if let Err(wgpu::Error::OutOfMemory { .. }) = attempt {
            tracing::warn!(bytes, "out of memory; freeing what is kept, and trying again");
            self.release_memory()?;
            attempt = self.catching(&calls);
        }
        self.timeline.check()?;
        attempt.map_err(|error| match error {
            wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory { bytes },
            other => self.timeline.fail(other),
        })
    }
}
