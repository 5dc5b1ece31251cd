//! Compiles a kernel for the engine, and lends it the memory of a launch.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;
use wgweave_cpu::__private::{Buffer, Launch, Mode, Program, Refusal};
use wgweave_dsl::__private::{Lent, with_stack_for};

use super::memory::Contents;
use super::{Allocation, Cpu, imported, notice};
use crate::backend::{self, BatchId};
use crate::backend::{Activity, Traffic};
use crate::error::catch_panic;
use crate::{CpuCall, CpuFunction, Error, Kernel, Result};

type BufferUse<'a> = backend::BufferUse<'a, Allocation>;
type Dispatched<'a> = backend::Dispatched<'a, Allocation>;

/// A buffer's position in its launch, and its use.
type Numbered<'a> = (usize, BufferUse<'a>);

enum Locked<'a> {
    Shared(RwLockReadGuard<'a, Contents>),
    Exclusive(RwLockWriteGuard<'a, Contents>),
}

impl Cpu {
    pub fn prepare(&self, kernel: &Kernel) -> Result<()> {
        if self.function_of(kernel).is_some() { Ok(()) } else { self.program(kernel).map(drop) }
    }

    fn function_of(&self, kernel: &Kernel) -> Option<CpuFunction> {
        kernel.cpu_function().filter(|_| self.step_budget.is_none())
    }

    fn program(&self, kernel: &Kernel) -> Result<Arc<Program>> {
        let refuse = |refusal| {
            let detail = match refusal {
                Refusal::PartialSubgroup => {
                    "its cooperative matrices need whole subgroups; make `workgroup_size` a multiple of 16"
                }
                Refusal::TooLarge => {
                    "its arrays or its inlined functions are too large; keep large arrays in buffers"
                }
            };
            Error::NotOnCpu { kernel: kernel.name().to_owned(), detail, uses: None }
        };
        if let Some(program) = self.programs.get(kernel, Arc::clone) {
            return Ok(program);
        }
        // The CPU has every feature.
        self.info.check_fits(kernel, &[])?;
        let _spans = (
            tracing::debug_span!("compile", kernel = kernel.name()).entered(),
            self.stopwatch.host_span("compile"),
        );
        let (module, depth) = match imported::of(kernel)? {
            Some(imported) => (&imported.module, imported.depth),
            None => (
                kernel.module().expect("a kernel that was built has WGSL or a module"),
                kernel.depth(),
            ),
        };
        let mode =
            if self.optimises() && !kernel.is_optimised() { Mode::AsWritten } else { self.mode };
        let program = with_stack_for(depth, || Program::new(module, mode));
        let program = Arc::new(program.map_err(refuse)?);
        if self.programs.insert(kernel, Arc::clone(&program)).is_some() {
            self.compiled.fetch_add(1, Relaxed);
        }
        Ok(program)
    }

    pub fn launch(
        &self,
        kernel: &Kernel,
        groups: Dispatched<'_>,
        words: &[u32],
        uses: &[BufferUse<'_>],
        traffic: Traffic,
    ) -> Result<BatchId> {
        notice::if_unoptimised();
        let groups = match groups {
            Dispatched::Known(groups) => groups,
            Dispatched::Indirect(counts) => bytemuck::pod_read_unaligned(counts.shared().bytes()),
        };
        let name = || kernel.name().to_owned();
        let activity = || Activity::kernel(&kernel.name().into(), 1, traffic);
        match self.function_of(kernel) {
            _ if groups.contains(&0) => self.prepare(kernel)?,
            Some(function) => {
                let call = |buffers: SmallVec<[Buffer<'_>; 8]>| {
                    let call = CpuCall::new(
                        kernel,
                        words,
                        buffers.into_iter().map(|it| it.bytes).collect(),
                    );
                    catch_panic(|| function(&call).map_err(|error| error.to_string())).flatten()
                };
                let outcome = self.timed(activity, || with_buffers(uses, false, call));
                outcome.map_err(|detail| Error::CpuFunction { kernel: name(), detail })?;
            }
            None => {
                let (program, step_budget) =
                    (self.program(kernel)?, self.step_budget.unwrap_or(u64::MAX));
                let (launch, from_wgsl) =
                    (Launch { groups, words, step_budget }, imported::of(kernel)?);
                let run = |mut buffers: SmallVec<[Buffer<'_>; 8]>| match from_wgsl {
                    Some(it) => imported::lend(kernel, it, &mut buffers, words, |parts| {
                        program.run(&launch, parts)
                    }),
                    None => program.run(&launch, &mut buffers),
                };
                let outcome =
                    self.timed(activity, || with_buffers(uses, self.step_budget.is_none(), run));
                outcome.map_err(|finding| Error::Checked { kernel: name(), finding })?;
            }
        }
        Ok(0)
    }
}

/// Locks each allocation once, in the order of their addresses. `finishes` tells that the work is
/// sure to overwrite what the kernel was seen to.
fn with_buffers<T>(
    uses: &[BufferUse<'_>],
    finishes: bool,
    work: impl FnOnce(SmallVec<[Buffer<'_>; 8]>) -> T,
) -> T {
    let mut sorted: SmallVec<[Numbered<'_>; 8]> = uses.iter().copied().enumerate().collect();
    sorted.sort_unstable_by_key(|(_, it)| (std::ptr::from_ref(it.span.allocation), it.span.offset));
    let by_allocation = || sorted.chunk_by(|(_, a), (_, b)| a.span.shares_allocation(b.span));
    let mut locks: SmallVec<[Locked<'_>; 8]> = SmallVec::new();
    for uses in by_allocation() {
        let first = uses[0].1;
        locks.push(match uses.iter().any(|(_, it)| it.writable) {
            true => {
                Locked::Exclusive(first.span.allocation.exclusive(finishes && first.overwritten))
            }
            false => Locked::Shared(first.span.allocation.shared()),
        });
    }
    let mut buffers: SmallVec<[Option<Buffer<'_>>; 8]> = uses.iter().map(|_| None).collect();
    for (lock, uses) in locks.iter_mut().zip(by_allocation()) {
        let (all, written) = match lock {
            Locked::Shared(contents) => (Lent::Shared(contents.bytes()), contents.written.as_ref()),
            Locked::Exclusive(contents) => {
                let (bytes, written) = contents.split();
                (Lent::Exclusive(bytes), written)
            }
        };
        divide(all, 0, uses, &mut |&(position, BufferUse { span, .. }), bytes| {
            let written = written.map(|written| (written, span.offset as usize));
            buffers[position] = Some(Buffer { bytes, size: span.allocation.size, written });
        });
    }
    work(buffers.into_iter().flatten().collect())
}

/// Gives each use its part of `all`, which begins at `start`. They are sorted, and one that is
/// writable overlaps no other.
fn divide<'m>(
    all: Lent<'m>,
    start: usize,
    uses: &[Numbered<'_>],
    give: &mut impl FnMut(&Numbered<'_>, Lent<'m>),
) {
    let shared = match (all, uses.iter().position(|(_, it)| it.writable)) {
        (Lent::Exclusive(all), Some(writer)) => {
            let range = uses[writer].1.span.range();
            let (before, rest) = all.split_at_mut(range.start - start);
            let (own, after) = rest.split_at_mut(range.len());
            divide(Lent::Shared(before), start, &uses[..writer], give);
            give(&uses[writer], Lent::Exclusive(own));
            return divide(Lent::Exclusive(after), range.end, &uses[writer + 1..], give);
        }
        (Lent::Exclusive(all), None) => &*all,
        (Lent::Shared(all), _) => all,
    };
    for used in uses {
        let range = used.1.span.range();
        give(used, Lent::Shared(&shared[range.start - start..range.end - start]));
    }
}
