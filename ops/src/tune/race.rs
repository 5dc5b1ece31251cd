//! Times candidates against each other.

use std::time::Duration;

use web_time::Instant;
use wgweave::Device;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Waiter<'d> {
    pub device: &'d Device,
    pub blocks: bool,
}

impl Waiter<'_> {
    /// Leaves any assertion that failed before `work` for the program's own `synchronize`.
    pub async fn after(self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.blocks {
            self.device.wait_for(work)
        } else {
            self.device.wait_for_async(work).await
        }
    }

    async fn time(self, runs: u32, mut run: impl FnMut() -> Result<()>) -> Result<Duration> {
        let start = Instant::now();
        self.after(|| (0..runs).try_for_each(|_| run())).await?;
        Ok(start.elapsed() / runs)
    }
}

/// The time of one run of each candidate.
///
/// A GPU slows its clock while it idles, as it does while kernels compile. So all are compiled
/// first, and then timed in turns, until a round finds none much faster than before.
pub async fn race<C>(
    waiter: Waiter<'_>,
    candidates: &[C],
    mut run: impl FnMut(&C) -> Result<()>,
) -> Vec<Result<Duration>> {
    /// Long enough to hide the wait at its end.
    const SAMPLE: Duration = Duration::from_millis(4);
    const MAX_ROUNDS: usize = 8;
    let mut times = Vec::new();
    for candidate in candidates {
        times.push(waiter.time(1, || run(candidate)).await);
    }
    for round in 0..MAX_ROUNDS {
        let mut has_settled = round >= 2;
        for (candidate, time) in candidates.iter().zip(&mut times) {
            let Ok(best) = *time else { continue };
            let runs = (SAMPLE.as_nanos() / best.as_nanos().max(1)).clamp(1, 200);
            *time = waiter.time(runs as u32, || run(candidate)).await.map(|found| found.min(best));
            has_settled &= !time.as_ref().is_ok_and(|&found| found < best * 9 / 10);
        }
        if has_settled {
            break;
        }
    }
    times
}
