//! A set of bytes.

use std::collections::BTreeMap;
use std::ops::Range;

pub(super) type Bytes = Range<u64>;

pub(super) fn overlap(a: &Bytes, b: &Bytes) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// The end of each range by its start. No two overlap.
#[derive(Default)]
pub(super) struct Ranges(BTreeMap<u64, u64>);

impl Ranges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn last_within(&self, bytes: &Bytes) -> Option<Bytes> {
        let last = self.0.range(..bytes.end).next_back().map(|(&start, &end)| start..end);
        last.filter(|last| overlap(last, bytes))
    }

    pub fn overlaps(&self, bytes: &Bytes) -> bool {
        self.last_within(bytes).is_some()
    }

    pub fn is_within(&self, bytes: &Bytes) -> bool {
        self.0.keys().next().is_none_or(|&first| first >= bytes.start)
            && self.0.values().next_back().is_none_or(|&last| last <= bytes.end)
    }

    pub fn remove(&mut self, bytes: &Bytes) {
        while let Some(found) = self.last_within(bytes) {
            self.0.remove(&found.start);
            let rest = [(found.start, bytes.start), (bytes.end, found.end)];
            self.0.extend(rest.into_iter().filter(|(start, end)| start < end));
        }
    }

    pub fn insert(&mut self, bytes: &Bytes) {
        self.remove(bytes);
        self.0.extend((!bytes.is_empty()).then_some((bytes.start, bytes.end)));
    }
}
