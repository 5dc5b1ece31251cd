//! The outcome of one command, to wait for or to await.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake};
use std::time::Duration;

use parking_lot::Mutex;

use crate::backend::{BatchId, Readback};
use crate::command::Region;
use crate::command::capture;
use crate::error::run_callback;
use crate::reports::Suspects;
use crate::{Device, Error, Result};

/// The outcome of one command. [`wait`](Self::wait) for it, or `.await` it on any executor; both
/// work any number of times (await `&ticket` to keep it). Dropping it does not cancel the command.
pub struct Ticket<T = ()> {
    device: Device,
    /// The batch that carries the command, or why it failed before reaching one.
    batch: Result<BatchId>,
    pub(crate) suspects: Suspects,
    /// Makes the value, given how the command went.
    value: Box<dyn Fn(Result<()>) -> Result<T> + Send + Sync>,
}

impl Ticket {
    pub(crate) fn new(device: &Device, batch: Result<BatchId>, suspects: Suspects) -> Self {
        Self::with_value(device, batch, suspects, |outcome| outcome)
    }
}

impl<T: 'static> Ticket<T> {
    pub(crate) fn with_value(
        device: &Device,
        batch: Result<BatchId>,
        suspects: Suspects,
        value: impl Fn(Result<()>) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self { device: device.clone(), batch, suspects, value: Box::new(value) }
    }

    pub(crate) fn of_read(
        region: &Region,
        decode: impl Fn(&[u8]) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::of_readback(region, move |readback| readback.with_bytes(&decode)?)
    }

    pub(crate) fn of_readback(
        region: &Region,
        value: impl Fn(&Arc<Readback>) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let (device, mut suspects) = (region.device(), Suspects::default());
        let read = capture::forbid(device, "read a tensor")
            .and_then(|()| region.read(&mut suspects))
            .map(Arc::new);
        let batch = read.as_ref().map(|it| it.batch()).map_err(Clone::clone);
        Self::with_value(device, batch, suspects, move |outcome| {
            value(outcome.and(read.as_ref().map_err(Clone::clone))?)
        })
    }

    /// Calls `callback` with the outcome as soon as there is one, whether or not anyone waits.
    ///
    /// It runs once, on the device's thread or on one that waits for the new ticket, so keep it
    /// short. On the CPU it runs at once, or right after the callback that this is called from.
    ///
    /// The new ticket is done after it, with the command's error if there was one, or with
    /// [`Error::Panicked`] if the callback panicked. The device is unharmed either way.
    pub fn on_done(self, callback: impl FnOnce(Result<T>) + Send + 'static) -> Ticket {
        let (device, batch) = (self.device.clone(), self.batch.clone().unwrap_or_default());
        let run = move || {
            let outcome = self.wait();
            let failure = outcome.as_ref().map(drop).map_err(Clone::clone);
            run_callback(|| callback(outcome))?;
            failure
        };
        let once =
            Arc::new(Callback { run: Mutex::new(Some(Box::new(run))), outcome: OnceLock::new() });
        device.backend().wake_after(batch, &Arc::clone(&once).into());
        Ticket::with_value(&device, Ok(batch), Suspects::default(), move |_| once.run())
    }
}

impl<T> Ticket<T> {
    /// Blocks until the command has run or failed.
    pub fn wait(&self) -> Result<T> {
        self.check_can_wait()?;
        self.finish(self.device.backend().wait(self.batch()?))
    }

    /// As [`wait`](Self::wait), but gives [`Error::Timeout`] if that takes longer than `timeout`.
    /// The command goes on, and the ticket can be waited for again.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<T> {
        self.check_can_wait()?;
        let outcome = self.device.backend().wait_at_most(self.batch()?, timeout);
        self.finish(outcome.ok_or(Error::Timeout { waited: timeout })?)
    }

    /// Whether the command has run or failed.
    pub fn is_done(&self) -> bool {
        let backend = self.device.backend();
        backend.poll();
        self.batch().map_or(true, |batch| backend.outcome(batch).is_some())
    }

    pub(crate) fn batch(&self) -> Result<BatchId> {
        self.batch.clone()
    }

    fn check_can_wait(&self) -> Result<()> {
        let allowed = self.device.check_can_block("waiting for a ticket", "`ticket.await`");
        allowed.or_else(|error| if self.is_done() { Ok(()) } else { Err(error) })
    }

    fn finish(&self, outcome: Result<()>) -> Result<T> {
        self.device.settle_reports();
        (self.value)(outcome.and_then(|()| self.suspects.check()))
    }

    fn poll_ref(&self, context: &mut Context<'_>) -> Poll<Result<T>> {
        let outcome = self.device.backend().poll_batch(self.batch()?, context.waker());
        outcome.map(|outcome| self.finish(outcome))
    }
}

type Run = dyn FnOnce() -> Result<()> + Send;

/// Run by whichever comes first, the worker or a waiter, so that neither waits for the other.
struct Callback {
    run: Mutex<Option<Box<Run>>>,
    outcome: OnceLock<Result<()>>,
}

impl Callback {
    fn run(&self) -> Result<()> {
        self.outcome.get_or_init(|| self.run.lock().take().map_or(Ok(()), |run| run())).clone()
    }

    fn run_unattended(&self) {
        if let Err(error) = self.run() {
            tracing::debug!(%error, "a ticket with a callback failed");
        }
    }
}

impl Wake for Callback {
    /// On the CPU a callback is woken at once, so a chain of them would nest without this queue.
    fn wake(self: Arc<Self>) {
        thread_local! {
            /// The callback that this thread is running, and those that it has woken.
            static WOKEN: RefCell<VecDeque<Arc<Callback>>> = const { RefCell::new(VecDeque::new()) };
        }
        let enqueue = |woken: &RefCell<VecDeque<_>>| {
            woken.borrow_mut().push_back(Arc::clone(&self));
            woken.borrow().len()
        };
        match WOKEN.try_with(enqueue) {
            Ok(1) => {
                while let Some(next) = WOKEN.with_borrow(|woken| woken.front().cloned()) {
                    next.run_unattended();
                    WOKEN.with_borrow_mut(VecDeque::pop_front);
                }
            }
            Ok(_) => {}
            // The thread is ending.
            Err(_) => self.run_unattended(),
        }
    }
}

impl<T> Future for Ticket<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.poll_ref(context)
    }
}

impl<T> Future for &Ticket<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.poll_ref(context)
    }
}

impl<T> fmt::Debug for Ticket<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = match self.batch() {
            Ok(batch) => self.device.backend().outcome(batch),
            Err(error) => Some(Err(error)),
        };
        f.debug_struct("Ticket").field("outcome", &outcome).finish_non_exhaustive()
    }
}
