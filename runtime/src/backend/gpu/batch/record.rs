//! Puts commands into the open batch, in program order.

use std::sync::atomic::Ordering::Relaxed;

use super::contents::{Batch, STAGED_BYTES};
use super::cuts::Cuts;
use crate::Result;
use crate::backend::ByteSize;
use crate::backend::gpu::commands::bind_groups::BindGroups;
use crate::backend::gpu::memory::blocks::{Block, Blocks};
use crate::backend::gpu::{Allocation, BatchId, BufferUse, Gpu, Span};
use crate::platform::{IN_BROWSER, Instant};

/// A batch of this many commands is sent at once, so the GPU starts while the host records more.
const LONG_BATCH: usize = 24;

pub(crate) struct Recording {
    pub batch: Batch,
    pub blocks: Blocks,
    pub bind_groups: BindGroups,
    pub cuts: Cuts,
}

impl Recording {
    /// Whether the worker should send the open batch at once.
    pub fn is_long(&self) -> bool {
        self.batch.commands >= LONG_BATCH && !self.cuts.is_on()
    }
}

impl Default for Recording {
    fn default() -> Self {
        let (blocks, bind_groups, cuts) = Default::default();
        Self { batch: Batch::new(1), blocks, bind_groups, cuts }
    }
}

impl<'a> BufferUse<'a> {
    pub fn reading(span: Span<'a>) -> Self {
        Self { span, writable: false, overwritten: false }
    }

    /// Padding is no element, so it is cleared even if every element is overwritten.
    pub fn needs_clear(&self, block: &Block) -> bool {
        let allocation = self.span.allocation;
        block.needs_zeros && !(self.overwritten && allocation.bytes() == allocation.padded_bytes())
    }

    /// Whether joining the batch would reorder it with something there: a clear would overtake an
    /// earlier use, or a write would come before an earlier read.
    pub fn conflicts_with(&self, Recording { batch, blocks, .. }: &Recording) -> bool {
        let block = &blocks[self.span.allocation];
        (self.needs_clear(block) && block.used_in == batch.id)
            || (self.writable && block.read_in == batch.id)
    }

    /// Joins the front of the batch, with the clears and uploads.
    pub fn join_early<'b>(&self, batch: &mut Batch, blocks: &'b mut Blocks) -> &'b mut Block {
        let block = &mut blocks[self.span.allocation];
        if self.needs_clear(block) {
            batch.clear(block, 0..self.span.allocation.padded_bytes());
        }
        (block.needs_zeros, block.used_in) = (false, batch.id);
        block
    }

    /// Joins the batch's launches, or its copies to the host.
    pub fn join<'b>(&self, batch: &mut Batch, blocks: &'b mut Blocks) -> &'b mut Block {
        let block = self.join_early(batch, blocks);
        block.bound_in = batch.id;
        block
    }
}

impl Gpu {
    /// From here on the buffer reads as zeros. They are written only if something would see them.
    pub fn zero(&self, allocation: &Allocation) -> Result<()> {
        let mut recording = self.recording.lock();
        let (open, block) = (recording.batch.id, &mut recording.blocks[allocation]);
        block.needs_zeros = true;
        // A sequence's tensor keeps its block, and so its bind groups.
        allocation.began_busy.store(false, Relaxed);
        allocation.needs_zeros_in_order.store(block.used_in == open, Relaxed);
        drop(recording);
        // The application may look at any time.
        if allocation.shared_buffer().is_some() { self.write_zeros(allocation) } else { Ok(()) }
    }

    /// Records the clear that an allocation may be owed.
    pub fn write_zeros(&self, allocation: &Allocation) -> Result<()> {
        let used = BufferUse::reading(allocation.whole());
        let join = |Recording { batch, blocks, .. }: &mut Recording| {
            used.join_early(batch, blocks);
            Ok(())
        };
        self.record(|recording| !used.conflicts_with(recording), join).map(drop)
    }

    /// Adds one command to the first batch that it `fits`, which an empty batch must.
    pub fn record(
        &self,
        fits: impl Fn(&Recording) -> bool,
        add: impl FnOnce(&mut Recording) -> Result<()>,
    ) -> Result<BatchId> {
        self.record_staged(0, fits, add)
    }

    /// As `record`, for a command that stages up to this many bytes, their alignment included.
    pub fn record_staged(
        &self,
        bytes: usize,
        fits: impl Fn(&Recording) -> bool,
        add: impl FnOnce(&mut Recording) -> Result<()>,
    ) -> Result<BatchId> {
        let mut recording = loop {
            self.timeline.check()?;
            let mut recording = self.recording.lock();
            let Batch { id, ref staged, ref staging, .. } = recording.batch;
            let has_room = staged.is_empty() || staged.len() + bytes <= STAGED_BYTES;
            if recording.batch.is_full() || !has_room || !fits(&recording) {
                drop(recording);
                self.submit_with_backpressure(id)?;
            } else if bytes > 0 && staging.is_none() && IN_BROWSER {
                recording.batch.staging = Some(self.uniforms.clone());
            } else if bytes > 0 && staging.is_none() {
                drop(recording);
                let staging = self.staging_for_write(STAGED_BYTES as u64)?;
                match &mut self.recording.lock().batch.staging {
                    Some(_) => self.for_writes.put(staging),
                    vacant => *vacant = Some(staging),
                }
            } else {
                break recording;
            }
        };
        add(&mut recording)?;
        let batch = &mut recording.batch;
        batch.commands += 1;
        if self.stopwatch.is_running() {
            let now = Instant::now();
            batch.recorded.get_or_insert(now..now).end = now;
        }
        let (id, is_first, is_full) = (batch.id, batch.commands == 1, batch.is_full());
        let is_long = batch.commands == LONG_BATCH && recording.is_long();
        let is_cut = !self.alarm.is_held() && recording.cuts.count();
        drop(recording);
        if is_full || is_cut {
            self.submit_with_backpressure(id)?;
        } else if is_first {
            self.alarm.ring_if_asleep();
            // Whoever sent the last batch may not have waited.
            self.limit_batches_in_flight(id - 1)?;
        } else if is_long && !self.alarm.is_held() {
            self.alarm.ring();
        }
        Ok(id)
    }
}
