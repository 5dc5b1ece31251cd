//! Replaces a loop whose iterations are known with a copy of its body for each.
//!
//! A short loop is always unrolled. A long one, or one that may end early, is if that makes the
//! indices of a local array constants, since the array can then live in registers.

use std::mem::take;

use super::split_variables::MAX_SCALARS;
use super::{Options, Output};
use crate::analysis::iteration::arrays_indexed_by_iteration;
use crate::analysis::loops::{Induction, inductions, value_after};
use crate::analysis::{evaluate, for_each_implied};
use crate::editor::{Editor, Rewrite, Substitution};
use crate::{Block, Label, Literal, Module, NodeId, Op, Type};

/// The most nodes that any loop may become, on a GPU and on the CPU.
const MAX_SIZE: [usize; 2] = [1024, 256];
/// The most nodes that a loop over a local array may become.
const MAX_SIZE_FOR_ARRAY: usize = 16 << 10;
/// All the loops of a kernel may add this many times its size, beside one loop of the largest size.
const GROWTH: usize = 8;
const MAX_ITERATIONS: usize = 1024;
/// How many tests of one condition are tried as the one that ends a loop.
const MAX_TESTS: usize = 8;

pub fn unroll(module: &mut Module, options: &Options) -> bool {
    if !module.any(Op::is_loop) {
        return false;
    }
    let budget = MAX_SIZE_FOR_ARRAY + GROWTH * module.nodes.len();
    let max_size = MAX_SIZE[usize::from(options.output == Output::Cpu)];
    let mut pass = Unroll { editor: Editor::new(module), max_size, budget, has_changed: false };
    pass.run();
    pass.has_changed
}

struct Unroll<'m> {
    editor: Editor<'m>,
    max_size: usize,
    budget: usize,
    has_changed: bool,
}

/// The values that the counters of the loops around some code are taken to have.
type Counters = Vec<(NodeId, Literal)>;

impl<'m> Rewrite<'m> for Unroll<'m> {
    fn editor(&mut self) -> &mut Editor<'m> {
        &mut self.editor
    }

    /// Outer loops go first, since their counters may bound the inner ones.
    fn node(&mut self, id: NodeId) {
        let iterations = match self.editor[id].op {
            Op::For { .. } => self.iterations_of_for(id, &Vec::new()),
            Op::While { .. } => self.iterations_of_while(id),
            _ => None,
        };
        if let Some(iterations) = iterations
            && let (size, true) = self.size_if_unrolled(id, &iterations, &mut Vec::new())
            && size <= self.budget
        {
            self.expand(id, &iterations);
        }
        self.blocks_of(id);
        self.editor.keep(id);
    }
}

impl Unroll<'_> {
    /// The counter's value in each iteration.
    fn iterations_of_for(&self, id: NodeId, counters: &Counters) -> Option<Vec<Literal>> {
        let Op::For { range, .. } = self.editor[id].op else { return None };
        let mut input =
            |id| counters.iter().find(|(counter, _)| *counter == id).map(|&(_, value)| value);
        let mut bound = |id| evaluate(&self.editor, id, &mut input)?.integer();
        let [first, step, count] =
            range.iterations([bound(range.start)?, bound(range.end)?, bound(range.step)?]);
        let ty = self.editor.scalar_of(range.counter);
        (count <= MAX_ITERATIONS as i128)
            .then(|| (0..count).map(|k| Literal::from_integer(first + k * step, ty)).collect())
    }

    /// The value in each iteration of a variable that ends the loop. If the condition has other
    /// tests too, they become a `break`.
    fn iterations_of_while(&mut self, id: NodeId) -> Option<Vec<Literal>> {
        let module = &*self.editor;
        let Op::While { label, ref condition, .. } = module[id].op else { return None };
        let whole = condition.result.filter(|_| !module.any_in(condition, &Op::is_jump))?;
        let mut tests = vec![(whole, true)];
        for_each_implied(module, whole, true, |test, outcome| tests.push((test, outcome)));
        let inductions = inductions(module, id);
        let (values, test) = tests.iter().take(MAX_TESTS).find_map(|&(test, outcome)| {
            let values = inductions.iter().find_map(|&it| self.values_while(it, test, outcome))?;
            Some((values, test))
        })?;
        if test != whole {
            if !self.indexes_local_array(id) {
                return None;
            }
            let exit = self.editor.statements(|editor| {
                let is_done = editor.not(whole);
                editor.when(is_done, |editor| _ = editor.push(Op::Break(label), Type::Unit));
            });
            if let Op::While { body, .. } = &mut self.editor[id].op {
                body.nodes.splice(0..0, exit.nodes);
            }
        }
        Some(values)
    }

    /// The values that a variable takes for as long as a test has this outcome.
    fn values_while(
        &self,
        induction: Induction,
        test: NodeId,
        outcome: bool,
    ) -> Option<Vec<Literal>> {
        let module = &*self.editor;
        let first = value_after(module, self.editor.written(), induction.variable)?;
        let (mut value, mut values) = (module[first].known?, Vec::new());
        while values.len() <= MAX_ITERATIONS {
            let mut input = |id| (id == induction.current).then_some(value);
            if evaluate(module, test, &mut input)? != Literal::Bool(outcome) {
                return Some(values);
            }
            let next = evaluate(module, induction.next, &mut input)?;
            values.push(std::mem::replace(&mut value, next));
        }
        None
    }

    /// About how many nodes a loop becomes, and whether it is worth unrolling.
    fn size_if_unrolled(
        &self,
        id: NodeId,
        iterations: &[Literal],
        counters: &mut Counters,
    ) -> (usize, bool) {
        let (op, outer) = (&self.editor[id].op, counters.len());
        if let (Op::For { range, .. }, Some(&middle)) = (op, iterations.get(iterations.len() / 2)) {
            counters.push((range.counter, middle));
        }
        let (mut once, mut keeps_loops) = (0, false);
        op.blocks().for_each(|block| once += self.size(block, counters, &mut keeps_loops));
        counters.truncate(outer);

        let size = once.saturating_mul(iterations.len());
        let breaks = |block| {
            self.editor.any_in(block, &|inner| op.label().is_some_and(|it| *inner == Op::Break(it)))
        };
        let is_worth_it = iterations.len() <= 1
            || (size <= self.max_size && !keeps_loops && !op.blocks().any(breaks))
            || (size <= MAX_SIZE_FOR_ARRAY && self.indexes_local_array(id));
        if is_worth_it { (size, true) } else { (once, false) }
    }

    fn size(&self, block: &Block, counters: &mut Counters, keeps_loops: &mut bool) -> usize {
        let mut size = block.nodes.len();
        for &id in &block.nodes {
            let op = &self.editor[id].op;
            let (inner, is_unrolled) = match self.iterations_of_for(id, counters) {
                Some(iterations) => self.size_if_unrolled(id, &iterations, counters),
                None => {
                    (op.blocks().map(|inner| self.size(inner, counters, keeps_loops)).sum(), false)
                }
            };
            *keeps_loops |= op.is_loop() && !is_unrolled;
            size += inner;
        }
        size
    }

    /// Unrolling would turn the indices into a small local array into constants.
    fn indexes_local_array(&self, id: NodeId) -> bool {
        let module = &*self.editor;
        let arrays = arrays_indexed_by_iteration(module, id, self.editor.written());
        arrays.into_iter().any(|array| module[array].ty.scalar_count() <= MAX_SCALARS)
    }

    /// Makes the loop a block, which a `break` of the loop leaves.
    fn expand(&mut self, id: NodeId, iterations: &[Literal]) {
        let editor = &mut self.editor;
        let (label, counter, test, mut body) = match editor.take_op(id) {
            Op::For { label, range, body } => (label, Some(range.counter), Vec::new(), body),
            Op::While { label, condition, body } => (label, None, condition.nodes, body),
            other => unreachable!("{other:?} has no known iterations"),
        };
        end_iteration_with_block(editor, &mut body, label);
        body.nodes.splice(0..0, test.iter().copied());
        let (before, mut copies) = (editor.nodes.len(), Block::default());
        for &value in iterations {
            let mut substitution = Substitution::default();
            substitution.nodes.extend(counter.map(|counter| (counter, editor.literal(value))));
            copies.nodes.extend(editor.duplicate_block(&body, &mut substitution).nodes);
        }
        copies.nodes.extend(test);
        let label = editor.any_in(&copies, &|op| *op == Op::Break(label)).then_some(label);
        editor[id].op = Op::Block { label, body: copies };
        self.budget = self.budget.saturating_sub(editor.nodes.len() - before);
        self.has_changed = true;
    }
}

/// Puts a body that has a `continue` in a block that it leaves instead, so that copies of the body
/// can follow each other.
pub(super) fn end_iteration_with_block(editor: &mut Editor<'_>, body: &mut Block, label: Label) {
    let mut jumps = Vec::new();
    editor.walk(body, &mut |id, op| jumps.extend((*op == Op::Continue(label)).then_some(id)));
    if !jumps.is_empty() {
        let label = editor.add_label("iteration");
        jumps.into_iter().for_each(|id| editor[id].op = Op::Break(label));
        let block = Op::Block { label: Some(label), body: take(body) };
        body.nodes.push(editor.leaf(block, Type::Unit));
    }
}
