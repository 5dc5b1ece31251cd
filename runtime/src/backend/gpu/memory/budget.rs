//! Takes memory from the driver and gives it back. Memory that only unfinished batches hold is
//! counted, so that a host which runs ahead waits before it takes more.

use wgpu::BufferUsages;

use super::blocks::Block;
use crate::backend::gpu::Gpu;
use crate::backend::gpu::batch::record::Recording;
use crate::backend::gpu::commands::bind_groups::Owner;
use crate::platform::IN_BROWSER;
use crate::{Error, MemoryStats, Result};

/// New memory waits while unfinished batches hold more than this that nothing else does.
const MAX_BYTES_IN_FLIGHT: u64 = 128 << 20;

impl Gpu {
    pub fn memory(&self) -> MemoryStats {
        let driver_bytes =
            self.device.generate_allocator_report().map(|it| it.total_reserved_bytes);
        let staging_bytes = self.for_reads.bytes() + self.for_writes.bytes();
        MemoryStats { staging_bytes, driver_bytes, ..self.recording.lock().blocks.pool.stats() }
    }

    pub fn limit_pool(&self, bytes: u64) {
        let recording = &mut *self.recording.lock();
        recording.blocks.pool.set_limit(bytes);
        let unwanted = recording.blocks.pool.shrink(bytes);
        self.retire(recording, unwanted);
    }

    /// It waits first, since work in flight holds memory, and hands its staging buffers back.
    pub fn release_memory(&self) -> Result<()> {
        self.synchronize_if_possible()?;
        self.release_programs();
        let mut recording = self.recording.lock();
        let mut unwanted = recording.blocks.pool.shrink(0);
        unwanted.extend(recording.blocks.slabs.remove_empty());
        recording.blocks.held.shrink_to_fit();
        self.forget_passes(recording.batch.id);
        self.retire(&mut recording, unwanted);
        drop(recording);
        self.for_reads.clear();
        self.for_writes.clear();
        self.poll();
        Ok(())
    }

    /// Lets go of blocks. wgpu frees each once the last batch that uses it has run.
    pub(super) fn retire(&self, recording: &mut Recording, blocks: Vec<Block>) {
        for block in blocks {
            self.forget_passes(recording.batch.id);
            recording.bind_groups.forget(Owner::Block(block.id));
            self.timeline.hold(block.used_in, block.size);
            match IN_BROWSER && !block.is_shared {
                true if block.used_in == recording.batch.id => {
                    recording.batch.freed.push(block.memory)
                }
                true => block.memory.destroy(),
                false => {}
            }
        }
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
        self.wait_for_room()?;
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

    /// A batch is sent well before anything waits for it, so that the GPU stays busy.
    fn wait_for_room(&self) -> Result<()> {
        while let Some((bytes, batches)) = self.timeline.held() {
            if bytes > MAX_BYTES_IN_FLIGHT / 2 {
                self.submit_through(*batches.end());
            }
            if bytes <= MAX_BYTES_IN_FLIGHT || IN_BROWSER {
                break;
            }
            self.wait(*batches.start())?;
        }
        Ok(())
    }
}
