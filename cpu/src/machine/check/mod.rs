//! The steps of the checked device.
//!
//! - `finding`: what it reports.
//! - `shadow`: who last used each word of memory.
//! - `races`: an access, against that.

mod finding;
mod races;
mod shadow;

pub use finding::{Element, Finding, Invocation};
use shadow::Histories;
pub use shadow::{Shadows, Written};
use wgweave_ir::Precondition;

use crate::code::{Check, LANES, MAX_CHUNKS, Op};
use crate::lower::sites::{Site, Subject};
use crate::machine::run::Run;
use crate::machine::simd::{Handler, handler};
use crate::machine::{Machine, Simd, Step};

/// What one thread knows of its batch.
pub struct Checker {
    pub finding: Option<Box<Finding>>,
    /// Of each workgroup's memory.
    histories: Vec<Histories>,
    /// For each kind of barrier and each workgroup, how many it has passed.
    epochs: [[u64; MAX_CHUNKS]; 2],
    /// By site: the iterations of a loop since it was last entered, and a lane that made the last.
    iterations: Vec<(u64, (usize, usize))>,
    all_iterations: u64,
}

impl Checker {
    pub(crate) fn new(run: &Run<'_>) -> Self {
        let needs = &run.program.needs;
        Self {
            finding: None,
            histories: Vec::from_iter(
                (0..run.batch_groups).map(|_| Histories::new(needs.workgroup_words as usize)),
            ),
            epochs: [[0; MAX_CHUNKS]; 2],
            iterations: vec![Default::default(); needs.sites.len()],
            all_iterations: 0,
        }
    }

    pub fn start_batch(&mut self) {
        self.histories.iter_mut().for_each(Histories::clear);
        self.iterations.fill(Default::default());
        (self.epochs, self.all_iterations) = ([[0; MAX_CHUNKS]; 2], 0);
    }
}

pub fn handler() -> Handler {
    handler!(Simd::BASELINE, |machine, step| {
        if let Op::Check(check) = step.op
            && let Err(finding) = machine.check(check, step)
        {
            machine.checker().finding = Some(finding);
            machine.halt();
        }
    })
}

type Checked = Result<(), Box<Finding>>;

impl Machine<'_> {
    fn checker(&mut self) -> &mut Checker {
        self.checker.as_mut().expect("only a checked program has checks")
    }

    /// The number of a lane's workgroup in the grid, and its `local_index`.
    fn identify(&self, chunk: usize, lane: usize) -> (u64, u32) {
        let linked = &self.run.program.linked;
        let local = linked.chunk_in_group[chunk] as usize * LANES + lane;
        (self.groups.0 + u64::from(linked.group_of[chunk]), local as u32)
    }

    fn invocation(&self, (group, local): (u64, u32), site: usize) -> Invocation {
        let split = |number: u64, [x, y, _]: [u64; 3]| {
            [number % x, number / x % y, number / x / y].map(|it| it as u32)
        };
        let (program, workgroup_id) = (self.run.program, split(group, self.run.grid));
        let (size, &Site { location, wgsl_line, .. }) =
            (program.workgroup_size, &program.needs.sites[site]);
        let local_id = split(local.into(), size.map(u64::from));
        let global_id = [0, 1, 2].map(|axis| workgroup_id[axis] * size[axis] + local_id[axis]);
        Invocation { location, wgsl_line, global_id, workgroup_id, local_id }
    }

    /// The first of some chunks' lanes, if `lanes` gives any.
    fn first(
        chunks: impl IntoIterator<Item = usize>,
        lanes: impl Fn(usize) -> u32,
    ) -> Option<(usize, usize)> {
        let found =
            chunks.into_iter().map(|chunk| (chunk, lanes(chunk))).find(|&(_, lanes)| lanes != 0);
        found.map(|(chunk, lanes)| (chunk, lanes.trailing_zeros() as usize))
    }

    fn at(&self, (chunk, lane): (usize, usize), site: usize) -> Invocation {
        self.invocation(self.identify(chunk, lane), site)
    }

    fn check(&mut self, check: Check, step: &Step) -> Checked {
        match check {
            Check::Require(site) => self.require(site, step),
            Check::Watch(site, access) => self.watch(site, access, step),
            Check::Barrier(site, barrier) => self.meet(site, barrier as usize),
            Check::EnterLoop(site) => {
                self.checker().iterations[site].0 = 0;
                Ok(())
            }
            Check::Iteration(site) => self.count_iteration(site),
        }
    }

    fn require(&self, site: usize, step: &Step) -> Checked {
        let (rows, [holds, a, b, ..]) = (self.rows, step.inputs);
        let failing =
            Self::first(self.chunks(), |chunk| self.running(chunk) & !rows.word(holds, chunk));
        let (Some((chunk, lane)), Subject::Precondition(precondition)) =
            (failing, &self.run.program.needs.sites[site].subject)
        else {
            return Ok(());
        };
        let ([index, len], at) =
            ([a, b].map(|it| rows.lane(it, chunk, lane)), self.at((chunk, lane), site));
        Err(Box::new(match precondition.clone() {
            Precondition::Divisor => Finding::DivisionByZero { at },
            Precondition::Index(name) => Finding::OutOfRange { name, index, len, at },
            Precondition::Axis(name, axis) => {
                Finding::AxisOutOfRange { name, axis, index, len, at }
            }
            Precondition::SameLength(name) => {
                Finding::LengthMismatch { name, len: index, source_len: len, at }
            }
            Precondition::Bound(name) => {
                Finding::SliceOutOfRange { name, bound: index, limit: len, at }
            }
            Precondition::Matrix(name) => Finding::MatrixOutOfRange { name, at },
        }))
    }

    fn meet(&mut self, site: usize, kind: usize) -> Checked {
        let linked = &self.run.program.linked;
        for group in 0..self.groups.1 {
            let chunks = group * linked.group_chunks..(group + 1) * linked.group_chunks;
            let Some(reached) = Self::first(chunks.clone(), |chunk| self.running(chunk)) else {
                continue;
            };
            if let Some(missed) =
                Self::first(chunks, |chunk| linked.lanes[chunk] & !self.running(chunk))
            {
                let [reached, missed] = [reached, missed].map(|lane| self.at(lane, site));
                return Err(Box::new(Finding::DivergentBarrier { reached, missed }));
            }
            self.checker().epochs[kind][group] += 1;
        }
        Ok(())
    }

    /// The budget is for all loops together, and the one that has run most is blamed.
    fn count_iteration(&mut self, site: usize) -> Checked {
        let budget = self.run.launch.step_budget;
        let lane = Self::first(self.chunks(), |chunk| self.running(chunk)).unwrap_or_default();
        let checker = self.checker();
        checker.iterations[site] = (checker.iterations[site].0 + 1, lane);
        checker.all_iterations += 1;
        if checker.all_iterations <= budget {
            return Ok(());
        }
        let longest =
            checker.iterations.iter().enumerate().max_by_key(|(_, (iterations, _))| *iterations);
        let (site, lane) = longest.map_or((site, lane), |(site, &(_, lane))| (site, lane));
        Err(Box::new(Finding::StepBudget { budget, at: self.at(lane, site) }))
    }
}
