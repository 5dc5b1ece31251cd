//! Sends batches to the GPU.

use std::convert::Infallible;
use std::sync::Arc;

use wgpu::{Buffer, CommandBuffer, MapMode};

use super::timeline::Pending;
use crate::Result;
use crate::backend::gpu::batch::contents::Batch;
use crate::backend::gpu::batch::encode::encode_reads;
use crate::backend::gpu::commands::readback;
use crate::backend::gpu::memory::blocks::Memory;
use crate::backend::gpu::{BatchId, Gpu};
use crate::platform::{IN_BROWSER, Instant};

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
        let mut batch = std::mem::replace(&mut self.recording.lock().batch, Batch::new(batch + 1));
        let _span = self.host_span("encode and submit");
        let encoded_pass = self.recall_pass(&mut batch);
        // Every command was checked when it was recorded, so only the device itself can fail.
        let index = match self.catching(|| self.send(&batch, encoded_pass)) {
            Ok(Some(index)) => Ok(index),
            Ok(None) => Err(self.timeline.fail("a submission was refused")),
            Err(error) => Err(self.timeline.fail(error)),
        };
        self.timeline.sent(batch.id, index.ok().flatten());
        batch.freed.iter().for_each(Memory::destroy);
        tracing::trace!(batch = batch.id, commands = batch.commands, "submitted a batch");
        self.remember_pass(batch);
    }

    pub fn submit_with_backpressure(&self, batch: BatchId) -> Result<()> {
        if self.timeline.submitted() < batch {
            self.submit_through(batch);
            self.limit_batches_in_flight(batch)?;
        }
        self.timeline.check()
    }

    /// Waits until few enough of the batches up to this one are unfinished.
    pub fn limit_batches_in_flight(&self, batch: BatchId) -> Result<()> {
        self.wait_if_possible(batch.saturating_sub(MAX_IN_FLIGHT))
    }

    /// Submits everything that is recorded.
    pub fn flush(&self) -> Result<()> {
        self.submit_with_backpressure(self.newest_batch())
    }

    /// Whether all that has been submitted is known to have run.
    pub fn is_idle(&self) -> bool {
        self.timeline.completed() >= self.timeline.submitted()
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

    /// `None` if it was refused. A browser does not number its submissions.
    fn send(
        &self,
        batch: &Batch,
        encoded_pass: Option<CommandBuffer>,
    ) -> Option<Option<wgpu::SubmissionIndex>> {
        if IN_BROWSER {
            self.queue.write_buffer(&self.uniforms, 0, &batch.staged);
        } else if let Some(staging) = &batch.staging {
            if !batch.staged.is_empty() {
                let view = staging.get_mapped_range_mut(..batch.staged.len() as u64);
                view.ok()?.copy_from_slice(&batch.staged);
            }
            staging.unmap();
        }
        let mut stamps = self.stamps();
        // A pass that was encoded ahead has no timestamps.
        let (commands, receipt) = match encoded_pass.filter(|_| !IN_BROWSER && stamps.is_none()) {
            Some(pass) => self.encode_around(batch, pass),
            None => {
                let mut encoder = batch.encode(self, stamps.as_mut());
                let receipt = self.request_receipt(batch.id, &mut encoder);
                (vec![encoder.finish()], receipt)
            }
        };
        let stamps = stamps.map(|stamps| (Instant::now(), stamps));
        let index = self.queue.submit(commands);
        if index.is_none() && !IN_BROWSER {
            return None;
        }

        // The batch has finished once it has run, and each of its staging buffers is mapped.
        let run = self.timeline.begin(batch.id);
        let mut small = Vec::new();
        for read in &batch.reads {
            match read.copied.clone() {
                Some(copied) => small.push((read.to..read.to + read.bytes, copied)),
                None => map(&read.staging, MapMode::Read, read.bytes, run.another(), drop),
            }
        }
        if let &Some((ref staging, end)) = &batch.shared_reads {
            let pool = Arc::clone(&self.for_reads);
            map(staging, MapMode::Read, end, run.another(), move |it| {
                readback::copy_out(&it, end, small);
                pool.put(it);
            });
        }
        for staging in batch.upload_buffers() {
            let pool = Arc::clone(&self.for_writes);
            map(staging, MapMode::Write, staging.size(), run.another(), move |it| pool.put(it));
        }
        receipt.inspect(|receipt| self.await_receipt(batch.id, receipt, run.another()));
        if let Some((submitted, stamps)) = stamps {
            map(&stamps.staging, MapMode::Read, stamps.staging.size(), run.another(), drop);
            self.await_stamps(batch, submitted, stamps);
        }
        self.queue.on_submitted_work_done(move || run.finish(Ok::<_, Infallible>(())));
        Some(index)
    }

    /// The batch's commands, of which `recall_pass` has given some, and its receipt.
    fn encode_around(
        &self,
        batch: &Batch,
        pass: CommandBuffer,
    ) -> (Vec<CommandBuffer>, Option<Buffer>) {
        let new_encoder = || self.device.create_command_encoder(&Default::default());
        let (mut commands, mut receipt) = (Vec::new(), None);
        if batch.has_early_copies() {
            let mut before = new_encoder();
            batch.encode_early_copies(self, &mut before, None);
            commands.push(before.finish());
        }
        commands.push(pass);
        if batch.has_large_reads() || self.receipts.is_some() {
            let mut after = new_encoder();
            if batch.has_large_reads() {
                encode_reads(&mut after, &batch.reads);
            }
            receipt = self.request_receipt(batch.id, &mut after);
            commands.push(after.finish());
        }
        (commands, receipt)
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
