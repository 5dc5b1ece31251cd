//! A launch, from the user's arguments to the back end.
//!
//! - `args`: what users pass.
//! - `grid`: grids that the host knows, and those that a tensor holds.
//! - `check`: every fault that is the caller's, found before anything changes.
//! - `fault`: those faults, in words.
//! - `kept`: a launch that a sequence replays.
//! - `typed`: the way in for generated code.

mod args;
mod check;
mod fault;
mod grid;
mod kept;
pub(crate) mod typed;

use std::sync::Arc;

pub(crate) use args::Given;
pub use args::{Arg, Args, value_arg};
pub(crate) use check::refuse;
pub use fault::ArgumentError;
pub(crate) use fault::{advice, nearest};
pub(crate) use grid::Source as GridSource;
pub use grid::{IndirectGrid, LaunchGrid};
pub(crate) use kept::KeptLaunch;
use smallvec::SmallVec;

use crate::backend::{Allocation, BatchId, BufferUse, Dispatched, Span};
use crate::reports::{Subject, Suspects, Verdict};
use crate::sequence::{Step, capture};
use crate::tensor::Region;
use crate::{Device, Error, Kernel, Result};

/// A launch whose arguments fit its kernel.
pub(crate) struct Launch<'a> {
    device: &'a Device,
    kernel: &'a Kernel,
    groups: Groups<'a>,
    /// The parameters, laid out as the kernel reads them.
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
    region: &'a Region,
    writable: bool,
    /// The launch sets every element of its storage, and reads none.
    overwritten: bool,
}

impl Launch<'_> {
    /// Records it for the device, or as a step of the sequence that this thread is recording.
    pub fn run(&self) -> Result<()> {
        if !capture::take(self.device, || Ok(Step::Launch(self.keep()?, Vec::new())))? {
            self.record()?;
        }
        Ok(())
    }

    /// Adds the launch to the device's open batch, and gives the launches whose failure would be
    /// its own. After an error, no tensor has changed, unless it is now poisoned.
    pub fn record(&self) -> Result<(BatchId, Suspects)> {
        self.record_as(Subject::Kernel(self.kernel.name()))
    }

    fn record_as(&self, subject: Subject<'_>) -> Result<(BatchId, Suspects)> {
        let (backend, mut suspects) = (self.device.backend(), Suspects::default());
        for buffer in self.buffers.iter().filter(|buffer| !buffer.overwritten) {
            buffer.region.storage.check_valid(Some(buffer.name), &mut suspects)?;
        }
        let prepared;
        let groups = match &self.groups {
            Groups::Known(groups) => Dispatched::Known(*groups),
            Groups::Indirect(grid) => {
                prepared = grid.prepare(self.kernel)?;
                prepared.region.storage.check_valid(None, &mut suspects)?;
                Dispatched::Indirect(&prepared.region.storage.allocation)
            }
        };
        let messages =
            self.kernel.layout()?.message_words.map(|words| backend.allocate(4 * words as u64, 4));
        let messages = messages.transpose()?;

        let uses = self.buffers.iter().map(|&Bound { region, writable, overwritten, .. }| {
            BufferUse { span: region.span(), writable, overwritten }
        });
        let own = messages.iter().map(|allocation| BufferUse {
            span: Span::all_of(allocation),
            writable: true,
            overwritten: false,
        });
        let uses: SmallVec<[_; 8]> = uses.chain(own).collect();
        let launched = backend.launch(self.kernel, groups, &self.words, &uses);
        if let Err(error @ (Error::Checked { .. } | Error::CpuFunction { .. })) = &launched {
            self.poison_outputs(error);
            messages.iter().try_for_each(|it| self.expect_messages(it, subject).map(drop))?;
            self.device.settle_reports();
        }
        let mut batch = launched?;
        if let Some(messages) = &messages {
            let (read_in, verdict) = self.expect_messages(messages, subject)?;
            batch = read_in;
            suspects.add(verdict);
        }
        for buffer in self.buffers.iter().filter(|buffer| buffer.writable) {
            buffer.region.storage.written_by(&suspects, buffer.overwritten);
        }
        Ok((batch, suspects))
    }

    fn expect_messages(
        &self,
        messages: &Allocation,
        subject: Subject<'_>,
    ) -> Result<(BatchId, Arc<Verdict>)> {
        let readback = self.device.backend().read(Span::all_of(messages))?;
        self.device.settle_reports();
        Ok((readback.batch(), self.device.reports().expect(self.kernel, subject, readback)))
    }

    /// Whether it reads the buffer of this name, and whether it may write it.
    pub fn uses(&self, name: &str) -> (bool, bool) {
        let buffer = self.buffers.iter().find(|buffer| buffer.name == name);
        buffer.map_or((false, false), |buffer| (!buffer.overwritten, buffer.writable))
    }

    /// Marks what a failed launch should have written.
    pub fn poison_outputs(&self, error: &Error) {
        for buffer in self.buffers.iter().filter(|buffer| buffer.writable) {
            buffer.region.storage.poison(error);
        }
    }
}
