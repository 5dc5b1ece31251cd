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

/// How a loop runs.
struct Iterations {
    /// A `for`'s counter, or the load of a variable that ends a `while`.
    counter: NodeId,
    /// The counter's value in each iteration.
    values: Vec<Literal>,
    /// The condition of a `while` that has other tests too, and so may end sooner.
    early_exit: Option<NodeId>,
}

impl<'m> Rewrite<'m> for Unroll<'m> {
    fn editor(&mut self) -> &mut Editor<'m> {
        &mut self.editor
    }

    /// Outer loops go first, since their counters may bound the inner ones.
    fn node(&mut self, id: NodeId) {
        if let Some(iterations) = self.iterations(id, self.editor.written(), &Vec::new())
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
    /// `before` are the nodes before the loop in its block.
    fn iterations(&self, id: NodeId, before: &[NodeId], counters: &Counters) -> Option<Iterations> {
        let module = &*self.editor;
        let outer = |id| counters.iter().find(|(it, _)| *it == id).map(|&(_, value)| value);
        match module[id].op {
            Op::For { range, .. } => {
                let bound = |id| evaluate(module, id, &mut { outer })?.integer();
                let [first, step, count] =
                    range.iterations([bound(range.start)?, bound(range.end)?, bound(range.step)?]);
                let value = |k| {
                    Literal::from_integer(first + k * step, self.editor.scalar_of(range.counter))
                };
                let values =
                    (count <= MAX_ITERATIONS as i128).then(|| (0..count).map(value).collect())?;
                Some(Iterations { counter: range.counter, values, early_exit: None })
            }
            Op::While { ref condition, .. } => {
                let whole = condition.result.filter(|_| !module.any_in(condition, &Op::is_jump))?;
                let (mut tests, inductions) = (vec![(whole, true)], inductions(module, id));
                for_each_implied(module, whole, true, |test, outcome| tests.push((test, outcome)));
                tests.iter().take(MAX_TESTS).find_map(|&test| {
                    inductions.iter().find_map(|&induction| {
                        let values = values_while(module, induction, test, before, &outer)?;
                        let early_exit = (test.0 != whole).then_some(whole);
                        Some(Iterations { counter: induction.current, values, early_exit })
                    })
                })
            }
            _ => None,
        }
    }

    /// About how many nodes a loop becomes, and whether it is worth unrolling.
    fn size_if_unrolled(
        &self,
        id: NodeId,
        Iterations { counter, values, early_exit }: &Iterations,
        counters: &mut Counters,
    ) -> (usize, bool) {
        let (op, outer) = (&self.editor[id].op, counters.len());
        counters.extend(values.get(values.len() / 2).map(|&middle| (*counter, middle)));
        let (mut once, mut keeps_loops) = (0, false);
        op.blocks().for_each(|block| once += self.size(block, counters, &mut keeps_loops));
        counters.truncate(outer);

        let size = once.saturating_mul(values.len());
        let breaks = |block| {
            self.editor.any_in(block, &|inner| op.label().is_some_and(|it| *inner == Op::Break(it)))
        };
        let is_short = size <= self.max_size && !keeps_loops && !op.blocks().any(breaks);
        let is_worth_it = (early_exit.is_none() && (values.len() <= 1 || is_short))
            || (size <= MAX_SIZE_FOR_ARRAY && self.indexes_local_array(id));
        if is_worth_it { (size, true) } else { (once, false) }
    }

    fn size(&self, block: &Block, counters: &mut Counters, keeps_loops: &mut bool) -> usize {
        let mut size = block.nodes.len();
        for (position, &id) in block.nodes.iter().enumerate() {
            let op = &self.editor[id].op;
            let (inner, is_unrolled) = match self.iterations(id, &block.nodes[..position], counters)
            {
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
    fn expand(&mut self, id: NodeId, iterations: &Iterations) {
        let editor = &mut self.editor;
        let (label, counter, test, mut body) = match editor.take_op(id) {
            Op::For { label, range, body } => (label, Some(range.counter), Vec::new(), body),
            Op::While { label, condition, body } => (label, None, condition.nodes, body),
            other => unreachable!("{other:?} has no known iterations"),
        };
        end_iteration_with_block(editor, &mut body, label);
        if let Some(goes_on) = iterations.early_exit {
            let exit = editor.statements(|editor| {
                let is_done = editor.not(goes_on);
                editor.when(is_done, |editor| _ = editor.push(Op::Break(label), Type::Unit));
            });
            body.nodes.splice(0..0, exit.nodes);
        }
        body.nodes.splice(0..0, test.iter().copied());
        let (before, mut copies) = (editor.nodes.len(), Block::default());
        for &value in &iterations.values {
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

/// The values that a variable takes for as long as a test has this outcome. `outer` gives the
/// counters of the loops around this one.
fn values_while(
    module: &Module,
    induction: Induction,
    (test, outcome): (NodeId, bool),
    before: &[NodeId],
    outer: &dyn Fn(NodeId) -> Option<Literal>,
) -> Option<Vec<Literal>> {
    let first = value_after(module, before, induction.variable)?;
    let (mut value, mut values) = (evaluate(module, first, &mut { outer })?, Vec::new());
    while values.len() <= MAX_ITERATIONS {
        let mut input = |id| if id == induction.current { Some(value) } else { outer(id) };
        if evaluate(module, test, &mut input)? != Literal::Bool(outcome) {
            return Some(values);
        }
        let next = evaluate(module, induction.next, &mut input)?;
        values.push(std::mem::replace(&mut value, next));
    }
    None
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
