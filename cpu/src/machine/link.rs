//! Gives each instruction its code, its registers' memory and its target.

use super::check;
use super::methods::{self, Function};
use super::rows::Operand;
use super::simd::{Handler, Simd};
use super::{arithmetic, atomics, flow, functions, lanes, memory};
use crate::code::{ALL, Code, Flow, Instruction, LANES, MAX_CHUNKS, Op, Register, Uniformity};
use crate::lower::Needs;
use crate::registers;

/// Rows that leave a little of a 32 KiB cache for what streams through it.
const CACHED_ROWS: usize = 448;
/// With fewer chunks, dispatching the steps costs more than missing the cache.
const MIN_CHUNKS: usize = 32;
/// A batch's workgroup and private memory should fit in the second cache.
const BATCH_WORDS: usize = 64 << 10;
const MAX_ROWS: usize = 16 << 20;

pub struct Step {
    pub handler: Handler,
    pub op: Op,
    pub over: Uniformity,
    pub inputs: [Operand; 8],
    pub outputs: [Operand; 2],
    pub target: usize,
    /// For what has no handler of its own.
    pub function: Option<Function>,
}

pub struct Linked {
    pub prologue: Vec<Step>,
    pub body: Vec<Step>,
    /// How many the registers take.
    pub rows: usize,
    /// The most chunks in a batch, and those in one of its groups.
    pub chunks: usize,
    pub group_chunks: usize,
    /// For each chunk of a batch: its group, its number in that, and the lanes that exist.
    pub group_of: [u32; MAX_CHUNKS],
    pub chunk_in_group: [u32; MAX_CHUNKS],
    pub lanes: [u32; MAX_CHUNKS],
    /// The word at which its group's workgroup memory starts.
    pub workgroup_starts: [u32; MAX_CHUNKS],
}

impl Linked {
    /// A group has this many invocations. `None` if the registers would take too much memory.
    pub fn new(
        code: &Code,
        needs: &Needs,
        invocations: usize,
        simd: Simd,
        is_checked: bool,
    ) -> Option<Self> {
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
        let operand = |register: &Register| {
            let storage = code.storage[register.index()];
            let (start, rows) = placed[storage as usize];
            Operand::new(start + slots.of[register.index()] * rows, storage == Uniformity::Uniform)
        };
        let mut marks = vec![0; code.marks];
        let mut body = Vec::new();
        for instruction in &code.body {
            match instruction.op {
                Op::Flow(Flow::Mark(mark)) => marks[mark.0] = body.len(),
                _ => body.push(instruction),
            }
        }
        let step = |it: &Instruction| {
            let (handler, function) = handler(it, simd, is_checked);
            Step {
                handler,
                function,
                op: it.op,
                over: it.over,
                inputs: std::array::from_fn(|k| it.inputs.get(k).map(operand).unwrap_or_default()),
                // A result of one word is written twice, its low word last.
                outputs: [it.outputs.first(), it.outputs.last()]
                    .map(|it| it.map(operand).unwrap_or_default()),
                target: it.target.map_or(0, |mark| marks[mark.0]),
            }
        };
        let prologue: Vec<_> = code.prologue.iter().map(step).collect();
        let body: Vec<_> = body.into_iter().map(step).collect();
        let operands =
            prologue.iter().chain(&body).flat_map(|it| it.inputs.iter().chain(&it.outputs));
        let rows = operands.map(|it| it.reach()).fold(MAX_CHUNKS, usize::max);
        let lanes =
            |chunk: usize| ALL >> LANES.saturating_sub(invocations - chunk % group_chunks * LANES);
        Some(Self {
            prologue,
            body,
            rows,
            chunks,
            group_chunks,
            group_of: std::array::from_fn(|chunk| (chunk / group_chunks) as u32),
            chunk_in_group: std::array::from_fn(|chunk| (chunk % group_chunks) as u32),
            lanes: std::array::from_fn(lanes),
            workgroup_starts: std::array::from_fn(|chunk| {
                (chunk.min(chunks - 1) / group_chunks) as u32 * needs.workgroup_words
            }),
        })
    }
}

fn handler(instruction: &Instruction, simd: Simd, is_checked: bool) -> (Handler, Option<Function>) {
    let handler = match instruction.op {
        Op::Scalar(operation, ty)
            if !is_checked && let Some(it) = functions::function(operation, ty, simd) =>
        {
            it
        }
        Op::Scalar(operation, ty) => match arithmetic::scalar(operation, ty, simd) {
            Some(handler) => handler,
            None => return (methods::handler(), Some(methods::function(operation, ty))),
        },
        Op::Fused(fused) => arithmetic::fused(fused, simd),
        Op::Test(op, ty) => arithmetic::test(op, ty, simd),
        Op::Load(access) => memory::load(access, instruction.over, simd),
        Op::AddLoaded(access) => memory::add_loaded(access, simd),
        Op::Store(access) => memory::store(access, simd),
        Op::Atomic(..) => atomics::handler(),
        Op::Flow(flow) => flow::handler(flow, instruction, simd),
        Op::Check(_) => check::handler(),
        op => lanes::handler(op, simd),
    };
    (handler, None)
}
