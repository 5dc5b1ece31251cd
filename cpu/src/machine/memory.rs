//! Loads and stores. Lanes that reach neighbouring words move as one vector.

use std::cell::Cell;

use super::cells::{Readable, View, Writable};
use super::rows::{Bits, Blender, Operand, Rows};
use super::simd::{Handler, Isa, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{Access, LANES, MAX_INVOCATIONS, Op, Space, Spread};

/// What a step on memory knows before it looks at a chunk.
#[derive(Clone, Copy)]
pub struct Reach<'a> {
    rows: Rows<'a>,
    index: Operand,
    access: Access,
}

impl<'a> Reach<'a> {
    #[inline(always)]
    pub fn new(machine: &Machine<'a>, step: &Step, access: Access) -> Self {
        Self { rows: machine.rows, index: step.inputs[0], access }
    }

    #[inline(always)]
    fn of(machine: &Machine<'a>, step: &Step) -> Self {
        let (Op::Load(access) | Op::Store(access)) = step.op else {
            unreachable!("it moves no memory")
        };
        Self::new(machine, step, access)
    }

    #[inline(always)]
    fn unit_of(self, index: u32) -> usize {
        let Access { scale, offset, last, .. } = self.access;
        let unit = u64::from(index.min(last)) * u64::from(scale) + u64::from(offset);
        usize::try_from(unit).unwrap_or(usize::MAX)
    }

    /// The position of the unit that a lane reaches.
    #[inline(always)]
    pub fn unit(self, chunk: usize, lane: usize) -> usize {
        self.unit_of(match self.access.stride {
            Some(stride) => {
                self.rows.word(self.index, chunk).wrapping_add(stride.wrapping_mul(lane as u32))
            }
            None => self.rows.lane(self.index, chunk, lane),
        })
    }

    /// Where lane 0 would be, if the running lanes reach neighbouring units.
    #[inline(always)]
    fn run<I: Isa, const IS_RUN: bool>(self, chunk: usize, lanes: u32) -> Option<usize> {
        let first = if IS_RUN {
            self.rows.word(self.index, chunk)
        } else if self.access.scale == 1 && self.access.stride.is_none() {
            let (indices, lane) = (self.rows.row(self.index, chunk), lanes.trailing_zeros());
            let first = self.rows.lane(self.index, chunk, lane as usize).wrapping_sub(lane);
            let differs =
                |l: usize| u32::from(indices.0[l] != first.wrapping_add(l as u32)).wrapping_neg();
            (I::signs(Row::from_fn(differs)) & lanes == 0).then_some(first)?
        } else {
            return None;
        };
        let is_within = u64::from(first) + LANES as u64 - 1 <= u64::from(self.access.last);
        is_within.then(|| first as usize + self.access.offset as usize)
    }
}

#[inline(always)]
fn row_at<T>(memory: &[T], start: Option<usize>) -> Option<&[T; LANES]> {
    memory.get(start?..)?.first_chunk()
}

/// Kept apart, so that the loop over runs stays small.
#[inline(never)]
fn gather<T: Readable>(reach: &Reach<'_>, memory: &[T], chunk: usize, lanes: u32, out: Operand) {
    let mut row = Row::default();
    let mut read =
        |lane: usize| row.0[lane % LANES] = memory.get(reach.unit(chunk, lane)).map_or(0, T::read);
    if lanes == crate::code::ALL {
        (0..LANES).for_each(&mut read)
    } else {
        Bits(lanes.into()).for_each(read)
    }
    reach.rows.set_row(out, chunk, row);
}

#[inline(never)]
fn scatter<T: Writable>(reach: &Reach<'_>, memory: &[T], chunk: usize, lanes: u32, value: Operand) {
    for lane in Bits(lanes.into()) {
        if let Some(unit) = memory.get(reach.unit(chunk, lane)) {
            unit.write(reach.rows.lane(value, chunk, lane));
        }
    }
}

#[inline(always)]
fn load_lanes<'m, I: Isa, T: Readable + 'm, const IS_RUN: bool, const STREAMS: bool>(
    machine: &Machine<'_>,
    step: &Step,
    memory: impl Fn(usize) -> &'m [T],
) {
    let (reach, rows, out) = (Reach::of(machine, step), machine.rows, step.outputs[0]);
    let slow = reach;
    for chunk in machine.chunks() {
        let (memory, lanes) = (memory(chunk), rows.word(Machine::active(), chunk));
        match row_at(memory, reach.run::<I, IS_RUN>(chunk, lanes)) {
            Some(row) => {
                if STREAMS {
                    // The next batch is likely to go on from here.
                    I::prefetch(row.as_ptr().wrapping_add(MAX_INVOCATIONS).cast());
                }
                rows.set_row(out, chunk, T::read_row::<I>(row, lanes));
            }
            None => gather(&slow, memory, chunk, lanes, out),
        }
    }
}

#[inline(always)]
fn store_lanes<'m, I: Isa, T: Writable + 'm, const IS_RUN: bool, const STREAMS: bool>(
    machine: &Machine<'_>,
    step: &Step,
    memory: impl Fn(usize) -> &'m [T],
) {
    let (reach, rows, value, blender) =
        (Reach::of(machine, step), machine.rows, step.inputs[1], Blender::new());
    let slow = reach;
    for chunk in machine.chunks() {
        let (memory, lanes) = (memory(chunk), rows.word(Machine::active(), chunk));
        match row_at(memory, reach.run::<I, IS_RUN>(chunk, lanes)) {
            Some(row) => {
                if STREAMS {
                    I::prefetch(row.as_ptr().wrapping_add(MAX_INVOCATIONS).cast());
                }
                T::write_row::<I>(row, rows.row(value, chunk), lanes, &blender);
            }
            None => scatter(&slow, memory, chunk, lanes, value),
        }
    }
}

impl<'a> Machine<'a> {
    /// Gives the workgroup memory of a chunk, and of the groups after it.
    #[inline(always)]
    pub fn workgroup_memory(&self) -> impl Fn(usize) -> &'a [Cell<u32>] + use<'a> {
        let (all, program) = (self.workgroup, self.run.program);
        let (words, group_of) = (program.needs.workgroup_words as usize, &program.linked.group_of);
        move |chunk| {
            all.get(group_of[chunk % group_of.len()] as usize * words..).unwrap_or_default()
        }
    }

    #[inline(always)]
    pub fn view(&self, space: Space) -> View<'a> {
        match space {
            Space::Buffer { position, .. } => self.run.views[position],
            _ => View::ReadOnly(&self.run.program.needs.tables, &[]),
        }
    }
}

#[inline(always)]
fn load_buffer<I: Isa, const IS_RUN: bool>(machine: &Machine<'_>, step: &Step) {
    let access = Reach::of(machine, step).access;
    match (machine.view(access.space), access.is_half) {
        (View::ReadOnly(words, _), false) => {
            load_lanes::<I, _, IS_RUN, IS_RUN>(machine, step, |_| words)
        }
        (View::Writable(words, _), false) => {
            load_lanes::<I, _, IS_RUN, IS_RUN>(machine, step, |_| words)
        }
        (View::ReadOnly(_, halves), true) => {
            load_lanes::<I, _, IS_RUN, IS_RUN>(machine, step, |_| halves)
        }
        (View::Writable(_, halves), true) => {
            load_lanes::<I, _, IS_RUN, IS_RUN>(machine, step, |_| halves)
        }
    }
}

#[inline(always)]
fn store_buffer<I: Isa, const IS_RUN: bool>(machine: &Machine<'_>, step: &Step) {
    let access = Reach::of(machine, step).access;
    match (machine.view(access.space), access.is_half) {
        (View::Writable(words, _), false) => {
            store_lanes::<I, _, IS_RUN, IS_RUN>(machine, step, |_| words)
        }
        (View::Writable(_, halves), true) => {
            store_lanes::<I, _, IS_RUN, IS_RUN>(machine, step, |_| halves)
        }
        (View::ReadOnly(..), _) => {
            unreachable!("a buffer that the kernel writes is lent exclusively")
        }
    }
}

/// One word for each chunk, or for all.
#[inline(always)]
fn load_words<'m, T: Readable + 'm>(
    machine: &Machine<'_>,
    step: &Step,
    memory: impl Fn(usize) -> &'m [T],
) {
    let (reach, rows, out) = (Reach::of(machine, step), machine.rows, step.outputs[0]);
    let read =
        |chunk| memory(chunk).get(reach.unit_of(rows.word(reach.index, chunk))).map_or(0, T::read);
    match step.over {
        Spread::Uniform => rows.set_row(out, 0, Row::splat(read(0))),
        _ => machine.chunks().for_each(|chunk| rows.set_word(out, chunk, read(chunk))),
    }
}

/// Private memory has a row for each word and chunk.
#[inline(always)]
fn move_private<const STORES: bool>(machine: &mut Machine<'_>, step: &Step) {
    let (reach, rows, chunks) =
        (Reach::of(machine, step), machine.rows, machine.run.program.linked.chunks);
    let (value, out, blender) = (step.inputs[1], step.outputs[0], Blender::new());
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
                private[at(0)] = blender.blend(lanes, rows.row(value, chunk), private[at(0)])
            }
            (true, false) => Bits(lanes.into())
                .for_each(|lane| private[at(lane)].0[lane] = rows.lane(value, chunk, lane)),
        }
    }
}

fn is_run(access: Access) -> bool {
    access.scale == 1 && access.stride == Some(1)
}

pub fn load(access: Access, over: Spread, simd: Simd) -> Handler {
    match (access.space, over, is_run(access)) {
        (Space::Private, ..) => handler!(simd, |m, step| move_private::<false>(m, step)),
        (Space::Workgroup, Spread::Lane, true) => {
            handler!(simd, |m, step| load_lanes::<I, _, true, false>(m, step, m.workgroup_memory()))
        }
        (Space::Workgroup, Spread::Lane, false) => {
            handler!(simd, |m, step| load_lanes::<I, _, false, false>(
                m,
                step,
                m.workgroup_memory()
            ))
        }
        (Space::Workgroup, ..) => {
            handler!(simd, |m, step| load_words(m, step, m.workgroup_memory()))
        }
        (_, Spread::Lane, true) => handler!(simd, |m, step| load_buffer::<I, true>(m, step)),
        (_, Spread::Lane, false) => handler!(simd, |m, step| load_buffer::<I, false>(m, step)),
        _ => handler!(simd, |m, step| {
            let access = Reach::of(m, step).access;
            match (m.view(access.space), access.is_half) {
                (View::ReadOnly(words, _), false) => load_words(m, step, |_| words),
                (View::Writable(words, _), false) => load_words(m, step, |_| words),
                (View::ReadOnly(_, halves), true) => load_words(m, step, |_| halves),
                (View::Writable(_, halves), true) => load_words(m, step, |_| halves),
            }
        }),
    }
}

pub fn store(access: Access, simd: Simd) -> Handler {
    match (access.space, is_run(access)) {
        (Space::Private, _) => handler!(simd, |m, step| move_private::<true>(m, step)),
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
