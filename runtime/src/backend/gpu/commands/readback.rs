//! Copies to the host, through staging buffers.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wgpu::BufferUsages;

use crate::Result;
use crate::backend::gpu::batch::contents::{MAX_COMMANDS, Read};
use crate::backend::gpu::batch::record::Recording;
use crate::backend::gpu::{BatchId, BufferUse, Gpu, Span};
use crate::backend::size_class;
use crate::platform::IN_BROWSER;

/// Reads of up to this size share their batch's staging buffer, and are copied out of it when the
/// batch ends. Thousands of results then hold none of wgpu's buffers.
const MAX_SHARED_BYTES: u64 = 2 << 10;

/// A small read's bytes, in words that align them for any element.
pub(crate) type Copied = Arc<OnceLock<Vec<u64>>>;

/// A recorded copy.
pub(crate) struct Readback {
    gpu: Arc<Gpu>,
    target: Target,
    copied: u64,
    /// Of the whole words that are copied.
    wanted: Range<usize>,
    batch: BatchId,
}

enum Target {
    /// Mapped from the end of its batch until the readback is dropped. It is locked while viewed,
    /// since wgpu tracks views of a buffer and refuses some overlaps.
    Staging(Mutex<wgpu::Buffer>),
    Host(Copied),
}

/// The bytes of a readback, which must outlive this.
pub(crate) struct View(wgpu::BufferView, Range<usize>);

impl View {
    pub fn bytes(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

impl Gpu {
    pub fn read(self: &Arc<Self>, source: Span<'_>) -> Result<Readback> {
        let ((offset, bytes), allocation) = (source.words(), source.allocation);
        let copied = (bytes <= MAX_SHARED_BYTES && !allocation.is_texture).then(Copied::default);
        let size = match copied {
            Some(_) => MAX_SHARED_BYTES * MAX_COMMANDS as u64,
            None => size_class(bytes).min(self.info.limits.tensor_bytes),
        };
        let own = match self.for_reads.take(size) {
            Some(staging) => staging,
            None => self.create_buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
        };
        let used = BufferUse::reading(source);
        let batch = self.record(
            |recording| !used.conflicts_with(recording),
            |Recording { batch, blocks, .. }| {
                let block = used.join(batch, blocks);
                block.read_in = batch.id;
                let (mut staging, mut to) = (own.clone(), 0);
                if copied.is_some() {
                    let (shared, end) = batch.shared_reads.get_or_insert_with(|| (own.clone(), 0));
                    if *shared != own {
                        self.for_reads.put(std::mem::replace(&mut staging, shared.clone()));
                    }
                    (to, *end) = (*end, *end + bytes);
                }
                let (source, offset) = (block.memory.clone(), block.offset + offset);
                let (copied, is_profiled) = (copied.clone(), !allocation.is_alarm);
                batch.reads.push(Read { source, offset, staging, to, bytes, copied, is_profiled });
                Ok(())
            },
        )?;
        // Reads go to the end of their batch, which may write the texture by another name.
        if allocation.is_shared_texture.load(Relaxed) {
            self.submit_through(batch);
        }
        let skipped = (source.offset - offset) as usize;
        Ok(Readback {
            gpu: Arc::clone(self),
            target: copied.map_or_else(|| Target::Staging(own.into()), Target::Host),
            copied: bytes,
            wanted: skipped..skipped + source.bytes as usize,
            batch,
        })
    }
}

/// Hands each small read its range of a batch's staging buffer, which is mapped up to `end`.
pub(crate) fn copy_out(staging: &wgpu::Buffer, end: u64, reads: Vec<(Range<u64>, Copied)>) {
    if let Ok(view) = staging.get_mapped_range(..end) {
        for (range, copied) in reads {
            let bytes = &view[range.start as usize..range.end as usize];
            copied.get_or_init(|| bytemuck::allocation::pod_collect_to_vec(bytes));
        }
    }
    staging.unmap();
}

impl Readback {
    pub fn batch(&self) -> BatchId {
        self.batch
    }

    /// Only once its batch has finished.
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let (_span, timeline) = (self.gpu.host_span("drain staging"), &self.gpu.timeline);
        match &self.target {
            Target::Staging(staging) => Ok(read(self.view_of(&staging.lock())?.bytes())),
            Target::Host(copied) => {
                let words =
                    copied.get().ok_or_else(|| timeline.fail("a result could not be mapped"))?;
                Ok(read(&bytemuck::cast_slice(words)[self.wanted.clone()]))
            }
        }
    }

    /// A view to keep, once its batch has finished. There is none if an application has the device:
    /// once that destroys it, wgpu's next poll waits for every view to be dropped.
    pub fn view(&self) -> Result<Option<View>> {
        match &self.target {
            Target::Staging(staging) if !IN_BROWSER && !self.gpu.is_shared.load(Relaxed) => {
                self.view_of(&staging.lock()).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn view_of(&self, staging: &wgpu::Buffer) -> Result<View> {
        let view = staging.get_mapped_range(..self.copied);
        Ok(View(view.map_err(|error| self.gpu.timeline.fail(error))?, self.wanted.clone()))
    }
}

impl Drop for Readback {
    /// A buffer that is still in flight is left for its batch to drop.
    fn drop(&mut self) {
        let Target::Staging(staging) = &mut self.target else { return };
        let (timeline, staging) = (&self.gpu.timeline, staging.get_mut());
        if timeline.completed() < self.batch {
            timeline.hold(self.batch, staging.size());
        } else if timeline.check().is_ok() {
            staging.unmap();
            self.gpu.for_reads.put(staging.clone());
        }
    }
}
