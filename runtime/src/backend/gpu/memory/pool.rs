//! Whole buffers, kept for reuse: wgpu makes and drops them slowly.
//!
//! Only views share a buffer, because wgpu's barriers cover whole buffers. A buffer is free as
//! soon as its tensor is dropped, since the next owner's work is recorded after the last one's.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use wgpu::BufferUsages;

use crate::backend::gpu::Gpu;
use crate::backend::{ByteSize, Pool, size_class};
use crate::{Error, MemoryStats, Result};

/// Up to this size, another buffer costs less than ending a batch in order to reuse one.
const CHEAP_BYTES: u64 = 256 << 10;

/// An empty tensor is bound as one element, which may be this large if it is seen as vectors.
const LARGEST_VECTOR: u64 = 32;

/// Indirect grids need the first, and an application that draws a tensor the others.
const FOR_DRAWING: BufferUsages =
    BufferUsages::INDIRECT.union(BufferUsages::VERTEX).union(BufferUsages::INDEX);

#[derive(Clone)]
pub(crate) enum Memory {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
}

/// A buffer or texture, and what the recording knows of it. The atomics change under the recording's lock.
pub(crate) struct Block {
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
    pub block: Arc<Block>,
    bytes: u64,
    padded_bytes: u64,
}

impl ByteSize for Allocation {
    fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl Allocation {
    /// `None` for a texture.
    pub fn buffer(&self) -> Option<&wgpu::Buffer> {
        match &self.block.memory {
            Memory::Buffer(buffer) => Some(buffer),
            Memory::Texture(_) => None,
        }
    }

    /// No kernel writes padding, so a buffer that has some is still cleared.
    pub fn forgo_zeros(&self) {
        if self.bytes == self.padded_bytes {
            self.block.needs_zeros.store(false, Relaxed);
        }
    }

    /// Bindings and copies are whole words, and never empty. Binding no more than this keeps an
    /// index that is out of range away from the rest of the block.
    pub fn padded_bytes(&self) -> u64 {
        self.padded_bytes
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mut recording = self.gpu.recording.lock();
        recording.pool.release(self.block.size);
        if matches!(self.block.memory, Memory::Texture(_)) || self.block.is_shared.load(Relaxed) {
            return recording.bind_groups.forget(&[self.block.id]);
        }
        recording.pool.put(self.block.size, Arc::clone(&self.block));
        let keep = recording.pool.limit();
        recording.shrink_pool(keep);
    }
}

impl Pool<Arc<Block>> {
    /// wgpu fills new memory with zeros itself.
    fn adopt(&mut self, memory: Memory, size: u64) -> Arc<Block> {
        self.note_created(size);
        let (used_in, read_in, needs_zeros, is_shared) = Default::default();
        Arc::new(Block { id: self.created, memory, size, used_in, read_in, needs_zeros, is_shared })
    }
}

impl Gpu {
    /// Memory that reads as zeros, for elements that are `stride` bytes apart.
    pub fn allocate(self: &Arc<Self>, bytes: u64, stride: u64) -> Result<Allocation> {
        self.timeline.check()?;
        let padded_bytes =
            if bytes == 0 { stride.max(LARGEST_VECTOR) } else { bytes }.next_multiple_of(4);
        let size = size_class(padded_bytes).min(self.info.limits.tensor_bytes);
        let submitted = self.timeline.submitted();
        let is_ready =
            |block: &Arc<Block>| size > CHEAP_BYTES || block.used_in.load(Relaxed) <= submitted;
        let pooled = self.recording.lock().pool.take(size, is_ready);
        let block = match pooled {
            Some(block) => {
                block.needs_zeros.store(true, Relaxed);
                block
            }
            None => {
                let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
                let buffer = self.create_buffer(size, usage | FOR_DRAWING)?;
                self.recording.lock().pool.adopt(Memory::Buffer(buffer), size)
            }
        };
        Ok(Allocation { gpu: Arc::clone(self), block, bytes, padded_bytes })
    }

    /// A texture, or an application's buffer. A copy of it takes `bytes`.
    pub fn adopt_memory(self: &Arc<Self>, memory: Memory, bytes: u64) -> Allocation {
        let block = self.recording.lock().pool.adopt(memory, bytes);
        Allocation { gpu: Arc::clone(self), block, bytes, padded_bytes: bytes }
    }

    pub fn memory(&self) -> MemoryStats {
        let driver_bytes =
            self.device.generate_allocator_report().map(|it| it.total_reserved_bytes);
        let staging_bytes = self.for_reads.bytes() + self.for_writes.bytes();
        MemoryStats { staging_bytes, driver_bytes, ..self.recording.lock().pool.stats() }
    }

    pub fn limit_pool(&self, bytes: u64) {
        let mut recording = self.recording.lock();
        recording.pool.set_limit(bytes);
        recording.shrink_pool(bytes);
    }

    /// It waits first, since work in flight holds memory, and hands its staging buffers back.
    pub fn release_memory(&self) -> Result<()> {
        self.synchronize()?;
        self.recording.lock().shrink_pool(0);
        self.for_reads.clear();
        self.for_writes.clear();
        self.poll();
        Ok(())
    }

    /// One that the host writes comes mapped.
    pub fn create_buffer(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        tracing::debug!(size, ?usage, "creating a buffer");
        let mapped_at_creation = usage.contains(BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation };
        self.allocating(size, || self.device.create_buffer(&descriptor))
    }

    /// Runs wgpu calls that allocate. If memory runs out, frees all that is kept and tries again.
    pub fn allocating<T>(&self, bytes: u64, calls: impl Fn() -> T) -> Result<T> {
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
