//! What a device is asked to do, without Rust's types: tensors, launches and sequences are all
//! made of these.
//!
//! - `region`: the memory that a command uses.
//! - `transfer`, `chunks`: moving its bytes.
//! - `launch`, `indirect`: running a kernel on it.
//! - `step`, `kept`: a command that is kept for later.
//! - `capture`, `scratch`: diverting commands into a sequence.

pub(crate) mod capture;
pub(crate) mod chunks;
mod indirect;
mod kept;
mod launch;
mod region;
mod scratch;
mod step;
mod transfer;

pub use indirect::IndirectGrid;
use kept::KeptLaunch;
pub(crate) use launch::{Bound, Groups, Launch};
pub(crate) use region::{Region, texture_name};
pub(crate) use scratch::Lease;
pub(crate) use step::Step;

use crate::error::run_callback;
use crate::{Device, Error, Result};

impl Device {
    /// Blocks until everything recorded so far has run. Reading a tensor needs no such call.
    ///
    /// It also gives the first assertion that has failed in a kernel since it was last called.
    pub fn synchronize(&self) -> Result<()> {
        capture::forbid(self, "wait for the device")?;
        self.backend().synchronize()?;
        self.settle_reports();
        self.reports().take_failure()
    }

    /// Runs `work`, waits for the device, and gives the first assertion that has failed in what
    /// `work` launched on this thread. [`synchronize`](Self::synchronize) does not give those again,
    /// and still gives any other. A panic in `work` is [`Error::Panicked`](crate::Error::Panicked).
    pub fn wait_for<T, E: From<Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        capture::forbid(self, "wait for the device")?;
        let ((value, waited), verdict) = self.reports().claiming(|| {
            (run_callback(work), self.backend().synchronize().map(|()| self.settle_reports()))
        });
        let value = value??;
        Ok(waited.and(verdict).map(|()| value)?)
    }
}
