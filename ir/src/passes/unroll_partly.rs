//! Runs several iterations of a long loop at a time, in order, and the rest in the loop as it was.
//! A GPU can then start the loads of all of them before it needs the first.

use rustc_hash::FxHashSet;

use super::Options;
use super::unroll::end_iteration_with_block;
use crate::analysis::cost::size;
use crate::editor::Substitution;
use crate::{BinaryOp, Block, Editor, Method, Module, NodeId, Op, Range, Root, edit};

/// The most iterations at a time, and the most nodes that they may be together.
const MAX_FACTOR: usize = 4;
const MAX_SIZE: usize = 192;

pub fn unroll_partly(module: &mut Module, _: &Options) -> bool {
    if module.any(Op::is_loop) {
        edit(module, |editor, id| {
            if let Op::For { range, body, .. } = &editor[id].op
                && let factor @ 2.. = factor(editor, range, body)
            {
                return split(editor, id, factor);
            }
            editor.keep(id);
        });
    }
    false
}

/// How many iterations to run at a time.
fn factor(module: &Module, range: &Range, body: &Block) -> usize {
    let reads_memory =
        |op: &Op| matches!(op, Op::Load(place) if !matches!(place.root, Root::Variable(_)));
    // No load can start before such a node is done.
    let waits = |op: &Op| {
        op.is_loop() || op.is_collective() || matches!(op, Op::Return(_) | Op::Call { .. })
    };
    let count = known_count(module, range).unwrap_or(i128::MAX);
    if body.diverges
        || module.any_in(body, &waits)
        || breaks_out(module, body)
        || !module.any_in(body, &reads_memory)
    {
        return 1;
    }
    // A subgroup adds up many values in fewer steps for each.
    let adds = module.is_backward && module.any_in(body, &|op| matches!(op, Op::Atomic { .. }));
    let room = if adds { MAX_FACTOR * MAX_SIZE } else { MAX_SIZE };
    let most = (room / size(module, body)).min(MAX_FACTOR).min((count / 2).min(1 << 16) as usize);
    1 << most.max(1).ilog2()
}

fn known_count(module: &Module, range: &Range) -> Option<i128> {
    let [start, end, step] =
        [range.start, range.end, range.step].map(|id| module.known_integer(id));
    Some(range.iterations([start?, end?, step?])[2])
}

fn breaks_out(module: &Module, body: &Block) -> bool {
    let (mut own, mut breaks) = (FxHashSet::default(), false);
    module.walk(body, &mut |_, op| {
        own.extend(op.label());
        breaks |= matches!(op, Op::Break(label) if !own.contains(label));
    });
    breaks
}

/// Adds a loop that runs `factor` iterations at a time, and leaves the loop `id` those that remain.
fn split(editor: &mut Editor<'_>, id: NodeId, factor: usize) {
    use BinaryOp::*;
    let Op::For { label, mut range, mut body } = editor.take_op(id) else { return };
    end_iteration_with_block(editor, &mut body, label);
    let (ty, one) =
        (editor.scalar_of(range.counter), editor.integer(1, editor.scalar_of(range.step)));
    let step = editor.method(Method::max, &[range.step, one]);

    // The span is unsigned, which holds that of any range. Whole steps within it never wrap.
    let end = match editor.known_integer(range.start) {
        Some(0) if !ty.is_signed_integer() => range.end,
        _ => editor.method(Method::max, &[range.end, range.start]),
    };
    let span = unless_zero(editor, Sub, end, range.start);
    let span = editor.cast(span, ty.unsigned());
    let steps = unless_one(editor, Div, span, step);
    let rounds = editor.binary_with(Div, steps, factor as i128);
    let step = editor.cast(step, ty);
    let stride = editor.binary_with(Mul, step, factor as i128);
    let (advance, first) = match range.reverse {
        true if range.inclusive => (Sub, range.end),
        true => (Sub, editor.binary_with(Sub, range.end, 1)),
        false => (Add, range.start),
    };

    let outer = editor.add_label("");
    editor.count_to((outer, "round"), rounds, |editor, round| {
        let round = editor.cast(round, ty);
        let offset = editor.binary(Mul, round, stride);
        let base = editor.binary(advance, first, offset);
        for k in 0..factor {
            let offset = editor.binary_with(Mul, step, k as i128);
            let (counter, mut substitution) =
                (unless_zero(editor, advance, base, offset), Substitution::default());
            if !editor[counter].op.is_leaf() {
                editor[counter].name = editor[range.counter].name.clone();
            }
            substitution.nodes.insert(range.counter, counter);
            for copy in editor.duplicate_block(&body, &mut substitution).nodes {
                editor.keep(copy);
            }
        }
    });
    let rounds = editor.cast(rounds, ty);
    let done = editor.binary(Mul, rounds, stride);
    let moved = if range.reverse { &mut range.end } else { &mut range.start };
    *moved = editor.binary(advance, *moved, done);
    if known_count(editor, &range) != Some(0) {
        editor.keep_as(id, Op::For { label, range, body });
    }
}

fn unless_zero(editor: &mut Editor<'_>, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
    if editor.known_integer(b) == Some(0) { a } else { editor.binary(op, a, b) }
}

fn unless_one(editor: &mut Editor<'_>, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
    if editor.known_integer(b) == Some(1) { a } else { editor.binary(op, a, b) }
}
