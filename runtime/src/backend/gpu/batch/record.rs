//! Puts commands into the open batch, in program order.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::contents::Batch;
use crate::Result;
use crate::backend::gpu::commands::bind_groups::BindGroups;
use crate::backend::gpu::memory::pool::Block;
use crate::backend::gpu::{Allocation, BatchId, BufferUse, Gpu, Span};
use crate::backend::{ByteSize, Pool};
use crate::platform::Instant;

pub(crate) struct Recording {
    pub batch: Batch,
    pub pool: Pool<Arc<Block>>,
    pub bind_groups: BindGroups,
}

impl Default for Recording {
    fn default() -> Self {
        Self { batch: Batch::new(1), pool: Pool::default(), bind_groups: BindGroups::default() }
    }
}

impl Recording {
    pub fn shrink_pool(&mut self, keep: u64) {
        let dropped: Vec<_> = self.pool.shrink(keep).iter().map(|block| block.id).collect();
        self.bind_groups.forget(&dropped);
    }
}

impl<'a> BufferUse<'a> {
    pub fn reading(span: Span<'a>) -> Self {
        Self { span, writable: false, overwritten: false }
    }

    /// Padding is no element, so it is cleared even if every element is overwritten.
    fn needs_clear(&self) -> bool {
        let allocation = self.span.allocation;
        allocation.block.needs_zeros.load(Relaxed)
            && !(self.overwritten && allocation.bytes() == allocation.padded_bytes())
    }

    /// Whether joining `batch` would reorder it with something there: a clear would overtake an
    /// earlier use, or a write would come before an earlier read.
    pub fn conflicts_with(&self, batch: &Batch) -> bool {
        let block = &self.span.allocation.block;
        (self.needs_clear() && block.used_in.load(Relaxed) == batch.id)
            || (self.writable && block.read_in.load(Relaxed) == batch.id)
    }

    pub fn join(&self, batch: &mut Batch) {
        let (allocation, block) = (self.span.allocation, &self.span.allocation.block);
        if let (Some(buffer), true) = (allocation.buffer(), self.needs_clear()) {
            batch.clears.push((buffer.clone(), allocation.padded_bytes()));
        }
        block.needs_zeros.store(false, Relaxed);
        block.used_in.store(batch.id, Relaxed);
    }
}

impl Gpu {
    /// From here on the buffer reads as zeros. They are written only if something would see them.
    pub fn zero(&self, allocation: &Allocation) -> Result<()> {
        let recording = self.recording.lock();
        allocation.block.needs_zeros.store(true, Relaxed);
        drop(recording);
        // The application may look at any time.
        if allocation.block.is_shared.load(Relaxed) { self.write_zeros(allocation) } else { Ok(()) }
    }

    /// Records the clear that an allocation may be owed.
    pub fn write_zeros(&self, allocation: &Allocation) -> Result<()> {
        let used = BufferUse::reading(allocation.whole());
        let join = |recording: &mut Recording| {
            used.join(&mut recording.batch);
            Ok(())
        };
        self.record(|batch| !used.conflicts_with(batch), join).map(drop)
    }

    /// Adds one command to the first batch that it `fits`, which an empty batch must.
    pub fn record(
        &self,
        fits: impl Fn(&Batch) -> bool,
        add: impl FnOnce(&mut Recording) -> Result<()>,
    ) -> Result<BatchId> {
        let mut recording = loop {
            self.timeline.check()?;
            let recording = self.recording.lock();
            if !recording.batch.is_full() && fits(&recording.batch) {
                break recording;
            }
            let id = recording.batch.id;
            drop(recording);
            self.submit_with_backpressure(id)?;
        };
        add(&mut recording)?;
        let batch = &mut recording.batch;
        batch.commands += 1;
        if self.stopwatch.is_running() {
            let now = Instant::now();
            batch.recorded.get_or_insert(now..now).end = now;
        }
        let (id, is_first, is_full) = (batch.id, batch.commands == 1, batch.is_full());
        drop(recording);
        if is_full {
            self.submit_with_backpressure(id)?;
        } else if is_first {
            self.alarm.ring_if_asleep();
        }
        Ok(id)
    }
}
