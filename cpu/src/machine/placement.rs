//! Sizes a batch, and gives each register its rows.

use super::rows::Operand;
use crate::code::{Code, LANES, MAX_CHUNKS, Register, Uniformity};
use crate::lower::Needs;
use crate::registers;

/// Rows that leave a little of a 32 KiB cache for what streams through it.
const CACHED_ROWS: usize = 448;
/// With fewer chunks, dispatching the steps costs more than missing the cache.
const MIN_CHUNKS: usize = 32;
/// A batch's workgroup and private memory should fit in the second cache.
const BATCH_WORDS: usize = 64 << 10;
const MAX_ROWS: usize = 16 << 20;

pub struct Placement {
    /// By register.
    operands: Vec<Operand>,
    /// The largest reach of any operand.
    pub rows: usize,
    /// The most chunks in a batch.
    pub chunks: usize,
    /// Those of a group.
    pub invocations: usize,
}

impl Placement {
    /// A group has this many invocations. `None` if the registers would take too much memory.
    pub fn new(code: &Code, needs: &Needs, invocations: usize) -> Option<Self> {
        let (slots, group_chunks) = (registers::assign(code), invocations.div_ceil(LANES));
        let [uniform, narrow, wide] = slots.counts;
        let group_words =
            needs.workgroup_words as usize + needs.private_words as usize * invocations;
        let groups = (CACHED_ROWS / wide.max(1)).clamp(MIN_CHUNKS, MAX_CHUNKS) / group_chunks;
        let chunks = groups.min(BATCH_WORDS / group_words.max(1)).max(1) * group_chunks;

        // The spare row keeps registers from lying a multiple of 4 KiB apart, which stalls loads.
        let narrow_rows = MAX_CHUNKS / LANES;
        let placed = [
            (narrow * narrow_rows, 1),
            (0, narrow_rows),
            (narrow * narrow_rows + uniform, chunks + 1),
        ];
        if placed[2].0 + wide * placed[2].1 > MAX_ROWS {
            return None;
        }
        let operand = |(&storage, slot): (&Uniformity, usize)| {
            let (start, rows) = placed[storage as usize];
            Operand::new(start + slot * rows, storage == Uniformity::Uniform)
        };
        let operands: Vec<_> = code.storage.iter().zip(slots.of).map(operand).collect();
        let rows = operands.iter().map(|it| it.reach()).fold(MAX_CHUNKS, usize::max);
        Some(Self { operands, rows, chunks, invocations })
    }

    pub fn operand(&self, register: Register) -> Operand {
        self.operands[register.index()]
    }
}
