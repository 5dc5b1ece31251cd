//! The buffers that the host can map, kept for reuse: making one costs more than filling it.

use std::collections::VecDeque;

use parking_lot::Mutex;

const MAX_KEPT_BYTES: u64 = 512 << 20;
const MAX_KEPT_BUFFERS: usize = 256;

/// Oldest first.
#[derive(Default)]
pub(crate) struct StagingPool(Mutex<VecDeque<wgpu::Buffer>>);

impl StagingPool {
    /// The newest, which is the likeliest to be in a cache.
    pub fn take(&self, size: u64) -> Option<wgpu::Buffer> {
        let mut kept = self.0.lock();
        let position = kept.iter().rposition(|buffer| buffer.size() == size)?;
        kept.remove(position)
    }

    pub fn put(&self, buffer: wgpu::Buffer) {
        let mut kept = self.0.lock();
        kept.push_back(buffer);
        while kept.len() > MAX_KEPT_BUFFERS || bytes_of(&kept) > MAX_KEPT_BYTES {
            kept.pop_front();
        }
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.0.lock())
    }
}

fn bytes_of(buffers: &VecDeque<wgpu::Buffer>) -> u64 {
    buffers.iter().map(wgpu::Buffer::size).sum()
}
