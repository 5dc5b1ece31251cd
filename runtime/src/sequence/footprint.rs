//! Which memory a sequence uses, to tell whether its steps can mingle with another's.

use rustc_hash::FxHashSet;

use super::Step;
use crate::command::Region;

/// Storages by address. The steps keep them alive.
#[derive(Default)]
pub(super) struct Footprint {
    used: FxHashSet<usize>,
    written: FxHashSet<usize>,
}

impl Footprint {
    pub fn of(steps: &[Step]) -> Self {
        let mut footprint = Self::default();
        for (region, writes) in steps.iter().flat_map(Step::regions) {
            footprint.used.insert(region.address());
            footprint.written.extend(writes.then(|| region.address()));
        }
        footprint
    }

    pub fn writes(&self, region: &Region) -> bool {
        self.written.contains(&region.address())
    }

    pub fn writes_any_of(&self, other: &Self) -> bool {
        !self.written.is_disjoint(&other.used)
    }
}
