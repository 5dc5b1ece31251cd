//! Copies from the host: small ones by wgpu's queue, and the others through kept staging buffers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wgpu::BufferUsages;

use crate::Result;
use crate::backend::gpu::batch::contents::Write;
use crate::backend::gpu::batch::record::Recording;
use crate::backend::gpu::memory::pool::Memory;
use crate::backend::gpu::{BatchId, BufferUse, Gpu, Span};

/// Beyond this, the staging buffer that the queue makes for each write costs more than a kept one.
const MAX_QUEUED_BYTES: usize = 64 << 10;

/// The whole words of `bytes`, and the rest padded with zeros.
fn split_words(bytes: &[u8]) -> (&[u8], Option<[u8; 4]>) {
    let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    (words, (!rest.is_empty()).then_some(last))
}

impl Gpu {
    /// `bytes` are as many as `target` has. They are copied before this returns.
    pub fn upload(self: &Arc<Self>, target: Span<'_>, bytes: &[u8]) -> Result<BatchId> {
        let block = &target.allocation.block;
        let Some(buffer) = target.allocation.buffer() else { return self.enqueue(target, bytes) };
        if bytes.is_empty() {
            return self.timeline.check().map(|()| 0);
        }
        if !target.has_whole_words() {
            let stand_in = self.allocate(target.bytes, 4)?;
            self.upload(stand_in.whole(), bytes)?;
            return self.copy(stand_in.whole(), target);
        }
        // The queue's write would come before the clear of the other elements.
        let awaits_clear = !target.is_whole() && block.needs_zeros.load(Relaxed);
        if bytes.len() <= MAX_QUEUED_BYTES && !awaits_clear {
            return self.enqueue(target, bytes);
        }
        let staging = self.fill_staging(bytes)?;
        let used = BufferUse { span: target, writable: true, overwritten: target.is_whole() };
        self.record(
            |batch| block.used_in.load(Relaxed) != batch.id,
            |Recording { batch, .. }| {
                let (offset, bytes) = target.words();
                used.join(batch);
                batch.upload_bytes += staging.size();
                batch.writes.push(Write { staging, target: buffer.clone(), offset, bytes });
                Ok(())
            },
        )
    }

    fn enqueue(&self, target: Span<'_>, bytes: &[u8]) -> Result<BatchId> {
        let block = &target.allocation.block;
        // Under the lock, so that a clear which another thread is recording is seen.
        let last_use = {
            let _recorder = self.recording.lock();
            block.used_in.load(Relaxed)
        };
        // wgpu runs a write before the next submission, so every earlier use must be in one.
        self.submit_with_backpressure(last_use)?;
        let _span = self.host_span("write");
        match &block.memory {
            Memory::Texture(view) => self.write_pixels(view.texture(), bytes)?,
            Memory::Buffer(buffer) => self.allocating(target.bytes, || {
                let (words, last) = split_words(bytes);
                if !words.is_empty() {
                    self.queue.write_buffer(buffer, target.offset, words);
                }
                if let Some(last) = last {
                    self.queue.write_buffer(buffer, target.offset + words.len() as u64, &last);
                }
            })?,
        }
        self.record(
            |_| true,
            |Recording { batch, .. }| {
                block.needs_zeros.store(false, Relaxed);
                batch.upload_bytes += target.bytes;
                Ok(())
            },
        )
    }

    /// Kept buffers are mapped. Each comes back, mapped again, once its batch has run.
    fn fill_staging(&self, bytes: &[u8]) -> Result<wgpu::Buffer> {
        let size = (bytes.len().max(MAX_QUEUED_BYTES) as u64).next_power_of_two();
        let kept = self.for_writes.take(size).or_else(|| {
            self.poll();
            self.for_writes.take(size)
        });
        let staging = match kept {
            Some(staging) => staging,
            None => self.create_buffer(size, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?,
        };
        let _span = self.host_span("fill staging");
        let view = staging.get_mapped_range_mut(..bytes.len().next_multiple_of(4) as u64);
        let (mut view, (words, last)) =
            (view.map_err(|error| self.timeline.fail(error))?, split_words(bytes));
        view.slice(..words.len()).copy_from_slice(words);
        if let Some(last) = last {
            view.slice(words.len()..).copy_from_slice(&last);
        }
        drop(view);
        self.catching(|| staging.unmap()).map_err(|error| self.timeline.fail(error))?;
        Ok(staging)
    }
}
