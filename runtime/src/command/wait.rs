//! Waiting for a whole device, by blocking or in a future.

use super::capture;
use crate::error::run_callback;
use crate::reports::Claim;
use crate::{Device, Error, Message, Result};

const WAITING: &str = "wait for the device";

impl Device {
    /// Blocks until everything recorded so far has run. Reading a tensor needs no such call.
    ///
    /// It also gives the first assertion that has failed in a kernel since it was last called.
    pub fn synchronize(&self) -> Result<()> {
        capture::forbid(self, WAITING)?;
        self.check_can_block("`synchronize`", "`device.synchronize_async().await`")?;
        self.drain()?;
        self.reports().take_failure()
    }

    /// As [`synchronize`](Self::synchronize), without blocking.
    pub async fn synchronize_async(&self) -> Result<()> {
        capture::forbid(self, WAITING)?;
        self.drain_async().await?;
        self.reports().take_failure()
    }

    /// Runs `work`, waits for the device, and gives the first assertion that has failed in what
    /// `work` launched on this thread. [`synchronize`](Self::synchronize) does not give those again,
    /// and still gives any other. A panic in `work` is [`Error::Panicked`](crate::Error::Panicked).
    pub fn wait_for<T, E: From<Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        capture::forbid(self, WAITING)?;
        self.check_can_block("`wait_for`", "`device.wait_for_async(work).await`")?;
        let (value, claim) = self.reports().claiming(|| run_callback(work));
        first_failure(value, self.drain(), &claim)
    }

    /// As [`wait_for`](Self::wait_for), without blocking.
    pub async fn wait_for_async<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        capture::forbid(self, WAITING)?;
        let (value, claim) = self.reports().claiming(|| run_callback(work));
        let waited = self.drain_async().await;
        first_failure(value, waited, &claim)
    }

    /// Runs `work`, and gives what this device's kernels print meanwhile instead of printing it.
    /// It waits for the device before and after. A panic in `work` is
    /// [`Error::Panicked`](crate::Error::Panicked).
    pub fn capture_prints(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<Message>> {
        self.check_can_block("`capture_prints`", "`device.capture_prints_async(work).await`")?;
        self.drain()?;
        let capture = self.reports().capture();
        run_callback(work).flatten().and(self.drain())?;
        Ok(capture.finish())
    }

    /// As [`capture_prints`](Self::capture_prints), without blocking.
    pub async fn capture_prints_async(
        &self,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Message>> {
        self.drain_async().await?;
        let capture = self.reports().capture();
        run_callback(work).flatten().and(self.drain_async().await)?;
        Ok(capture.finish())
    }

    fn drain(&self) -> Result<()> {
        self.backend().synchronize().map(|()| self.settle_reports())
    }

    async fn drain_async(&self) -> Result<()> {
        self.backend().finished().await.map(|()| self.settle_reports())
    }
}

fn first_failure<T, E: From<Error>>(
    value: Result<Result<T, E>>,
    waited: Result<()>,
    claim: &Claim,
) -> Result<T, E> {
    let value = value??;
    waited?;
    claim.get().map_or(Ok(value), |failure| Err(failure.clone().into()))
}
