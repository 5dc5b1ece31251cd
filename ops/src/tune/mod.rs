//! Finds the fastest of several ways to do one thing, by timing them.

mod file;
mod race;

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use etcetera::BaseStrategy;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use wgweave::Device;

use self::race::{Waiter, race};
use crate::kernels::Cache;
use crate::{Error, Result};

/// Times candidates once for each device and class of shapes, and remembers the fastest.
///
/// ```
/// use wgweave::prelude::*;
/// use wgweave_ops::Tuner;
///
/// #[kernel(workgroup_size = size)]
/// fn count(#[comptime] size: u32, out: &mut [u32]) {
///     let i = global_id().x;
///     if (i as usize) < out.len() {
///         out[i as usize] = i;
///     }
/// }
///
/// let (device, tuner) = (Device::auto()?, Tuner::in_memory());
/// let mut out = device.zeros(1000)?;
/// let mut launch = |&size: &u32| count::launch(&device, Grid::threads(1000), size, &mut out);
/// let fastest = tuner.pick(&device, "count", &[1000], &[64, 128, 256], &mut launch)?;
/// launch(fastest)?;
/// # Ok::<(), wgweave_ops::Error>(())
/// ```
pub struct Tuner {
    path: Option<PathBuf>,
    /// It is locked while candidates are timed, since two timings at once would spoil each other.
    timing: parking_lot::ReentrantMutex<()>,
    known: Mutex<Trials>,
    /// The choices of this crate's operations, for which describing the candidates is too slow.
    pub(crate) choices: Cache,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Question {
    device: String,
    name: String,
    class: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Time {
    /// Its `Debug` form.
    candidate: String,
    /// `None` if it failed.
    nanoseconds: Option<u64>,
}

type Times = Vec<Time>;
type Trials = BTreeMap<Question, Times>;

impl Tuner {
    /// Remembers in `wgweave/tuning.json` of the user's cache folder.
    pub fn new() -> Self {
        match etcetera::choose_base_strategy() {
            Ok(folders) => Self::with_file(folders.cache_dir().join("wgweave").join("tuning.json")),
            Err(_) => Self::in_memory(),
        }
    }

    /// Remembers in this file, which any number of tuners can share. One that is damaged, or of another
    /// version, is ignored. If it cannot be written, a warning goes to `tracing`.
    pub fn with_file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { known: Mutex::new(file::load(&path)), path: Some(path), ..Self::in_memory() }
    }

    /// Remembers until it is dropped.
    pub fn in_memory() -> Self {
        Self {
            path: None,
            timing: Default::default(),
            known: Default::default(),
            choices: Cache::default(),
        }
    }

    /// Its file.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The candidate with which `run` finishes soonest on `device`.
    ///
    /// They are timed if `name`, the device, its driver, the candidates' `Debug` forms or the class
    /// of `sizes` is new; a class is the sizes rounded up to powers of two. `run` is then called
    /// many times, so it must not build on its own output. A candidate that fails is passed over,
    /// and if all do, this gives the first one's error.
    ///
    /// Timing waits for the device, so a sequence can record only what was tuned before.
    pub fn pick<'c, C: Debug, T, E: Into<Error>>(
        &self,
        device: &Device,
        name: &str,
        sizes: &[usize],
        candidates: &'c [C],
        run: impl FnMut(&C) -> Result<T, E>,
    ) -> Result<&'c C> {
        let (_alone, picking) = (
            self.timing.lock(),
            self.find(Waiter { device, blocks: true }, name, sizes, candidates, run),
        );
        match pin!(picking).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(picked) => picked,
            Poll::Pending => unreachable!("a waiter that blocks awaits nothing"),
        }
    }

    /// As [`pick`](Self::pick), without blocking. Await one at a time, since two timings at once
    /// spoil each other.
    pub async fn pick_async<'c, C: Debug, T, E: Into<Error>>(
        &self,
        device: &Device,
        name: &str,
        sizes: &[usize],
        candidates: &'c [C],
        run: impl FnMut(&C) -> Result<T, E>,
    ) -> Result<&'c C> {
        self.find(Waiter { device, blocks: false }, name, sizes, candidates, run).await
    }

    async fn find<'c, C: Debug, T, E: Into<Error>>(
        &self,
        waiter: Waiter<'_>,
        name: &str,
        sizes: &[usize],
        candidates: &'c [C],
        mut run: impl FnMut(&C) -> Result<T, E>,
    ) -> Result<&'c C> {
        let class =
            sizes.iter().map(|&size| (size as u64).checked_next_power_of_two().unwrap_or(0));
        let question = Question {
            device: waiter.device.info().to_string(),
            name: name.into(),
            class: class.collect(),
        };
        let labels = Vec::from_iter(candidates.iter().map(|it| format!("{it:?}")));
        let fastest = |times: &Times| {
            let timed =
                times.iter().zip(candidates).filter_map(|(time, it)| Some((time.nanoseconds?, it)));
            let is_current = times.iter().map(|time| &time.candidate).eq(&labels);
            timed.min_by_key(|&(time, _)| time).map(|(_, it)| it).filter(|_| is_current)
        };
        if let Some(candidate) = self.known.lock().get(&question).and_then(fastest) {
            return Ok(candidate);
        }

        if waiter.blocks && !waiter.device.can_block() {
            return Err(Error::Untimed { name: name.to_owned() });
        }
        waiter.after(|| Ok(())).await?;
        let mut runs = race(waiter, candidates, |it| run(it).map(drop).map_err(Into::into)).await;
        let times = runs.iter().map(|run| run.as_ref().ok().map(|time| time.as_nanos() as u64));
        let times = labels
            .iter()
            .cloned()
            .zip(times)
            .map(|(candidate, nanoseconds)| Time { candidate, nanoseconds });
        let times = Vec::from_iter(times);
        tracing::debug!(name, ?times, "timed the candidates");
        let Some(candidate) = fastest(&times) else {
            let failure = runs.drain(..).find_map(Result::err);
            return Err(failure.unwrap_or(Error::NoCandidates { name: name.to_owned() }));
        };
        // The rest may have failed only because the device was lost.
        waiter.after(|| Ok(())).await?;
        if let Some(path) = &self.path
            && let Err(error) = file::add(path, &question, &times)
        {
            tracing::warn!(path = %path.display(), %error, "could not save a tuning");
        }
        self.known.lock().insert(question, times);
        Ok(candidate)
    }
}

impl Default for Tuner {
    fn default() -> Self {
        Self::new()
    }
}

impl Debug for Tuner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tuner").field("path", &self.path).finish_non_exhaustive()
    }
}
