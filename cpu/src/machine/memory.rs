//! Loads and stores. Lanes that reach neighbouring words move as one vector.

use std::cell::Cell;

use super::cells::{Readable, View, Writable};
use super::reach::Reach;
use super::rows::Bits;
use super::simd::{Handler, Isa, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{ALL, Access, LANES, MAX_INVOCATIONS, Space, Uniformity};

/// Moves the chunks whose lanes reach a whole row, and gives the others.
#[inline(always)]
fn move_rows<I: Isa, T, const IS_RUN: bool, const STREAMS: bool>(
    machine: &Machine<'_>,
    reach: Reach<'_>,
    (memory, start_of): (&[T], &impl Fn(usize) -> usize),
    move_row: impl Fn(&[T; LANES], usize, u32),
) -> Bits {
    let (Access { offset, last, .. }, mut left) = (reach.access, 0);
    let memory = memory.get(offset as usize..).unwrap_or_default();
    let row_at = |chunk: usize, first: u32| {
        if u64::from(first) + LANES as u64 - 1 > u64::from(last) {
            return None;
        }
        let start = start_of(chunk).checked_add(first as usize)?;
        memory.get(start..start.checked_add(LANES)?)?.first_chunk()
    };
    for chunk in machine.chunks() {
        let lanes = reach.rows.word(Machine::active(), chunk);
        match reach.run::<I, IS_RUN>(chunk, lanes).and_then(|first| row_at(chunk, first)) {
            Some(row) => {
                if STREAMS {
                    // The next batch is likely to go on from here.
                    I::prefetch(row.as_ptr().wrapping_add(MAX_INVOCATIONS).cast());
                }
                move_row(row, chunk, lanes);
            }
            None => left |= 1 << chunk,
        }
    }
    Bits(left)
}

#[inline(always)]
fn load_lanes<I: Isa, T: Readable, const IS_RUN: bool, const STREAMS: bool, const ADDS: bool>(
    machine: &Machine<'_>,
    step: &Step,
    (memory, start_of): (&[T], impl Fn(usize) -> usize),
) {
    let (reach, rows, out) = (Reach::of(machine, step), machine.rows, step.outputs[0]);
    let (other, float) = (step.inputs[1], f32::from_bits);
    let result = |other, word| if ADDS { (float(other) + float(word)).to_bits() } else { word };
    let left = move_rows::<I, T, IS_RUN, STREAMS>(
        machine,
        reach,
        (memory, &start_of),
        #[inline(always)]
        |row, chunk, lanes| {
            let (loaded, other) = (T::read_row::<I>(row, lanes), rows.row(other, chunk));
            rows.set_row(out, chunk, Row::from_fn(|lane| result(other.0[lane], loaded.0[lane])));
        },
    );
    if left.0 == 0 {
        return;
    }
    let beyond = reach.beyond();
    for chunk in left {
        let (memory, units) = (&memory[start_of(chunk)..], reach.units(chunk, beyond));
        let read = |lane: usize| {
            let word = memory.get(units.0[lane % LANES] as usize).map_or(0, T::read);
            rows.set_lane(out, chunk, lane, result(rows.lane(other, chunk, lane), word));
        };
        match machine.running(chunk) {
            ALL => (0..LANES).for_each(read),
            lanes => Bits(lanes.into()).for_each(read),
        }
    }
}

#[inline(always)]
fn store_lanes<I: Isa, T: Writable, const IS_RUN: bool, const STREAMS: bool>(
    machine: &Machine<'_>,
    step: &Step,
    (memory, start_of): (&[T], impl Fn(usize) -> usize),
) {
    let (reach, rows, value) = (Reach::of(machine, step), machine.rows, step.inputs[1]);
    let left = move_rows::<I, T, IS_RUN, STREAMS>(
        machine,
        reach,
        (memory, &start_of),
        #[inline(always)]
        |row, chunk, lanes| T::write_row::<I>(row, rows.row(value, chunk), lanes),
    );
    if left.0 == 0 {
        return;
    }
    let beyond = reach.beyond();
    for chunk in left {
        let (memory, units) = (&memory[start_of(chunk)..], reach.units(chunk, beyond));
        for lane in Bits(machine.running(chunk).into()) {
            if let Some(unit) = memory.get(units.0[lane % LANES] as usize) {
                unit.write(rows.lane(value, chunk, lane));
            }
        }
    }
}

impl<'a> Machine<'a> {
    /// The batch's workgroup memory, and where that of a chunk starts.
    #[inline(always)]
    pub fn workgroup_memory(&self) -> (&'a [Cell<u32>], impl Fn(usize) -> usize + use<'a>) {
        let starts = &self.run.program.linked.workgroup_starts;
        (self.workgroup, move |chunk: usize| starts[chunk % starts.len()] as usize)
    }
}

/// Evaluates an expression with the units of a buffer that a step reaches.
macro_rules! with_units {
    ($machine:expr, $step:expr, |$units:ident| $body:expr) => {{
        let access = Reach::of($machine, $step).access;
        match ($machine.run.view(access.space), access.unit) {
            (View::ReadOnly($units, ..), 4) => $body,
            (View::ReadOnly(_, $units, _), 2) => $body,
            (View::ReadOnly(.., $units), _) => $body,
            (View::Writable($units, ..), 4) => $body,
            (View::Writable(_, $units, ..), 2) => $body,
            (View::Writable(_, _, $units, _), _) => $body,
        }
    }};
}

#[inline(always)]
fn load_buffer<I: Isa, const IS_RUN: bool>(machine: &Machine<'_>, step: &Step) {
    with_units!(machine, step, |units| {
        load_lanes::<I, _, IS_RUN, IS_RUN, false>(machine, step, (units, |_| 0))
    })
}

#[inline(always)]
fn add_from_buffer<I: Isa, const IS_RUN: bool>(machine: &Machine<'_>, step: &Step) {
    match machine.run.view(Reach::of(machine, step).access.space) {
        View::ReadOnly(words, ..) => {
            load_lanes::<I, _, IS_RUN, IS_RUN, true>(machine, step, (words, |_| 0))
        }
        View::Writable(words, ..) => {
            load_lanes::<I, _, IS_RUN, IS_RUN, true>(machine, step, (words, |_| 0))
        }
    }
}

#[inline(always)]
fn store_buffer<I: Isa, const IS_RUN: bool>(machine: &Machine<'_>, step: &Step) {
    let access = Reach::of(machine, step).access;
    let View::Writable(words, halves, bytes, _) = machine.run.view(access.space) else {
        unreachable!("a buffer that the kernel writes is lent exclusively")
    };
    match access.unit {
        4 => store_lanes::<I, _, IS_RUN, IS_RUN>(machine, step, (words, |_| 0)),
        2 => store_lanes::<I, _, IS_RUN, IS_RUN>(machine, step, (halves, |_| 0)),
        _ => store_lanes::<I, _, IS_RUN, IS_RUN>(machine, step, (bytes, |_| 0)),
    }
}

/// One word for each chunk, or for all.
#[inline(always)]
fn load_words<T: Readable>(
    machine: &Machine<'_>,
    step: &Step,
    (memory, start_of): (&[T], impl Fn(usize) -> usize),
) {
    let (reach, rows, out) = (Reach::of(machine, step), machine.rows, step.outputs[0]);
    let read = |chunk| {
        memory[start_of(chunk)..]
            .get(reach.unit_of(rows.word(reach.index, chunk)))
            .map_or(0, T::read)
    };
    match step.over {
        Uniformity::Uniform => rows.set_row(out, 0, Row::splat(read(0))),
        _ => machine.chunks().for_each(|chunk| rows.set_word(out, chunk, read(chunk))),
    }
}

/// Private memory has a row for each word and chunk.
#[inline(always)]
fn move_private<I: Isa, const STORES: bool>(machine: &mut Machine<'_>, step: &Step) {
    let (reach, rows, chunks) =
        (Reach::of(machine, step), machine.rows, machine.run.program.linked.chunks);
    let (value, out) = (step.inputs[1], step.outputs[0]);
    for chunk in machine.chunks() {
        let (lanes, at) = (machine.running(chunk), |lane| reach.unit(chunk, lane) * chunks + chunk);
        let private = &mut *machine.private;
        match (STORES, reach.access.stride == Some(0)) {
            // An empty array has no memory.
            _ if at(0) >= private.len() => {}
            (false, true) => rows.set_row(out, chunk, private[at(0)]),
            (false, false) => {
                rows.set_row(out, chunk, Row::from_fn(|lane| private[at(lane)].0[lane]))
            }
            (true, true) => {
                private[at(0)] = I::blend(lanes, rows.row(value, chunk), private[at(0)])
            }
            (true, false) => Bits(lanes.into())
                .for_each(|lane| private[at(lane)].0[lane] = rows.lane(value, chunk, lane)),
        }
    }
}

fn is_run(access: Access) -> bool {
    access.stride.is_some_and(|stride| access.is_row(stride))
}

pub fn load(access: Access, over: Uniformity, simd: Simd) -> Handler {
    match (access.space, over, is_run(access)) {
        (Space::Private, ..) => handler!(simd, |m, step| move_private::<I, false>(m, step)),
        (Space::Workgroup, Uniformity::Varying, true) => {
            handler!(simd, |m, step| load_lanes::<I, _, true, false, false>(
                m,
                step,
                m.workgroup_memory()
            ))
        }
        (Space::Workgroup, Uniformity::Varying, false) => {
            handler!(simd, |m, step| load_lanes::<I, _, false, false, false>(
                m,
                step,
                m.workgroup_memory()
            ))
        }
        (Space::Workgroup, ..) => {
            handler!(simd, |m, step| load_words(m, step, m.workgroup_memory()))
        }
        (_, Uniformity::Varying, true) => {
            handler!(simd, |m, step| load_buffer::<I, true>(m, step))
        }
        (_, Uniformity::Varying, false) => {
            handler!(simd, |m, step| load_buffer::<I, false>(m, step))
        }
        _ => handler!(simd, |m, step| {
            with_units!(m, step, |units| load_words(m, step, (units, |_| 0)))
        }),
    }
}

pub fn add_loaded(access: Access, simd: Simd) -> Handler {
    match (access.space, is_run(access)) {
        (Space::Workgroup, true) => {
            handler!(simd, |m, s| load_lanes::<I, _, true, false, true>(m, s, m.workgroup_memory()))
        }
        (Space::Workgroup, false) => {
            handler!(simd, |m, s| load_lanes::<I, _, false, false, true>(
                m,
                s,
                m.workgroup_memory()
            ))
        }
        (_, true) => handler!(simd, |m, step| add_from_buffer::<I, true>(m, step)),
        (_, false) => handler!(simd, |m, step| add_from_buffer::<I, false>(m, step)),
    }
}

pub fn store(access: Access, simd: Simd) -> Handler {
    match (access.space, is_run(access)) {
        (Space::Private, _) => handler!(simd, |m, step| move_private::<I, true>(m, step)),
        (Space::Workgroup, true) => handler!(simd, |m, step| store_lanes::<I, _, true, false>(
            m,
            step,
            m.workgroup_memory()
        )),
        (Space::Workgroup, false) => handler!(simd, |m, step| store_lanes::<I, _, false, false>(
            m,
            step,
            m.workgroup_memory()
        )),
        (_, true) => handler!(simd, |m, step| store_buffer::<I, true>(m, step)),
        (_, false) => handler!(simd, |m, step| store_buffer::<I, false>(m, step)),
    }
}
