//! A launch that has been checked, on its way to the back end.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::{IndirectGrid, Region, Step, capture, observe};
use crate::backend::{Allocation, BatchId, BufferUse, Dispatched, Purpose, Span, Traffic};
use crate::reports::{Evidence, Report, Suspects, Verdict};
use crate::{Device, Error, Kernel, Result};

/// The first profiler sets this, so a program with none links no code to describe a launch.
pub(crate) static TRAFFIC_OF: OnceLock<fn(&Launch<'_>) -> Traffic> = OnceLock::new();

/// A launch whose arguments fit its kernel.
pub(crate) struct Launch<'a> {
    pub device: &'a Device,
    pub kernel: Cow<'a, Kernel>,
    pub groups: Groups<'a>,
    /// The parameters, laid out as the kernel reads them.
    pub words: SmallVec<[u32; 16]>,
    /// The buffers and textures, in the kernel's order.
    pub buffers: SmallVec<[Bound<'a>; 8]>,
}

pub(crate) enum Groups<'a> {
    Known([u32; 3]),
    Indirect(IndirectGrid<'a>),
}

impl Groups<'_> {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Known(groups) if groups.contains(&0))
    }
}

pub(crate) struct Bound<'a> {
    pub name: &'a str,
    pub region: &'a Region,
    /// For a profile. It is empty if only the length is known.
    pub shape: &'a [usize],
    pub writable: bool,
    /// The launch sets every element of its storage, and reads none.
    pub overwritten: bool,
}

impl Launch<'_> {
    /// Records it for the device, or as a step of the sequence that this thread is recording.
    pub fn run(&self) -> Result<()> {
        observe::launch(self, |launch| {
            if !capture::take(launch.device, || Ok(Step::Launch(launch.keep()?, Vec::new())))? {
                launch.record_for(None)?;
            }
            Ok(())
        })
    }

    /// Adds the launch to the device's open batch, and gives the launches whose failure would be
    /// its own. After an error, no tensor has changed, unless it is now poisoned.
    pub fn record(&self) -> Result<(BatchId, Suspects)> {
        observe::launch(self, |launch| launch.record_for(None))
    }

    /// `grid_of` names the kernel whose indirect grid this launch prepares.
    pub(super) fn record_for(&self, grid_of: Option<&str>) -> Result<(BatchId, Suspects)> {
        let (backend, mut suspects) = (self.device.backend(), Suspects::default());
        for buffer in self.buffers.iter().filter(|buffer| !buffer.overwritten) {
            buffer.region.storage.check_valid(Some(buffer.name), &mut suspects)?;
        }
        let prepared;
        let groups = match &self.groups {
            Groups::Known(groups) => Dispatched::Known(*groups),
            Groups::Indirect(grid) => {
                prepared = grid.prepare(&self.kernel)?;
                prepared.storage.check_valid(None, &mut suspects)?;
                Dispatched::Indirect(&prepared.storage.allocation)
            }
        };
        let layout = self.kernel.layout()?;
        let messages = layout
            .message_words
            .map(|words| backend.allocate(4 * words as u64, 4, Purpose::Transfer));
        let (messages, loop_alarm) = (messages.transpose()?, backend.loop_alarm(&self.kernel)?);
        if layout.can_fail || loop_alarm.is_some() || matches!(self.groups, Groups::Indirect(_)) {
            let mut outputs = self.buffers.iter().filter(|it| it.writable && !it.overwritten);
            outputs.try_for_each(|buffer| buffer.region.storage.clear_if_uncleared())?;
        }

        let uses = self.buffers.iter().map(|&Bound { region, writable, overwritten, .. }| {
            let overwritten = overwritten && !region.element.has_padding();
            BufferUse { span: region.span(), writable, overwritten }
        });
        let own = messages.iter().chain(&loop_alarm).map(|allocation| BufferUse {
            span: Span::all_of(allocation),
            writable: true,
            overwritten: false,
        });
        let uses: SmallVec<[_; 8]> = uses.chain(own).collect();
        let traffic = TRAFFIC_OF.get().filter(|_| backend.is_profiled()).map(|of| of(self));
        let launched =
            backend.launch(&self.kernel, groups, &self.words, &uses, traffic.unwrap_or_default());
        let messages =
            messages.as_ref().map(|it| (it, Report::Messages(grid_of.map(str::to_owned))));
        if let Err(error @ (Error::Checked { .. } | Error::CpuFunction { .. })) = &launched {
            self.poison_outputs(error);
            messages.clone().map(|(memory, report)| self.expect(memory, report)).transpose()?;
            self.device.settle_reports();
        }
        let mut batch = launched?;
        for outcome in backend.late_outcomes(&self.kernel) {
            suspects.add(self.device.expect(&self.kernel, batch, Evidence::Compiled(outcome)));
        }
        // A loop that was cut short is the cause of any assertion that then fails, so it comes first.
        for (memory, report) in loop_alarm.iter().map(|it| (it, Report::LoopAlarm)).chain(messages)
        {
            // The launch cannot be taken back, and nothing would tell whether it failed.
            let (read_in, verdict) =
                self.expect(memory, report).inspect_err(|error| self.poison_outputs(error))?;
            batch = read_in;
            suspects.add(verdict);
        }
        for buffer in self.buffers.iter().filter(|buffer| buffer.writable) {
            buffer.region.storage.written_by(&suspects, buffer.overwritten);
        }
        Ok((batch, suspects))
    }

    fn expect(&self, memory: &Allocation, report: Report) -> Result<(BatchId, Arc<Verdict>)> {
        let readback = self.device.backend().read(Span::all_of(memory))?;
        self.device.settle_reports();
        let batch = readback.batch();
        Ok((batch, self.device.expect(&self.kernel, batch, Evidence::Read(report, readback))))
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
