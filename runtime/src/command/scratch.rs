//! Finds the uninitialised tensors that a recording has dropped, so that a sequence needs memory
//! for those that live at one time, and not for all.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wgweave_dsl::__private::Type;

use super::Region;
use super::Step;

#[derive(Default)]
pub(crate) struct Scratch {
    /// The step that first made each tensor, by its length.
    made_by: FxHashMap<usize, Vec<usize>>,
    /// How often the first `counted` steps hold each one's storage.
    holds: FxHashMap<usize, usize>,
    counted: usize,
}

impl Scratch {
    pub fn add(&mut self, region: &Region, step: usize) {
        if let Entry::Vacant(holds) = self.holds.entry(region.address()) {
            holds.insert(0);
            self.made_by.entry(region.len).or_default().push(step);
        }
    }

    /// A tensor of this type and length that nothing but the steps holds.
    pub fn reuse(&mut self, steps: &[Step], element: &Type, len: usize) -> Option<Region> {
        for (region, _) in steps[self.counted..].iter().flat_map(Step::regions) {
            self.holds.entry(region.address()).and_modify(|holds| *holds += 1);
        }
        self.counted = steps.len();
        self.made_by.get(&len)?.iter().find_map(|&step| {
            let Step::Uninit(region) = &steps[step] else { return None };
            let is_dropped = Arc::strong_count(&region.storage) == self.holds[&region.address()];
            (is_dropped && region.element == *element).then(|| region.clone())
        })
    }
}
