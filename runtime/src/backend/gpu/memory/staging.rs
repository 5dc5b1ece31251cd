//! The buffers that the host can map, kept for reuse: making one costs more than filling it.

use std::collections::VecDeque;

use parking_lot::Mutex;

const MAX_KEPT_BYTES: u64 = 512 << 20;
const MAX_KEPT_BUFFERS: usize = 256;

#[derive(Default)]
pub(crate) struct StagingPool(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// Oldest first.
    buffers: VecDeque<wgpu::Buffer>,
    bytes: u64,
}

impl StagingPool {
    /// The newest, which is the likeliest to be in a cache.
    pub fn take(&self, size: u64) -> Option<wgpu::Buffer> {
        let mut kept = self.0.lock();
        let position = kept.buffers.iter().rposition(|buffer| buffer.size() == size)?;
        kept.bytes -= size;
        kept.buffers.remove(position)
    }

    pub fn put(&self, buffer: wgpu::Buffer) {
        let mut kept = self.0.lock();
        kept.bytes += buffer.size();
        kept.buffers.push_back(buffer);
        while kept.buffers.len() > MAX_KEPT_BUFFERS || kept.bytes > MAX_KEPT_BYTES {
            kept.bytes -= kept.buffers.pop_front().map_or(0, |oldest| oldest.size());
        }
    }

    pub fn clear(&self) {
        *self.0.lock() = Kept::default();
    }

    pub fn bytes(&self) -> u64 {
        self.0.lock().bytes
    }
}
