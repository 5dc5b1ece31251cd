//! Atomics, one lane after the other.

use std::sync::atomic::Ordering::Relaxed;

use wgweave_ir::{AtomicOp, ScalarType};

use super::cells::View;
use super::reach::Reach;
use super::rows::Bits;
use super::simd::{Handler, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{Op, Space};

pub fn handler() -> Handler {
    handler!(Simd::BASELINE, |machine, step| each_lane(machine, step))
}

fn each_lane(machine: &mut Machine<'_>, step: &Step) {
    let Op::Atomic(access, op, ty) = step.op else { return };
    let (reach, rows, (workgroup, start_of)) =
        (Reach::new(machine, step, access), machine.rows, machine.workgroup_memory());
    let view = machine.view(access.space);
    for chunk in machine.chunks() {
        let mut olds = Row::default();
        for lane in Bits(machine.running(chunk).into()) {
            let [a, b] = [1, 2].map(|input| rows.lane(step.inputs[input], chunk, lane));
            let (unit, next) = (reach.unit(chunk, lane), |old| updated(op, ty, old, [a, b]));
            olds.0[lane] = match (access.space, view) {
                (Space::Workgroup, _) => {
                    workgroup[start_of(chunk)..].get(unit).map(|it| it.replace(next(it.get())))
                }
                (_, View::ReadOnly(words, _)) => words.get(unit).copied(),
                (_, View::Writable(words, _)) => words.get(unit).map(|word| match op {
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

#[inline]
fn updated(op: AtomicOp, ty: ScalarType, old: u32, [a, b]: [u32; 2]) -> u32 {
    use {AtomicOp::*, ScalarType::*};
    let (x, y) = (f32::from_bits(old), f32::from_bits(a));
    match (op, ty) {
        (Load, _) => old,
        (Store | Swap, _) => a,
        (CompareAndSwap, _) => {
            if old == a {
                b
            } else {
                old
            }
        }
        (Add, F32) => (x + y).to_bits(),
        (Sub, F32) => (x - y).to_bits(),
        (Min, F32) => x.min(y).to_bits(),
        (Max, F32) => x.max(y).to_bits(),
        (Add, _) => old.wrapping_add(a),
        (Sub, _) => old.wrapping_sub(a),
        (Min, I32) => (old as i32).min(a as i32) as u32,
        (Max, I32) => (old as i32).max(a as i32) as u32,
        (Min, _) => old.min(a),
        (Max, _) => old.max(a),
        (And, _) => old & a,
        (Or, _) => old | a,
        (Xor, _) => old ^ a,
    }
}
