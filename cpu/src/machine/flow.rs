//! Steps that choose the running lanes, and the next step.

use super::simd::{Handler, Isa, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{Flow, Instruction, LANES, Uniformity};

/// From each chunk's running lanes and its two inputs, gives those that run and those that wait.
#[inline(always)]
fn regroup<I: Isa, const WAITS: bool>(
    machine: &mut Machine<'_>,
    step: &Step,
    regroup: impl Fn(u32, u32, u32) -> (u32, u32),
) {
    let (rows, [a, b, ..], [waiting, _]) = (machine.rows, step.inputs, step.outputs);
    let mut chunks = 0;
    for k in machine.domain(Uniformity::Subgroup) {
        let (running, a, b) = (rows.row(Machine::active(), k), rows.row(a, k), rows.row(b, k));
        let run = Row::from_fn(|l| regroup(running.0[l], a.0[l], b.0[l]).0);
        if WAITS {
            rows.set_row(waiting, k, Row::from_fn(|l| regroup(running.0[l], a.0[l], b.0[l]).1));
        }
        rows.set_row(Machine::active(), k, run);
        // No `bool` has its top bit set.
        chunks |= u64::from(I::signs(Row::from_fn(|l| run.0[l].wrapping_neg()))) << (k * LANES);
    }
    machine.domains[Uniformity::Varying as usize] = chunks;
    if chunks == 0 {
        machine.next = step.target;
    }
}

pub fn handler(flow: Flow, instruction: &Instruction, simd: Simd) -> Handler {
    match (flow, instruction.inputs.len()) {
        (Flow::Split, 1) => handler!(simd, |m, step| regroup::<I, true>(
            m,
            step,
            |run, test, _| (run & test, run & !test)
        )),
        (Flow::Split, _) => handler!(simd, |m, step| {
            regroup::<I, true>(m, step, |run, test, waiting| (run & test, run & !test | waiting));
        }),
        (Flow::Swap, _) => {
            handler!(simd, |m, step| regroup::<I, true>(m, step, |run, waiting, _| (waiting, run)))
        }
        (Flow::Join, _) => handler!(simd, |m, step| regroup::<I, false>(
            m,
            step,
            |run, waiting, _| (run | waiting, 0)
        )),
        (Flow::Park, 0) => handler!(simd, |m, step| regroup::<I, false>(m, step, |_, _, _| (0, 0))),
        (Flow::Park, _) => handler!(simd, |m, step| regroup::<I, true>(
            m,
            step,
            |run, waiting, _| (0, run | waiting)
        )),
        (Flow::Branch, _) => handler!(Simd::BASELINE, |m, step| {
            if m.rows.word(step.inputs[0], 0) == 0 {
                m.next = step.target;
            }
        }),
        (Flow::Jump | Flow::Mark(_), _) => handler!(Simd::BASELINE, |m, step| m.next = step.target),
    }
}
