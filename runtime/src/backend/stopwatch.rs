//! The log of a device, while a profile is being taken.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::Log;
use crate::platform::Instant;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Stopwatch {
    /// Spares the lock to a device that is not profiled.
    is_running: AtomicBool,
    log: Mutex<Option<Log>>,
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
        self.stopwatch.note(|log| log.on_this_thread(self.name, during));
    }
}

impl Stopwatch {
    pub fn is_running(&self) -> bool {
        self.is_running.load(Relaxed)
    }

    pub fn start(&self, log: Log) -> Result<()> {
        let mut open = self.log.lock();
        if open.is_some() {
            return Err(Error::AlreadyProfiling);
        }
        *open = Some(log);
        self.is_running.store(true, Relaxed);
        Ok(())
    }

    pub fn stop(&self) -> Option<Log> {
        let mut log = self.log.lock();
        self.is_running.store(false, Relaxed);
        log.take()
    }

    pub fn note(&self, add: impl FnOnce(&mut Log)) {
        self.log.lock().as_mut().map(add);
    }

    pub fn host_span<'a>(&'a self, name: &'a str) -> Option<HostSpan<'a>> {
        self.is_running().then(|| HostSpan { stopwatch: self, name, start: Instant::now() })
    }
}
