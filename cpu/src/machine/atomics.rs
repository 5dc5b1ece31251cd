//! Atomics, one lane after the other. Only those that another thread can contend for take a lock.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use wgweave_ir::{AtomicOp, ScalarType};

use super::cells::{View, Writable};
use super::reach::Reach;
use super::rows::Bits;
use super::simd::{Handler, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{LANES, Op, Space};

pub fn handler(op: AtomicOp, ty: ScalarType) -> Handler {
    use {AtomicOp::Add, ScalarType::*};
    // Sums are the most common by far, so they get code of their own.
    match (op, ty) {
        (_, I64 | U64 | F64) => handler!(Simd::BASELINE, |m, step| each_wide_lane(m, step)),
        (Add, F32) => handler!(Simd::BASELINE, |m, step| each_lane(m, step, |_, _| (Add, F32))),
        (Add, _) => handler!(Simd::BASELINE, |m, step| each_lane(m, step, |_, _| (Add, U32))),
        _ => handler!(Simd::BASELINE, |m, step| each_lane(m, step, |op, ty| (op, ty))),
    }
}

/// `known` gives the step's operation and type, as constants if it can.
#[inline(always)]
fn each_lane(
    machine: &mut Machine<'_>,
    step: &Step,
    known: impl Fn(AtomicOp, ScalarType) -> (AtomicOp, ScalarType),
) {
    let Op::Atomic(access, op, ty) = step.op else { return };
    let (reach, rows, (workgroup, start_of)) =
        (Reach::new(machine, step, access), machine.rows, machine.workgroup_memory());
    let ((op, ty), view, beyond) = (known(op, ty), machine.run.view(access.space), reach.beyond());
    for chunk in machine.chunks() {
        let [a, b] = [1, 2].map(|input| rows.row(step.inputs[input], chunk));
        let (units, running) = (reach.units(chunk, beyond), machine.running(chunk));
        let next = |old: u32, lane: usize| {
            updated(op, ty, old.into(), [a.0[lane % LANES].into(), b.0[lane % LANES].into()]) as u32
        };
        let olds = match (access.space, view) {
            (Space::Workgroup, _) => alone(&workgroup[start_of(chunk)..], units, running, next),
            (_, View::ReadOnly(words, ..)) => {
                Row::from_fn(|lane| words.get(units.0[lane] as usize).copied().unwrap_or(0))
            }
            (_, View::Writable(words, ..)) if machine.run.threads == 1 => {
                alone(words, units, running, next)
            }
            (_, View::Writable(words, ..)) => {
                let is_sum = op == AtomicOp::Add && ty != ScalarType::F32;
                contended(words, units, running, is_sum, next)
            }
        };
        rows.set_row(step.outputs[0], chunk, olds);
    }
}

/// For memory that no other thread reaches. It gives what each lane found.
#[inline(always)]
fn alone<T: Writable>(
    words: &[T],
    units: Row,
    running: u32,
    next: impl Fn(u32, usize) -> u32,
) -> Row {
    let mut olds = Row::default();
    for lane in Bits(running.into()) {
        if let Some(word) = words.get(units.0[lane % LANES] as usize) {
            olds.0[lane % LANES] = word.read();
            word.write(next(olds.0[lane % LANES], lane));
        }
    }
    olds
}

/// Neighbouring lanes that reach the same word change it in one atomic operation.
#[inline(always)]
fn contended(
    words: &[AtomicU32],
    units: Row,
    mut left: u32,
    is_sum: bool,
    next: impl Fn(u32, usize) -> u32,
) -> Row {
    let mut olds = Row::default();
    while left != 0 {
        let unit = units.0[left.trailing_zeros() as usize % LANES];
        let same = Bits(left.into()).take_while(|lane| units.0[lane % LANES] == unit);
        let lanes = same.fold(0, |lanes, lane| lanes | 1 << lane);
        left &= !lanes;
        let Some(word) = words.get(unit as usize) else { continue };
        let after_all = |old: u32| Bits(lanes.into()).fold(old, &next);
        let mut old = match is_sum {
            true => word.fetch_add(after_all(0), Relaxed),
            // What changes nothing need not take the cache line from other cores.
            false => word
                .fetch_update(Relaxed, Relaxed, |old| {
                    Some(after_all(old)).filter(|&new| new != old)
                })
                .unwrap_or_else(|old| old),
        };
        for lane in Bits(lanes.into()) {
            (olds.0[lane % LANES], old) = (old, next(old, lane));
        }
    }
    olds
}

/// As `each_lane`, where each operand and the result is two words.
fn each_wide_lane(machine: &mut Machine<'_>, step: &Step) {
    let Op::Atomic(access, op, ty) = step.op else { return };
    let (reach, rows, (workgroup, start_of)) =
        (Reach::new(machine, step, access), machine.rows, machine.workgroup_memory());
    let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    for chunk in machine.chunks() {
        let mut olds = [0; LANES];
        for lane in Bits(machine.running(chunk).into()) {
            let input = |at: usize| rows.lane(step.inputs[at], chunk, lane);
            let operands = [1, 3].map(|at| join(input(at), input(at + 1)));
            let (unit, next) = (reach.unit(chunk, lane), |old| updated(op, ty, old, operands));
            olds[lane] = match (access.space, machine.run.view(access.space)) {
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
#[inline(always)]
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
