//! What a tape has recorded, and which bytes are *active*: they depend on something that it watches.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wgweave_dsl::__private::Type;
use wgweave_dsl::__private::ir::gradient::has_floats;

use super::entry::Entry;
use super::ranges::Ranges;
use super::segment::{Saved, Script};
use super::tracker::{Location, Snapshot, Tracker};
use crate::command::observe::Change;
use crate::command::{Region, capture};
use crate::{Device, GradientError, Result};

struct Followed {
    tracker: Arc<Tracker>,
    /// Its count of writes, after the last that the tape has seen.
    writes: u64,
    active: Ranges,
    is_watched: bool,
    /// A recorded command has used it.
    is_used: bool,
}

#[derive(Default)]
pub(super) struct History {
    pub entries: Vec<Arc<Entry>>,
    tensors: FxHashMap<usize, Followed>,
    pub watched_parameters: Vec<String>,
    /// Those of them that a launch has had, with its device.
    pub parameters: FxHashMap<(String, Type), Device>,
    /// While it is checkpointed.
    pub script: Option<Script>,
    /// The recording of a sequence that it belongs to, once it has recorded anything.
    sequence: Option<Option<u64>>,
    /// Why it is incomplete.
    pub fault: Option<GradientError>,
}

impl History {
    pub fn push(&mut self, entry: Entry) {
        self.entries.push(Arc::new(entry));
    }

    /// Steps of a sequence run later, and again, so they cannot share a tape with other commands.
    pub fn check_sequence(&mut self, device: &Device) {
        let now = capture::serial(device);
        if *self.sequence.get_or_insert(now) != now {
            self.fault.get_or_insert(GradientError::OtherSequence);
        }
    }

    fn follow(&mut self, tracker: &Arc<Tracker>) -> &mut Followed {
        self.tensors.entry(tracker.id()).or_insert_with(|| Followed {
            tracker: Arc::clone(tracker),
            writes: tracker.writes(),
            active: Ranges::default(),
            is_watched: false,
            is_used: false,
        })
    }

    /// Accounts for the writes that the tape did not see.
    fn catch_up(&mut self, region: &Region) -> Option<&mut Followed> {
        let own = self.tensors.get_mut(&Tracker::existing(region)?.id())?;
        let (location, seen) = (Location::all_of(&own.tracker), own.writes);
        own.writes = own.tracker.writes();
        if own.writes != seen && own.is_used && !own.active.is_empty() {
            self.entries.push(Arc::new(
                match own.tracker.was_replaced_since(seen) && !own.is_watched {
                    true => {
                        own.active = Ranges::default();
                        Entry::Cut { location, was_active: true }
                    }
                    false => Entry::Refused(location, GradientError::ChangedOutside.into()),
                },
            ));
        }
        Some(own)
    }

    /// For a command that is about to use it.
    pub fn is_active(&mut self, region: &Region) -> bool {
        self.catch_up(region).is_some_and(|own| {
            own.is_used = true;
            own.active.overlaps(&region.byte_range())
        })
    }

    /// A recorded command has written it. It is then active or not, or else as it was.
    pub fn wrote(&mut self, region: &Region, is_active: Option<bool>) {
        let tracker = if is_active == Some(true) {
            Some(Tracker::of(region))
        } else {
            Tracker::existing(region)
        };
        let Some(tracker) =
            tracker.filter(|it| is_active == Some(true) || self.tensors.contains_key(&it.id()))
        else {
            return;
        };
        let own = self.follow(&tracker);
        (own.writes, own.is_used) = (tracker.writes(), true);
        match is_active {
            Some(true) => own.active.insert(&region.byte_range()),
            Some(false) => own.active.remove(&region.byte_range()),
            None => {}
        }
    }

    pub fn watch(&mut self, region: &Region) {
        if has_floats(&region.element) {
            self.catch_up(region);
            let location = Location::of(region);
            let own = self.follow(&location.tracker);
            own.active.insert(&location.bytes);
            own.is_watched = true;
            let is_first = !own.is_used;
            self.push(Entry::Watch { location, is_first });
        }
    }

    pub fn save(&mut self, region: &Region) -> Saved {
        match self.script.as_mut().filter(|_| !region.is_texture()) {
            Some(script) => script.save(region),
            None => Saved::Kept(Snapshot::of(region)),
        }
    }

    pub fn start_segment(&mut self) {
        let segment = self.script.iter().map(|script| Entry::Segment(Arc::clone(&script.segment)));
        self.entries.extend(segment.map(Arc::new));
    }

    /// Runs a command that has no entry of its own.
    pub fn run_change(
        &mut self,
        change: Change<'_>,
        run: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        match &mut self.script {
            Some(script) => script.change(change, run),
            None => run(),
        }
    }

    pub fn change(
        &mut self,
        change: Change<'_>,
        run: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let (from, to) = match change {
            Change::Create(to) | Change::Upload(to) => (None, to),
            Change::Copy { from, to } | Change::Swap(from, to) => (Some(from), to),
        };
        let (from, was_active) = (from.map(|it| (it, self.is_active(it))), self.is_active(to));
        let source = from.filter(|(_, is_active)| *is_active).map(|(from, _)| from);
        let ran = self.run_change(change, run);
        if ran.is_err() || !was_active && source.is_none() {
            change.written().for_each(|region| self.wrote(region, None));
            return ran;
        }
        match change {
            _ if !has_floats(&to.element) && from.is_some() => {
                for region in change.written() {
                    self.push(Entry::Bits(Location::of(region)));
                    self.wrote(region, Some(true));
                }
                return Ok(());
            }
            Change::Swap(a, b) => {
                self.push(Entry::Swap(Location::of(a), Location::of(b)));
                self.wrote(a, Some(was_active));
            }
            _ => self.push(Entry::Copy { from: source.map(Location::of), to: Location::of(to) }),
        }
        self.wrote(to, Some(source.is_some()));
        Ok(())
    }
}
