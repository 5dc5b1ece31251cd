//! A value, from the words of a buffer and to their bits.

use crate::editor::{Editor, Rewrite};
use crate::{BinaryOp, Intrinsic, Method, NodeId, Op, Packing, ScalarType, Type};

use BinaryOp::*;
use ScalarType::*;

/// Gives the word that holds the byte at an offset, and the shift of that byte.
type Read<'r, P> = dyn FnMut(&mut P, u32) -> (NodeId, NodeId) + 'r;

/// The `ty` that starts at `offset`.
pub(super) fn assemble<'m, P: Rewrite<'m>>(
    pass: &mut P,
    ty: &Type,
    offset: u32,
    read: &mut Read<'_, P>,
) -> NodeId {
    let Some(scalar) = ty.scalar() else {
        let parts = ty.parts().enumerate().map(|(position, part)| {
            assemble(pass, &part, offset + ty.part_offset(position) as u32, read)
        });
        let parts = parts.collect();
        return pass.editor().push(Op::Compose(parts), ty.clone());
    };
    let (word, shift) = read(pass, offset);
    let high = (scalar.words() == 2).then(|| read(pass, offset + 4).0);
    let editor = pass.editor();
    let bits = match (high, editor.known_integer(shift)) {
        (Some(high), _) => {
            let [low, high] = [word, high].map(|half| editor.cast(half, U64));
            let high = editor.shift(Shl, high, 32);
            editor.binary(BitOr, high, low)
        }
        (_, Some(0)) => word,
        _ => editor.binary(Shr, word, shift),
    };
    let spare = 32u32.saturating_sub(scalar.bits());
    let held = match scalar {
        Bool => editor.binary_with(Ne, bits, 0),
        U8 | U16 if editor.known_integer(shift) == Some(spare.into()) => bits,
        U8 | U16 => editor.binary_with(BitAnd, bits, scalar.limits().1),
        I8 | I16 => {
            let top = editor.shift(Shl, bits, spare.into());
            let top = editor.cast(top, I32);
            editor.shift(Shr, top, spare.into())
        }
        I32 | U32 | Isize | Usize | I64 | U64 => editor.cast(bits, scalar.sized()),
        F16 => {
            let unpack = Op::Intrinsic(Intrinsic::Unpack(Packing::F16), vec![bits]);
            let pair = editor.push(unpack, Type::Vector(F32, 2));
            editor.part(pair, 0)
        }
        BF16 | F32 | F64 => {
            let bits = if scalar == BF16 { editor.shift(Shl, bits, 16) } else { bits };
            editor.push(Op::Intrinsic(Intrinsic::FromBits, vec![bits]), scalar.sized().into())
        }
    };
    editor.push(Op::Cast(held), ty.clone())
}

/// Adds the offset, the mask and the bits of each scalar, or of each half of a wide one.
pub(super) fn take_apart(
    editor: &mut Editor<'_>,
    value: NodeId,
    ty: &Type,
    offset: u32,
    fields: &mut Vec<(u32, u32, NodeId)>,
) {
    let Some(scalar) = ty.scalar() else {
        for (position, part) in ty.parts().enumerate() {
            let value = editor.part(value, position);
            take_apart(editor, value, &part, offset + ty.part_offset(position) as u32, fields);
        }
        return;
    };
    let (held, mask) =
        (editor.cast(value, scalar.sized()), u32::MAX >> (32 - scalar.bits().min(32)));
    let wide = scalar.sized().unsigned();
    let bits = match scalar {
        Bool | U8 | U16 | I32 | U32 | Isize | Usize | I64 | U64 => editor.cast(held, wide),
        I8 | I16 => {
            let extended = editor.cast(held, wide);
            editor.binary_with(BitAnd, extended, mask.into())
        }
        F16 => {
            let pair = vec![editor.cast(held, F32), editor.integer(0, F32)];
            let pair = editor.push(Op::Compose(pair), Type::Vector(F32, 2));
            editor.push(Op::Intrinsic(Intrinsic::Pack(Packing::F16), vec![pair]), U32.into())
        }
        BF16 | F32 | F64 => {
            let bits = editor.push(Op::Method(Method::to_bits, vec![held]), wide.into());
            if scalar == BF16 { editor.shift(Shr, bits, 16) } else { bits }
        }
    };
    fields.push((offset, mask, editor.cast(bits, U32)));
    if scalar.words() == 2 {
        let high = editor.shift(Shr, bits, 32);
        fields.push((offset + 4, mask, editor.cast(high, U32)));
    }
}
