//! A launch, from the user's arguments to the back end.
//!
//! - `args`: what users pass.
//! - `grid`: grids that the host knows, and those that a tensor holds.
//! - `check`: every fault that is the caller's, found before anything changes.
//! - `fault`: those faults, in words.
//! - `typed`: the way in for generated code.

mod args;
mod check;
mod fault;
mod grid;
pub(crate) mod typed;

use std::sync::Arc;

pub use args::{Arg, Args, value_arg};
pub use fault::ArgumentError;
pub use grid::{IndirectGrid, LaunchGrid};
use smallvec::SmallVec;

use crate::gpu::{BatchId, BufferUse, Dispatched};
use crate::reports::{Subject, Suspects};
use crate::storage::Storage;
use crate::{Device, Error, Kernel, Result};

/// A launch whose arguments fit its kernel.
pub(crate) struct Launch<'a> {
    device: &'a Device,
    /// The user's kernel, and the variant of it that runs.
    written: &'a Kernel,
    kernel: &'a Kernel,
    groups: Groups<'a>,
    /// Parameters and lengths, laid out as the kernel reads them.
    words: SmallVec<[u32; 16]>,
    /// And textures.
    buffers: SmallVec<[Bound<'a>; 8]>,
}

enum Groups<'a> {
    Known([u32; 3]),
    Indirect(IndirectGrid<'a>),
}

impl Groups<'_> {
    fn is_empty(&self) -> bool {
        matches!(self, Self::Known(groups) if groups.contains(&0))
    }
}

struct Bound<'a> {
    name: &'a str,
    storage: &'a Storage,
    writable: bool,
    /// The launch sets every element, and reads none.
    overwritten: bool,
}

impl Launch<'_> {
    /// Adds the launch to the device's open batch, and gives the launches whose failure would be
    /// its own. After an error, no tensor has changed.
    pub fn record(&self) -> Result<(BatchId, Suspects)> {
        self.record_as(Subject::Kernel(self.written.name()))
    }

    fn record_as(&self, subject: Subject<'_>) -> Result<(BatchId, Suspects)> {
        let (backend, mut suspects) = (self.device.backend(), Suspects::default());
        for buffer in self.buffers.iter().filter(|buffer| !buffer.overwritten) {
            buffer.storage.check_valid(Some(buffer.name), &mut suspects)?;
        }
        let prepared;
        let groups = match &self.groups {
            Groups::Known(groups) => Dispatched::Known(*groups),
            Groups::Indirect(grid) => {
                prepared = grid.prepare(self.kernel)?;
                prepared.storage.check_valid(None, &mut suspects)?;
                Dispatched::Indirect(&prepared.storage.allocation)
            }
        };
        let messages =
            self.written.messages().map(|layout| backend.allocate(4 * layout.words() as u64, 4));
        let messages = messages.transpose()?;

        let uses = self.buffers.iter().map(|&Bound { storage, writable, overwritten, .. }| {
            BufferUse { allocation: &storage.allocation, writable, overwritten }
        });
        let own = messages.iter().map(|allocation| BufferUse {
            allocation,
            writable: true,
            overwritten: false,
        });
        let uses: SmallVec<[_; 8]> = uses.chain(own).collect();
        let mut batch = backend.launch(self.kernel, groups, &self.words, &uses)?;
        if let Some(messages) = &messages {
            let readback = backend.read(messages)?;
            batch = readback.batch();
            self.device.settle_reports();
            suspects.add(self.device.reports().expect(self.written, subject, readback));
        }
        let is_changed =
            |buffer: &&Bound<'_>| buffer.overwritten || (buffer.writable && !suspects.is_empty());
        self.buffers
            .iter()
            .filter(is_changed)
            .for_each(|buffer| buffer.storage.written_by(&suspects));
        Ok((batch, suspects))
    }

    /// Marks what a failed launch should have written, with the failure that started the chain.
    pub fn poison_outputs(&self, error: &Error) {
        let cause = match error {
            Error::Poisoned { cause, .. } => Arc::clone(cause),
            first => Arc::new(first.clone()),
        };
        for buffer in self.buffers.iter().filter(|buffer| buffer.writable) {
            buffer.storage.poison(Arc::clone(&cause));
        }
    }
}
