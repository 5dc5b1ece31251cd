//! One thread's interpreter.
//!
//! - `simd`, `x86`, `rows`: how an instruction is compiled, and what it works on.
//! - `placement`, `link`: registers as rows, and instructions as the steps that it runs.
//! - `native`, `executable`: the step that calls machine code, and the memory for that code.
//! - `arithmetic`, `functions`, `methods`, `lanes`, `flow`: the steps on registers.
//! - `cells`, `reach`, `memory`, `atomics`: those on memory.
//! - `run`: the launch that it takes part in.
//! - `check`: what the checked device adds.

mod arithmetic;
mod atomics;
mod cells;
pub mod check;
#[cfg(target_arch = "x86_64")]
pub mod executable;
mod flow;
mod functions;
mod lanes;
mod link;
mod memory;
mod methods;
#[cfg(target_arch = "x86_64")]
pub mod native;
mod placement;
mod reach;
pub mod rows;
pub mod run;
pub mod simd;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::cell::Cell;

pub use cells::View;
pub use link::{Linked, Step};
pub use placement::Placement;
use rows::{Bits, Operand, Row, Rows};
pub use simd::Simd;

use crate::code::{ALL, LANES, MAX_CHUNKS, Uniformity};
use crate::machine::check::Checker;
use crate::machine::run::Run;

/// Larger memory is not kept for the thread's next launch.
const KEPT_ROWS: usize = 1 << 14;

thread_local! {
    static KEPT: Cell<Vec<Row>> = const { Cell::new(Vec::new()) };
}

pub struct Machine<'a> {
    pub run: &'a Run<'a>,
    pub rows: Rows<'a>,
    /// The rows that an instruction goes over, by its [`Uniformity`].
    domains: [u64; 3],
    /// The step to run.
    next: usize,
    /// The batch's workgroups: the number of the first, and how many.
    pub groups: (u64, usize),
    /// For each axis and chunk, its workgroup's id.
    ids: [[u32; MAX_CHUNKS]; 3],
    workgroup: &'a [Cell<u32>],
    private: &'a mut [Row],
    #[cfg(target_arch = "x86_64")]
    bounds: Vec<native::Bounds>,
    pub checker: Option<Checker>,
}

impl Machine<'_> {
    /// Lends `work` a machine that is ready for the batches of `run`.
    pub fn with<T>(run: &Run<'_>, work: impl FnOnce(&mut Machine<'_>) -> T) -> T {
        let (linked, needs) = (&run.program.linked, &run.program.needs);
        let shared_rows = (needs.workgroup_words as usize * run.batch_groups).div_ceil(LANES);
        let private_rows = needs.private_words as usize * linked.chunks;
        let mut memory = KEPT.try_with(Cell::take).unwrap_or_default();
        memory.resize(memory.len().max(linked.rows + shared_rows + private_rows), Row::default());
        let (registers, rest) = memory.split_at_mut(linked.rows);
        let (shared, private) = rest.split_at_mut(shared_rows);
        let mut machine = Machine {
            run,
            // SAFETY: `linked.rows` is the largest reach of the operands of its steps.
            rows: unsafe { Rows::new(registers) },
            domains: [1, 0, 0],
            next: 0,
            groups: (0, 0),
            ids: [[0; MAX_CHUNKS]; 3],
            workgroup: Cell::from_mut(bytemuck::cast_slice_mut(shared)).as_slice_of_cells(),
            private,
            #[cfg(target_arch = "x86_64")]
            bounds: linked.native.as_ref().map(|it| it.bounds(run)).unwrap_or_default(),
            checker: run.shadows.as_ref().map(|_| Checker::new(run)),
        };
        machine.execute(&linked.prologue);
        let outcome = work(&mut machine);
        if memory.len() <= KEPT_ROWS {
            let _ = KEPT.try_with(|kept| kept.set(memory));
        }
        outcome
    }

    fn execute(&mut self, steps: &[Step]) {
        self.next = 0;
        while let Some(step) = steps.get(self.next) {
            self.next += 1;
            step.handler.run(self, step);
        }
    }

    /// Ends the batch.
    pub fn halt(&mut self) {
        self.next = usize::MAX;
    }

    pub fn run_batch(&mut self, batch: u64) {
        let (run, linked) = (self.run, &self.run.program.linked);
        let first = batch * run.batch_groups as u64;
        let count = (run.group_count - first).min(run.batch_groups as u64) as usize;
        let (chunks, [width, height, _]) = (count * linked.group_chunks, run.grid);
        let mut id = [first % width, first / width % height, first / width / height];
        let mut lanes = linked.lanes;
        lanes[chunks..].fill(0);
        if id[0] + (count as u64) < width {
            self.ids = [
                linked.group_of.map(|k| (id[0] as u32).wrapping_add(k)),
                [id[1] as u32; MAX_CHUNKS],
                [id[2] as u32; MAX_CHUNKS],
            ];
        } else {
            for group in (0..chunks).step_by(linked.group_chunks) {
                for (ids, id) in self.ids.iter_mut().zip(id) {
                    ids[group..group + linked.group_chunks].fill(id as u32);
                }
                id[0] += 1;
                if id[0] == width {
                    lanes[group] &= run.last_lanes;
                    id =
                        if id[1] + 1 == height { [0, 0, id[2] + 1] } else { [0, id[1] + 1, id[2]] };
                }
            }
        }
        for (row, &lanes) in lanes.as_chunks().0.iter().enumerate() {
            self.rows.set_row(Self::active(), row, Row(lanes));
        }
        let lowest = |count: usize| u64::MAX >> (64 - count);
        self.domains = [1, lowest(chunks.div_ceil(LANES)), lowest(chunks)];
        self.groups = (first, count);
        self.workgroup.iter().for_each(|word| word.set(0));
        self.checker.iter_mut().for_each(Checker::start_batch);
        self.execute(&linked.body);
    }

    /// The register that tells which lanes are running.
    #[inline(always)]
    fn active() -> Operand {
        Operand::new(0, false)
    }

    /// The rows that a step goes over.
    #[inline(always)]
    pub fn domain(&self, over: Uniformity) -> Bits {
        Bits(self.domains[over as usize])
    }

    /// The chunks in which some lane is running.
    #[inline(always)]
    pub fn chunks(&self) -> Bits {
        self.domain(Uniformity::Varying)
    }

    /// A chunk's running lanes.
    #[inline(always)]
    pub fn running(&self, chunk: usize) -> u32 {
        self.rows.word(Self::active(), chunk) & ALL
    }
}
