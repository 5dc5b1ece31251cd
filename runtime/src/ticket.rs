//! The outcome of one command, to wait for or to await.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::gpu::{BatchId, Readback};
use crate::reports::Suspects;
use crate::{Device, Result};

/// Makes a value of the bytes that were read, given one number that describes them.
pub(crate) type Decoder<T> = fn(&[u8], usize) -> Result<T>;

/// The outcome of one command. [`wait`](Self::wait) for it, or `.await` it on any executor; both
/// work any number of times (await `&ticket` to keep it). Dropping it does not cancel the command.
pub struct Ticket<T = ()> {
    device: Device,
    /// The batch that carries the command, or why it failed before reaching one.
    batch: Result<BatchId>,
    pub(crate) suspects: Suspects,
    readback: Option<Readback>,
    decoder: (Decoder<T>, usize),
}

impl Ticket {
    pub(crate) fn new(device: &Device, batch: Result<BatchId>) -> Self {
        let suspects = Suspects::default();
        Self {
            device: device.clone(),
            batch,
            suspects,
            readback: None,
            decoder: (|_, _| Ok(()), 0),
        }
    }
}

impl<T> Ticket<T> {
    pub(crate) fn of_read(
        device: &Device,
        read: Result<Readback>,
        suspects: Suspects,
        decoder: (Decoder<T>, usize),
    ) -> Self {
        let batch = read.as_ref().map(Readback::batch).map_err(Clone::clone);
        Self { device: device.clone(), batch, suspects, readback: read.ok(), decoder }
    }

    /// Blocks until the command has run or failed.
    pub fn wait(&self) -> Result<T> {
        self.device.backend().wait(self.batch()?)?;
        self.value()
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> bool {
        let backend = self.device.backend();
        backend.poll();
        self.batch().map_or(true, |batch| backend.outcome(batch).is_some())
    }

    pub(crate) fn batch(&self) -> Result<BatchId> {
        self.batch.clone()
    }

    fn value(&self) -> Result<T> {
        self.device.settle_reports();
        self.suspects.check()?;
        let (decode, description) = self.decoder;
        match &self.readback {
            Some(readback) => readback.with_bytes(|bytes| decode(bytes, description))?,
            None => decode(&[], description),
        }
    }

    fn poll_ref(&self, context: &mut Context<'_>) -> Poll<Result<T>> {
        let outcome = self.device.backend().poll_batch(self.batch()?, context.waker());
        outcome.map(|outcome| outcome.and_then(|()| self.value()))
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
