//! Adds the timestamps of batches to a profile, as they finish.

use std::collections::VecDeque;

use super::stamps::Stamps;
use crate::backend::gpu::batch::contents::Batch;
use crate::backend::gpu::{BatchId, Gpu};
use crate::backend::{HostSpan, Log};
use crate::platform::Instant;
use crate::{Error, Result};

/// Locked before the stopwatch.
#[derive(Default)]
pub(crate) struct Timings {
    /// With the time at which each was handed to the queue.
    in_flight: VecDeque<(BatchId, Instant, Stamps)>,
    spare: Vec<Stamps>,
}

impl Gpu {
    pub fn host_span<'a>(&'a self, name: &'a str) -> Option<HostSpan<'a>> {
        self.stopwatch.host_span(name)
    }

    pub fn start_profile(&self) -> Result<()> {
        if !self.info.has_timestamps {
            return Err(Error::NoTimestamps { adapter: self.info.name.clone() });
        }
        self.synchronize_if_possible()?;
        self.stopwatch
            .start(Log::new(self.info.to_string(), self.queue.get_timestamp_period().into()))
    }

    /// What has finished by now.
    pub fn stop_profile(&self) -> Option<Log> {
        let mut timings = self.timings.lock();
        self.gather(&mut timings);
        *timings = Timings::default();
        self.stopwatch.stop()
    }

    /// For the next batch, if a profile is being taken.
    pub fn stamps(&self) -> Option<Stamps> {
        let mut timings = self.stopwatch.is_running().then(|| self.timings.lock())?;
        self.gather(&mut timings);
        Some(timings.spare.pop().unwrap_or_else(|| Stamps::new(&self.device)))
    }

    pub fn await_stamps(&self, batch: &Batch, submitted: Instant, stamps: Stamps) {
        let mut timings = self.timings.lock();
        self.stopwatch.note(|log| {
            timings.in_flight.push_back((batch.id, submitted, stamps));
            if let Some(during) = batch.recorded.clone() {
                log.recorded(batch.id, during);
            }
        });
    }

    fn gather(&self, timings: &mut Timings) {
        let completed = self.timeline.completed();
        while let Some((batch, submitted, mut stamps)) =
            timings.in_flight.pop_front_if(|(batch, ..)| *batch <= completed)
        {
            match stamps.take() {
                Ok(timed) => self.stopwatch.note(|log| log.on_gpu(batch, submitted, timed)),
                Err(error) => drop(self.timeline.fail(error)),
            }
            timings.spare.push(stamps);
        }
    }
}
