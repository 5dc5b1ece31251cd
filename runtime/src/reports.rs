//! What launches print, and whether their assertions held, which is known only once they have run.
//!
//! Each such launch has a buffer of its own: one for all would make every kernel wait for the last.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wgweave_dsl::__private::Messages;

use crate::backend::{Backend, BatchId, LateOutcome, Readback};
use crate::platform::{self, ThreadId};
use crate::{Error, Kernel, Message, Result};

/// What a launch leaves for the host.
#[derive(Clone)]
pub(crate) enum Report {
    /// Its prints and failures. A launch that prepares an indirect grid names that grid's kernel.
    Messages(Option<String>),
    /// A word that is not zero if the driver cut a loop short.
    LoopAlarm,
}

/// The outcome of one launch's assertions.
pub(crate) struct Verdict {
    number: u64,
    outcome: OnceLock<Result<()>>,
}

/// The launches whose failure would spoil some data, in the order in which they were recorded.
#[derive(Clone, Default)]
pub(crate) struct Suspects(Vec<Arc<Verdict>>);

impl Suspects {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, verdict: Arc<Verdict>) {
        self.0.push(verdict);
    }

    /// Forgets those that have passed, and those after one that has failed.
    fn prune(&mut self) {
        self.0.retain(|verdict| !matches!(verdict.outcome.get(), Some(Ok(()))));
        if let Some(first_failed) =
            self.0.iter().position(|verdict| matches!(verdict.outcome.get(), Some(Err(_))))
        {
            self.0.truncate(first_failed + 1);
        }
    }

    /// Adds those of `other` that still matter.
    pub fn inherit(&mut self, other: &mut Self) {
        if other.is_empty() {
            return;
        }
        self.prune();
        other.prune();
        self.0.extend_from_slice(&other.0);
        self.0.sort_by_key(|verdict| verdict.number);
        self.0.dedup_by_key(|verdict| verdict.number);
    }

    /// The first failure. Every one of them has been settled.
    pub fn check(&self) -> Result<()> {
        self.0.iter().filter_map(|verdict| verdict.outcome.get().cloned()).collect()
    }
}

/// What tells how a launch went, once its batch has finished.
pub(crate) enum Evidence {
    Read(Report, Readback),
    /// A browser may have refused its shader.
    Compiled(LateOutcome),
}

struct Pending {
    kernel: Kernel,
    batch: BatchId,
    evidence: Evidence,
    verdict: Arc<Verdict>,
    claim: Option<Claim>,
}

/// Takes the first failure of some launches, in the device's place.
pub(crate) type Claim = Arc<OnceLock<Error>>;

#[derive(Default)]
struct State {
    /// By batch.
    pending: VecDeque<Pending>,
    /// The first since `take_failure`.
    failure: Option<Error>,
    /// The threads that are in `claiming`, innermost call last.
    claims: Vec<(ThreadId, Claim)>,
    /// Where prints go instead of to the standard output. Each open capture gets them all.
    captures: Vec<Arc<Mutex<Vec<Message>>>>,
}

/// The launches of one device that have yet to be heard from.
#[derive(Default)]
pub(crate) struct Reports {
    state: Mutex<State>,
    /// Spares the lock to programs whose kernels have no messages.
    is_pending: AtomicBool,
    count: AtomicU64,
}

/// Keeps what is printed, until it is dropped.
pub(crate) struct Capture<'r> {
    reports: &'r Reports,
    kept: Arc<Mutex<Vec<Message>>>,
}

impl Reports {
    pub fn is_pending(&self) -> bool {
        self.is_pending.load(SeqCst)
    }

    /// `evidence` is of a launch of `kernel`.
    pub fn expect(&self, kernel: &Kernel, batch: BatchId, evidence: Evidence) -> Arc<Verdict> {
        let verdict =
            Arc::new(Verdict { number: self.count.fetch_add(1, SeqCst), outcome: OnceLock::new() });
        let State { pending, claims, .. } = &mut *self.state.lock();
        let claim = claims.iter().rfind(|(thread, _)| *thread == platform::thread_id());
        let claim = claim.map(|(_, failure)| Arc::clone(failure));
        let position = pending.partition_point(|earlier| earlier.batch <= batch);
        pending.insert(
            position,
            Pending {
                kernel: kernel.clone(),
                batch,
                evidence,
                verdict: Arc::clone(&verdict),
                claim,
            },
        );
        self.is_pending.store(true, SeqCst);
        verdict
    }

    /// Prints for every launch that has run, and gives each its verdict.
    pub fn settle(&self, backend: &Backend) {
        if !self.is_pending() {
            return;
        }
        let mut state = self.state.lock();
        while let Some(ran) = state.pending.front().and_then(|first| backend.outcome(first.batch)) {
            let Some(launch) = state.pending.pop_front() else { break };
            let outcome = ran.and_then(|()| state.hear(&launch, backend));
            match (&outcome, &launch.claim) {
                (Ok(()), _) => {}
                (Err(error), Some(claim)) => _ = claim.set(error.clone()),
                (Err(error), None) => _ = state.failure.get_or_insert_with(|| error.clone()),
            }
            launch.verdict.outcome.get_or_init(|| outcome);
        }
        self.is_pending.store(!state.pending.is_empty(), SeqCst);
    }

    pub fn take_failure(&self) -> Result<()> {
        self.state.lock().failure.take().map_or(Ok(()), Err)
    }

    /// Runs `work`, which must not panic. The first failure of what it launches goes to the claim
    /// when that is settled, and `take_failure` gives none of them.
    pub fn claiming<T>(&self, work: impl FnOnce() -> T) -> (T, Claim) {
        let claim = Claim::default();
        self.state.lock().claims.push((platform::thread_id(), Arc::clone(&claim)));
        let value = work();
        self.state.lock().claims.retain(|(_, open)| !Arc::ptr_eq(open, &claim));
        (value, claim)
    }

    pub fn capture(&self) -> Capture<'_> {
        let kept = Arc::default();
        self.state.lock().captures.push(Arc::clone(&kept));
        Capture { reports: self, kept }
    }
}

impl State {
    fn hear(
        &mut self,
        Pending { kernel, evidence, .. }: &Pending,
        backend: &Backend,
    ) -> Result<()> {
        let name = || kernel.name().to_owned();
        let (report, readback) = match evidence {
            Evidence::Read(report, readback) => (report, readback),
            Evidence::Compiled(outcome) => return outcome.get().cloned().unwrap_or(Ok(())),
        };
        let Report::Messages(grid_of) = report else {
            return match readback.with_bytes(|bytes| bytes[..4] == [0; 4])? {
                true => Ok(()),
                false => {
                    Err(Error::LoopCutShort { kernel: name(), adapter: backend.info().to_string() })
                }
            };
        };
        let Some(module) = kernel.module() else { return Ok(()) };
        let Messages { mut printed, dropped, failure } =
            readback.with_bytes(|bytes| Messages::decode(module, bytemuck::cast_slice(bytes)))?;
        if let (Some(mut notice), 1..) = (printed.last().cloned(), dropped) {
            notice.text = format!(
                "... and {dropped} more lines of `{}`, for which there was no room",
                kernel.name()
            );
            printed.push(notice);
        }
        self.captures.iter().for_each(|capture| capture.lock().extend_from_slice(&printed));
        if self.captures.is_empty() {
            printed.iter().for_each(platform::print_line);
        }
        match (failure, grid_of.clone()) {
            (None, _) => Ok(()),
            (Some((first, _)), Some(kernel)) => {
                Err(Error::IndirectGrid { kernel, detail: first.text })
            }
            (Some((first, count)), None) => Err(Error::Assertion { kernel: name(), first, count }),
        }
    }
}

impl Capture<'_> {
    pub fn finish(self) -> Vec<Message> {
        std::mem::take(&mut self.kept.lock())
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        self.reports.state.lock().captures.retain(|open| !Arc::ptr_eq(open, &self.kept));
    }
}
