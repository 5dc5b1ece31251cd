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
/// Each thread has its own registers, so a kernel with very many gets fewer chunks.
const BATCH_ROWS: usize = 64 << 10;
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
        let fitting =
            (BATCH_WORDS / group_words.max(1)).min(BATCH_ROWS / (wide * group_chunks).max(1));
        let chunks = groups.min(fitting).max(1) * group_chunks;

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::{Instruction, Op};

    #[test]
    fn very_many_registers_get_a_small_batch() {
        const COUNT: u32 = 100_000;
        let copy = |from, to| Instruction {
            op: Op::Copy,
            over: Uniformity::Varying,
            inputs: [Register(from)][..].into(),
            outputs: [Register(to)][..].into(),
            target: None,
        };
        // Each is written before any is read, so all are alive at once.
        let body = (2..COUNT).map(|it| copy(1, it)).chain((2..COUNT).map(|it| copy(it, 1)));
        let mut storage = vec![Uniformity::Varying; COUNT as usize];
        storage[Register::ACTIVE.index()] = Uniformity::Subgroup;
        let code = Code { body: body.collect(), storage, ..Code::default() };
        let placement = Placement::new(&code, &Needs::default(), LANES).unwrap();
        assert!(placement.rows < 3 * COUNT as usize, "{} rows", placement.rows);
    }
}
