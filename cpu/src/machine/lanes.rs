//! Steps that fill registers, and move words between lanes and between kinds of register.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::arithmetic::pack;
use super::simd::{Handler, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{ALL, Input, LANES, Op};

/// Makes each row of the output from the same row of three inputs.
#[inline(always)]
fn by_row(machine: &mut Machine<'_>, step: &Step, make: impl Fn(usize, Row, Row, Row) -> Row) {
    let (rows, [a, b, c, ..], [out, _]) = (machine.rows, step.inputs, step.outputs);
    for k in machine.domain(step.over) {
        rows.set_row(out, k, make(k, rows.row(a, k), rows.row(b, k), rows.row(c, k)));
    }
}

#[inline(always)]
fn by_word(machine: &mut Machine<'_>, step: &Step, make: impl Fn(u32, u32, u32) -> u32) {
    by_row(
        machine,
        step,
        #[inline(always)]
        |_, a, b, c| Row::from_fn(|l| make(a.0[l], b.0[l], c.0[l])),
    );
}

/// The lowest `count` lanes, or all of them.
#[inline(always)]
fn lowest(count: u32) -> u32 {
    (1 << count.min(LANES as u32)) - 1
}

/// The lanes for which `first + lane < bound`. The sum may wrap, and then counts from zero.
#[inline(always)]
fn lanes_below(first: u32, bound: u32) -> u32 {
    let until_wrap = if first == 0 { LANES as u32 } else { first.wrapping_neg().min(LANES as u32) };
    (lowest(bound.saturating_sub(first)) | lowest(bound) << until_wrap) & ALL
}

#[inline(always)]
fn input(machine: &mut Machine<'_>, step: &Step) {
    let (Op::Input(input), run) = (step.op, machine.run) else { return };
    let (launch, rows) = (run.launch, machine.rows);
    let by_chunk = match input {
        Input::GroupId(axis) => &machine.ids[axis],
        Input::ChunkInGroup => &run.program.linked.chunk_in_group,
        _ => {
            let word = match input {
                Input::Word(position) => launch.words[position],
                Input::Length { buffer, stride } => {
                    (run.views[buffer].bytes() / stride.max(1)) as u32
                }
                Input::TextureSize { buffer, axis } => run.texture_sizes[buffer][axis],
                Input::Groups(axis) => launch.groups[axis],
                Input::GroupId(_) | Input::ChunkInGroup => 0,
            };
            return rows.set_row(step.outputs[0], 0, Row::splat(word));
        }
    };
    for (k, &words) in by_chunk.as_chunks().0.iter().enumerate() {
        rows.set_row(step.outputs[0], k, Row(words));
    }
}

/// The number that an operation carries.
#[inline(always)]
fn immediate(step: &Step) -> u32 {
    match step.op {
        Op::Constant(number) | Op::Widen(number) => number,
        Op::ShiftUp(lane) | Op::AddScaled(lane) => (lane % LANES) as u32,
        _ => 0,
    }
}

pub fn handler(op: Op, simd: Simd) -> Handler {
    match op {
        Op::Constant(_) => handler!(simd, |m, step| m.rows.set_row(
            step.outputs[0],
            0,
            Row::splat(immediate(step))
        )),
        Op::Input(_) => handler!(simd, |m, step| input(m, step)),
        Op::Copy => handler!(simd, |m, step| by_row(m, step, |_, a, _, _| a)),
        Op::Active => handler!(simd, |m, step| {
            let rows = m.rows;
            by_row(m, step, |k, _, _, _| rows.row(Machine::active(), k));
        }),
        Op::Widen(_) => handler!(simd, |m, step| {
            let (rows, firsts, stride) = (m.rows, step.inputs[0], immediate(step));
            let steps = Row::from_fn(|lane| stride.wrapping_mul(lane as u32));
            by_row(m, step, |k, _, _, _| {
                let first = rows.word(firsts, k);
                Row::from_fn(|lane| first.wrapping_add(steps.0[lane]))
            });
        }),
        Op::Pack => handler!(simd, |m, step| pack::<I, u32>(m, step, |a, _| a != 0)),
        Op::LanesBelow => {
            handler!(simd, |m, step| by_word(m, step, |first, bound, _| lanes_below(first, bound)))
        }
        Op::LaneAt => handler!(simd, |m, step| {
            by_word(m, step, |first, wanted, _| {
                (1 << wanted.wrapping_sub(first).min(LANES as u32)) & ALL
            });
        }),
        Op::Select => handler!(simd, |m, step| {
            let (rows, tests) = (m.rows, step.inputs[0]);
            by_row(
                m,
                step,
                #[inline(always)]
                |k, _, then, otherwise| I::blend(rows.word(tests, k), then, otherwise),
            );
        }),
        Op::Choose => {
            handler!(simd, |m, step| by_word(m, step, |test, a, b| if test != 0 { a } else { b }))
        }
        Op::Merge => handler!(simd, |m, step| by_word(m, step, |test, a, b| test & a | !test & b)),
        Op::FromHalf => handler!(simd, |m, step| {
            by_row(
                m,
                step,
                #[inline(always)]
                |_, halves, _, _| {
                    let mut floats = [0.0; LANES];
                    halves
                        .0
                        .map(|bits| f16::from_bits(bits as u16))
                        .convert_to_f32_slice(&mut floats);
                    Row(floats.map(f32::to_bits))
                },
            );
        }),
        Op::ToHalf => handler!(simd, |m, step| {
            by_row(
                m,
                step,
                #[inline(always)]
                |_, floats, _, _| {
                    let mut halves = [f16::ZERO; LANES];
                    halves.convert_from_f32_slice(&floats.0.map(f32::from_bits));
                    Row(halves.map(|half| half.to_bits().into()))
                },
            );
        }),
        Op::ShiftUp(1) => handler!(simd, |m, step| shift_up::<1>(m, step)),
        Op::ShiftUp(2) => handler!(simd, |m, step| shift_up::<2>(m, step)),
        Op::ShiftUp(4) => handler!(simd, |m, step| shift_up::<4>(m, step)),
        Op::ShiftUp(8) => handler!(simd, |m, step| shift_up::<8>(m, step)),
        Op::AddScaled(_) => handler!(simd, |m, step| {
            let (rows, scales, lane, float) =
                (m.rows, step.inputs[0], immediate(step) as usize, f32::from_bits);
            by_row(
                m,
                step,
                #[inline(always)]
                |k, _, b, c| {
                    let scale = float(rows.lane(scales, k, lane));
                    Row::from_fn(|l| (scale * float(b.0[l]) + float(c.0[l])).to_bits())
                },
            );
        }),
        Op::Shuffle => handler!(simd, |m, step| {
            by_row(m, step, |_, words, from, _| {
                Row::from_fn(|l| words.0[from.0[l] as usize % LANES])
            });
        }),
        Op::Pick => handler!(simd, |m, step| {
            let (rows, [words, from, ..]) = (m.rows, step.inputs);
            for chunk in m.chunks() {
                rows.set_word(
                    step.outputs[0],
                    chunk,
                    rows.lane(words, chunk, rows.word(from, chunk) as usize),
                );
            }
        }),
        _ => unreachable!("{op:?} has a handler elsewhere"),
    }
}

#[inline(always)]
fn shift_up<const BY: usize>(machine: &mut Machine<'_>, step: &Step) {
    by_row(machine, step, |_, words, fill, _| {
        Row::from_fn(|l| if l < BY { fill.0[l] } else { words.0[l - BY] })
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_compares_as_its_lanes_do() {
        let edges = || (0..40).chain(u32::MAX - 40..=u32::MAX);
        for (first, bound) in edges().flat_map(|first| edges().map(move |bound| (first, bound))) {
            let each = (0..16).map(|lane| u32::from(first.wrapping_add(lane) < bound) << lane);
            assert_eq!(lanes_below(first, bound), each.sum::<u32>(), "{first} < {bound}");
        }
    }
}
