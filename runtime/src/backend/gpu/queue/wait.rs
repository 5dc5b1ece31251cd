//! Waits for batches, by blocking or for a future.

use std::task::{Poll, Waker};
use std::time::Duration;

use wgpu::{PollError, PollType};

use crate::backend::gpu::batch::ahead::SHORT_PASS;
use crate::backend::gpu::{BatchId, Gpu};
use crate::error::catch_panic;
use crate::platform::{self, Instant};
use crate::{Error, Result};

/// How long a waiter polls without pause, before it starts to nap between polls. The shortest nap
/// takes about 60 µs, which is under 1% of this.
const SPIN: Duration = Duration::from_millis(8);

/// A nap is this fraction of the wait so far, so it adds under 1% to it.
const NAPS_PER_WAIT: u32 = 128;
const MAX_NAP: Duration = Duration::from_millis(1);

impl Gpu {
    /// `None` while the batch is unfinished.
    pub fn outcome(&self, batch: BatchId) -> Option<Result<()>> {
        self.timeline.outcome(batch)
    }

    pub fn wait(&self, batch: BatchId) -> Result<()> {
        loop {
            if let Some(outcome) = self.wait_at_most(batch, Duration::MAX) {
                return outcome;
            }
        }
    }

    /// It looks at least once, however short the timeout.
    pub fn wait_at_most(&self, batch: BatchId, timeout: Duration) -> Option<Result<()>> {
        // lavapipe's submission blocks until the one before has run, and holds up polls. So that
        // the timeout holds, both are left to the worker.
        let drives =
            timeout == Duration::MAX || !self.info.is_software() || self.alarm.is_this_thread();
        if drives {
            self.submit_through(batch);
        }
        self.note_wait(batch);
        if let Some(outcome) = self.outcome(batch) {
            return Some(outcome);
        }
        if let Err(error) = Error::unless_blocking("this wait", "a ticket, and `.await` it") {
            return Some(Err(error));
        }
        let (_span, start) = (self.host_span("wait"), Instant::now());
        // A longer pass would delay the result, so it is left to the worker.
        if !platform::IN_BROWSER {
            self.encode_ahead(0..=SHORT_PASS);
        }
        loop {
            let waited = start.elapsed();
            if drives {
                self.pause_and_poll(batch, waited, SPIN)
            } else {
                platform::sleep(MAX_NAP)
            }
            if let outcome = self.outcome(batch)
                && (outcome.is_some() || waited >= timeout)
            {
                return outcome;
            }
        }
    }

    /// Why the device was lost, if it was.
    pub fn check(&self) -> Result<()> {
        self.timeline.check()
    }

    pub fn synchronize(&self) -> Result<()> {
        self.wait(self.newest_batch())?;
        self.timeline.check()
    }

    /// As `wait`, where that only spares memory or sharpens a measurement. A browser just submits.
    pub fn wait_if_possible(&self, batch: BatchId) -> Result<()> {
        if !platform::IN_BROWSER {
            return self.wait(batch);
        }
        self.submit_through(batch);
        self.timeline.check()
    }

    /// As `synchronize`, by `wait_if_possible`.
    pub fn synchronize_if_possible(&self) -> Result<()> {
        self.wait_if_possible(self.newest_batch())?;
        self.timeline.check()
    }

    /// As `wait`, but has the worker call `waker` in place of blocking.
    pub fn poll_batch(&self, batch: BatchId, waker: &Waker) -> Poll<Result<()>> {
        // A callback that blocks on a future would wait for itself to wake it.
        if self.alarm.is_this_thread() {
            return Poll::Ready(self.wait(batch));
        }
        self.submit_through(batch);
        self.note_wait(batch);
        self.poll();
        self.outcome(batch).map_or_else(
            || {
                self.wake_after(batch, waker);
                Poll::Pending
            },
            Poll::Ready,
        )
    }

    /// Has the worker call `waker` once the batch has an outcome, even if it has one now.
    pub fn wake_after(&self, batch: BatchId, waker: &Waker) {
        self.timeline.wake_after(batch, waker);
        self.alarm.ring();
    }

    /// Lets wgpu report what has finished, without blocking.
    pub fn poll(&self) {
        self.drive(PollType::Poll);
    }

    /// One step of a wait for `batch` that has lasted `waited`, and that naps once it has lasted `spin`.
    ///
    /// NVIDIA's own wait returns 40 µs late from a short batch, and over half a millisecond late
    /// from a long one. Only a software driver, which needs the core, is left to do the waiting.
    pub fn pause_and_poll(&self, batch: BatchId, waited: Duration, spin: Duration) {
        if !self.info.is_software() {
            if waited > spin {
                platform::sleep((waited / NAPS_PER_WAIT).min(MAX_NAP));
            }
            return match self.polling.try_lock() {
                Some(_alone) => self.poll(),
                None => platform::yield_now(),
            };
        }
        if let Some(index) = self.timeline.submission(batch) {
            self.drive(PollType::Wait { submission_index: Some(index), timeout: Some(MAX_NAP) });
        }
        // Another thread may be submitting the batch, or running its callbacks.
        if self.outcome(batch).is_none() {
            platform::yield_now();
        }
    }

    fn drive(&self, how: PollType) {
        if self.timeline.check().is_err() {
            return;
        }
        // wgpu panics if the device is lost during a poll, and runs an application's callbacks.
        match catch_panic(|| self.device.poll(how)) {
            Ok(Ok(_) | Err(PollError::Timeout)) => {}
            Ok(Err(error)) => drop(self.timeline.fail(error)),
            Err(message) => drop(self.timeline.fail(format!("a panic inside wgpu: {message}"))),
        }
    }
}
