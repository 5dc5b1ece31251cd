//! Reverses a loop, from its last iteration to its first.
//!
//! If an iteration needs nothing that an earlier one left, as in a sum, that is all. Otherwise it
//! starts from a checkpoint. The state before iteration `k` is kept in the slot whose number is
//! that of the zeros at the end of `k`. So 33 slots serve any loop, and `n` iterations take about
//! `n * log2(n) / 2` more to recompute.

use super::prune::Roots;
use super::reverser::Reverser;
use super::state::{restore, save, saved_type};
use crate::gradient::flatten::split_exit;
use crate::gradient::order::written;
use crate::{BinaryOp, Block, Editor, Method, NodeId, Op, Place, Range, Root, ScalarType, Type};
use BinaryOp::{Add, BitAnd, Div, Eq, Le, Lt, Mul, Sub};

/// What has more scalars is not copied to checkpoints. The values that are read from it are logged.
const MAX_CHECKPOINTED: usize = 128;

impl Reverser<'_> {
    pub fn reverse_loop(&mut self, id: NodeId) {
        let op = self.on_replayed(id);
        let body = op.blocks().next().expect("a loop has a body");
        let ((nodes, done), is_uniform) = (split_exit(&self.editor, body), self.is_uniform(body));
        let range = if let Op::For { range, .. } = op { Some(range) } else { None };
        let whole =
            range.filter(|it| done.is_none() && self.editor.scalar_of(it.counter).words() == 1);
        let count = whole.map_or(self.iterations[&id], |range| count(&mut self.editor, range));
        let [current, earlier] = ["iteration", "earlier"].map(|name| self.editor.counter(name));

        let mut own_counter = None;
        let mut reversed = self.nested(|it| {
            own_counter = range.map(|range| it.enter(range, current));
            it.reverse_block(nodes, None, is_uniform);
        });
        let advance = self.nested(|it| {
            range.map(|range| it.enter(range, earlier));
            it.replay_all(nodes);
        });
        let changed = written(&self.editor, &advance);
        let needed = Roots::from_iter(
            self.prune(&mut reversed, Roots::default()).intersection(&changed).copied(),
        );
        let first = self.editor.index(0);
        if needed.is_empty() {
            match (whole, own_counter) {
                (Some(range), Some(counter))
                    if self.editor.known_integer(range.step) == Some(1) =>
                {
                    self.count_backwards(range, counter, reversed);
                }
                _ => _ = self.editor.range_loop((current, first, count), true, reversed),
            }
            return;
        }

        let mut from = first;
        let start = self.nested(|it| from = last_checkpoint(&mut it.editor, current, count));
        let mut catch_up =
            self.nested(|it| _ = it.editor.range_loop((earlier, from, current), false, advance));
        let read = self.prune(&mut catch_up, needed);
        let state = self.savable(read.intersection(&changed).copied(), is_uniform);
        let is_large =
            |root: &&Root| saved_type(&self.editor, **root).scalar_count() > MAX_CHECKPOINTED;
        let large = Vec::from_iter(state.iter().filter(is_large).map(|root| self.originals[root]));
        self.too_costly.extend(large);

        let most = range.and_then(|range| most_iterations(&self.editor, range));
        let (editor, slots) =
            (&mut self.editor, most.map_or(32, |it| it.max(1).ilog2() as usize + 1) + 1);
        let checkpoints = Checkpoints::new(editor, &state, slots);
        checkpoints.keep(editor, first);
        let keeping = editor.statements(|editor| {
            let next = editor.binary_with(Add, earlier, 1);
            checkpoints.keep(editor, next);
        });
        let inner = catch_up.nodes.iter().copied().find(|&it| editor[it].op.is_loop());
        if let Some(body) = inner.and_then(|it| editor[it].op.blocks_mut().next()) {
            body.nodes.extend(keeping.nodes);
        }
        let body = editor.statements(|editor| {
            editor.append(start);
            checkpoints.resume(editor, from);
            editor.append(catch_up);
            editor.append(reversed);
        });
        editor.range_loop((current, first, count), true, body);
    }

    /// Gives the counter the value that it has in this iteration.
    fn enter(&mut self, range: Range, iteration: NodeId) -> NodeId {
        let editor = &mut self.editor;
        let (ty, [start, last, step]) =
            (editor.scalar_of(range.counter), unsigned_bounds(editor, range));
        let iteration = editor.cast(iteration, ty.sized().unsigned());
        let moved = if editor.known_integer(step) == Some(1) {
            iteration
        } else {
            editor.binary(Mul, iteration, step)
        };
        let value = if range.reverse {
            editor.binary(Sub, last, moved)
        } else {
            editor.binary(Add, start, moved)
        };
        let held = editor.cast(value, ty.sized());
        let (value, name) = (editor.cast(held, ty), editor.name_of(range.counter).to_owned());
        let counter = editor.declare(&name, value);
        self.replayed.insert(range.counter, counter);
        counter
    }

    /// The same `for` in the other direction. `counter` is what `enter` has made in its body.
    fn count_backwards(&mut self, range: Range, counter: NodeId, mut body: Block) {
        let editor = &mut self.editor;
        body.nodes.retain(|&id| id != counter);
        (editor[counter].op, editor[counter].is_declared) = (Op::Bound, false);
        // What computed the counter from the number of the iteration is left with no use.
        self.prune(&mut body, Roots::default());
        let (label, range) =
            (self.editor.add_label(""), Range { counter, reverse: !range.reverse, ..range });
        self.editor.push(Op::For { label, range, body }, Type::Unit);
    }
}

/// The least value, the greatest and the step, with which arithmetic wraps.
fn unsigned_bounds(editor: &mut Editor<'_>, range: Range) -> [NodeId; 3] {
    let [start, end, step] = [range.start, range.end, range.step].map(|id| {
        let held = editor.scalar_of(id).sized();
        let value = editor.cast(id, held);
        editor.cast(value, held.unsigned())
    });
    let one = editor.integer(1, editor.scalar_of(step));
    let last = if range.inclusive { end } else { editor.binary(Sub, end, one) };
    [start, last, editor.method(Method::max, &[step, one])]
}

/// The iterations of a `for` that has no `break`.
fn count(editor: &mut Editor<'_>, range: Range) -> NodeId {
    let [start, last, step] = unsigned_bounds(editor, range);
    let mut steps = editor.binary(Sub, last, start);
    if editor.known_integer(step) != Some(1) {
        steps = editor.binary(Div, steps, step);
    }
    let [start, end] =
        [range.start, range.end].map(|id| editor.cast(id, editor.scalar_of(id).sized()));
    let runs = editor.binary(if range.inclusive { Le } else { Lt }, start, end);
    let (count, none) = (editor.binary_with(Add, steps, 1), editor.index(0));
    match editor.known_bool(runs) {
        Some(runs) => {
            if runs {
                count
            } else {
                none
            }
        }
        None => editor.select(runs, count, none),
    }
}

fn most_iterations(editor: &Editor<'_>, range: Range) -> Option<u32> {
    let [start, end, step] =
        [range.start, range.end, range.step].map(|id| editor.known_integer(id));
    range.iterations([start?, end?, step?])[2].try_into().ok()
}

/// The latest iteration up to `current` whose state is kept. None is before the loop has run once.
fn last_checkpoint(editor: &mut Editor<'_>, current: NodeId, count: NodeId) -> NodeId {
    let next = editor.binary_with(Add, current, 1);
    let (is_last, first) = (editor.binary(Eq, next, count), editor.index(0));
    let kept = editor.binary(BitAnd, next, current);
    let from = editor.select(is_last, first, kept);
    editor.declare("checkpoint", from)
}

struct Checkpoints<'r> {
    state: &'r [Root],
    /// One for each part of the state.
    arrays: Vec<Place>,
    slots: usize,
}

impl<'r> Checkpoints<'r> {
    fn new(editor: &mut Editor<'_>, state: &'r [Root], slots: usize) -> Self {
        let arrays = state.iter().map(|&root| {
            let name = format!("{}_checkpoints", editor.root_name(root));
            editor.zeroed(&name, &Type::array(saved_type(editor, root), slots))
        });
        Self { state, arrays: arrays.collect(), slots }
    }

    /// Iteration 0 has the last.
    fn slot(&self, editor: &mut Editor<'_>, iteration: NodeId) -> NodeId {
        let last = editor.index(self.slots - 1);
        if editor.known_integer(iteration) == Some(0) {
            return last;
        }
        let zeros = editor
            .push(Op::Method(Method::trailing_zeros, vec![iteration]), ScalarType::U32.into());
        editor.method(Method::min, &[zeros, last])
    }

    fn keep(&self, editor: &mut Editor<'_>, iteration: NodeId) {
        let (slot, values) = (self.slot(editor, iteration), save(editor, self.state));
        self.arrays
            .iter()
            .zip(values)
            .for_each(|(array, value)| editor.store(array.at(slot), value));
    }

    fn resume(&self, editor: &mut Editor<'_>, iteration: NodeId) {
        let slot = self.slot(editor, iteration);
        let values = Vec::from_iter(self.arrays.iter().map(|array| editor.load(array.at(slot))));
        restore(editor, self.state, &values);
    }
}
