//! Gathers a profile: the timestamps of batches as they finish, and what the host was doing.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::Mutex;

use super::batch::Batch;
use super::stamps::Stamps;
use super::{BatchId, Gpu};
use crate::profile::Log;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Stopwatch {
    /// Spares the lock to a device that is not profiled.
    is_running: AtomicBool,
    lap: Mutex<Option<Lap>>,
}

struct Lap {
    log: Log,
    /// With the time at which each was handed to the queue.
    in_flight: VecDeque<(BatchId, Instant, Stamps)>,
    spare: Vec<Stamps>,
}

impl Stopwatch {
    pub fn is_running(&self) -> bool {
        self.is_running.load(Relaxed)
    }
}

/// Notes, when it is dropped, what its thread has been doing.
pub(crate) struct HostSpan<'a> {
    stopwatch: &'a Stopwatch,
    name: &'a str,
    start: Instant,
}

impl Drop for HostSpan<'_> {
    fn drop(&mut self) {
        let during = self.start..Instant::now();
        if let Some(lap) = &mut *self.stopwatch.lap.lock() {
            lap.log.on_this_thread(self.name, during);
        }
    }
}

impl Gpu {
    pub fn host_span<'a>(&'a self, name: &'a str) -> Option<HostSpan<'a>> {
        let stopwatch = &self.stopwatch;
        stopwatch.is_running().then(|| HostSpan { stopwatch, name, start: Instant::now() })
    }

    pub fn start_profile(&self) -> Result<()> {
        if !self.info.has_timestamps {
            return Err(Error::NoTimestamps { adapter: self.info.name.clone() });
        }
        self.synchronize()?;
        let mut lap = self.stopwatch.lap.lock();
        if lap.is_some() {
            return Err(Error::AlreadyProfiling);
        }
        let log = Log::new(self.info.to_string(), self.queue.get_timestamp_period().into());
        *lap = Some(Lap { log, in_flight: VecDeque::new(), spare: Vec::new() });
        self.stopwatch.is_running.store(true, Relaxed);
        Ok(())
    }

    /// What has finished by now.
    pub fn stop_profile(&self) -> Option<Log> {
        let mut lap = self.stopwatch.lap.lock();
        self.stopwatch.is_running.store(false, Relaxed);
        let mut lap = lap.take()?;
        self.gather(&mut lap);
        Some(lap.log)
    }

    /// For the next batch, if a profile is being taken.
    pub(super) fn stamps(&self) -> Option<Stamps> {
        let mut lap = self.stopwatch.is_running().then(|| self.stopwatch.lap.lock())?;
        let lap = lap.as_mut()?;
        self.gather(lap);
        Some(lap.spare.pop().unwrap_or_else(|| Stamps::new(&self.device)))
    }

    pub(super) fn await_stamps(&self, batch: &Batch, submitted: Instant, stamps: Stamps) {
        if let Some(lap) = &mut *self.stopwatch.lap.lock() {
            lap.in_flight.push_back((batch.id, submitted, stamps));
            if let Some(during) = batch.recorded.clone() {
                lap.log.recorded(batch.id, during);
            }
        }
    }

    fn gather(&self, lap: &mut Lap) {
        let completed = self.timeline.completed();
        while let Some((batch, submitted, mut stamps)) =
            lap.in_flight.pop_front_if(|(batch, ..)| *batch <= completed)
        {
            match stamps.take() {
                Ok(timed) => lap.log.on_gpu(batch, submitted, timed),
                Err(error) => drop(self.timeline.fail(error)),
            }
            lap.spare.push(stamps);
        }
    }
}
