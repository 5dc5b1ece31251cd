//! What a profile gathers: totals, which are complete, and events, which are bounded.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{ActivityKind, BatchId, ProfileRow};
use crate::platform::{self, Instant};

/// About as many as a trace viewer opens comfortably.
const MAX_EVENTS: usize = 500_000;

/// Launches of further shapes are counted under their kernel's name alone.
const MAX_SHAPES: usize = 10_000;

/// What a profile counts for one launch.
#[derive(Clone, Default)]
pub(crate) struct Traffic {
    pub bytes: u64,
    /// Its grid and the shapes of its tensors, as text.
    pub shape: Option<Arc<str>>,
}

impl From<u64> for Traffic {
    fn from(bytes: u64) -> Self {
        Self { bytes, shape: None }
    }
}

/// One kernel or transfer that the GPU was given.
pub(crate) struct Activity {
    pub name: Arc<str>,
    kind: ActivityKind,
    calls: u64,
    pub traffic: Traffic,
}

impl Activity {
    pub fn kernel(name: &Arc<str>, calls: u64, traffic: Traffic) -> Self {
        Self { name: Arc::clone(name), kind: ActivityKind::Kernel, calls, traffic }
    }

    pub fn transfer(kind: ActivityKind, calls: u64, bytes: u64) -> Self {
        let name = format!("({kind:?})").to_lowercase().into();
        Self { name, kind, calls, traffic: bytes.into() }
    }
}

/// A name, its kind and a shape.
type RowKey = (Arc<str>, ActivityKind, Option<Arc<str>>);

pub(crate) struct HostEvent {
    pub track: usize,
    pub name: String,
    /// In nanoseconds since the profile started.
    pub during: Range<f64>,
}

pub(crate) struct GpuEvent {
    pub activity: Activity,
    pub batch: BatchId,
    /// In nanoseconds since the first timestamp.
    pub during: Range<f64>,
}

pub(crate) struct Log {
    pub adapter: String,
    start: Instant,
    nanoseconds_per_tick: f64,
    first_tick: Option<u64>,
    /// Added to the GPU's times, it gives the host's. wgpu does not relate the clocks, so this is
    /// the least with which no batch starts before it was submitted.
    pub gpu_offset: f64,
    /// Calls, ticks and bytes.
    totals: FxHashMap<RowKey, [u64; 3]>,
    pub tracks: Vec<String>,
    pub host: Vec<HostEvent>,
    pub gpu: Vec<GpuEvent>,
    pub left_out: u64,
}

impl Log {
    pub fn new(adapter: String, nanoseconds_per_tick: f64) -> Self {
        Self {
            adapter,
            start: Instant::now(),
            nanoseconds_per_tick,
            first_tick: None,
            gpu_offset: f64::NEG_INFINITY,
            totals: FxHashMap::default(),
            tracks: Vec::new(),
            host: Vec::new(),
            gpu: Vec::new(),
            left_out: 0,
        }
    }

    pub fn on_this_thread(&mut self, name: &str, during: Range<Instant>) {
        self.on_host(platform::thread_name(), name.to_owned(), during);
    }

    /// Any thread may add to a batch, so batches have a track of their own.
    pub fn recorded(&mut self, batch: BatchId, during: Range<Instant>) {
        self.on_host("recording".to_owned(), format!("batch {batch}"), during);
    }

    fn on_host(&mut self, track: String, name: String, during: Range<Instant>) {
        if self.has_room() {
            let track = self.tracks.iter().position(|known| *known == track).unwrap_or_else(|| {
                self.tracks.push(track);
                self.tracks.len() - 1
            });
            let during = self.since_start(during.start)..self.since_start(during.end);
            self.host.push(HostEvent { track, name, during });
        }
    }

    pub fn on_gpu(&mut self, batch: BatchId, submitted: Instant, timed: Vec<(Activity, [u64; 2])>) {
        for (activity, [start, end]) in timed {
            let ticks = end.saturating_sub(start);
            let mut key =
                (Arc::clone(&activity.name), activity.kind, activity.traffic.shape.clone());
            if self.totals.len() >= MAX_SHAPES && !self.totals.contains_key(&key) {
                key.2 = None;
            }
            add(
                self.totals.entry(key).or_default(),
                [activity.calls, ticks, activity.traffic.bytes],
            );

            let since_first = start.saturating_sub(*self.first_tick.get_or_insert(start));
            let [start, end] =
                [since_first, since_first + ticks].map(|it| it as f64 * self.nanoseconds_per_tick);
            self.gpu_offset = self.gpu_offset.max(self.since_start(submitted) - start);
            if self.has_room() {
                self.gpu.push(GpuEvent { activity, batch, during: start..end });
            }
        }
    }

    fn has_room(&mut self) -> bool {
        let has_room = self.host.len() + self.gpu.len() < MAX_EVENTS;
        self.left_out += u64::from(!has_room);
        has_room
    }

    fn since_start(&self, instant: Instant) -> f64 {
        instant.saturating_duration_since(self.start).as_nanos() as f64
    }

    pub fn rows(&self, by_shape: bool) -> Vec<ProfileRow> {
        let mut totals = FxHashMap::<RowKey, _>::default();
        for ((name, kind, shape), &counts) in &self.totals {
            let key = (Arc::clone(name), *kind, shape.clone().filter(|_| by_shape));
            add(totals.entry(key).or_default(), counts);
        }
        let rows = totals.iter().map(|((name, kind, shape), &[calls, ticks, bytes])| {
            let shape = shape.as_deref().unwrap_or_default().to_owned();
            let time = Duration::from_nanos((ticks as f64 * self.nanoseconds_per_tick) as u64);
            ProfileRow { name: name.to_string(), shape, kind: *kind, calls, time, bytes }
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by(|a, b| {
            b.time.cmp(&a.time).then_with(|| (&a.name, &a.shape).cmp(&(&b.name, &b.shape)))
        });
        rows
    }
}

fn add(totals: &mut [u64; 3], counts: [u64; 3]) {
    totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
}
