//! Turns a launch into dispatches, each with its program and its bind group.

use std::sync::Arc;

use smallvec::SmallVec;

use super::batch::Groups;
use super::program::Program;
use super::{Allocation, BatchId, BufferUse, Dispatched, Gpu, tiles};
use crate::{Kernel, Result};

impl Gpu {
    /// Compiles the kernel as a launch of these groups, or an indirect one, would.
    pub fn prepare(&self, kernel: &Kernel, groups: Option<[u32; 3]>) -> Result<()> {
        self.program(kernel, groups.is_some_and(|groups| self.is_tiled(groups))).map(drop)
    }

    fn is_tiled(&self, groups: [u32; 3]) -> bool {
        groups.iter().any(|&count| count > self.info.limits.workgroups)
    }

    /// A view that wgpu cannot bind as it lies is copied to a stand-in, and back if it is written.
    pub fn launch(
        self: &Arc<Self>,
        kernel: &Kernel,
        dispatched: Dispatched<'_>,
        words: &[u32],
        buffers: &[BufferUse<'_>],
    ) -> Result<BatchId> {
        let bytes = buffers.iter().map(|buffer| buffer.span.bytes).sum();
        if buffers.iter().all(|buffer| self.can_bind(buffer, buffers)) {
            return self.launch_in_place(kernel, dispatched, words, buffers, bytes);
        }
        tracing::debug!(kernel = kernel.name(), "a view cannot be bound in place, so it is copied");
        let mut stand_ins = Vec::new();
        for buffer in buffers {
            let stand_in = (!self.can_bind(buffer, buffers)).then(|| {
                let stand_in = self.allocate(buffer.span.bytes, 4)?;
                self.copy(buffer.span, stand_in.whole()).map(|_| stand_in)
            });
            stand_ins.push(stand_in.transpose()?);
        }
        let bound = buffers.iter().zip(&stand_ins).map(|(&buffer, stand_in)| BufferUse {
            span: stand_in.as_ref().map_or(buffer.span, Allocation::whole),
            ..buffer
        });
        let bound: SmallVec<[_; 8]> = bound.collect();
        let mut batch = self.launch_in_place(kernel, dispatched, words, &bound, bytes)?;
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

    /// A profile counts `bytes` for it.
    pub(super) fn launch_in_place(
        &self,
        kernel: &Kernel,
        dispatched: Dispatched<'_>,
        words: &[u32],
        buffers: &[BufferUse<'_>],
        bytes: u64,
    ) -> Result<BatchId> {
        self.timeline.check()?;
        let tiled = matches!(dispatched, Dispatched::Known(groups) if self.is_tiled(groups));
        let program = self.program(kernel, tiled)?;
        match dispatched {
            Dispatched::Known(groups) if groups.contains(&0) => Ok(0),
            Dispatched::Known(groups) if tiled => {
                let (tiles, mut bytes) =
                    (tiles::cover(groups, self.info.limits.workgroups), Some(bytes));
                tiles.into_iter().try_fold(0, |_, tile| {
                    let words = tile.extend(words, kernel.layout()?);
                    let groups = Dispatched::Known(tile.groups);
                    self.dispatch(&program, groups, &words, buffers, bytes.take())
                })
            }
            _ => self.dispatch(&program, dispatched, words, buffers, Some(bytes)),
        }
    }

    fn dispatch(
        &self,
        program: &Arc<Program>,
        dispatched: Dispatched<'_>,
        words: &[u32],
        buffers: &[BufferUse<'_>],
        launch_bytes: Option<u64>,
    ) -> Result<BatchId> {
        self.record(
            |batch| {
                batch.has_room_for(program) && !buffers.iter().any(|it| it.conflicts_with(batch))
            },
            |recorder| {
                let bind_group = recorder.bind_groups.get(self, program, buffers)?;
                buffers.iter().for_each(|buffer| buffer.join(&mut recorder.batch));
                let groups = match dispatched {
                    Dispatched::Known(groups) => Groups::Known(groups),
                    Dispatched::Indirect(allocation) => {
                        BufferUse::reading(allocation.whole()).join(&mut recorder.batch);
                        let counts = allocation.buffer().expect("the counts are in a tensor");
                        Groups::Indirect(counts.clone())
                    }
                };
                recorder.batch.dispatch(program, bind_group, words, groups, launch_bytes);
                Ok(())
            },
        )
    }
}
