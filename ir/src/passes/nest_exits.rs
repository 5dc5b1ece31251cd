//! Turns `if done { return; } rest` into `if done {} else { rest }`, and likewise for `continue`
//! and for a `break` out of a block. Other passes see further through an `if` than past a jump.

use std::mem::take;

use super::Options;
use crate::{Block, Module, Op, Type, edit};

/// More early exits than this in a row stay jumps, since each makes the code one level deeper.
const MAX_DEPTH: usize = 4;

pub fn nest_exits(module: &mut Module, _: &Options) -> bool {
    if !module.any(Op::is_jump) {
        return false;
    }
    edit(module, |editor, id| {
        if let Some(label) = editor[id].op.label() {
            let mut op = editor.take_op(id);
            let exit = if op.is_loop() { Op::Continue(label) } else { Op::Break(label) };
            op.blocks_mut()
                .last()
                .into_iter()
                .for_each(|body| nest(editor, body, &exit, MAX_DEPTH));
            if let Op::Block { label, body } = &mut op
                && !editor.any_in(body, &|op| *op == exit)
            {
                *label = None;
            }
            editor[id].op = op;
        }
        editor.keep(id);
    });
    let mut body = take(&mut module.body);
    nest(module, &mut body, &Op::Return(None), MAX_DEPTH);
    module.body = body;
    true
}

/// Reaching the end of `block` does what `exit` does.
fn nest(module: &mut Module, block: &mut Block, exit: &Op, mut depth: usize) {
    let ends_in_exit =
        |module: &Module, arm: &Block| arm.nodes.last().is_some_and(|&id| module[id].op == *exit);
    if ends_in_exit(module, block) {
        block.nodes.pop();
        block.diverges = false;
    }
    let first_exit = block.nodes.iter().position(|&id| {
        let node = &module[id];
        matches!(node.op, Op::If { .. })
            && node.ty == Type::Unit
            && node.op.blocks().any(|arm| ends_in_exit(module, arm))
    });
    if let Some(at) = first_exit.filter(|&at| depth > 0 && at + 1 < block.nodes.len()) {
        let (rest, branch) = (block.nodes.split_off(at + 1), block.nodes[at]);
        if let Some(open) = module[branch].op.blocks_mut().find(|arm| !arm.diverges) {
            open.nodes.extend(rest);
            open.diverges = block.diverges;
        }
        depth -= 1;
    }
    if let Some(&last) = block.nodes.last()
        && matches!(module[last].op, Op::If { .. } | Op::Block { label: None, .. })
        && module[last].ty == Type::Unit
    {
        let mut op = std::mem::replace(&mut module[last].op, Op::Zero);
        op.blocks_mut().for_each(|arm| nest(module, arm, exit, depth));
        block.diverges = op.blocks().all(|arm| arm.diverges);
        module[last].op = op;
    }
}
