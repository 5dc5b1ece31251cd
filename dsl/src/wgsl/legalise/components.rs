//! FXC, which DirectX 12 falls back on, cannot compile `v[k] = x` for a vector or a matrix outside
//! a buffer. A branch for each index can be compiled, and writes no other component.

use wgweave_ir::{BinaryOp, Editor, Module, NodeId, Op, Place, Root, ScalarType, Type, edit};

pub(super) fn store_by_branches(module: &mut Module) {
    let needs =
        |op: &Op| matches!(op, Op::Store { place, .. } if chosen_part(module, place).is_some());
    if module.nodes.iter().any(|node| needs(&node.op)) {
        edit(module, |editor, id| match editor[id].op.clone() {
            Op::Store { place, op, value } if chosen_part(editor, &place).is_some() => {
                store(editor, place, op, value)
            }
            _ => editor.keep(id),
        });
    }
}

/// The position of the first index that chooses within a vector or a matrix, and its choices.
fn chosen_part(module: &Module, place: &Place) -> Option<(usize, usize)> {
    let mut ty = (!matches!(place.root, Root::Buffer(_))).then(|| module.root_type(place.root))?;
    for (position, &index) in place.indices.iter().enumerate() {
        if matches!(ty, Type::Vector(..) | Type::Matrix(..)) && module[index].known.is_none() {
            return Some((position, ty.part_count()?));
        }
        ty = module.part_type(&ty, index)?;
    }
    None
}

fn store(editor: &mut Editor<'_>, place: Place, op: Option<BinaryOp>, value: NodeId) {
    let Some((position, count)) = chosen_part(editor, &place) else {
        editor.push(Op::Store { place, op, value }, Type::Unit);
        return;
    };
    for choice in 0..count as i128 {
        // An index that is out of range chooses the last part, as it would once clamped.
        let test = if choice + 1 == count as i128 { BinaryOp::Ge } else { BinaryOp::Eq };
        let (is_chosen, mut own) =
            (editor.binary_with(test, place.indices[position], choice), place.clone());
        own.indices[position] = editor.integer(choice, ScalarType::Usize);
        editor.when(is_chosen, |editor| store(editor, own, op, value));
    }
}
