//! Gives a bound to each loop that is not proved to end.
//!
//! A driver may assume that every loop ends, and drop a bounds check on the strength of that. wgpu
//! prevents it by counting the iterations of every loop, which can double a kernel's time. With
//! these bounds in place, the runtime turns wgpu's off.

use rustc_hash::FxHashSet;

use super::Options;
use crate::analysis::cost::size;
use crate::analysis::loops::proofs;
use crate::editor::Substitution;
use crate::{Block, Module, NodeId, Op, ScalarType, Type, edit};

/// Even one counter shows in a body of up to this many nodes, so several iterations share a count.
const MAX_REPEATED_SIZE: usize = 32;
const REPEATS: usize = 4;

/// A loop that needs a bound follows another, which can return. NVIDIA's compiler can crash on
/// these bounds if it finds that the first always returns, and does not on wgpu's.
pub fn leaves_loops_to_wgpu(module: &Module) -> bool {
    one_follows_a_return(module, &unproved_loops(module))
}

fn unproved_loops(module: &Module) -> FxHashSet<NodeId> {
    proofs(module).into_iter().filter_map(|(id, proofs)| proofs.is_empty().then_some(id)).collect()
}

/// One of these loops comes after the end of another that holds a `return`.
fn one_follows_a_return(module: &Module, loops: &FxHashSet<NodeId>) -> bool {
    fn search(
        module: &Module,
        loops: &FxHashSet<NodeId>,
        block: &Block,
        is_after: &mut bool,
    ) -> bool {
        let returns = |block| module.any_in(block, &|op| matches!(op, Op::Return(_)));
        block.nodes.iter().any(|&id| {
            let op = &module[id].op;
            if loops.contains(&id) && (*is_after || op.blocks().any(returns)) {
                return std::mem::replace(is_after, true);
            }
            op.blocks().any(|inner| search(module, loops, inner, is_after))
        })
    }
    module.bodies().any(|body| search(module, loops, body, &mut false))
}

/// The loop becomes two `for`s, one inside the other, which allow it almost 2^64 iterations: more
/// than any GPU will live to run. Each iteration pays for the inner counter alone.
pub fn bound_loops(module: &mut Module, _: &Options) -> bool {
    let unproved = unproved_loops(module);
    if unproved.is_empty() || one_follows_a_return(module, &unproved) {
        return false;
    }
    edit(module, |editor, id| {
        if !unproved.contains(&id) {
            return editor.keep(id);
        }
        let (label, condition, body) = match editor.take_op(id) {
            Op::While { label, condition, body } => (label, condition, body),
            Op::Loop { label, body } => (label, Block::default(), body),
            other => unreachable!("{other:?} always ends"),
        };
        let (inner, mut continues) = (editor.add_label(""), Vec::new());
        for block in [&condition, &body] {
            editor.walk(block, &mut |id, op| {
                continues.extend((*op == Op::Continue(label)).then_some(id))
            });
        }
        continues.into_iter().for_each(|id| editor[id].op = Op::Continue(inner));
        let mut iteration = editor.statements(|editor| {
            condition.nodes.iter().for_each(|&id| editor.keep(id));
            if let Some(test) = condition.result {
                let is_done = editor.not(test);
                editor.when(is_done, |editor| _ = editor.push(Op::Break(label), Type::Unit));
            }
            if !editor.has_diverged() {
                body.nodes.iter().for_each(|&id| editor.keep(id));
            }
        });
        // NVIDIA's compiler can crash on a repeated `return`.
        let returns = editor.any_in(&iteration, &|op| matches!(op, Op::Return(_)));
        if !iteration.diverges && !returns && size(editor, &iteration) <= MAX_REPEATED_SIZE {
            let copies = (1..REPEATS).flat_map(|_| {
                editor.duplicate_block(&iteration, &mut Substitution::default()).nodes
            });
            let copies = Vec::from_iter(copies);
            iteration.nodes.extend(copies);
        }
        let most = editor.integer(u32::MAX.into(), ScalarType::U32);
        editor.count_to((label, "round"), most, |editor, _| {
            editor.count_to((inner, "iteration"), most, |editor, _| {
                iteration.nodes.iter().for_each(|&id| editor.keep(id));
            });
        });
    });
    true
}
