//! The kernels with which a tape moves gradients, whatever their type.

use std::panic::Location;
use std::sync::Arc;

use super::types::has_floats;
use crate::{
    Argument, BinaryOp, Builtin, Editor, Intrinsic, Method, Module, NodeId, Op, Place, Root,
    ScalarType, Type,
};

/// A kernel that does `to[i] = from[i]`, or `to[i] += from[i]`, for each float. The two types may
/// differ in the widths of those. What is set has zeros for its integers.
pub fn transfer(from: &Type, to: &Type, adds: bool) -> Module {
    let mut module =
        Module::new(if adds { "add_gradient" } else { "copy_gradient" }, Location::caller());
    module.workgroup_size = [256, 1, 1];
    for (name, ty, writable) in [("from", from, false), ("to", to, true)] {
        module.add_argument(Argument::new(name, Type::Slice(Arc::new(ty.clone())), writable));
    }
    let mut editor = Editor::new(&mut module);
    let id = editor.leaf(Op::Builtin(Builtin::GlobalId), Type::Vector(ScalarType::U32, 3));
    let (i, len) = (editor.part(id, 0), editor.leaf(Op::Length(1), ScalarType::Usize.into()));
    let exists = editor.binary(BinaryOp::Lt, i, len);
    editor.when(exists, |editor| {
        let [source, target] = [0, 1].map(|buffer| Place::from(Root::Buffer(buffer)).at(i));
        let value = editor.load(source);
        if adds {
            return editor.add_to(target, value);
        }
        let mut scalars = editor.scalars(value).into_iter();
        let converted =
            editor.of_scalars(&to.as_buffer_element(), &mut |editor, ty| match scalars.next() {
                Some(value) if *ty == ScalarType::BF16.into() => round_to_bf16(editor, value),
                Some(value) if has_floats(ty) => editor.convert(value, ty),
                _ => editor.zero(ty),
            });
        editor.store(target, converted);
    });
    let body = editor.open();
    Module { body, ..module }
}

/// To the nearest. A NaN stays one, since its lower bits are dropped and not carried.
fn round_to_bf16(editor: &mut Editor<'_>, value: NodeId) -> NodeId {
    let bits = editor.push(Op::Method(Method::to_bits, vec![value]), ScalarType::U32.into());
    let is_nan = editor.is_nan(value);
    let (raised, nan) =
        (editor.binary_with(BinaryOp::Add, bits, 0x8000), editor.index(0x7fc0_0000));
    let chosen = editor.select(is_nan, nan, raised);
    let kept = editor.binary_with(BinaryOp::BitAnd, chosen, 0xffff_0000);
    let rounded =
        editor.push(Op::Intrinsic(Intrinsic::FromBits, vec![kept]), ScalarType::F32.into());
    editor.cast(rounded, ScalarType::BF16)
}
