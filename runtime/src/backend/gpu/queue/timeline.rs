//! Which batches have been submitted and which have finished, or why none ever will.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashSet;

use crate::backend::gpu::BatchId;
use crate::platform::IN_BROWSER;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Timeline {
    submitted: AtomicU64,
    completed: AtomicU64,
    failure: OnceLock<Error>,
    in_flight: Mutex<VecDeque<InFlight>>,
    holds: Mutex<BTreeMap<BatchId, u64>>,
    wakers: Mutex<BTreeMap<BatchId, Waiting>>,
    /// How many [`Question`]s are open, by the first batch that waits for them.
    questions: Mutex<BTreeMap<BatchId, usize>>,
    /// A browser's worker, which is woken when a batch has an outcome.
    pub watcher: OnceLock<Waker>,
}

/// Whether some calls failed, which a browser has yet to say. It is answered when it is dropped.
pub(crate) struct Question {
    timeline: Arc<Timeline>,
    batch: BatchId,
}

impl Drop for Question {
    fn drop(&mut self) {
        let mut questions = self.timeline.questions.lock();
        questions.entry(self.batch).and_modify(|open| *open -= 1);
        questions.retain(|_, open| *open > 0);
        drop(questions);
        self.timeline.advance(0);
    }
}

/// The wakers of one batch.
#[derive(Default)]
struct Waiting {
    in_order: Vec<Waker>,
    /// The two addresses by which each is told apart, since a future is polled many times.
    known: FxHashSet<(usize, usize)>,
}

struct InFlight {
    id: BatchId,
    /// wgpu's callbacks that have yet to run. Any thread that polls may run them, in any order.
    callbacks: usize,
    index: Option<wgpu::SubmissionIndex>,
}

/// One thing that a batch waits for, held by a callback of wgpu's.
pub(crate) struct Pending {
    timeline: Arc<Timeline>,
    batch: BatchId,
    was_called: bool,
}

impl Pending {
    pub fn another(&self) -> Self {
        let mut in_flight = self.timeline.in_flight.lock();
        in_flight.iter_mut().filter(|it| it.id == self.batch).for_each(|it| it.callbacks += 1);
        Self { timeline: Arc::clone(&self.timeline), batch: self.batch, was_called: false }
    }

    pub fn finish(mut self, outcome: Result<(), impl Display>) {
        self.was_called = true;
        match outcome {
            Ok(()) => self.timeline.advance(self.batch),
            Err(error) => drop(self.timeline.fail(error)),
        }
    }
}

impl Drop for Pending {
    /// When one callback panics, on any thread, wgpu drops the rest. Their waiters must not hang.
    fn drop(&mut self) {
        if !self.was_called {
            self.timeline.fail("a callback of this wgpu device panicked");
        }
    }
}

impl Timeline {
    pub fn submitted(&self) -> BatchId {
        self.submitted.load(SeqCst)
    }

    pub fn completed(&self) -> BatchId {
        self.completed.load(SeqCst)
    }

    /// Fails every unfinished and later batch, and gives the first failure.
    pub fn fail(&self, detail: impl Display) -> Error {
        let failure = Error::DeviceLost { detail: detail.to_string() };
        if self.failure.set(failure.clone()).is_ok() {
            tracing::error!(%failure);
            self.watcher.get().inspect(|it| it.wake_by_ref());
        }
        self.check().err().unwrap_or(failure)
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    pub fn outcome(&self, batch: BatchId) -> Option<Result<()>> {
        if self.completed() >= batch { Some(Ok(())) } else { self.check().err().map(Err) }
    }

    /// A batch is finished once what this gives is, and every `another` made of it.
    pub fn begin(self: &Arc<Self>, id: BatchId) -> Pending {
        self.in_flight.lock().push_back(InFlight { id, callbacks: 1, index: None });
        Pending { timeline: Arc::clone(self), batch: id, was_called: false }
    }

    /// The next batch to be sent is unfinished while this lives.
    pub fn ask(self: &Arc<Self>) -> Question {
        let batch = self.submitted() + 1;
        *self.questions.lock().entry(batch).or_default() += 1;
        Question { timeline: Arc::clone(self), batch }
    }

    pub fn sent(&self, id: BatchId, index: Option<wgpu::SubmissionIndex>) {
        if let Some(batch) = self.in_flight.lock().iter_mut().find(|batch| batch.id == id) {
            batch.index = index;
        }
        self.submitted.store(id, SeqCst);
    }

    /// What to wait on for `batch`: its own submission, or the last one before it.
    pub fn submission(&self, batch: BatchId) -> Option<wgpu::SubmissionIndex> {
        let in_flight = self.in_flight.lock();
        in_flight.iter().rev().filter(|sent| sent.id <= batch).find_map(|sent| sent.index.clone())
    }

    fn advance(&self, id: BatchId) {
        // wgpu also calls back for work that a lost device never ran.
        if self.check().is_err() {
            return;
        }
        let mut in_flight = self.in_flight.lock();
        if let Some(batch) = in_flight.iter_mut().find(|batch| batch.id == id) {
            batch.callbacks -= 1;
        }
        let is_in_doubt = |id| IN_BROWSER && self.questions.lock().range(..=id).next().is_some();
        while let Some(finished) =
            in_flight.pop_front_if(|it| it.callbacks == 0 && !is_in_doubt(it.id))
        {
            self.completed.store(finished.id, SeqCst);
            self.watcher.get().inspect(|it| it.wake_by_ref());
        }
    }

    /// Notes that `batch` alone keeps this much memory from being freed.
    pub fn hold(&self, batch: BatchId, bytes: u64) {
        if batch > self.completed() {
            *self.unfinished_holds().entry(batch).or_default() += bytes;
        }
    }

    /// How much memory unfinished batches hold in this way, and the first and last that do.
    pub fn held(&self) -> Option<(u64, RangeInclusive<BatchId>)> {
        let holds = self.unfinished_holds();
        Some((holds.values().sum(), *holds.keys().next()?..=*holds.keys().next_back()?))
    }

    fn unfinished_holds(&self) -> MutexGuard<'_, BTreeMap<BatchId, u64>> {
        let (mut holds, completed) = (self.holds.lock(), self.completed());
        holds.retain(|&batch, _| batch > completed);
        holds
    }

    pub fn wake_after(&self, batch: BatchId, waker: &Waker) {
        let mut wakers = self.wakers.lock();
        let Waiting { in_order, known } = wakers.entry(batch).or_default();
        if known.insert((waker.data().addr(), std::ptr::from_ref(waker.vtable()).addr())) {
            in_order.push(waker.clone());
        }
    }

    /// Takes the wakers whose batch has an outcome, and tells whether others remain.
    pub fn due_wakers(&self) -> (Vec<Waker>, bool) {
        let (mut wakers, mut due) = (self.wakers.lock(), Vec::new());
        while let Some(first) = wakers.first_entry().filter(|it| self.outcome(*it.key()).is_some())
        {
            due.extend(first.remove().in_order);
        }
        (due, !wakers.is_empty())
    }
}
