//! Proof that a batch has run, for a driver that reports one which failed as finished. A read
//! would otherwise give whatever its staging buffer held before.

use std::sync::Arc;

use wgpu::{BufferUsages, CommandEncoder, MapMode};

use super::timeline::Pending;
use crate::backend::gpu::{BatchId, Gpu};

const BYTES: u64 = size_of::<BatchId>() as u64;

pub(crate) struct Receipts {
    /// Holds the number of the batch that is running.
    number: wgpu::Buffer,
    /// Makes every batch fail as such a driver's does.
    #[cfg(test)]
    pub drops_work: std::sync::atomic::AtomicBool,
}

fn buffer(device: &wgpu::Device, usage: BufferUsages) -> wgpu::Buffer {
    let (label, usage) = (Some("receipt"), usage | BufferUsages::COPY_DST);
    device.create_buffer(&wgpu::BufferDescriptor {
        label,
        size: BYTES,
        usage,
        mapped_at_creation: false,
    })
}

impl Receipts {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            number: buffer(device, BufferUsages::COPY_SRC),
            #[cfg(test)]
            drops_work: false.into(),
        }
    }
}

impl Gpu {
    /// Has a batch end by copying its number to the buffer that this gives.
    pub(super) fn request_receipt(
        &self,
        batch: BatchId,
        encoder: &mut CommandEncoder,
    ) -> Option<wgpu::Buffer> {
        let receipts = self.receipts.as_ref()?;
        let kept = self.for_reads.take(BYTES);
        let receipt = kept.unwrap_or_else(|| buffer(&self.device, BufferUsages::MAP_READ));
        self.queue.write_buffer(&receipts.number, 0, &batch.to_le_bytes());
        encoder.copy_buffer_to_buffer(&receipts.number, 0, &receipt, 0, BYTES);
        #[cfg(test)]
        if receipts.drops_work.load(std::sync::atomic::Ordering::Relaxed) {
            *encoder = self.device.create_command_encoder(&Default::default());
        }
        Some(receipt)
    }

    pub(super) fn await_receipt(&self, batch: BatchId, receipt: &wgpu::Buffer, pending: Pending) {
        let (kept, pool) = (receipt.clone(), Arc::clone(&self.for_reads));
        receipt.map_async(MapMode::Read, .., move |mapped| {
            let has_run = mapped.is_ok()
                && kept.get_mapped_range(..).is_ok_and(|number| *number == batch.to_le_bytes());
            if has_run {
                kept.unmap();
                pool.put(kept);
            }
            pending.finish(has_run.then_some(()).ok_or("the GPU gave up on some of its work"));
        });
    }
}
