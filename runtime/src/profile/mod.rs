//! Where a device's time goes.
//!
//! The back ends gather a log, to which `traffic` describes each launch. `table` and `trace` are the
//! two ways to see it.

mod table;
mod trace;
mod traffic;

use std::fmt;
use std::time::Duration;

use crate::backend::{Log, ProfileRow};
use crate::command::TRAFFIC_OF;
use crate::{Device, Result};

/// Takes a [`Profile`] of a device, from [`Device::profiler`] until [`finish`](Self::finish).
///
/// ```
/// # use wgweave::prelude::*;
/// # #[kernel]
/// # fn double(x: &mut [u32]) {
/// #     let i = global_id().x as usize;
/// #     if i < x.len() { x[i] *= 2; }
/// # }
/// # fn main() -> wgweave::Result<()> {
/// # let device = Device::auto()?;
/// # let mut x = device.zeros(1000)?;
/// let profiler = device.profiler()?;
/// double::launch(&device, Grid::threads(x.len()), &mut x)?;
/// println!("{}", profiler.finish()?);
/// # Ok(())
/// # }
/// ```
#[must_use = "profiling stops when this is dropped"]
#[derive(Debug)]
pub struct Profiler {
    /// Until it has stopped.
    device: Option<Device>,
}

impl Device {
    /// Waits for the work so far, and starts to time all later work, of every thread.
    pub fn profiler(&self) -> Result<Profiler> {
        TRAFFIC_OF.get_or_init(|| traffic::of);
        self.backend().start_profile()?;
        Ok(Profiler { device: Some(self.clone()) })
    }
}

impl Profiler {
    /// Runs `work`, and shows it under this name on its thread's track of the trace.
    pub fn section<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let _span = self.device.as_ref().map(|device| device.backend().host_span(name));
        work()
    }

    /// Waits for the work so far, and stops.
    pub fn finish(self) -> Result<Profile> {
        self.device().check_can_block("`finish`", "`profiler.finish_async().await`")?;
        self.device().backend().synchronize()?;
        Ok(self.stop())
    }

    /// As [`finish`](Self::finish), without blocking.
    pub async fn finish_async(self) -> Result<Profile> {
        self.device().backend().finished().await?;
        Ok(self.stop())
    }

    fn device(&self) -> &Device {
        self.device.as_ref().expect("only `stop` and `drop` take the device")
    }

    fn stop(mut self) -> Profile {
        let log = self.device.take().and_then(|device| device.backend().stop_profile());
        let log = log.expect("only this profiler stops its profile");
        Profile { rows: log.rows(false), rows_by_shape: log.rows(true), log }
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        self.device.take().map(|device| device.backend().stop_profile());
    }
}

/// The time of each kernel and transfer, by the GPU's own clock. It displays as a table.
///
/// A kernel's time runs from the end of the one before it in its pass. Of kernels that overlap,
/// the first is therefore charged the time that they share.
pub struct Profile {
    rows: Vec<ProfileRow>,
    rows_by_shape: Vec<ProfileRow>,
    log: Log,
}

impl Profile {
    /// One for each kernel and each kind of transfer, longest first.
    pub fn rows(&self) -> &[ProfileRow] {
        &self.rows
    }

    /// As [`rows`](Self::rows), with one for each grid and set of shapes that a kernel was launched with.
    pub fn rows_by_shape(&self) -> &[ProfileRow] {
        &self.rows_by_shape
    }

    /// The time of all rows.
    pub fn device_time(&self) -> Duration {
        self.rows.iter().map(|row| row.time).sum()
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile").field("rows", &self.rows).finish_non_exhaustive()
    }
}
