//! Turns `while i < end { ..; i += step }` into a `for`, which the unrolling passes understand.

use super::Options;
use crate::analysis::loops::proofs;
use crate::{BinaryOp, Module, Op, Range, Root, edit};

pub fn count_loops(module: &mut Module, _: &Options) -> bool {
    let (proofs, mut has_changed) = (proofs(module), false);
    if proofs.values().all(Vec::is_empty) {
        return false;
    }
    edit(module, |editor, id| {
        if let Op::While { label, ref condition, ref body } = editor[id].op
            && let [load, test] = condition.nodes[..]
            && let Some(induction) =
                proofs[&id].iter().find(|it| it.current == load && it.op == BinaryOp::Add)
            && let Some(step) = editor.known_integer(induction.amount).filter(|&step| step > 0)
            && let Op::Binary(op @ (BinaryOp::Lt | BinaryOp::Le), counted, end) = editor[test].op
            && (counted, condition.result) == (load, Some(test))
            && end != load
        {
            // The variable is still set, for whatever reads it after the loop.
            let (mut body, ty) = (body.clone(), editor.scalar_of(load));
            let (start, step) = (
                editor.load(Root::Variable(induction.variable).into()),
                editor.integer(step, ty.unsigned()),
            );
            let counter = editor.leaf(Op::Bound, ty.into());
            editor[counter].name = editor[induction.variable].name.clone();
            editor[load].op = Op::Copy(counter);
            body.nodes.splice(0..0, [load, test]);
            let range =
                Range { counter, start, end, step, inclusive: op == BinaryOp::Le, reverse: false };
            editor[id].op = Op::For { label, range, body };
            has_changed = true;
        }
        editor.keep(id);
    });
    has_changed
}
