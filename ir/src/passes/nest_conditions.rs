//! Turns `if a && b { .. }` into `if a { if b { .. } }` where `b` reads memory. What it read is
//! then in scope in the body, which need not read it again.

use std::mem::take;

use super::Options;
use crate::{Block, Module, NodeId, Op, Root, Type};

/// Each `&&` makes the body one level deeper.
const MAX_DEPTH: usize = 4;

pub fn nest_conditions(module: &mut Module, _: &Options) -> bool {
    let mut uses = vec![0; module.nodes.len()];
    module.walk(&module.body, &mut |_, op| {
        op.for_each_operand(|operand| uses[operand.index()] += 1);
        op.blocks().filter_map(|block| block.result).for_each(|result| uses[result.index()] += 1);
    });
    let mut body = take(&mut module.body);
    nest(module, &mut body, &uses);
    module.body = body;
    true
}

fn nest(module: &mut Module, block: &mut Block, uses: &[u32]) {
    for mut id in take(&mut block.nodes) {
        if module[id].op.blocks().next().is_some() {
            let mut op = std::mem::replace(&mut module[id].op, Op::Zero);
            op.blocks_mut().for_each(|inner| nest(module, inner, uses));
            module[id].op = op;
        }
        let kept = block.nodes.len() - depth(module, id, &block.nodes, uses);
        for conjunction in block.nodes.drain(kept..).rev() {
            move_into(module, id, conjunction);
            id = conjunction;
        }
        block.nodes.push(id);
    }
}

/// How many of the last nodes `before` are `&&`s that the statement `id` should move into.
fn depth(module: &Module, id: NodeId, before: &[NodeId], uses: &[u32]) -> usize {
    let Op::If { mut condition, ref otherwise, .. } = module[id].op else { return 0 };
    let reads_memory = |op: &Op| matches!(op, Op::Load(place) if matches!(place.root, Root::Buffer(_) | Root::Shared(_)));
    let mut depth = 0;
    for (count, &last) in (1..=MAX_DEPTH).zip(before.iter().rev()) {
        let Op::If { condition: left, then: ref right, otherwise: ref shortcut } = module[last].op
        else {
            break;
        };
        let is_conjunction = right.result.is_some()
            && !right.diverges
            && shortcut.nodes.is_empty()
            && shortcut.result.and_then(|it| module.known_bool(it)) == Some(false);
        if !otherwise.is_empty() || last != condition || uses[last.index()] > 1 || !is_conjunction {
            break;
        }
        if module.any_in(right, &reads_memory) {
            depth = count;
        }
        condition = left;
    }
    depth
}

/// Puts an `if` at the end of the `&&` that is its condition, which becomes a statement.
fn move_into(module: &mut Module, id: NodeId, conjunction: NodeId) {
    let node = &mut module[conjunction];
    (node.ty, node.known, node.is_declared) = (Type::Unit, None, false);
    let Op::If { then, otherwise, .. } = &mut node.op else { return };
    let right = then.result.take();
    then.nodes.push(id);
    otherwise.result = None;
    if let (Op::If { condition, .. }, Some(right)) = (&mut module[id].op, right) {
        *condition = right;
    }
}
