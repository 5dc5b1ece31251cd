//! Buffers that an application also holds. They never enter the pool.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wgpu::BufferUsages;

use super::blocks::Memory;
use crate::backend::gpu::batch::record::Recording;
use crate::backend::gpu::{Allocation, Gpu, one_line};
use crate::{Error, Result};

const NEEDED: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

impl Gpu {
    pub fn handles(&self) -> (&wgpu::Device, &wgpu::Queue) {
        self.is_shared.store(true, Relaxed);
        (&self.device, &self.queue)
    }

    /// Afterwards, what the application submits sees the allocation as a read would. It can reach
    /// all of the buffer, so what a former owner left past the tensor's end is cleared.
    pub fn share<'a>(self: &Arc<Self>, allocation: &'a Allocation) -> Result<&'a wgpu::Buffer> {
        if allocation.shared.get().is_none() {
            self.leave_slab(allocation)?;
            self.record(
                |Recording { batch, blocks, .. }| blocks[allocation].used_in != batch.id,
                |Recording { batch, blocks, .. }| {
                    let block = &mut blocks[allocation];
                    if allocation.shared.get().is_none() {
                        batch.clear(block, allocation.padded_bytes()..block.size);
                    }
                    block.buffer().map(|buffer| allocation.shared.get_or_init(|| buffer.clone()));
                    Ok(())
                },
            )?;
        }
        self.write_zeros(allocation)?;
        self.flush()?;
        Ok(allocation.shared.get().expect("a tensor is in a buffer"))
    }

    /// The first `bytes` of an application's buffer, which are whole words and at least one.
    pub fn adopt(self: &Arc<Self>, buffer: &wgpu::Buffer, bytes: u64) -> Result<Allocation> {
        let refuse = |detail| Err(Error::ForeignBuffer { detail });
        if let missing = NEEDED.difference(buffer.usage())
            && !missing.is_empty()
        {
            let names: Vec<_> = missing.iter_names().map(|(name, _)| name).collect();
            return refuse(format!(
                "it lacks the usage {}; create it with that",
                names.join(" | ")
            ));
        }
        if buffer.size() < bytes {
            let size = buffer.size();
            return refuse(format!("it has {size} bytes, and the shape needs {bytes}"));
        }
        // An earlier tensor of this buffer may have left work here, of which the new one knows nothing.
        self.flush()?;
        // Only a submission tells whether a buffer is this device's, unmapped and alive.
        let probe = self.catching(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let transition = wgpu::BufferTransition { buffer, state: wgpu::BufferUses::COPY_SRC };
            encoder.transition_resources([transition].into_iter(), std::iter::empty());
            self.queue.submit([encoder.finish()])
        });
        if let Err(error) = probe {
            let cause = one_line(&error);
            return refuse(format!(
                "it must be of this device, unmapped and not destroyed ({cause})"
            ));
        }
        let allocation = self.adopt_memory(Memory::Buffer(buffer.clone()), bytes, bytes, bytes);
        allocation.shared.get_or_init(|| buffer.clone());
        Ok(allocation)
    }
}
