//! Finds the uninitialised tensors that a recording has dropped, so that a sequence needs memory
//! for those that live at one time, and not for all.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use rustc_hash::FxHashMap;
use wgweave_dsl::__private::Type;

use super::Region;
use super::Step;

/// Held by such a tensor and its views. It tells the recording when the last of them is dropped.
pub(crate) struct Lease {
    /// The step that made the tensor.
    step: usize,
    ended: Sender<usize>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        // The recording may be over.
        let _ = self.ended.send(self.step);
    }
}

pub(crate) struct Scratch {
    ended: (Sender<usize>, Receiver<usize>),
    /// The steps that made tensors which have been dropped, by type and length.
    dropped: FxHashMap<(Type, usize), Vec<usize>>,
    /// How often the first `counted` steps hold each storage that has been leased.
    holds: FxHashMap<usize, usize>,
    counted: usize,
}

fn made_by(step: &Step) -> Option<&Region> {
    match step {
        Step::Zero(region) | Step::Uninit(region) | Step::Uncleared(region) => Some(region),
        _ => None,
    }
}

impl Scratch {
    pub fn new() -> Self {
        let (dropped, holds, counted) = Default::default();
        Self { ended: channel(), dropped, holds, counted }
    }

    pub fn lease(&mut self, region: &Region, step: usize) -> Lease {
        self.holds.entry(region.address()).or_default();
        Lease { step, ended: self.ended.0.clone() }
    }

    /// A tensor of this type and length that nothing but the steps holds.
    pub fn reuse(&mut self, steps: &[Step], element: &Type, len: usize) -> Option<Region> {
        for (region, _) in steps[self.counted..].iter().flat_map(Step::regions) {
            self.holds.entry(region.address()).and_modify(|holds| *holds += 1);
        }
        self.counted = steps.len();
        for step in self.ended.1.try_iter() {
            let region = made_by(&steps[step])?;
            // A sequence that another thread records may use it too.
            if Arc::strong_count(&region.storage) == self.holds[&region.address()] {
                self.dropped.entry((region.element.clone(), region.len)).or_default().push(step);
            }
        }
        made_by(&steps[self.dropped.get_mut(&(element.clone(), len))?.pop()?]).cloned()
    }
}
