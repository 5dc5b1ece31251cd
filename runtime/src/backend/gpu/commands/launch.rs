//! Turns a launch into dispatches, each with its program and its bind group.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::backend::Traffic;
use crate::backend::gpu::batch::contents::Groups;
use crate::backend::gpu::batch::record::Recording;
use crate::backend::gpu::program::pipeline::Program;
use crate::backend::gpu::program::tiles;
use crate::backend::gpu::{Allocation, BatchId, BufferUse, Dispatched, Gpu, LaunchShape, Purpose};
use crate::{Kernel, Result};

impl Gpu {
    /// Compiles the kernel as a launch of this shape would.
    pub fn prepare(&self, kernel: &Kernel, shape: LaunchShape) -> Result<()> {
        self.program(kernel, shape).map(drop)
    }

    /// A view that wgpu cannot bind as it lies is copied to a stand-in, and back if it is written.
    pub fn launch(
        self: &Arc<Self>,
        kernel: &Kernel,
        dispatched: Dispatched<'_>,
        words: &[u32],
        buffers: &[BufferUse<'_>],
        traffic: Traffic,
    ) -> Result<BatchId> {
        if let Dispatched::Indirect(counts) = dispatched {
            // A dispatch cannot take its size from a buffer that it writes.
            self.leave_slab(counts)?;
        }
        if buffers.iter().all(|buffer| self.can_bind(buffer, buffers)) {
            return self.launch_in_place(kernel, dispatched, words, buffers, traffic);
        }
        tracing::debug!(kernel = kernel.name(), "a view cannot be bound in place, so it is copied");
        let mut stand_ins = Vec::new();
        for buffer in buffers {
            let stand_in = (!self.can_bind(buffer, buffers)).then(|| {
                let stand_in = self.allocate(buffer.span.bytes, 4, Purpose::Tensor)?;
                self.copy(buffer.span, stand_in.whole()).map(|_| stand_in)
            });
            stand_ins.push(stand_in.transpose()?);
        }
        let bound = buffers.iter().zip(&stand_ins).map(|(&buffer, stand_in)| BufferUse {
            span: stand_in.as_ref().map_or(buffer.span, Allocation::whole),
            ..buffer
        });
        let bound: SmallVec<[_; 8]> = bound.collect();
        let mut batch = self.launch_in_place(kernel, dispatched, words, &bound, traffic)?;
        for (buffer, stand_in) in buffers.iter().zip(&stand_ins) {
            if let (true, Some(stand_in)) = (buffer.writable, stand_in) {
                batch = self.copy(stand_in.whole(), buffer.span)?;
            }
        }
        Ok(batch)
    }

    /// wgpu wants aligned bindings, and no buffer both read-only and writable, even in two parts.
    fn can_bind(&self, buffer: &BufferUse<'_>, all: &[BufferUse<'_>]) -> bool {
        let span = buffer.span;
        let is_written = || all.iter().any(|it| it.writable && it.span.shares_allocation(span));
        span.is_whole()
            || (span.offset.is_multiple_of(self.info.limits.view_alignment.into())
                && span.has_whole_words()
                && (buffer.writable || !is_written()))
    }

    pub fn launch_in_place(
        &self,
        kernel: &Kernel,
        dispatched: Dispatched<'_>,
        words: &[u32],
        buffers: &[BufferUse<'_>],
        traffic: Traffic,
    ) -> Result<BatchId> {
        self.timeline.check()?;
        let groups = if let Dispatched::Known(groups) = dispatched { Some(groups) } else { None };
        let has_empty_buffer = buffers.iter().any(|buffer| buffer.span.bytes == 0);
        let slabs = |writable: bool| {
            let uses = buffers.iter().filter(move |it| it.writable == writable);
            uses.filter_map(|it| it.span.allocation.slab())
        };
        let mixes_access = slabs(true).any(|written| slabs(false).any(|read| read == written));
        let (program, variant) =
            self.program(kernel, LaunchShape { groups, has_empty_buffer, mixes_access })?;
        buffers.iter().try_for_each(|buffer| self.clear_in_order(buffer))?;
        let lengths =
            program.measured.iter().map(|&(at, stride)| (buffers[at].span.bytes / stride) as u32);
        match groups {
            Some(groups) if groups.contains(&0) => Ok(0),
            Some(groups) if variant.is_tiled => {
                let tiles = tiles::cover(groups, variant.coarsening, self.info.limits.workgroups);
                tiles.into_iter().enumerate().try_fold(0, |_, (position, tile)| {
                    let mut words = tile.extend(words, program.wrapped.clone());
                    words.extend(lengths.clone());
                    self.dispatch(
                        &program,
                        Dispatched::Known(tile.groups),
                        &words,
                        buffers,
                        traffic.clone(),
                        position == 0,
                    )
                })
            }
            _ if program.measured.is_empty() => {
                self.dispatch(&program, dispatched, words, buffers, traffic, true)
            }
            _ => {
                let words: SmallVec<[_; 32]> = words.iter().copied().chain(lengths).collect();
                self.dispatch(&program, dispatched, &words, buffers, traffic, true)
            }
        }
    }

    fn dispatch(
        &self,
        program: &Arc<Program>,
        dispatched: Dispatched<'_>,
        words: &[u32],
        buffers: &[BufferUse<'_>],
        traffic: Traffic,
        is_first: bool,
    ) -> Result<BatchId> {
        self.record_staged(
            program.staged_bytes(),
            |recording| !buffers.iter().any(|it| it.conflicts_with(recording)),
            |Recording { batch, blocks, bind_groups, .. }| {
                let bind_group = bind_groups.get(self, blocks, program, buffers)?;
                buffers.iter().for_each(|buffer| _ = buffer.join(batch, blocks));
                let groups = match dispatched {
                    Dispatched::Known(groups) => Groups::Known(groups),
                    Dispatched::Indirect(allocation) => {
                        let counts = BufferUse::reading(allocation.whole()).join(batch, blocks);
                        Groups::Indirect(
                            counts.buffer().expect("the counts are in a tensor").clone(),
                        )
                    }
                };
                batch.dispatch(program, bind_group, words, groups, traffic, is_first);
                Ok(())
            },
        )
    }
}
