//! Gives a bound to each loop that is not proved to end.
//!
//! A driver may assume that every loop ends, and drop a bounds check on the strength of that. wgpu
//! prevents it by counting the iterations of every loop, which can double a kernel's time. With
//! these bounds in place, the runtime turns wgpu's off.

use super::Options;
use crate::analysis::cost::size;
use crate::analysis::loops::proofs;
use crate::editor::Substitution;
use crate::{Block, Module, Op, ScalarType, Type, edit};

/// Even one counter shows in a body of up to this many nodes, so several iterations share a count.
const MAX_REPEATED_SIZE: usize = 32;
const REPEATS: usize = 4;

/// A loop that needs a bound follows another, which can return. NVIDIA's compiler can crash on
/// these bounds if it finds that the first always returns, and does not on wgpu's.
pub fn leaves_loops_to_wgpu(module: &Module) -> bool {
    let (proofs, mut found) = (proofs(module), false);
    let needs_bound = |id| proofs.get(&id).is_some_and(Vec::is_empty);
    module.bodies().for_each(|body| {
        // The nodes still to visit inside the first such loop.
        let mut left_inside: Option<usize> = None;
        module.walk(body, &mut |id, op| match &mut left_inside {
            Some(0) => found |= needs_bound(id),
            Some(left) => *left -= 1,
            None if needs_bound(id) => {
                let (mut count, mut returns) = (0, false);
                op.blocks().for_each(|block| {
                    module.walk(block, &mut |_, op| {
                        count += 1;
                        returns |= matches!(op, Op::Return(_));
                    });
                });
                left_inside = returns.then_some(count);
            }
            None => {}
        });
    });
    found
}

/// The loop becomes two `for`s, one inside the other, which allow it almost 2^64 iterations: more
/// than any GPU will live to run. Each iteration pays for the inner counter alone.
pub fn bound_loops(module: &mut Module, _: &Options) -> bool {
    let proofs = proofs(module);
    if !proofs.values().any(Vec::is_empty) || leaves_loops_to_wgpu(module) {
        return false;
    }
    edit(module, |editor, id| {
        if !proofs.get(&id).is_some_and(Vec::is_empty) {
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
        if !iteration.diverges && size(editor, &iteration) <= MAX_REPEATED_SIZE {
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
