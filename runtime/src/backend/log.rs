//! What a profile gathers: totals, which are complete, and events, which are bounded.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{ActivityKind, BatchId, ProfileRow};
use crate::platform::{self, Instant};

/// About as many as a trace viewer opens comfortably.
const MAX_EVENTS: usize = 500_000;

/// One kernel or transfer that the GPU was given.
pub(crate) struct Activity {
    pub name: Arc<str>,
    kind: ActivityKind,
    calls: u64,
    pub bytes: u64,
}

impl Activity {
    pub fn kernel(name: &Arc<str>, calls: u64, bytes: u64) -> Self {
        Self { name: Arc::clone(name), kind: ActivityKind::Kernel, calls, bytes }
    }

    pub fn transfer(kind: ActivityKind, calls: u64, bytes: u64) -> Self {
        Self { name: format!("({kind:?})").to_lowercase().into(), kind, calls, bytes }
    }
}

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
    totals: FxHashMap<(Arc<str>, ActivityKind), [u64; 3]>,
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
            let totals =
                self.totals.entry((Arc::clone(&activity.name), activity.kind)).or_default();
            *totals = [totals[0] + activity.calls, totals[1] + ticks, totals[2] + activity.bytes];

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

    pub fn rows(&self) -> Vec<ProfileRow> {
        let rows = self.totals.iter().map(|((name, kind), &[calls, ticks, bytes])| {
            let time = Duration::from_nanos((ticks as f64 * self.nanoseconds_per_tick) as u64);
            ProfileRow { name: name.to_string(), kind: *kind, calls, time, bytes }
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by(|a, b| b.time.cmp(&a.time).then_with(|| a.name.cmp(&b.name)));
        rows
    }
}
