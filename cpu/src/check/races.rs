//! Checks an access against the earlier ones to the same word.
//!
//! Two accesses race if one writes and nothing orders them. That does not depend on the order in
//! which they happened to run here, so a race is found even where it did no harm.

use parking_lot::MutexGuard;
use wgweave_dsl::__private::ir::{Barrier, Type};

use super::shadow::{History, PAGE, Stamp, Stamps};
use super::{Checked, Element, Finding, Subject, Watched};
use crate::code::{Access, Space};
use crate::machine::rows::Bits;
use crate::machine::{Machine, Step};

/// What is wrong with an access: it races with this one, or with none, and reads what nothing wrote.
type Objection = Option<Stamp>;

impl Machine<'_> {
    pub(super) fn watch(&mut self, site: usize, access: Access, step: &Step) -> Checked {
        let run = self.run;
        let (Subject::Access(watched), Some(shadows)) =
            (&run.program.needs.sites[site].subject, &run.shadows)
        else {
            return Ok(());
        };
        let (stamps, unit_bytes) = (shadows.stamps, if access.is_half { 2 } else { 4 });
        let mut held: Option<(usize, MutexGuard<'_, _>)> = None;
        for chunk in self.chunks() {
            let indices = self.rows.row(step.inputs[0], chunk);
            self.rows.set_row(step.outputs[0], chunk, indices);
            let (group, first, lanes) = (
                run.program.linked.group_of[chunk] as usize,
                self.identify(chunk, 0),
                self.running(chunk),
            );
            let barrier = if access.space == Space::Workgroup {
                Barrier::Workgroup
            } else {
                Barrier::Storage
            };
            let checker = self.checker();
            let first = stamps.make(site, first, checker.epochs[barrier as usize][group]);
            let mut note = |unit: usize, now: Stamp| -> Result<(), Objection> {
                let Space::Buffer { position, is_writable } = access.space else {
                    let history = &mut checker.histories
                        [group * run.program.needs.workgroup_words as usize + unit];
                    history.note(stamps, now, watched.writes)?;
                    return if history.write == 0 { Err(None) } else { Ok(()) };
                };
                let shadow = &shadows.buffers[position];
                if is_writable && !watched.is_atomic {
                    if held.as_ref().is_none_or(|(page, _)| *page != unit / PAGE) {
                        held = None;
                        held = Some((
                            unit / PAGE,
                            shadow.pages[usize::from(access.is_half)][unit / PAGE].lock(),
                        ));
                    }
                    if let Some((_, page)) = &mut held {
                        let page =
                            page.get_or_insert_with(|| vec![History::default(); PAGE].into());
                        page[unit % PAGE].note(stamps, now, watched.writes)?;
                    }
                }
                match shadow.written.map(|(written, start)| (written, start + unit * unit_bytes)) {
                    Some((written, byte)) if written.has(byte) => Ok(()),
                    Some(_) if watched.reads => Err(None),
                    Some((written, byte)) => {
                        written.set(byte..byte + unit_bytes, true);
                        Ok(())
                    }
                    None => Ok(()),
                }
            };
            for lane in Bits(lanes.into()) {
                // Its index has been found to be in range.
                let unit =
                    indices.0[lane] as usize * access.scale as usize + access.offset as usize;
                let now = first + lane as u64 * stamps.lane_step();
                if let Err(objection) = note(unit, now) {
                    return Err(self.object(
                        stamps,
                        watched.element(unit * unit_bytes),
                        now,
                        objection,
                    ));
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
