//! Which unit of memory each lane reaches.

use super::rows::{Operand, Rows};
use super::simd::Isa;
use super::{Machine, Row, Step};
use crate::code::{Access, Op};

/// What a step on memory knows before it looks at a chunk.
#[derive(Clone, Copy)]
pub struct Reach<'a> {
    pub rows: Rows<'a>,
    pub index: Operand,
    pub access: Access,
}

impl<'a> Reach<'a> {
    #[inline(always)]
    pub fn new(machine: &Machine<'a>, step: &Step, access: Access) -> Self {
        Self { rows: machine.rows, index: step.inputs[0], access }
    }

    #[inline(always)]
    pub fn of(machine: &Machine<'a>, step: &Step) -> Self {
        let (Op::Load(access) | Op::AddLoaded(access) | Op::Store(access)) = step.op else {
            unreachable!("it moves no memory")
        };
        Self::new(machine, step, access)
    }

    #[inline(always)]
    pub fn unit_of(self, index: u32) -> usize {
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

    /// The index that lane 0 would have, if the running lanes reach neighbouring units.
    #[inline(always)]
    pub fn run<I: Isa, const IS_RUN: bool>(self, chunk: usize, lanes: u32) -> Option<u32> {
        if IS_RUN {
            return Some(self.rows.word(self.index, chunk));
        }
        if self.access.scale != 1 || self.access.stride.is_some() {
            return None;
        }
        let (indices, lane) = (self.rows.row(self.index, chunk), lanes.trailing_zeros());
        let first = self.rows.lane(self.index, chunk, lane as usize).wrapping_sub(lane);
        let differs =
            |l: usize| u32::from(indices.0[l] != first.wrapping_add(l as u32)).wrapping_neg();
        (I::signs(Row::from_fn(differs)) & lanes == 0).then_some(first)
    }

    #[inline(always)]
    fn indices(self, chunk: usize) -> Row {
        let Some(stride) = self.access.stride else { return self.rows.row(self.index, chunk) };
        let first = self.rows.word(self.index, chunk);
        Row::from_fn(|lane| first.wrapping_add(stride.wrapping_mul(lane as u32)))
    }

    /// The unit of each lane. One that is beyond all memory is `u32::MAX`.
    #[inline(always)]
    pub fn units(self, chunk: usize, beyond: u32) -> Row {
        let (Access { scale, offset, last, .. }, indices) = (self.access, self.indices(chunk));
        Row::from_fn(|lane| match indices.0[lane].min(last) {
            index if index >= beyond => u32::MAX,
            index => index.wrapping_mul(scale).wrapping_add(offset),
        })
    }

    /// The least index whose unit does not fit in a `u32`.
    #[inline(always)]
    pub fn beyond(self) -> u32 {
        ((u32::MAX - self.access.offset) / self.access.scale.max(1)).saturating_add(1)
    }
}
