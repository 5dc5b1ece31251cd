//! Atomics, one lane after the other.

use std::sync::atomic::Ordering::Relaxed;

use wgweave_ir::{AtomicOp, ScalarType};

use super::cells::View;
use super::reach::Reach;
use super::rows::Bits;
use super::simd::{Handler, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{Access, LANES, Op, Space};

pub fn handler() -> Handler {
    handler!(Simd::BASELINE, |machine, step| each_lane(machine, step))
}

fn each_lane(machine: &mut Machine<'_>, step: &Step) {
    let Op::Atomic(access, op, ty) = step.op else { return };
    if ty.words() == 2 {
        return each_wide_lane(machine, step, (access, op, ty));
    }
    let (reach, rows, (workgroup, start_of)) =
        (Reach::new(machine, step, access), machine.rows, machine.workgroup_memory());
    let view = machine.view(access.space);
    for chunk in machine.chunks() {
        let mut olds = Row::default();
        for lane in Bits(machine.running(chunk).into()) {
            let [a, b] = [1, 2].map(|input| rows.lane(step.inputs[input], chunk, lane));
            let (unit, next) = (reach.unit(chunk, lane), |old: u32| {
                updated(op, ty, old.into(), [a, b].map(u64::from)) as u32
            });
            olds.0[lane] = match (access.space, view) {
                (Space::Workgroup, _) => {
                    workgroup[start_of(chunk)..].get(unit).map(|it| it.replace(next(it.get())))
                }
                (_, View::ReadOnly(words, ..)) => words.get(unit).copied(),
                (_, View::Writable(words, ..)) => words.get(unit).map(|word| match op {
                    AtomicOp::Add if ty != ScalarType::F32 => word.fetch_add(a, Relaxed),
                    // What changes nothing need not take the cache line from other cores.
                    _ => word
                        .fetch_update(Relaxed, Relaxed, |old| {
                            Some(next(old)).filter(|&new| new != old)
                        })
                        .unwrap_or_else(|old| old),
                }),
            }
            .unwrap_or(0);
        }
        rows.set_row(step.outputs[0], chunk, olds);
    }
}

/// As `each_lane`, where each operand and the result is two words.
fn each_wide_lane(
    machine: &mut Machine<'_>,
    step: &Step,
    (access, op, ty): (Access, AtomicOp, ScalarType),
) {
    let (reach, rows, (workgroup, start_of)) =
        (Reach::new(machine, step, access), machine.rows, machine.workgroup_memory());
    let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    for chunk in machine.chunks() {
        let mut olds = [0; LANES];
        for lane in Bits(machine.running(chunk).into()) {
            let input = |at: usize| rows.lane(step.inputs[at], chunk, lane);
            let operands = [1, 3].map(|at| join(input(at), input(at + 1)));
            let (unit, next) = (reach.unit(chunk, lane), |old| updated(op, ty, old, operands));
            olds[lane] = match (access.space, machine.view(access.space)) {
                (Space::Workgroup, _)
                    if let Some([low, high, ..]) = workgroup[start_of(chunk)..].get(unit..) =>
                {
                    let old = join(low.get(), high.get());
                    low.set(next(old) as u32);
                    high.set((next(old) >> 32) as u32);
                    old
                }
                (_, View::Writable(.., wide)) if let Some(cell) = wide.get(unit / 2) => {
                    cell.update(Relaxed, Relaxed, next)
                }
                _ => 0,
            };
        }
        for (output, shift) in step.outputs.into_iter().zip([0, 32]) {
            rows.set_row(output, chunk, Row::from_fn(|lane| (olds[lane] >> shift) as u32));
        }
    }
}

/// For a `ty` of 32 bits, only the low half of each number counts.
#[inline]
fn updated(op: AtomicOp, ty: ScalarType, old: u64, [a, b]: [u64; 2]) -> u64 {
    use {AtomicOp::*, ScalarType::*};
    let (x, y) = (f32::from_bits(old as u32), f32::from_bits(a as u32));
    match (op, ty) {
        (Load | UniformLoad, _) => old,
        (Store | Swap, _) => a,
        (CompareAndSwap, _) if old == a => b,
        (CompareAndSwap, _) => old,
        (Add, F32) => (x + y).to_bits().into(),
        (Sub, F32) => (x - y).to_bits().into(),
        (Min, F32) => x.min(y).to_bits().into(),
        (Max, F32) => x.max(y).to_bits().into(),
        (Add, _) => old.wrapping_add(a),
        (Sub, _) => old.wrapping_sub(a),
        (Min, I32) => (old as i32).min(a as i32) as u64,
        (Max, I32) => (old as i32).max(a as i32) as u64,
        (Min, I64) => (old as i64).min(a as i64) as u64,
        (Max, I64) => (old as i64).max(a as i64) as u64,
        (Min, _) => old.min(a),
        (Max, _) => old.max(a),
        (And, _) => old & a,
        (Or, _) => old | a,
        (Xor, _) => old ^ a,
    }
}
