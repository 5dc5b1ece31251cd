//! WGSL evaluates an expression of constants early, and refuses a NaN, an infinity or an overflow there.

use wgweave_ir::{Editor, Module, NodeId, Op};

/// Keeps a node. One whose operands are all constants is folded, or else its first operand gets a `let`.
pub(super) fn keep_from_early_evaluation(editor: &mut Editor<'_>, id: NodeId) {
    let node = &editor[id];
    if editor.fold(&node.op, &node.ty).is_some() {
        let (op, ty) = (node.op.clone(), node.ty.clone());
        return editor.folded(&op, &ty).into_iter().for_each(|value| editor.redefine(id, value));
    }
    if let Op::Unary(_, first) | Op::Binary(_, first, _) = node.op {
        delay(editor, id, first);
    } else if let Op::Method(_, operands) | Op::Intrinsic(_, operands) = &node.op {
        delay(editor, id, operands[0]);
    }
    editor.keep(id);
}

fn delay(editor: &mut Editor<'_>, id: NodeId, first: NodeId) {
    let mut is_early = true;
    editor[id]
        .op
        .for_each_operand(|operand| is_early = is_early && is_constant_expression(editor, operand));
    if is_early {
        let mut copy = Some(editor.push(Op::Copy(first), editor[first].ty.clone()));
        editor[id].op.replace_operands(|operand| copy.take().unwrap_or(operand));
    }
}

fn is_constant_expression(module: &Module, id: NodeId) -> bool {
    match &module[id].op {
        _ if module[id].is_declared => false,
        Op::Constant(_) | Op::Zero => true,
        Op::Repeat(part) => is_constant_expression(module, *part),
        Op::Compose(parts) => parts.iter().all(|&part| is_constant_expression(module, part)),
        _ => false,
    }
}
