//! Compiles a kernel, and cuts a launch of it into batches, which threads take in turn.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use smallvec::SmallVec;
use wgweave_ir::Module;
use wgweave_ir::analysis::cost::inlined_extents;
use wgweave_ir::passes::{self, Options, Output};

use crate::code::{ALL, Flow, LANES, MAX_INVOCATIONS, Op};
use crate::lower::{Grouping, MAX_INSTRUCTIONS, Refusal, lower};
use crate::machine::check::{Finding, Shadows};
use crate::machine::run::{Buffer, Launch, Program, Run};
use crate::machine::{Linked, Machine, Placement, Simd, View};
use crate::optimise::optimise;
use crate::threads::{cores, on_threads};

/// Below this many steps on a chunk, about 20 µs of them, a thread is not worth waking.
const STEPS_FOR_A_THREAD: u64 = 16 << 10;
/// The checked device wakes a thread later, so that a small launch gives the same report each time.
const STEPS_FOR_A_CHECKED_THREAD: u64 = 256 << 10;
/// A loop's iterations are unknown, so its batches are cut down to this to use every core.
const FEWEST_CHUNKS: usize = 8;
/// A thread takes up to this many neighbouring batches, which it then streams through.
const MOST_TAKEN: u64 = 128;
/// What one invocation's arrays may take.
const MAX_PRIVATE_WORDS: u32 = 256 << 10;
/// How deep the blocks of a kernel may be, once its calls are inlined.
const MAX_DEPTH: usize = 1024;

/// How a kernel is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Through the optimiser, and to machine code where that can run.
    Optimised,
    /// Node for node, for the interpreter.
    AsWritten,
    /// Node for node, with every check of the checked device.
    Checked,
}

impl Program {
    /// Compiles a kernel.
    pub fn new(written: &Module, mode: Mode) -> Result<Self, Refusal> {
        let (size, depth) = inlined_extents(written).pop().unwrap_or_default();
        if size > MAX_INSTRUCTIONS || depth > MAX_DEPTH {
            return Err(Refusal::TooLarge);
        }
        let (mut module, options) =
            (written.clone(), Options::new(Output::Cpu, mode == Mode::Optimised));
        passes::prepare(&mut module, &options);
        passes::finish(&mut module, &options);
        let is_checked = mode == Mode::Checked;
        let workgroup_size = module.workgroup_size;
        let invocations =
            workgroup_size.iter().fold(1, |count: usize, &it| count.saturating_mul(it as usize));
        let is_huge = |node: &wgweave_ir::Node| node.ty.scalar_count() > MAX_PRIVATE_WORDS as usize;
        if invocations > MAX_INVOCATIONS || module.nodes.iter().any(is_huge) {
            return Err(Refusal::TooLarge);
        }
        let (mut code, needs) = lower(&module, is_checked)?;
        if needs.private_words > MAX_PRIVATE_WORDS {
            return Err(Refusal::TooLarge);
        }
        optimise(&mut code);
        let steps = code.body.iter().filter(|it| !matches!(it.op, Op::Flow(Flow::Mark(_)))).count();
        let invocations = match needs.grouping {
            Grouping::Grid => LANES,
            Grouping::Workgroup => invocations,
            Grouping::Packed(workgroups) => workgroups as usize * invocations,
        };
        #[cfg(target_arch = "x86_64")]
        if mode == Mode::Optimised
            && let Some(linked) =
                crate::compile::compile(&code, &needs, invocations, Simd::detect())
        {
            return Ok(Self { linked, needs, workgroup_size, is_checked, steps });
        }
        let placement = Placement::new(&code, &needs, invocations).ok_or(Refusal::TooLarge)?;
        let linked = Linked::new(&code, &needs, &placement, Simd::detect(), is_checked);
        Ok(Self { linked, needs, workgroup_size, is_checked, steps })
    }

    /// Runs every invocation, or until a check fails. `buffers` are the kernel's, then its messages.
    pub fn run(&self, launch: &Launch<'_>, buffers: &mut [Buffer<'_>]) -> Result<(), Box<Finding>> {
        let (mut grid, mut last_lanes) = (launch.groups.map(u64::from), ALL);
        match self.needs.grouping {
            Grouping::Grid => {
                let [x, y, z] =
                    [0, 1, 2].map(|axis| grid[axis] * u64::from(self.workgroup_size[axis]));
                grid = [x.div_ceil(LANES as u64), y, z];
                last_lanes >>= grid[0] * LANES as u64 - x;
            }
            Grouping::Workgroup => {}
            Grouping::Packed(workgroups) => {
                let in_last = launch.groups[0].saturating_sub(1) % workgroups + 1;
                grid[0] = grid[0].div_ceil(workgroups.into());
                last_lanes = (1 << (in_last * self.workgroup_size.iter().product::<u32>())) - 1;
            }
        }
        let group_count = grid.iter().product::<u64>();
        let (batch_groups, threads) = self.divide(group_count);
        let shadows = self.is_checked.then(|| Shadows::new(self, group_count, buffers));
        let texture_sizes: &SmallVec<[_; 8]> = &buffers.iter().map(|buffer| buffer.size).collect();
        let views: &SmallVec<[_; 8]> =
            &buffers.iter_mut().map(|buffer| View::new(&mut buffer.bytes)).collect();
        let run = Run {
            program: self,
            launch,
            views,
            texture_sizes,
            shadows,
            grid,
            group_count,
            batch_groups,
            threads: group_count.div_ceil(batch_groups as u64).min(threads as u64).max(1),
            last_lanes,
        };
        run.all_batches()
    }

    /// The groups in a batch, and the threads that are worth using.
    fn divide(&self, group_count: u64) -> (usize, usize) {
        let Linked { chunks, group_chunks, .. } = self.linked;
        let (most, steps) =
            (chunks / group_chunks, group_count.saturating_mul((group_chunks * self.steps) as u64));
        match (self.is_checked, self.needs.has_loops) {
            (true, _) => (most, (steps / STEPS_FOR_A_CHECKED_THREAD).min(cores() as u64) as usize),
            (false, false) => (most, (steps / STEPS_FOR_A_THREAD).min(cores() as u64) as usize),
            (false, true) => {
                let even = group_count.div_ceil(cores() as u64).min(most as u64) as usize;
                (even.max(FEWEST_CHUNKS.div_ceil(group_chunks)).min(most), cores())
            }
        }
    }
}

impl Run<'_> {
    fn all_batches(&self) -> Result<(), Box<Finding>> {
        let batches = self.group_count.div_ceil(self.batch_groups as u64);
        let (threads, next) = (self.threads, AtomicU64::new(0));
        // The later the smaller, so that all threads end together.
        let take = || {
            let count = |start: u64| ((batches - start) / (4 * threads)).clamp(1, MOST_TAKEN);
            let start = next.fetch_update(Relaxed, Relaxed, |start| {
                (start < batches).then(|| start + count(start))
            });
            start.ok().map(|start| start..start + count(start))
        };
        let first: Mutex<Option<(u64, _)>> = Mutex::new(None);
        on_threads(threads as usize, &|_| {
            Machine::with(self, |machine| {
                for batch in std::iter::from_fn(take).flatten() {
                    machine.run_batch(batch);
                    if let Some(finding) = machine.checker.as_mut().and_then(|it| it.finding.take())
                    {
                        next.store(batches, Relaxed);
                        let mut first = first.lock();
                        if first.as_ref().is_none_or(|&(earliest, _)| batch < earliest) {
                            *first = Some((batch, finding));
                        }
                        return;
                    }
                }
            });
        });
        first.into_inner().map_or(Ok(()), |(_, finding)| Err(finding))
    }
}
