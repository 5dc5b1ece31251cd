//! Checks an access against the earlier ones to the same word.
//!
//! Two accesses race if one writes and nothing orders them. That does not depend on the order in
//! which they happened to run here, so a race is found even where it did no harm.

use parking_lot::MutexGuard;
use wgweave_ir::{Barrier, Type};

use super::shadow::{Histories, PAGE, Shadow, Stamp, Stamps};
use super::{Checked, Element, Finding, Subject};
use crate::code::{ALL, Access, LANES, Space};
use crate::lower::sites::Watched;
use crate::machine::rows::Bits;
use crate::machine::{Machine, Step};

/// What is wrong with an access: it races with this one, or with none, and reads what nothing wrote.
type Objection = Option<Stamp>;

/// One access of the kernel, as it goes through a batch.
struct Watch<'a> {
    stamps: Stamps,
    watched: &'a Watched,
    access: Access,
    /// Of its buffer, unless it is in workgroup memory.
    shadow: Option<&'a Shadow<'a>>,
    held: Option<(usize, MutexGuard<'a, Option<Histories>>)>,
}

impl Watch<'_> {
    fn unit_bytes(&self) -> usize {
        self.access.unit.into()
    }

    /// Atomics never race, and nothing does in a buffer that is only read.
    fn may_race(&self) -> bool {
        let is_read_only = matches!(self.access.space, Space::Buffer { is_writable: false, .. });
        !is_read_only && (self.shadow.is_none() || !self.watched.is_atomic)
    }

    /// Notes the use of one unit, or of a row by a whole chunk. A row may be refused for no fault.
    #[inline(always)]
    fn note<const IS_ROW: bool>(
        &mut self,
        workgroup: &mut Histories,
        unit: usize,
        now: Stamp,
    ) -> Result<(), Objection> {
        if self.may_race() {
            let (histories, word) = match self.shadow {
                None => (workgroup, unit),
                Some(shadow) => {
                    let (pages, page) =
                        (&shadow.pages[self.access.unit.ilog2() as usize], unit / PAGE);
                    // Let go first, since two threads that each hold a page could wait for ever.
                    self.held.take_if(|(held, _)| *held != page);
                    let (_, held) = self.held.get_or_insert_with(|| (page, pages[page].lock()));
                    (held.get_or_insert_with(|| Histories::new(PAGE)), unit % PAGE)
                }
            };
            let history = match IS_ROW {
                true => histories.of_row(word).ok_or(None)?,
                false => histories.of_word(self.stamps, word),
            };
            history.note(self.stamps, now, self.watched.writes)?;
            if self.shadow.is_none() && history.write == 0 && !self.watched.is_zeroed {
                return Err(None);
            }
        }
        let Some((written, start)) = self.shadow.and_then(|it| it.written) else { return Ok(()) };
        let start = start + unit * self.unit_bytes();
        let bytes = start..start + self.unit_bytes() * if IS_ROW { LANES } else { 1 };
        match (written.has(bytes.clone()), self.watched.reads) {
            (true, _) => {}
            (false, true) => return Err(None),
            (false, false) => written.set(bytes, true),
        }
        Ok(())
    }
}

impl Machine<'_> {
    pub(super) fn watch(&mut self, site: usize, access: Access, step: &Step) -> Checked {
        let (run, rows) = (self.run, self.rows);
        let (Subject::Access(watched), Some(shadows)) =
            (&run.program.needs.sites[site].subject, &run.shadows)
        else {
            return Ok(());
        };
        let (shadow, barrier) = match access.space {
            Space::Buffer { position, .. } => (Some(&shadows.buffers[position]), Barrier::Storage),
            _ => (None, Barrier::Workgroup),
        };
        let stamps = shadows.stamps;
        let mut watch = Watch { stamps, watched, access, shadow, held: None };
        let is_harmless = !watch.may_race() && shadow.is_some_and(|it| it.written.is_none());
        for chunk in self.chunks() {
            let indices = rows.row(step.inputs[0], chunk);
            rows.set_row(step.outputs[0], chunk, indices);
            if is_harmless {
                continue;
            }
            let (group, lanes) = (run.program.linked.group_of[chunk] as usize, self.running(chunk));
            let (first, checker) = (self.identify(chunk, 0), self.checker());
            let first = stamps.make(site, first, checker.epochs[barrier as usize][group]);
            let workgroup = &mut checker.histories[group];
            // Its index has been found to be in range.
            let unit = |lane: usize| {
                indices.0[lane] as usize * access.scale as usize + access.offset as usize
            };
            let strays = (0..)
                .zip(indices.0)
                .fold(0, |strays, (lane, index)| strays | index ^ indices.0[0].wrapping_add(lane));
            let is_row = lanes == ALL && access.scale == 1 && strays == 0;
            if is_row && watch.note::<true>(workgroup, unit(0), first).is_ok() {
                continue;
            }
            for lane in Bits(lanes.into()) {
                let now = stamps.of_lane(first, lane);
                if let Err(objection) = watch.note::<false>(workgroup, unit(lane), now) {
                    let element = watched.element(unit(lane) * watch.unit_bytes());
                    return Err(self.object(stamps, element, now, objection));
                }
            }
        }
        Ok(())
    }

    fn object(
        &self,
        stamps: Stamps,
        element: Element,
        now: Stamp,
        objection: Objection,
    ) -> Box<Finding> {
        let invocation = |stamp| self.invocation(stamps.invocation(stamp), stamps.site(stamp));
        let writes = |stamp| matches!(&self.run.program.needs.sites[stamps.site(stamp)].subject, Subject::Access(it) if it.writes);
        Box::new(match objection {
            Some(earlier) => Finding::Race {
                element,
                first: invocation(earlier),
                first_writes: writes(earlier),
                second: invocation(now),
                second_writes: writes(now),
            },
            None => Finding::Uninitialised { element, at: invocation(now) },
        })
    }
}

impl Watched {
    /// What lies at this byte of its memory.
    fn element(&self, byte: usize) -> Element {
        let (mut ty, mut left) = (self.ty.clone(), byte as u32 - self.start);
        let (mut path, mut index) = (self.name.clone(), None);
        if self.is_single {
            ty = ty.part(0).unwrap_or(Type::Unit);
        }
        while ty.part(0).is_some() {
            let offset = |position| self.packing.offset(&ty, position);
            let position = match ty {
                Type::Record(_) => {
                    (0..ty.parts().count()).rfind(|&it| offset(it) <= left).unwrap_or(0)
                }
                _ => (left / offset(1).max(1)) as usize,
            };
            left -= offset(position);
            path +=
                &ty.field_name(position).map_or(format!("[{position}]"), |name| format!(".{name}"));
            index = index.or(ty.field_name(0).is_none().then_some(position as u32));
            ty = ty.part(position).unwrap_or(Type::Unit);
        }
        let is_workgroup_memory = self.packing == crate::lower::layout::Packing::Words;
        Element { name: self.name.clone(), index: index.unwrap_or(0), path, is_workgroup_memory }
    }
}
