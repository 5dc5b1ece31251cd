//! Encodes a pass that keeps coming back before it is asked for, since wgpu's command buffers serve
//! only once. One is used only for a batch with exactly the same commands, so it cannot be stale.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::contents::{Batch, Pass, Read};
use super::encode::encode_reads;
use crate::backend::gpu::{BatchId, Gpu};
use crate::platform::IN_BROWSER;

/// A pass of up to this many dispatches is encoded within one round trip to the GPU.
pub(crate) const SHORT_PASS: usize = 4;
const MAX_PASSES: usize = 32;

#[derive(Default)]
pub(crate) struct RecentPasses {
    /// In the order in which they were last submitted.
    passes: VecDeque<Recent>,
    /// The batches up to this one may bind what has been freed.
    forgotten: BatchId,
    /// How many batches have had a pass that was remembered.
    pub repeats: u64,
    /// How many batches have found their pass encoded.
    pub hits: u64,
}

struct Recent {
    commands: Arc<Commands>,
    /// It has come back, and no thread has begun to encode it since.
    is_due: bool,
    encoded: Option<wgpu::CommandBuffer>,
}

/// A batch's pass, and its reads if they share a staging buffer.
struct Commands {
    pass: Pass,
    reads: Vec<Read>,
}

impl Commands {
    /// Whether the batch encodes to the same.
    fn are_those_of(&self, batch: &Batch) -> bool {
        let reads = if batch.has_large_reads() { &[] } else { &batch.reads[..] };
        let (own, other) = (&self.pass, &batch.pass);
        (own.dispatches.len(), self.reads.len()) == (other.dispatches.len(), reads.len())
            && own.immediates == other.immediates
            && own.dispatches.iter().zip(&other.dispatches).all(|(a, b)| {
                Arc::ptr_eq(&a.program, &b.program)
                    && a.bind_group == b.bind_group
                    && a.groups == b.groups
                    && a.uniform_offsets == b.uniform_offsets
            })
            && self.reads.iter().zip(reads).all(|(a, b)| {
                (&a.source, a.offset, a.bytes) == (&b.source, b.offset, b.bytes)
                    && (&a.staging, a.to) == (&b.staging, b.to)
            })
    }
}

impl Gpu {
    /// Notes a batch that is about to be submitted. Gives its pass, and its reads unless one is
    /// large, if they are encoded already.
    pub fn recall_pass(&self, batch: &mut Batch) -> Option<wgpu::CommandBuffer> {
        // The other commands would need a command buffer of their own, which costs more than a short pass.
        let is_worth_it = batch.pass.dispatches.len() > SHORT_PASS
            || !(batch.has_early_copies() || batch.has_large_reads() || self.receipts.is_some());
        if IN_BROWSER || !is_worth_it || self.stopwatch.is_running() {
            return None;
        }
        let mut recent = self.recent_passes.lock();
        let position = recent.passes.iter().position(|it| it.commands.are_those_of(batch));
        batch.has_new_pass = position.is_none();
        let mut known = recent.passes.remove(position?)?;
        let encoded = known.encoded.take();
        recent.passes.push_back(Recent { is_due: true, ..known });
        recent.repeats += 1;
        recent.hits += u64::from(encoded.is_some());
        encoded
    }

    /// Keeps the pass of a batch that has been submitted, to see whether it comes back.
    pub fn remember_pass(&self, batch: Batch) {
        if IN_BROWSER || !batch.has_new_pass {
            return;
        }
        let reads = if batch.has_large_reads() { Vec::new() } else { batch.reads };
        let reads = reads.into_iter().map(|read| Read { copied: None, ..read }).collect();
        let commands = Arc::new(Commands { pass: batch.pass, reads });
        let mut recent = self.recent_passes.lock();
        if batch.id > recent.forgotten {
            if recent.passes.len() == MAX_PASSES {
                recent.passes.pop_front();
            }
            recent.passes.push_back(Recent { commands, is_due: false, encoded: None });
        }
    }

    /// A pass keeps its buffers and programs alive, so all go when one of those is freed.
    pub fn forget_passes(&self, open: BatchId) {
        if !IN_BROWSER {
            let mut recent = self.recent_passes.lock();
            recent.passes.clear();
            recent.forgotten = open;
        }
    }

    /// Encodes the pass that is expected first, of those with so many dispatches. Tells
    /// whether there was one.
    pub fn encode_ahead(&self, dispatches: RangeInclusive<usize>) -> bool {
        let claim = |it: &mut Recent| {
            let fits = dispatches.contains(&it.commands.pass.dispatches.len());
            (fits && std::mem::take(&mut it.is_due)).then(|| Arc::clone(&it.commands))
        };
        let due = self.recent_passes.lock().passes.iter_mut().find_map(claim);
        let Some(commands) = due else { return false };
        // An application may have destroyed a buffer. That is a fault only if it is used again.
        let encoded = self.catching(|| {
            let Commands { pass, reads } = &*commands;
            let mut encoder = self.device.create_command_encoder(&Default::default());
            if !pass.dispatches.is_empty() {
                pass.encode(&mut encoder, &pass.dispatches, None);
            }
            encode_reads(&mut encoder, reads);
            encoder.finish()
        });
        let mut recent = self.recent_passes.lock();
        let known = recent.passes.iter_mut().find(|it| Arc::ptr_eq(&it.commands, &commands));
        if let Some(known) = known {
            (known.is_due, known.encoded) = (false, encoded.ok());
        }
        true
    }
}
