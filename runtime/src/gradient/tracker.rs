//! A tensor that a tape follows. It counts the writes, and copies old values just before they are
//! overwritten, whoever does that. So a tensor that is never overwritten is never copied.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use wgweave_dsl::__private::Type;

use super::memory::Owned;
use super::ranges::{Bytes, overlap};
use crate::backend::ByteSize;
use crate::command::{Region, capture};
use crate::device::Follower;
use crate::{Device, GradientError, Result};

/// It stands for a storage, and does not keep its memory.
pub(super) struct Tracker {
    pub device: Device,
    pub bytes: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    writes: u64,
    /// The last of them that set every byte.
    replaced_by: u64,
    /// By their first and last bytes, and the recording of a sequence that they belong to.
    kept: BTreeMap<(u64, u64, Option<u64>), Weak<Cell>>,
    longest: u64,
}

/// The tensor itself at first, and later a copy.
type Cell = Mutex<Result<(Region, Option<Owned>)>>;

impl Tracker {
    pub fn of(region: &Region) -> Arc<Self> {
        let follower = region.storage.follow(|| {
            let (device, bytes) = (region.device().clone(), region.storage.allocation.bytes());
            Arc::new(Self { device, bytes, state: Mutex::default() })
        });
        (follower as Arc<dyn Any + Send + Sync>).downcast().expect("only trackers follow a storage")
    }

    /// `None` if no tape follows it.
    pub fn existing(region: &Region) -> Option<Arc<Self>> {
        (region.storage.follower()? as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// It is the storage's own for as long as the tracker lives.
    pub fn id(self: &Arc<Self>) -> usize {
        Arc::as_ptr(self).addr()
    }

    pub fn writes(&self) -> u64 {
        self.state.lock().writes
    }

    pub fn was_replaced_since(&self, writes: u64) -> bool {
        self.state.lock().replaced_by > writes
    }
}

impl Follower for Tracker {
    fn before_write(&self, bytes: Bytes, replaces: bool) {
        let (sequence, mut state) = (capture::serial(&self.device), self.state.lock());
        state.writes += 1;
        if replaces && bytes == (0..self.bytes) {
            state.replaced_by = state.writes;
        }
        let near = (bytes.start.saturating_sub(state.longest), 0, None)..(bytes.end, 0, None);
        let lost = state.kept.extract_if(near, |&(start, end, own), _| {
            own == sequence && overlap(&(start..end), &bytes)
        });
        let lost = Vec::from_iter(lost.filter_map(|(_, cell)| cell.upgrade()));
        drop(state);
        // The write goes ahead even if this fails, and the gradient that needs the copy gets the error.
        for cell in lost {
            let mut cell = cell.lock();
            *cell = cell.clone().and_then(|(region, _)| match region.is_texture() {
                true => Err(GradientError::TextureOverwritten.into()),
                false => {
                    Owned::copy_of(&region, &self.device).map(|it| (it.region.clone(), Some(it)))
                }
            });
        }
    }
}

/// A part of a tensor, without its memory.
#[derive(Clone)]
pub(super) struct Location {
    pub tracker: Arc<Tracker>,
    pub element: Type,
    pub len: usize,
    pub bytes: Bytes,
}

impl Location {
    pub fn of(region: &Region) -> Self {
        let (tracker, element) = (Tracker::of(region), region.element.clone());
        Self { tracker, element, len: region.len, bytes: region.byte_range() }
    }

    /// All of its storage, for an entry that needs no type.
    pub fn all_of(tracker: &Arc<Tracker>) -> Self {
        Self { tracker: Arc::clone(tracker), element: Type::Unit, len: 0, bytes: 0..tracker.bytes }
    }

    pub fn is_whole(&self) -> bool {
        self.bytes == (0..self.tracker.bytes)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.tracker.id() == other.tracker.id() && overlap(&self.bytes, &other.bytes)
    }
}

/// What a region held at one moment.
#[derive(Clone)]
pub(super) struct Snapshot {
    /// Keeps the tracker alive, which keeps the cell right.
    location: Location,
    cell: Arc<Cell>,
}

impl Snapshot {
    pub fn of(region: &Region) -> Self {
        let location = Location::of(region);
        let key = (location.bytes.start, location.bytes.end, capture::serial(region.device()));
        let mut state = location.tracker.state.lock();
        let cell = state.kept.get(&key).and_then(Weak::upgrade);
        let cell = cell.unwrap_or_else(|| Arc::new(Mutex::new(Ok((region.clone(), None)))));
        state.kept.insert(key, Arc::downgrade(&cell));
        state.longest = state.longest.max(region.bytes());
        drop(state);
        Self { location, cell }
    }

    /// For reading.
    pub fn region(&self) -> Result<Region> {
        let (region, _) = self.cell.lock().clone()?;
        Ok(region.as_elements(&self.location.element))
    }
}
