//! Which batches have been submitted and which have finished, or why none ever will.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;

use parking_lot::Mutex;

use super::BatchId;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Timeline {
    submitted: AtomicU64,
    completed: AtomicU64,
    failure: OnceLock<Error>,
    in_flight: Mutex<VecDeque<InFlight>>,
    wakers: Mutex<Vec<(BatchId, Waker)>>,
}

struct InFlight {
    id: BatchId,
    /// wgpu's callbacks that have yet to run. Any thread that polls may run them, in any order.
    callbacks: usize,
    index: Option<wgpu::SubmissionIndex>,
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
        self.failure.get_or_init(|| Error::DeviceLost { detail: detail.to_string() }).clone()
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    pub fn outcome(&self, batch: BatchId) -> Option<Result<()>> {
        if self.completed() >= batch { Some(Ok(())) } else { self.check().err().map(Err) }
    }

    /// A batch is about to be submitted, and is finished after this many calls of `advance`.
    pub fn begin(&self, id: BatchId, callbacks: usize) {
        self.in_flight.lock().push_back(InFlight { id, callbacks, index: None });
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

    pub fn advance(&self, id: BatchId) {
        // wgpu also calls back for work that a lost device never ran.
        if self.check().is_err() {
            return;
        }
        let mut in_flight = self.in_flight.lock();
        if let Some(batch) = in_flight.iter_mut().find(|batch| batch.id == id) {
            batch.callbacks -= 1;
        }
        while let Some(finished) = in_flight.pop_front_if(|batch| batch.callbacks == 0) {
            self.completed.store(finished.id, SeqCst);
        }
    }

    pub fn wake_after(&self, batch: BatchId, waker: &Waker) {
        let mut wakers = self.wakers.lock();
        if !wakers.iter().any(|(other, known)| *other == batch && known.will_wake(waker)) {
            wakers.push((batch, waker.clone()));
        }
    }

    /// Takes the wakers whose batch has an outcome, and tells whether others remain.
    pub fn due_wakers(&self) -> (Vec<Waker>, bool) {
        let mut wakers = self.wakers.lock();
        let due = wakers.extract_if(.., |(batch, _)| self.outcome(*batch).is_some());
        (due.map(|(_, waker)| waker).collect(), !wakers.is_empty())
    }
}
