//! Finds the fastest of several ways to do one thing, by timing them.

mod file;

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use etcetera::BaseStrategy;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use wgweave::Device;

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
    known: parking_lot::ReentrantMutex<Mutex<Trials>>,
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
        Self {
            known: Mutex::new(file::load(&path)).into(),
            path: Some(path),
            choices: Cache::default(),
        }
    }

    /// Remembers until it is dropped.
    pub fn in_memory() -> Self {
        Self { path: None, known: Default::default(), choices: Cache::default() }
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
        mut run: impl FnMut(&C) -> Result<T, E>,
    ) -> Result<&'c C> {
        let class =
            sizes.iter().map(|&size| (size as u64).checked_next_power_of_two().unwrap_or(0));
        let question = Question {
            device: device.info().to_string(),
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
        let known = self.known.lock();
        if let Some(candidate) = known.lock().get(&question).and_then(fastest) {
            return Ok(candidate);
        }

        wait(device)?;
        let mut runs = race(device, candidates, |it| run(it).map(drop).map_err(Into::into));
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
        wait(device)?;
        if let Some(path) = &self.path
            && let Err(error) = file::add(path, &question, &times)
        {
            tracing::warn!(path = %path.display(), %error, "could not save a tuning");
        }
        known.lock().insert(question, times);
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

/// Leaves any assertion that failed earlier for the program's own `synchronize`.
fn wait(device: &Device) -> Result<()> {
    device.wait_for(|| Ok(()))
}

/// The time of one run of each candidate.
///
/// A GPU slows its clock while it idles, as it does while kernels compile. So all are compiled
/// first, and then timed in turns, until a round finds none much faster than before.
fn race<C>(
    device: &Device,
    candidates: &[C],
    mut run: impl FnMut(&C) -> Result<()>,
) -> Vec<Result<Duration>> {
    /// Long enough to hide the wait at its end.
    const SAMPLE: Duration = Duration::from_millis(4);
    const MAX_ROUNDS: usize = 8;
    let mut sample = |candidate: &C, runs: u32| {
        let start = Instant::now();
        let ran = device.wait_for(|| (0..runs).try_for_each(|_| run(candidate)));
        ran.map(|()| start.elapsed() / runs)
    };
    let mut times = Vec::from_iter(candidates.iter().map(|candidate| sample(candidate, 1)));
    for round in 0..MAX_ROUNDS {
        let mut has_settled = round >= 2;
        for (candidate, time) in candidates.iter().zip(&mut times) {
            let Ok(best) = *time else { continue };
            let runs = (SAMPLE.as_nanos() / best.as_nanos().max(1)).clamp(1, 200);
            *time = sample(candidate, runs as u32).map(|found| found.min(best));
            has_settled &= !time.as_ref().is_ok_and(|&found| found < best * 9 / 10);
        }
        if has_settled {
            break;
        }
    }
    times
}
