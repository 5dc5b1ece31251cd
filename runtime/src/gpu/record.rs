//! Puts launches, uploads and reads into the open batch, in program order.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::batch::{Batch, Groups, Read};
use super::pool::{Memory, Pool};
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

/// How many workgroups a launch has.
#[derive(Clone, Copy)]
pub(crate) enum Dispatched<'a> {
    Known([u32; 3]),
    /// Three counts, each within the device's limit.
    Indirect(&'a Allocation),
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
        self.forget_bind_groups(&dropped);
    }

    pub fn forget_bind_groups(&mut self, dropped: &[u64]) {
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
        if let (Memory::Buffer(buffer), true) = (&block.memory, self.needs_clear()) {
            batch.clears.push((buffer.clone(), self.allocation.padded_bytes()));
        }
        block.needs_zeros.store(false, Relaxed);
        block.used_in.store(batch.id, Relaxed);
    }
}

impl Gpu {
    pub fn launch(
        &self,
        kernel: &Kernel,
        dispatched: Dispatched<'_>,
        words: &[u32],
        buffers: &[BufferUse<'_>],
    ) -> Result<BatchId> {
        self.timeline.check()?;
        let Dispatched::Known(groups) = dispatched else {
            return self.dispatch(&self.program(kernel, false)?, dispatched, words, buffers);
        };
        let limit = self.max_workgroups();
        let tiled = groups.iter().any(|&count| count > limit);
        let program = self.program(kernel, tiled)?;
        if groups.contains(&0) {
            return Ok(0);
        }
        if !tiled {
            return self.dispatch(&program, dispatched, words, buffers);
        }
        tiles::cover(groups, limit).into_iter().try_fold(0, |_, tile| {
            self.dispatch(
                &program,
                Dispatched::Known(tile.groups),
                &tile.extend(words, kernel.layout()?),
                buffers,
            )
        })
    }

    fn dispatch(
        &self,
        program: &Arc<Program>,
        dispatched: Dispatched<'_>,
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
            let groups = match dispatched {
                Dispatched::Known(groups) => Groups::Known(groups),
                Dispatched::Indirect(allocation) => {
                    BufferUse { allocation, writable: false, overwritten: false }
                        .join(&mut recorder.batch);
                    match &allocation.block.memory {
                        Memory::Buffer(counts) => Groups::Indirect(counts.clone()),
                        Memory::Texture(_) => unreachable!("the counts are in a tensor"),
                    }
                }
            };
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
                let (bytes, source) = (source.padded_bytes(), source.block.memory.clone());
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
        match &block.memory {
            Memory::Buffer(_) if bytes.is_empty() => return Ok(0),
            Memory::Buffer(buffer) => self.write_words(buffer, bytes)?,
            Memory::Texture(view) => self.write_pixels(view.texture(), bytes)?,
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

    /// Pads the last word with zeros.
    fn write_words(&self, buffer: &wgpu::Buffer, bytes: &[u8]) -> Result<()> {
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);
        for (offset, part) in [(0, words), (words.len(), &last[..rest.len().next_multiple_of(4)])] {
            if !part.is_empty() {
                self.allocating(part.len() as u64, || {
                    self.queue.write_buffer(buffer, offset as u64, part)
                })?;
            }
        }
        Ok(())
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

        let range = |buffer, bytes| {
            wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset: 0,
                size: NonZeroU64::new(bytes),
            })
        };
        let storage = allocations.map(|allocation| match &allocation.block.memory {
            Memory::Buffer(buffer) => range(buffer, allocation.padded_bytes()),
            Memory::Texture(view) => wgpu::BindingResource::TextureView(view),
        });
        let samplers = program.samplers.iter().map(wgpu::BindingResource::Sampler);
        let uniforms =
            program.uniforms.iter().map(|words| range(&self.uniforms, 4 * words.len() as u64));
        let resources = storage.chain(samplers).chain(uniforms).zip(0..);
        let entries =
            resources.map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource });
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
