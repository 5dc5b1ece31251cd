//! Copies to the host, through staging buffers that are kept for reuse.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use wgpu::BufferUsages;

use super::pool::size_class;
use super::{Allocation, BatchId, Gpu};
use crate::Result;

const MAX_KEPT_BYTES: u64 = 512 << 20;
const MAX_KEPT_BUFFERS: usize = 64;

/// Unmapped staging buffers, oldest first.
#[derive(Default)]
pub(super) struct StagingPool(VecDeque<wgpu::Buffer>);

impl StagingPool {
    fn take(&mut self, size: u64) -> Option<wgpu::Buffer> {
        self.0.remove(self.0.iter().rposition(|buffer| buffer.size() == size)?)
    }

    fn put(&mut self, buffer: wgpu::Buffer) {
        self.0.push_back(buffer);
        while self.0.len() > MAX_KEPT_BUFFERS
            || self.0.iter().map(wgpu::Buffer::size).sum::<u64>() > MAX_KEPT_BYTES
        {
            self.0.pop_front();
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// A recorded copy. Its staging buffer is mapped from the end of its batch until this is dropped.
pub(crate) struct Readback {
    gpu: Arc<Gpu>,
    /// Locked while viewed, since wgpu tracks views of a buffer and refuses some overlaps.
    staging: Mutex<wgpu::Buffer>,
    bytes: usize,
    batch: BatchId,
}

impl Gpu {
    pub fn read(self: &Arc<Self>, source: &Allocation) -> Result<Readback> {
        let size = size_class(source.padded_bytes()).min(self.info.max_tensor_bytes);
        let pooled = self.staging.lock().take(size);
        let staging = match pooled {
            Some(staging) => staging,
            None => self.create_buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
        };
        let batch = self.record_read(source, &staging)?;
        let bytes = source.bytes() as usize;
        Ok(Readback { gpu: Arc::clone(self), staging: Mutex::new(staging), bytes, batch })
    }
}

impl Readback {
    pub fn batch(&self) -> BatchId {
        self.batch
    }

    /// Only once its batch has finished.
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let staging = self.staging.lock();
        let mapped = (self.bytes as u64).next_multiple_of(4).max(4);
        let view =
            staging.get_mapped_range(..mapped).map_err(|error| self.gpu.timeline.fail(error))?;
        Ok(read(&view[..self.bytes]))
    }
}

impl Drop for Readback {
    /// A buffer that is still in flight is left for its batch to drop.
    fn drop(&mut self) {
        if self.gpu.timeline.completed() >= self.batch && self.gpu.timeline.check().is_ok() {
            let staging = self.staging.get_mut();
            staging.unmap();
            self.gpu.staging.lock().put(staging.clone());
        }
    }
}
