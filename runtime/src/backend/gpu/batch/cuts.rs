//! Ends batches at the same commands in each iteration of a loop that waits for its results. Their
//! passes then repeat, and are encoded ahead. If they turn out not to repeat, ending batches is
//! left to the worker for a while, which encodes them beside the thread that records.

use crate::backend::gpu::{BatchId, Gpu};
use crate::platform::IN_BROWSER;

/// The commands between two cuts. The GPU finishes about one such batch after the host does.
const COMMANDS: usize = 32;
/// After this many since the last wait, the GPU has enough to do, and longer batches cost less.
const MAX_CUTS: usize = 24;

/// A loop's first iteration repeats nothing, and its second may still take new memory.
const TRIES: u32 = 3;
/// The iterations between two rounds of tries.
const PAUSE: u32 = 60;

#[derive(Default)]
pub(crate) struct Cuts {
    is_on: bool,
    /// Those since the last wait.
    commands: usize,
    /// How many passes had come back by the last wait.
    repeats: u64,
    /// The iterations since the last one that repeated, counted again after each pause.
    failures: u32,
}

impl Cuts {
    pub fn is_on(&self) -> bool {
        !IN_BROWSER && self.is_on && self.commands < COMMANDS * MAX_CUTS
    }

    /// Counts a command, and tells whether its batch ends with it.
    pub fn count(&mut self) -> bool {
        let was_on = self.is_on();
        self.commands = self.commands.saturating_add(1);
        was_on && self.commands.is_multiple_of(COMMANDS)
    }

    fn end_iteration(&mut self, repeats: u64) {
        let cuts = (std::mem::take(&mut self.commands) / COMMANDS).min(MAX_CUTS) as u64;
        let repeated = repeats - std::mem::replace(&mut self.repeats, repeats);
        if cuts > 0 {
            let has_repeated = self.is_on && 2 * repeated >= cuts;
            self.failures = if has_repeated { 0 } else { (self.failures + 1) % (TRIES + PAUSE) };
        }
        self.is_on = self.failures < TRIES;
    }
}

impl Gpu {
    /// A wait for the newest batch ends an iteration.
    pub fn note_wait(&self, batch: BatchId) {
        if !IN_BROWSER && batch > 0 && batch >= self.timeline.submitted() {
            let repeats = self.recent_passes.lock().repeats;
            let cuts = &mut self.recording.lock().cuts;
            cuts.end_iteration(repeats.max(cuts.repeats));
        }
    }
}
