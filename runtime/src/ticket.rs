//! The outcome of one command, to wait for or to await.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::gpu::{BatchId, Readback};
use crate::lang::Element;
use crate::{Device, Result};

/// The outcome of one command. [`wait`](Self::wait) for it, or `.await` it on any executor; both
/// work any number of times (await `&ticket` to keep it). Dropping it does not cancel the command.
pub struct Ticket<T = ()> {
    device: Device,
    /// The batch that carries the command, or why it failed before reaching one.
    batch: Result<BatchId>,
    readback: Option<Readback>,
    decode: fn(&[u8]) -> T,
}

impl Ticket {
    pub(crate) fn new(device: &Device, batch: Result<BatchId>) -> Self {
        Self { device: device.clone(), batch, readback: None, decode: |_| () }
    }
}

impl<T: Element> Ticket<Vec<T>> {
    pub(crate) fn of_read(device: &Device, read: Result<Readback>) -> Self {
        Self {
            device: device.clone(),
            batch: read.as_ref().map(Readback::batch).map_err(Clone::clone),
            readback: read.ok(),
            // A mapping is aligned for every element type.
            decode: |bytes| bytemuck::cast_slice(bytes).to_vec(),
        }
    }
}

impl<T> Ticket<T> {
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
        match &self.readback {
            Some(readback) => readback.with_bytes(self.decode),
            None => Ok((self.decode)(&[])),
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
