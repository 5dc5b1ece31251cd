//! Gives each instruction its code, its operands and its target.

use wgweave_ir::ScalarType;

use super::check;
use super::methods::{self, Function};
#[cfg(target_arch = "x86_64")]
use super::native::{self, Native};
use super::rows::Operand;
use super::simd::{Handler, Simd};
use super::{Placement, arithmetic, atomics, flow, functions, lanes, memory};
use crate::code::{
    ALL, Code, Flow, Instruction, LANES, MAX_CHUNKS, Op, Operation, Register, Uniformity,
};
use crate::lower::Needs;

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
    /// What the steps of regions call.
    #[cfg(target_arch = "x86_64")]
    pub native: Option<Native>,
    /// How many the registers and the machine code take.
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
    pub fn new(
        code: &Code,
        needs: &Needs,
        placement: &Placement,
        simd: Simd,
        is_checked: bool,
    ) -> Self {
        let Placement { rows, chunks, invocations, .. } = *placement;
        let (group_chunks, operand) =
            (invocations.div_ceil(LANES), |register: &Register| placement.operand(*register));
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
        let lanes =
            |chunk: usize| ALL >> LANES.saturating_sub(invocations - chunk % group_chunks * LANES);
        Self {
            #[cfg(target_arch = "x86_64")]
            native: None,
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
        }
    }

    #[cfg(target_arch = "x86_64")]
    pub fn with_native(self, native: Native) -> Self {
        Self { rows: self.rows.max(native.rows()), native: Some(native), ..self }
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
        Op::Logic(op) => arithmetic::scalar(Operation::Binary(op), ScalarType::U32, simd)
            .expect("logic has vector instructions"),
        #[cfg(target_arch = "x86_64")]
        Op::Region(_) => native::handler(),
        Op::Fused(fused) => arithmetic::fused(fused, simd),
        Op::Test(op, ty) => arithmetic::test(op, ty, simd),
        Op::Load(access) => memory::load(access, instruction.over, simd),
        Op::AddLoaded(access) => memory::add_loaded(access, simd),
        Op::Store(access) => memory::store(access, simd),
        Op::Atomic(_, op, ty) => atomics::handler(op, ty),
        Op::Flow(flow) => flow::handler(flow, instruction, simd),
        Op::Check(_) => check::handler(),
        op => lanes::handler(op, simd),
    };
    (handler, None)
}
