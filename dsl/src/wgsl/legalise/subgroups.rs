//! Vulkan has subgroup operations on `f16` and on 64-bit integers only with a feature that wgpu
//! never asks for. So they work on `f32`, and on halves.

use wgweave_ir::BinaryOp::{Add, BitAnd, BitOr, Eq, Le, Lt, Mul, Shl, Shr};
use wgweave_ir::ScalarType::{F16, F32, I32, I64, U32, U64};
use wgweave_ir::{BinaryOp, Builtin, Editor, Module, NodeId, Op, SubgroupOp, Type, edit};

pub(super) fn to_common_widths(module: &mut Module) {
    let needs =
        |op: &Op, ty: &Type| matches!((op, ty), (Op::Subgroup(..), Type::Scalar(F16 | I64 | U64)));
    if !module.nodes.iter().any(|node| needs(&node.op, &node.ty)) {
        return;
    }
    edit(module, |editor, id| {
        let (true, Op::Subgroup(op, operands)) =
            (needs(&editor[id].op, &editor[id].ty), &editor[id].op)
        else {
            return editor.keep(id);
        };
        let (op, value, lane, ty) =
            (*op, operands[0], operands.get(1).copied(), editor.scalar_of(id));
        let result = if ty == F16 {
            let wide = editor.cast(value, F32);
            // Lavapipe 22 crashes where it narrows a float that was broadcast.
            if op == SubgroupOp::BroadcastFirst {
                let own = editor.builtin(Builtin::SubgroupLane);
                let first = together(editor, op, own, None);
                together(editor, SubgroupOp::Shuffle, wide, Some(first))
            } else {
                together(editor, op, wide, lane)
            }
        } else {
            let bits = editor.cast(value, U64);
            of_halves(editor, op, bits, lane, ty == I64)
        };
        let result = editor.cast(result, ty);
        editor.redefine(id, result);
    });
}

fn together(
    editor: &mut Editor<'_>,
    op: SubgroupOp,
    value: NodeId,
    lane: Option<NodeId>,
) -> NodeId {
    editor
        .push(Op::Subgroup(op, [value].into_iter().chain(lane).collect()), editor[value].ty.clone())
}

/// `low`, and `high` from this bit on, as a `u64`.
fn joined(editor: &mut Editor<'_>, op: BinaryOp, low: NodeId, high: NodeId, bit: i128) -> NodeId {
    let [low, high] = [low, high].map(|it| editor.cast(it, U64));
    let high = editor.shift(Shl, high, bit);
    editor.binary(op, low, high)
}

fn of_halves(
    editor: &mut Editor<'_>,
    op: SubgroupOp,
    bits: NodeId,
    lane: Option<NodeId>,
    is_signed: bool,
) -> NodeId {
    use SubgroupOp::{All, And, Any, Ballot, BroadcastFirst, Max, Min, Or, Xor};
    use SubgroupOp::{ExclusiveAdd, ExclusiveMul, InclusiveAdd, InclusiveMul};
    use SubgroupOp::{Shuffle, ShuffleDown, ShuffleUp, ShuffleXor};
    let high = editor.shift(Shr, bits, 32);
    let [low, high] = [bits, high].map(|it| editor.cast(it, U32));
    match op {
        // Sums of 16 bits keep their carries.
        SubgroupOp::Add | InclusiveAdd | ExclusiveAdd => {
            let pieces =
                [editor.binary_with(BitAnd, low, 0xffff), editor.shift(Shr, low, 16), high];
            let [first, second, third] = pieces.map(|it| together(editor, op, it, None));
            let lower = joined(editor, Add, first, second, 16);
            joined(editor, Add, lower, third, 32)
        }
        Min | Max => {
            let own = editor.cast(high, if is_signed { I32 } else { U32 });
            let best = together(editor, op, own, None);
            let is_tied = editor.binary(Eq, own, best);
            let loser = editor.integer(if op == Min { u32::MAX.into() } else { 0 }, U32);
            let low = editor.select(is_tied, low, loser);
            let (low, high) = (together(editor, op, low, None), editor.cast(best, U32));
            joined(editor, BitOr, low, high, 32)
        }
        // Each invocation that takes part shows its value in turn.
        SubgroupOp::Mul | InclusiveMul | ExclusiveMul => {
            let ([zero, one], first) =
                ([0, 1].map(|it| editor.integer(it, U32)), editor.integer(1, U64));
            let [rank, count] =
                [ExclusiveAdd, SubgroupOp::Add].map(|op| together(editor, op, one, None));
            let (product, label) = (editor.variable("product", first), editor.add_label(""));
            editor.count_to((label, "turn"), count, |editor, turn| {
                let is_own = editor.binary(Eq, turn, rank);
                let [low, high] = [low, high].map(|half| {
                    let shown = editor.select(is_own, half, zero);
                    together(editor, Or, shown, None)
                });
                let mut factor = joined(editor, BitOr, low, high, 32);
                if op != SubgroupOp::Mul {
                    let counts =
                        editor.binary(if op == InclusiveMul { Le } else { Lt }, turn, rank);
                    factor = editor.select(counts, factor, first);
                }
                editor.push(
                    Op::Store { place: product.clone(), op: Some(Mul), value: factor },
                    Type::Unit,
                );
            });
            editor.load(product)
        }
        And | Or | Xor | BroadcastFirst | Shuffle | ShuffleUp | ShuffleDown | ShuffleXor => {
            let [low, high] = [low, high].map(|half| together(editor, op, half, lane));
            joined(editor, BitOr, low, high, 32)
        }
        All | Any | Ballot => unreachable!("these take a `bool`"),
    }
}
