//! Which memory a sequence uses, to tell whether it overwrites an input, and whether its steps can
//! mingle with another's.

use rustc_hash::FxHashMap;

use super::Step;
use crate::command::Region;

/// The first step that writes each storage that is used, by address. The steps keep them alive.
#[derive(Default)]
pub(super) struct Footprint(FxHashMap<usize, Option<usize>>);

impl Footprint {
    pub fn of(steps: &[Step]) -> Self {
        let mut footprint = Self::default();
        for (position, step) in steps.iter().enumerate() {
            for (region, writes) in step.regions() {
                let first = footprint.0.entry(region.address()).or_default();
                *first = first.or(writes.then_some(position));
            }
        }
        footprint
    }

    pub fn writes_before(&self, step: usize, region: &Region) -> bool {
        self.0.get(&region.address()).is_some_and(|first| first.is_some_and(|first| first < step))
    }

    /// The address of each storage, and whether it is written.
    pub fn uses(&self) -> impl Iterator<Item = (usize, bool)> {
        self.0.iter().map(|(&address, first)| (address, first.is_some()))
    }
}
