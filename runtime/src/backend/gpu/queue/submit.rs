//! Sends batches to the GPU.

use std::sync::Arc;

use wgpu::{Buffer, MapMode};

use super::timeline::Pending;
use crate::Result;
use crate::backend::gpu::batch::contents::Batch;
use crate::backend::gpu::{BatchId, Gpu};
use crate::platform::Instant;

/// Recording blocks beyond this many unfinished batches, which bounds their memory.
const MAX_IN_FLIGHT: u64 = 4;

impl Gpu {
    /// Submits the open batch if it is `batch`. A failure is left on the timeline.
    pub fn submit_through(&self, batch: BatchId) {
        if self.timeline.submitted() >= batch {
            return;
        }
        let _in_order = self.submitting.lock();
        if self.timeline.submitted() >= batch {
            return;
        }
        let batch = std::mem::replace(&mut self.recording.lock().batch, Batch::new(batch + 1));
        let _span = self.host_span("encode and submit");
        // Every command was checked when it was recorded, so only the device itself can fail.
        let index = match self.catching(|| self.send(&batch)) {
            Ok(Some(index)) => Ok(index),
            Ok(None) => Err(self.timeline.fail("a submission was refused")),
            Err(error) => Err(self.timeline.fail(error)),
        };
        self.timeline.sent(batch.id, index.ok());
        tracing::trace!(batch = batch.id, commands = batch.commands, "submitted a batch");
    }

    pub fn submit_with_backpressure(&self, batch: BatchId) -> Result<()> {
        if self.timeline.submitted() < batch {
            self.submit_through(batch);
            self.wait(batch.saturating_sub(MAX_IN_FLIGHT))?;
        }
        self.timeline.check()
    }

    /// Submits everything that is recorded.
    pub fn flush(&self) -> Result<()> {
        self.submit_with_backpressure(self.newest_batch())
    }

    /// The open batch, and whether anything is in it.
    pub fn open_batch(&self) -> (BatchId, bool) {
        let batch = &self.recording.lock().batch;
        (batch.id, batch.commands > 0)
    }

    /// The last batch with anything in it.
    pub fn newest_batch(&self) -> BatchId {
        let (open, has_work) = self.open_batch();
        open - u64::from(!has_work)
    }

    fn send(&self, batch: &Batch) -> Option<wgpu::SubmissionIndex> {
        if !batch.uniforms.is_empty() {
            self.queue.write_buffer(&self.uniforms, 0, &batch.uniforms);
        }
        let mut stamps = self.stamps();
        let commands = batch.encode(&self.device, stamps.as_mut());
        let stamps = stamps.map(|stamps| (Instant::now(), stamps));
        let index = self.queue.submit([commands])?;

        // The batch has finished once it has run, and each of its staging buffers is mapped.
        let run = self.timeline.begin(batch.id);
        for read in &batch.reads {
            map(&read.staging, MapMode::Read, read.bytes, run.another(), drop);
        }
        for write in &batch.writes {
            let (pool, size) = (Arc::clone(&self.for_writes), write.staging.size());
            map(&write.staging, MapMode::Write, size, run.another(), move |it| pool.put(it));
        }
        if let Some((submitted, stamps)) = stamps {
            map(&stamps.staging, MapMode::Read, stamps.staging.size(), run.another(), drop);
            self.await_stamps(batch, submitted, stamps);
        }
        self.queue.on_submitted_work_done(move || run.finish(Ok(())));
        Some(index)
    }
}

/// The callback keeps the buffer alive, in case its ticket is dropped first.
fn map(
    buffer: &Buffer,
    mode: MapMode,
    bytes: u64,
    pending: Pending,
    then: impl FnOnce(Buffer) + Send + 'static,
) {
    let kept = buffer.clone();
    buffer.map_async(mode, ..bytes, move |mapped| pending.finish(mapped.map(|()| then(kept))));
}
