//! A launch, from the user's arguments to the back end.
//!
//! - `args`: what users pass.
//! - `check`: every fault that is the caller's, found before anything changes.
//! - `fault`: those faults, in words.
//! - `typed`: the way in for generated code.

mod args;
mod check;
mod fault;
pub(crate) mod typed;

use std::sync::Arc;

pub use args::{Arg, Args};
pub use fault::ArgumentError;
use smallvec::SmallVec;

use crate::gpu::{BatchId, BufferUse};
use crate::tensor::Storage;
use crate::{Device, Error, Kernel, Result};

/// A launch whose arguments fit its kernel.
pub(crate) struct Launch<'a> {
    device: &'a Device,
    kernel: &'a Kernel,
    groups: [u32; 3],
    /// Parameters and lengths, laid out as the kernel reads them.
    words: SmallVec<[u32; 16]>,
    buffers: SmallVec<[Bound<'a>; 8]>,
}

struct Bound<'a> {
    name: &'a str,
    storage: &'a Storage,
    writable: bool,
    /// The launch sets every element, and reads none.
    overwritten: bool,
}

impl Launch<'_> {
    /// Adds the launch to the device's open batch. After an error, no tensor has changed.
    pub fn record(&self) -> Result<BatchId> {
        for buffer in self.buffers.iter().filter(|buffer| !buffer.overwritten) {
            buffer.storage.check_valid(Some(buffer.name))?;
        }
        let uses = self.buffers.iter().map(|&Bound { storage, writable, overwritten, .. }| {
            BufferUse { allocation: &storage.allocation, writable, overwritten }
        });
        let uses: SmallVec<[_; 8]> = uses.collect();
        let batch = self.device.backend().launch(self.kernel, self.groups, &self.words, &uses)?;
        for buffer in self.buffers.iter().filter(|buffer| buffer.overwritten) {
            *buffer.storage.poison.lock() = None;
        }
        Ok(batch)
    }

    /// Marks what a failed launch should have written, with the failure that started the chain.
    pub fn poison_outputs(&self, error: &Error) {
        let cause = match error {
            Error::Poisoned { cause, .. } => Arc::clone(cause),
            first => Arc::new(first.clone()),
        };
        for buffer in self.buffers.iter().filter(|buffer| buffer.writable) {
            *buffer.storage.poison.lock() = Some(Arc::clone(&cause));
        }
    }
}
