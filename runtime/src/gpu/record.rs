//! Puts launches, uploads and reads into the open batch, in program order.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::batch::{Batch, Read};
use super::pool::Pool;
use super::program::Program;
use super::{Allocation, BatchId, Gpu, tiles};
use crate::{Kernel, Result};

/// When the cache is this large it starts again, so that it cannot grow without end.
const MAX_BIND_GROUPS: usize = 8192;

/// A buffer, as one launch uses it.
pub(crate) struct BufferUse<'a> {
    pub allocation: &'a Allocation,
    pub writable: bool,
    /// The launch sets every element, and reads none.
    pub overwritten: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct BindGroupKey {
    program: u64,
    /// Each buffer's block and bound size.
    buffers: SmallVec<[(u64, u64); 4]>,
}

pub(super) struct Recorder {
    pub batch: Batch,
    pub pool: Pool,
    bind_groups: FxHashMap<BindGroupKey, wgpu::BindGroup>,
    pub bind_groups_created: u64,
}

impl Default for Recorder {
    fn default() -> Self {
        let (pool, bind_groups) = Default::default();
        Self { batch: Batch::new(1), pool, bind_groups, bind_groups_created: 0 }
    }
}

impl Recorder {
    /// Also forgets the bind groups that would keep the dropped buffers alive.
    pub fn shrink_pool(&mut self, keep: u64) {
        let dropped = self.pool.shrink(keep);
        if !dropped.is_empty() {
            self.bind_groups
                .retain(|key, _| key.buffers.iter().all(|(block, _)| !dropped.contains(block)));
        }
    }
}

impl BufferUse<'_> {
    /// Padding is no element, so it is cleared even if every element is overwritten.
    fn needs_clear(&self) -> bool {
        let Self { allocation, overwritten, .. } = self;
        allocation.block.needs_zeros.load(Relaxed)
            && !(*overwritten && allocation.bytes() == allocation.padded_bytes())
    }

    /// Whether joining `batch` would reorder it with something there: a clear would overtake an
    /// earlier use, or a write would come before an earlier read.
    fn conflicts_with(&self, batch: &Batch) -> bool {
        let block = &self.allocation.block;
        (self.needs_clear() && block.used_in.load(Relaxed) == batch.id)
            || (self.writable && block.read_in.load(Relaxed) == batch.id)
    }

    fn join(&self, batch: &mut Batch) {
        let block = &self.allocation.block;
        if self.needs_clear() {
            batch.clears.push((block.buffer.clone(), self.allocation.padded_bytes()));
        }
        block.needs_zeros.store(false, Relaxed);
        block.used_in.store(batch.id, Relaxed);
    }
}

impl Gpu {
    pub fn launch(
        &self,
        kernel: &Kernel,
        groups: [u32; 3],
        words: &[u32],
        buffers: &[BufferUse<'_>],
    ) -> Result<BatchId> {
        self.timeline.check()?;
        let limit = self.limits.max_compute_workgroups_per_dimension;
        let tiled = groups.iter().any(|&count| count > limit);
        let program = self.program(kernel, tiled)?;
        if groups.contains(&0) {
            return Ok(0);
        }
        if !tiled {
            return self.dispatch(&program, groups, words, buffers);
        }
        tiles::cover(groups, limit).into_iter().try_fold(0, |_, tile| {
            self.dispatch(&program, tile.groups, &tile.extend(words, kernel.layout()?), buffers)
        })
    }

    fn dispatch(
        &self,
        program: &Arc<Program>,
        groups: [u32; 3],
        words: &[u32],
        buffers: &[BufferUse<'_>],
    ) -> Result<BatchId> {
        let fits = |batch: &Batch| {
            batch.has_room_for(program)
                && !buffers.iter().any(|buffer| buffer.conflicts_with(batch))
        };
        self.record(fits, |recorder| {
            let bind_group = self.bind_group(recorder, program, buffers)?;
            buffers.iter().for_each(|buffer| buffer.join(&mut recorder.batch));
            recorder.batch.dispatch(program, bind_group, words, groups);
            Ok(())
        })
    }

    pub(super) fn record_read(
        &self,
        source: &Allocation,
        staging: &wgpu::Buffer,
    ) -> Result<BatchId> {
        let used = BufferUse { allocation: source, writable: false, overwritten: false };
        self.record(
            |batch| !used.conflicts_with(batch),
            |Recorder { batch, .. }| {
                used.join(batch);
                source.block.read_in.store(batch.id, Relaxed);
                let (bytes, source) = (source.padded_bytes(), source.block.buffer.clone());
                batch.reads.push(Read { source, staging: staging.clone(), bytes });
                Ok(())
            },
        )
    }

    /// The caller has the only handle to `target`.
    pub fn upload(&self, target: &Allocation, bytes: &[u8]) -> Result<BatchId> {
        let block = &target.block;
        // wgpu runs a write before the next submission, so every earlier use must be in one.
        self.submit_with_backpressure(block.used_in.load(Relaxed))?;
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);
        for (offset, part) in [(0, words), (words.len() as u64, &last[..])] {
            if !part.is_empty() && offset < target.padded_bytes() {
                self.allocating(part.len() as u64, || {
                    self.queue.write_buffer(&block.buffer, offset, part)
                })?;
            }
        }
        self.record(
            |_| true,
            |Recorder { batch, .. }| {
                block.needs_zeros.store(false, Relaxed);
                batch.upload_bytes += bytes.len() as u64;
                Ok(())
            },
        )
    }

    /// Adds one command to the first batch that it `fits`, which an empty batch must.
    fn record(
        &self,
        fits: impl Fn(&Batch) -> bool,
        add: impl FnOnce(&mut Recorder) -> Result<()>,
    ) -> Result<BatchId> {
        let mut recorder = loop {
            self.timeline.check()?;
            let recorder = self.recorder.lock();
            if !recorder.batch.is_full() && fits(&recorder.batch) {
                break recorder;
            }
            let id = recorder.batch.id;
            drop(recorder);
            self.submit_with_backpressure(id)?;
        };
        add(&mut recorder)?;
        recorder.batch.commands += 1;
        let (id, is_first, is_full) =
            (recorder.batch.id, recorder.batch.commands == 1, recorder.batch.is_full());
        drop(recorder);
        if is_full {
            self.submit_with_backpressure(id)?;
        } else if is_first {
            self.alarm.ring_if_asleep();
        }
        Ok(id)
    }

    fn bind_group(
        &self,
        recorder: &mut Recorder,
        program: &Program,
        buffers: &[BufferUse<'_>],
    ) -> Result<wgpu::BindGroup> {
        let allocations = buffers.iter().map(|buffer| buffer.allocation);
        let sizes =
            allocations.clone().map(|allocation| (allocation.block.id, allocation.padded_bytes()));
        let key = BindGroupKey { program: program.id, buffers: sizes.collect() };
        if let Some(bind_group) = recorder.bind_groups.get(&key) {
            return Ok(bind_group.clone());
        }

        let storage =
            allocations.map(|allocation| (&allocation.block.buffer, allocation.padded_bytes()));
        let uniforms =
            program.uniforms.iter().map(|words| (&self.uniforms, 4 * words.len() as u64));
        let entries = storage.chain(uniforms).zip(0..).map(|((buffer, bytes), binding)| {
            let range = wgpu::BufferBinding { buffer, offset: 0, size: NonZeroU64::new(bytes) };
            wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
        });
        let entries: Vec<_> = entries.collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &program.layout, entries: &entries };
        let bind_group = self
            .catching(|| self.device.create_bind_group(&descriptor))
            .map_err(|error| self.timeline.fail(error))?;
        if recorder.bind_groups.len() >= MAX_BIND_GROUPS {
            recorder.bind_groups.clear();
        }
        recorder.bind_groups_created += 1;
        recorder.bind_groups.insert(key, bind_group.clone());
        Ok(bind_group)
    }
}
