//! An atomic add of an `f64`, or in workgroup memory, is a loop of exchanges. That is slow when
//! invocations contend, and most of them often have nothing to add, so a zero is skipped.

use super::float_add;
use crate::passes::Options;
use crate::{
    AtomicOp, BinaryOp, Editor, Intrinsic, Method, Module, NodeId, Op, Place, Root, ScalarType,
    Type, edit,
};

pub fn add_by_exchange(module: &mut Module, _: &Options) -> bool {
    edit(module, |editor, id| match float_add(editor, &editor[id].op) {
        Some((place, value)) if editor.scalar_of(value) == ScalarType::F64 => {
            let place = place.clone();
            editor.unless_zero(value, |editor| add_to_bits(editor, place, value));
        }
        Some((Place { root: Root::Shared(_), .. }, value)) => {
            editor.unless_zero(value, |editor| editor.keep(id));
        }
        _ => editor.keep(id),
    });
    false
}

fn add_to_bits(editor: &mut Editor<'_>, place: Place, value: NodeId) {
    let (label, bits) = (editor.add_label(""), Type::from(ScalarType::U64));
    let body = editor.statements(|editor| {
        let atomic = |editor: &mut Editor<'_>, op, operands| {
            editor.push(Op::Atomic { op, place: place.clone(), operands }, bits.clone())
        };
        let seen = atomic(editor, AtomicOp::Load, Vec::new());
        let old =
            editor.push(Op::Intrinsic(Intrinsic::FromBits, vec![seen]), ScalarType::F64.into());
        let sum = editor.binary(BinaryOp::Add, old, value);
        let new = editor.push(Op::Method(Method::to_bits, vec![sum]), bits.clone());
        let found = atomic(editor, AtomicOp::CompareAndSwap, vec![seen, new]);
        let is_done = editor.binary(BinaryOp::Eq, found, seen);
        editor.exit(label, is_done);
    });
    editor.push(Op::Loop { label, body }, Type::Unit);
}
