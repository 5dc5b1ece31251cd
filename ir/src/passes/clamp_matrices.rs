//! Keeps every element of each cooperative load and store in range, and its rows aligned. Neither
//! naga nor a driver does, so the safe API rests on this, and [`verify_safety`](crate::verify_safety)
//! checks it.
//!
//! A load that does not fit reads elsewhere in its slice, or gives zeros. Such a store does nothing.

use rustc_hash::FxHashMap;

use super::Options;
use crate::analysis::matrices::{is_within, matrix_of};
use crate::analysis::{Interval, walk_with_ranges};
use crate::{
    BinaryOp, Block, CooperativeType, Editor, MatrixAccess, Method, Module, NodeId, Op,
    Precondition, Root, ScalarType, Type, edit,
};

use BinaryOp::*;

impl CooperativeType {
    /// Vulkan needs every row to start on a multiple of 16 bytes, which is this many elements.
    pub fn alignment(self) -> i128 {
        (16 / self.scalar.bytes()) as i128
    }
}

pub fn clamp_matrices(module: &mut Module, options: &Options) -> bool {
    if !module.any(|op| matches!(op, Op::CooperativeAccess(_))) {
        return false;
    }
    let mut offsets = FxHashMap::default();
    walk_with_ranges(module, &mut |id, _, ranges| {
        if let Op::CooperativeAccess(access) = &module[id].op {
            let offset = access.place.indices[0];
            let known = if options.optimises {
                ranges.interval(module, offset)
            } else {
                as_written(module, offset, 8)
            };
            offsets.insert(id, known);
        }
    });
    edit(module, |editor, id| match (&editor[id].op, offsets.get(&id)) {
        (Op::CooperativeAccess(access), Some(&offset)) => clamp(editor, id, access.clone(), offset),
        _ => editor.keep(id),
    });
    true
}

/// What a few steps of an offset's own arithmetic prove. This decides the WGSL that users
/// snapshot, so it must not learn more.
fn as_written(module: &Module, id: NodeId, depth: u32) -> Interval {
    let id = module.origin(id);
    match (module.known_integer(id), &module[id].op, depth) {
        (Some(value), ..) => Interval::exactly(value),
        (_, &Op::Binary(op, a, b), 1..)
            if matches!(op, Add | Mul | BitAnd)
                || matches!((op, module.known_integer(b)), (Div | Rem, Some(1..))) =>
        {
            as_written(module, a, depth - 1).binary(
                op,
                as_written(module, b, depth - 1),
                ScalarType::U32,
            )
        }
        _ => Interval::of_type(ScalarType::U32),
    }
}

fn clamp(editor: &mut Editor<'_>, id: NodeId, mut access: Box<MatrixAccess>, known: Interval) {
    let matrix = matrix_of(editor, id, &access).expect("the verifier has checked its type");
    let (size, alignment, root) = (matrix.size as i128, matrix.alignment(), access.place.root);
    let (wanted, stride, mut end) = (access.place.indices[0], access.stride, access.end);
    // An empty slice can start anywhere.
    if !is_within(editor, end, root) {
        let len = match (root, editor.root_type(root).part_count()) {
            (Root::Buffer(buffer), None) => {
                editor.leaf(Op::Length(buffer), ScalarType::Usize.into())
            }
            (_, count) => editor.integer(count.unwrap_or(0) as i128, ScalarType::Usize),
        };
        end = editor.method(Method::min, &[end, len]);
    }

    let aligned_stride = editor.binary_with(BitAnd, stride, -alignment);
    // The longest stride that fits, by a division that cannot overflow.
    let row = editor.integer(size, ScalarType::Usize);
    let room = editor.method(Method::saturating_sub, &[end, row]);
    let longest = editor.binary_with(Div, room, size - 1);
    let tests = (editor.binary(Ge, end, row), editor.binary(Le, aligned_stride, longest));
    let fits = editor.both(tests.0, tests.1);

    let span = editor.binary_with(Mul, aligned_stride, size - 1);
    let last = editor.binary(Sub, room, span);
    let (mut offset, mut is_exact) = (wanted, editor.binary(Eq, aligned_stride, stride));
    // A clamp would cost a register for each matrix, where the driver could share one address.
    if !(editor.known_integer(last).is_some_and(|last| known.max <= last)
        && known.zeros >= alignment.ilog2())
    {
        let inside = editor.method(Method::min, &[wanted, last]);
        offset = editor.binary_with(BitAnd, inside, -alignment);
        let is_unmoved = editor.binary(Eq, offset, wanted);
        is_exact = editor.both(is_unmoved, is_exact);
    }
    let precondition = Precondition::Matrix(editor.root_name(root).to_owned());
    editor.push(Op::Check(precondition, [fits, is_exact]), Type::Unit);

    (access.place.indices[0], access.stride, access.end) = (offset, aligned_stride, end);
    let (stores, op, ty) =
        (access.value.is_some(), Op::CooperativeAccess(access), editor[id].ty.clone());
    if stores {
        let condition = editor.both(fits, is_exact);
        return editor.when(condition, |editor| editor.keep_as(id, op));
    }
    let zero = editor.leaf(Op::Zero, ty.clone());
    match editor.known_bool(fits) {
        Some(true) => editor.keep_as(id, op),
        Some(false) => editor.redefine(id, zero),
        None => {
            let then = editor.nested(|editor| Some(editor.push(op, ty)));
            editor.keep_as(id, Op::If { condition: fits, then, otherwise: Block::giving(zero) });
        }
    }
}
