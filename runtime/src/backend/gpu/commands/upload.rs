//! Copies from the host, through kept staging buffers. wgpu's queue would make one for each write,
//! and closes the device if there is no memory for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wgpu::BufferUsages;

use crate::Result;
use crate::backend::gpu::batch::contents::{Batch, Write};
use crate::backend::gpu::batch::record::Recording;
use crate::backend::gpu::memory::blocks::Memory;
use crate::backend::gpu::{BatchId, BufferUse, Gpu, Purpose, Span, texture};
use crate::backend::{HostBytes, size_class};

/// Up to this size, uploads share their batch's staging buffer, at the price of a second copy.
const MAX_SHARED_BYTES: usize = 64 << 10;

/// Sizes of staging buffers up to this are powers of two, so that few are kept.
const MAX_ROUNDED_BYTES: u64 = 4 << 20;

impl Gpu {
    /// `bytes` are as many as `target` has, or a texture's pixels. They are copied before this returns.
    pub fn upload(self: &Arc<Self>, target: Span<'_>, bytes: HostBytes<'_>) -> Result<BatchId> {
        let allocation = target.allocation;
        if bytes.len() == 0 {
            return self.timeline.check().map(|()| 0);
        }
        if !target.has_whole_words() {
            let stand_in = self.allocate(target.bytes, 4, Purpose::Transfer)?;
            self.upload(stand_in.whole(), bytes)?;
            return self.copy(stand_in.whole(), target);
        }
        // Uploads go to the front of their batch, which may use the texture by another name.
        if allocation.is_shared_texture.load(Relaxed) {
            self.flush()?;
        }
        if target.is_whole() && !allocation.is_texture {
            self.leave_busy_block(allocation)?;
        }
        let (offset, len) = target.words();
        // The zeros that pad the last word are written too.
        let used = BufferUse { span: target, writable: true, overwritten: target.is_whole() };
        let fits = |recording: &Recording| {
            recording.blocks[allocation].bound_in != recording.batch.id
                && (target.is_whole() || !used.conflicts_with(recording))
        };
        let add = |Recording { batch, blocks, .. }: &mut Recording, staging, from| {
            blocks[allocation].needs_zeros &= !target.is_whole();
            let block = used.join_early(batch, blocks);
            let (target, offset) = (block.memory.clone(), block.offset + offset);
            batch.writes.push(Write { staging, from, target, offset, bytes: len });
            Ok(())
        };
        if bytes.len() <= MAX_SHARED_BYTES && !allocation.is_texture {
            let _span = self.host_span("write");
            return self.record_staged(len as usize, fits, |recording| {
                let batch = &mut recording.batch;
                let from = batch.staged.len() as u64;
                bytes.append_to(&mut batch.staged);
                batch.align_staged(4);
                let staging = batch.staging.clone().expect("a command that stages has a buffer");
                add(recording, staging, from)
            });
        }
        let rows = match allocation
            .is_texture
            .then(|| self.recording.lock().blocks[allocation].memory.clone())
        {
            Some(Memory::Texture(view)) => texture::row_count(view.texture()) as usize,
            _ => 1,
        };
        let staging = self.fill_staging(bytes, rows, len)?;
        self.record(fits, |recording| {
            self.count_upload(&mut recording.batch, &staging);
            add(recording, staging, 0)
        })
    }

    /// A buffer that kernels read, with these contents.
    pub fn constant_buffer(&self, bytes: &[u8]) -> Result<wgpu::Buffer> {
        let len = bytes.len().next_multiple_of(4) as u64;
        let buffer = self.create_buffer(len, BufferUsages::STORAGE | BufferUsages::COPY_DST)?;
        let staging = self.fill_staging(HostBytes::Plain(bytes), 1, len)?;
        let add = |Recording { batch, .. }: &mut Recording| {
            self.count_upload(batch, &staging);
            let target = Memory::Buffer(buffer.clone());
            batch.writes.push(Write { staging, from: 0, target, offset: 0, bytes: len });
            Ok(())
        };
        self.record(|_| true, add).map(|_| buffer)
    }

    fn count_upload(&self, batch: &mut Batch, staging: &wgpu::Buffer) {
        batch.upload_bytes += staging.size();
        self.timeline.hold(batch.id, staging.size());
    }

    /// Kept buffers are mapped. Each comes back, mapped again, once its batch has run.
    pub fn staging_for_write(&self, size: u64) -> Result<wgpu::Buffer> {
        let kept = self.for_writes.take(size).or_else(|| {
            self.poll();
            self.for_writes.take(size)
        });
        kept.map_or_else(
            || self.create_buffer(size, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC),
            Ok,
        )
    }

    /// Spreads `bytes` over `len`, as this many rows that are each padded with zeros.
    fn fill_staging(&self, bytes: HostBytes<'_>, rows: usize, len: u64) -> Result<wgpu::Buffer> {
        let staging = self.staging_for_write(match len <= MAX_ROUNDED_BYTES {
            true => len.max(MAX_SHARED_BYTES as u64).next_power_of_two(),
            false => size_class(len).min(self.info.limits.tensor_bytes).max(len),
        })?;
        let _span = self.host_span("fill staging");
        let view = staging.get_mapped_range_mut(..len);
        let mut view = view.map_err(|error| self.timeline.fail(error))?;
        let (row_bytes, pitch) = (bytes.len() / rows, len as usize / rows);
        for row in 0..rows {
            let start = row * pitch;
            bytes.part(row * row_bytes, row_bytes).for_each_piece(|at, piece| {
                view.slice(start + at..start + at + piece.len()).copy_from_slice(piece);
            });
            view.slice(start + row_bytes..start + pitch).fill(0);
        }
        drop(view);
        self.catching(|| staging.unmap()).map_err(|error| self.timeline.fail(error))?;
        Ok(staging)
    }
}
