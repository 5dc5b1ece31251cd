//! Sends batches to the GPU, and waits for them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use wgpu::{PollError, PollType};

use super::batch::Batch;
use super::{BatchId, Gpu};
use crate::Result;

/// Recording blocks beyond this many unfinished batches, which bounds their memory.
const MAX_IN_FLIGHT: u64 = 4;

/// How long a waiter polls without pause, before it starts to nap between polls.
const SPIN: Duration = Duration::from_millis(1);

/// A nap is this fraction of the wait so far, so it adds under 1% to it.
const NAPS_PER_WAIT: u32 = 128;
const MAX_NAP: Duration = Duration::from_millis(1);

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
        let batch = std::mem::replace(&mut self.recorder.lock().batch, Batch::new(batch + 1));
        self.timeline.begin(batch.id, batch.reads.len() + 1);
        match self.catching(|| self.send(&batch)) {
            Ok(Some(index)) => {
                self.watch(&batch);
                self.timeline.sent(batch.id, Some(index));
            }
            // Every command was checked when it was recorded, so the device itself has failed.
            failed => {
                self.timeline.fail(
                    failed.err().map_or("a submission was refused".into(), |e| e.to_string()),
                );
                self.timeline.sent(batch.id, None);
            }
        }
    }

    fn send(&self, batch: &Batch) -> Option<wgpu::SubmissionIndex> {
        if !batch.uniforms.is_empty() {
            self.queue.write_buffer(&self.uniforms, 0, &batch.uniforms);
        }
        self.queue.submit([batch.encode(&self.device)])
    }

    /// Has wgpu tell the timeline when the batch has run, and when each of its reads is mapped.
    fn watch(&self, batch: &Batch) {
        let id = batch.id;
        for read in &batch.reads {
            // The callback keeps the buffer alive, in case its ticket is dropped first.
            let (timeline, staging) = (Arc::clone(&self.timeline), read.staging.clone());
            read.staging.map_async(wgpu::MapMode::Read, ..read.bytes, move |mapped| {
                match mapped {
                    Ok(()) => timeline.advance(id),
                    Err(error) => drop(timeline.fail(error)),
                }
                drop(staging);
            });
        }
        let timeline = Arc::clone(&self.timeline);
        self.queue.on_submitted_work_done(move || timeline.advance(id));
    }

    pub(super) fn submit_with_backpressure(&self, batch: BatchId) -> Result<()> {
        if self.timeline.submitted() < batch {
            self.submit_through(batch);
            self.wait(batch.saturating_sub(MAX_IN_FLIGHT))?;
        }
        self.timeline.check()
    }

    /// `None` while the batch is unfinished.
    pub fn outcome(&self, batch: BatchId) -> Option<Result<()>> {
        self.timeline.outcome(batch)
    }

    pub fn wait(&self, batch: BatchId) -> Result<()> {
        self.submit_through(batch);
        let start = Instant::now();
        loop {
            if let Some(outcome) = self.outcome(batch) {
                return outcome;
            }
            self.pause_and_poll(batch, start.elapsed());
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        let (open, has_work) = self.open_batch();
        self.wait(open - u64::from(!has_work))?;
        self.timeline.check()
    }

    /// As `wait`, but has the worker call `waker` in place of blocking.
    pub fn poll_batch(&self, batch: BatchId, waker: &Waker) -> Poll<Result<()>> {
        self.submit_through(batch);
        self.poll();
        self.outcome(batch).map_or_else(
            || {
                self.timeline.wake_after(batch, waker);
                self.alarm.ring();
                Poll::Pending
            },
            Poll::Ready,
        )
    }

    /// The open batch, and whether anything is in it.
    pub(super) fn open_batch(&self) -> (BatchId, bool) {
        let batch = &self.recorder.lock().batch;
        (batch.id, batch.commands > 0)
    }

    /// Lets wgpu report what has finished, without blocking.
    pub fn poll(&self) {
        self.drive(PollType::Poll);
    }

    /// One turn of a wait for `batch` that has lasted `waited`.
    ///
    /// NVIDIA's own wait returns 40 µs late from a short batch, and over half a millisecond late
    /// from a long one. Only a software driver, which needs the core, is left to do the waiting.
    pub(super) fn pause_and_poll(&self, batch: BatchId, waited: Duration) {
        if !self.info.is_software {
            if waited > SPIN {
                std::thread::sleep((waited / NAPS_PER_WAIT).min(MAX_NAP));
            }
            return self.poll();
        }
        if let Some(index) = self.timeline.submission(batch) {
            self.drive(PollType::Wait { submission_index: Some(index), timeout: Some(MAX_NAP) });
        }
        // Another thread may be submitting the batch, or running its callbacks.
        if self.outcome(batch).is_none() {
            std::thread::yield_now();
        }
    }

    fn drive(&self, how: PollType) {
        if self.timeline.check().is_err() {
            return;
        }
        // wgpu panics if the device is lost during a poll.
        match catch_unwind(AssertUnwindSafe(|| self.device.poll(how))) {
            Ok(Ok(_) | Err(PollError::Timeout)) => {}
            Ok(Err(error)) => drop(self.timeline.fail(error)),
            Err(_) => drop(self.timeline.fail("the driver stopped responding")),
        }
    }
}
