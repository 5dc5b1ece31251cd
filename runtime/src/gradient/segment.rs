//! Checkpoints. The commands are cut into *segments*. Each keeps what its tensors held when it first
//! used them, and runs its commands again, on copies, when the backward pass needs any other value.
//!
//! A segment ends once it would recompute as many bytes as all checkpoints so far hold. Their lengths
//! then grow as 1, 2, 3, so both kinds of memory grow with the square root of the steps.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use wgweave_dsl::__private::Type;
use wgweave_dsl::__private::ir::gradient::is_repeatable;

use super::memory::Owned;
use super::ranges::{Bytes, overlap};
use super::template::{Template, grid_of};
use super::tracker::{Location, Snapshot};
use crate::Result;
use crate::command::observe::{self, Change};
use crate::command::{Launch, Region};

/// What a region held at one moment.
#[derive(Clone)]
pub(super) enum Saved {
    Kept(Snapshot),
    /// With its position among those that the segment recomputes.
    Recomputed(Arc<Segment>, usize, Type),
}

impl Saved {
    pub fn region(&self) -> Result<Region> {
        let (segment, position, element) = match self {
            Self::Kept(snapshot) => return snapshot.region(),
            Self::Recomputed(segment, position, element) => (segment, *position, element),
        };
        let mut recomputed = segment.recomputed.lock();
        if recomputed.len() <= position {
            let _paused = observe::replace(None);
            *recomputed = segment.replay()?;
        }
        Ok(recomputed[position].region()?.as_elements(element))
    }
}

/// A command, on the segment's own numbering of regions.
enum Line {
    /// The next number goes to a region that holds this.
    Load(Snapshot),
    /// The next number goes to one of zeros.
    Create(Location),
    /// With whether it writes each.
    Launch(Template, Vec<(usize, bool)>),
    Copy {
        from: usize,
        to: usize,
    },
    Swap(usize, usize),
    Keep(usize),
}

#[derive(Default)]
pub(super) struct Segment {
    lines: Mutex<Vec<Line>>,
    recomputed: Mutex<Vec<Snapshot>>,
}

impl Segment {
    /// The backward pass has left it.
    pub fn release(&self) {
        self.recomputed.lock().clear();
    }

    fn replay(&self) -> Result<Vec<Snapshot>> {
        // Each region, with its owner once that is the replay.
        let (mut regions, mut kept) = (Vec::<(Region, Option<Owned>)>::new(), Vec::new());
        let own = |(region, owner): &mut (Region, Option<Owned>)| -> Result<Region> {
            if owner.is_none() {
                *region = owner.insert(Owned::copy_of(region, region.device())?).region.clone();
            }
            Ok(region.clone())
        };
        for line in &*self.lines.lock() {
            match *line {
                Line::Load(ref snapshot) => regions.push((snapshot.region()?, None)),
                Line::Create(Location { ref tracker, ref element, len, .. }) => {
                    let zeros = Owned::zeros(&tracker.device, element.clone(), len)?;
                    regions.push((zeros.region.clone(), Some(zeros)));
                }
                Line::Launch(ref template, ref uses) => {
                    let bound = uses.iter().map(|&(slot, writes)| match writes {
                        true => own(&mut regions[slot]),
                        false => Ok(regions[slot].0.clone()),
                    });
                    template.run(&bound.collect::<Result<Vec<_>>>()?)?;
                }
                Line::Copy { from, to } => {
                    let from = regions[from].0.clone();
                    own(&mut regions[to])?.as_elements(&from.element).copy(&from)?;
                }
                Line::Swap(a, b) => regions.swap(a, b),
                Line::Keep(slot) => kept.push(Snapshot::of(&regions[slot].0)),
            }
        }
        Ok(kept)
    }
}

struct Slot {
    bytes: Bytes,
    number: usize,
    /// What it holds now, if that has been asked for.
    saved: Option<Saved>,
}

/// The slots of one storage.
struct Slots {
    location: Location,
    /// The storage's count of writes, after the last that the script has.
    writes: u64,
    slots: Vec<Slot>,
}

/// Writes the current segment.
#[derive(Default)]
pub(super) struct Script {
    pub segment: Arc<Segment>,
    storages: FxHashMap<usize, Slots>,
    numbers: usize,
    recomputed: usize,
    recomputed_bytes: u64,
    /// A constant is in many checkpoints, and takes its memory once.
    counted: FxHashSet<(usize, u64, Bytes)>,
    checkpoint_bytes: u64,
}

impl Script {
    /// Starts another segment if this one is long enough.
    pub fn cut(&mut self) -> bool {
        let is_full = self.recomputed_bytes > self.checkpoint_bytes;
        if is_full {
            let (counted, checkpoint_bytes) =
                (std::mem::take(&mut self.counted), self.checkpoint_bytes);
            *self = Self { counted, checkpoint_bytes, ..Self::default() };
        }
        is_full
    }

    fn write(&self, line: Line) {
        self.segment.lines.lock().push(line);
    }

    /// Those that still hold what the storage does.
    fn slots(&mut self, region: &Region) -> &mut Slots {
        let location = Location::of(region);
        let writes = location.tracker.writes();
        let own = self.storages.entry(location.tracker.id()).or_insert(Slots {
            location,
            writes,
            slots: Vec::new(),
        });
        if std::mem::replace(&mut own.writes, writes) != writes {
            own.slots.clear();
        }
        own
    }

    fn add_slot(&mut self, region: &Region, saved: Option<Saved>) {
        let slot = Slot { bytes: region.byte_range(), number: self.numbers, saved };
        self.slots(region).slots.push(slot);
        self.numbers += 1;
    }

    fn slot(&mut self, region: &Region) -> &mut Slot {
        let (bytes, own) = (region.byte_range(), self.slots(region));
        let position =
            own.slots.iter().position(|slot| slot.bytes == bytes).unwrap_or(own.slots.len());
        if position == own.slots.len() {
            let (key, snapshot) =
                ((own.location.tracker.id(), own.writes, bytes), Snapshot::of(region));
            self.checkpoint_bytes += if self.counted.insert(key) { region.bytes() } else { 0 };
            self.write(Line::Load(snapshot.clone()));
            self.add_slot(region, Some(Saved::Kept(snapshot)));
        }
        &mut self.slots(region).slots[position]
    }

    pub fn save(&mut self, region: &Region) -> Saved {
        let (segment, position) = (Arc::clone(&self.segment), self.recomputed);
        let slot = self.slot(region);
        let saved = match &slot.saved {
            Some(Saved::Kept(_)) => return Saved::Kept(Snapshot::of(region)),
            Some(Saved::Recomputed(_, position, _)) => {
                return Saved::Recomputed(segment, *position, region.element.clone());
            }
            None => Saved::Recomputed(segment, position, region.element.clone()),
        };
        slot.saved = Some(saved.clone());
        let number = slot.number;
        self.write(Line::Keep(number));
        (self.recomputed, self.recomputed_bytes) =
            (position + 1, self.recomputed_bytes + region.bytes());
        saved
    }

    /// A line has written the region, so its other views are out of date.
    fn wrote(&mut self, region: &Region) {
        let (bytes, id) = (region.byte_range(), Location::of(region).tracker.id());
        if let Some(own) = self.storages.get_mut(&id) {
            own.writes = own.location.tracker.writes();
            own.slots.retain(|slot| slot.bytes == bytes || !overlap(&slot.bytes, &bytes));
            own.slots
                .iter_mut()
                .filter(|slot| slot.bytes == bytes)
                .for_each(|slot| slot.saved = None);
        }
    }

    /// A command that is not written down counts as a write from outside, so its results are loaded.
    /// `run` gives the launch's step in a sequence.
    pub fn launch(
        &mut self,
        launch: &Launch<'_>,
        run: impl FnOnce() -> Result<Option<usize>>,
    ) -> Result<Option<usize>> {
        if !launch.kernel.module().is_some_and(is_repeatable) {
            return run();
        }
        let regions = launch
            .buffers
            .iter()
            .map(|it| (it.region, it.writable))
            .chain(grid_of(launch).map(|it| (it, false)));
        let uses =
            regions.clone().map(|(region, writes)| (self.slot(region).number, writes)).collect();
        let mut template = Template::of(launch);
        let step = run()?;
        template.step = step;
        self.write(Line::Launch(template, uses));
        regions.filter(|(_, writes)| *writes).for_each(|(region, _)| self.wrote(region));
        Ok(step)
    }

    pub fn change(&mut self, change: Change<'_>, run: impl FnOnce() -> Result<()>) -> Result<()> {
        let line = match change {
            _ if change.written().any(Region::is_texture) => return run(),
            Change::Upload(_) => return run(),
            Change::Create(region) => {
                run()?;
                self.slots(region).slots.clear();
                self.add_slot(region, None);
                Line::Create(Location::of(region))
            }
            Change::Copy { from, to } => {
                let line = Line::Copy { from: self.slot(from).number, to: self.slot(to).number };
                run().map(|()| line)?
            }
            Change::Swap(a, b) if a.span().overlaps(b.span()) => return run(),
            Change::Swap(a, b) => {
                let line = Line::Swap(self.slot(a).number, self.slot(b).number);
                run().map(|()| line)?
            }
        };
        self.write(line);
        change.written().for_each(|region| self.wrote(region));
        Ok(())
    }
}
