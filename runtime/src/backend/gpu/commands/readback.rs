//! Copies to the host, through staging buffers.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use wgpu::BufferUsages;

use crate::Result;
use crate::backend::gpu::batch::contents::Read;
use crate::backend::gpu::batch::record::Recording;
use crate::backend::gpu::{BatchId, BufferUse, Gpu, Span};
use crate::backend::size_class;

/// A recorded copy. Its staging buffer is mapped from the end of its batch until this is dropped.
pub(crate) struct Readback {
    gpu: Arc<Gpu>,
    /// Locked while viewed, since wgpu tracks views of a buffer and refuses some overlaps.
    staging: Mutex<wgpu::Buffer>,
    copied: u64,
    /// Of the whole words that are copied.
    wanted: Range<usize>,
    batch: BatchId,
}

impl Gpu {
    pub fn read(self: &Arc<Self>, source: Span<'_>) -> Result<Readback> {
        let (offset, bytes) = source.words();
        let size = size_class(bytes).min(self.info.limits.tensor_bytes);
        let staging = match self.for_reads.take(size) {
            Some(staging) => staging,
            None => self.create_buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
        };
        let (used, block) = (BufferUse::reading(source), &source.allocation.block);
        let batch = self.record(
            |batch| !used.conflicts_with(batch),
            |Recording { batch, .. }| {
                used.join(batch);
                block.read_in.store(batch.id, Relaxed);
                let (source, staging) = (block.memory.clone(), staging.clone());
                batch.reads.push(Read { source, offset, staging, bytes });
                Ok(())
            },
        )?;
        let skipped = (source.offset - offset) as usize;
        Ok(Readback {
            gpu: Arc::clone(self),
            staging: Mutex::new(staging),
            copied: bytes,
            wanted: skipped..skipped + source.bytes as usize,
            batch,
        })
    }
}

impl Readback {
    pub fn batch(&self) -> BatchId {
        self.batch
    }

    /// Only once its batch has finished.
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let _span = self.gpu.host_span("drain staging");
        let staging = self.staging.lock();
        let view = staging.get_mapped_range(..self.copied);
        let view = view.map_err(|error| self.gpu.timeline.fail(error))?;
        Ok(read(&view[self.wanted.clone()]))
    }
}

impl Drop for Readback {
    /// A buffer that is still in flight is left for its batch to drop.
    fn drop(&mut self) {
        if self.gpu.timeline.completed() >= self.batch && self.gpu.timeline.check().is_ok() {
            let staging = self.staging.get_mut();
            staging.unmap();
            self.gpu.for_reads.put(staging.clone());
        }
    }
}
