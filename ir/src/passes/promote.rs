//! Keeps an element that a loop updates in a variable, and writes it back once, after the loop.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Options;
use crate::analysis::Writes;
use crate::editor::{Editor, Rewrite};
use crate::{BinaryOp, Label, Literal, Module, NodeId, Op, Place, Root, ScalarType, Type};

/// Each takes registers, and is compared with every other of its buffer.
const MAX_PLACES: usize = 8;

pub fn promote(module: &mut Module, options: &Options) -> bool {
    // The element is read before the loop, even if no iteration would have read it.
    if !options.checks_bounds || !module.any(Op::is_loop) {
        return false;
    }
    let mut pass = Promote { editor: Editor::new(module), has_changed: false };
    pass.run();
    pass.has_changed
}

struct Promote<'m> {
    editor: Editor<'m>,
    has_changed: bool,
}

/// One place, and the loads and stores of it in a loop.
struct Element {
    place: Place,
    accesses: Vec<NodeId>,
}

/// What a loop holds.
#[derive(Default)]
struct Contents {
    nodes: FxHashSet<NodeId>,
    labels: FxHashSet<Label>,
    /// The accesses of each root that it writes.
    roots: Vec<Vec<NodeId>>,
    /// A jump leaves it for somewhere past its end.
    is_left: bool,
    /// The only user of each node that has one.
    users: FxHashMap<NodeId, Option<NodeId>>,
}

impl<'m> Rewrite<'m> for Promote<'m> {
    fn editor(&mut self) -> &mut Editor<'m> {
        &mut self.editor
    }

    fn node(&mut self, id: NodeId) {
        let promoted = if self.editor[id].op.is_loop() { self.promote_in(id) } else { Vec::new() };
        self.blocks_of(id);
        self.editor.keep(id);
        for (place, value, is_written) in promoted {
            // Writing back what it read could undo the write of another invocation.
            let is_written = self.editor.load(is_written);
            self.editor.when(is_written, |editor| {
                let value = editor.load(value);
                editor.store(place, value);
            });
            self.has_changed = true;
        }
    }
}

impl Promote<'_> {
    /// Gives each place that is now a variable, that variable, and one that tells if it was set.
    fn promote_in(&mut self, id: NodeId) -> Vec<(Place, Place, Place)> {
        let writes = Writes::inside(&self.editor, id);
        let is_memory = |root: Root| self.editor.root_type(root).scalar().is_none();
        if writes.synchronises || !writes.roots().any(is_memory) {
            return Vec::new();
        }
        let (mut contents, mut promoted) = (Contents::of(&self.editor, id, &writes), Vec::new());
        let mut rewrites = FxHashMap::default();
        for accesses in take(&mut contents.roots).into_iter().filter(|_| !contents.is_left) {
            for element in contents.elements(&self.editor, &accesses).unwrap_or_default() {
                let loads = element
                    .accesses
                    .iter()
                    .filter(|&&it| matches!(self.editor[it].op, Op::Load(_)));
                if (1..element.accesses.len()).contains(&loads.count()) {
                    promoted.push(self.promote(element, &contents, &mut rewrites));
                }
            }
        }
        self.insert_before(id, &mut rewrites);
        promoted
    }

    /// Adds to `rewrites` the nodes that must come before each access, which it changes in place.
    fn promote(
        &mut self,
        Element { place, accesses }: Element,
        contents: &Contents,
        rewrites: &mut FxHashMap<NodeId, Vec<NodeId>>,
    ) -> (Place, Place, Place) {
        let editor = &mut self.editor;
        let (first, no) = (
            editor.load(Place { is_in_range: false, ..place.clone() }),
            editor.literal(Literal::Bool(false)),
        );
        let name = editor.root_name(place.root).to_owned();
        let value = editor.variable(&format!("{name}_element"), first);
        let is_written = editor.variable(&format!("{name}_is_written"), no);
        for &access in &accesses {
            let is_read_back = contents.is_read_back(editor, access, &place);
            let op = editor.take_op(access);
            let before = editor.statements(|editor| {
                editor[access].op = match (op, place.root) {
                    (Op::Store { op, value: stored, .. }, _) => {
                        let yes = editor.literal(Literal::Bool(true));
                        editor.store(is_written.clone(), yes);
                        Op::Store { place: value.clone(), op, value: stored }
                    }
                    // A write past the end does nothing, so a read there must not see it.
                    (Op::Load(Place { is_in_range: false, .. }), Root::Buffer(buffer))
                        if is_read_back =>
                    {
                        let len = editor.leaf(Op::Length(buffer), ScalarType::Usize.into());
                        let (is_inside, kept) = (
                            editor.binary(BinaryOp::Lt, place.indices[0], len),
                            editor.load(value.clone()),
                        );
                        Op::Copy(editor.select(is_inside, kept, first))
                    }
                    _ => Op::Load(value.clone()),
                };
            });
            rewrites.insert(access, before.nodes);
        }
        (place, value, is_written)
    }

    fn insert_before(&mut self, owner: NodeId, rewrites: &mut FxHashMap<NodeId, Vec<NodeId>>) {
        if rewrites.is_empty() {
            return;
        }
        let mut op = self.editor.take_op(owner);
        for block in op.blocks_mut() {
            for id in take(&mut block.nodes) {
                self.insert_before(id, rewrites);
                block.nodes.extend(rewrites.remove(&id).into_iter().flatten().chain([id]));
            }
        }
        self.editor[owner].op = op;
    }
}

impl Contents {
    fn of(module: &Module, id: NodeId, writes: &Writes) -> Self {
        let (mut contents, mut positions) = (Self::default(), FxHashMap::default());
        let mut visit = |id: NodeId, op: &Op| {
            contents.labels.extend(op.label());
            contents.nodes.insert(id);
            let mut note_use = |used| {
                _ = contents.users.entry(used).and_modify(|it| *it = None).or_insert(Some(id))
            };
            op.for_each_operand(&mut note_use);
            op.blocks().filter_map(|block| block.result).for_each(note_use);
            match *op {
                Op::For { range, .. } => _ = contents.nodes.insert(range.counter),
                Op::Break(label) | Op::Continue(label) => {
                    contents.is_left |= !contents.labels.contains(&label)
                }
                Op::Return(_) => contents.is_left = true,
                _ => {}
            }
            if let Some(place) = op.place().filter(|place| writes.count(place.root) > 0) {
                let position = *positions.entry(place.root).or_insert(contents.roots.len());
                if position == contents.roots.len() {
                    contents.roots.push(Vec::new());
                }
                contents.roots[position].push(id);
            }
        };
        visit(id, &module[id].op);
        module[id].op.blocks().for_each(|block| module.walk(block, &mut visit));
        contents
    }

    /// The places of one root, if the loop keeps to a few that never move and never overlap.
    fn elements(&self, module: &Module, accesses: &[NodeId]) -> Option<Vec<Element>> {
        let mut elements: Vec<Element> = Vec::new();
        for &access in accesses {
            let place = module[access].op.place()?;
            let is_fixed = place.indices.iter().all(|index| !self.nodes.contains(index))
                && !matches!(place.root, Root::Variable(variable) if self.nodes.contains(&variable));
            let is_small = matches!(module.place_type(place)?, Type::Scalar(_) | Type::Vector(..));
            if !is_fixed || !is_small || place.indices.is_empty() {
                return None;
            }
            let position = elements.iter().position(|known| known.place.indices == place.indices);
            if position.is_none() {
                let is_apart = elements.iter().all(|known| are_apart(module, &known.place, place));
                (is_apart && elements.len() < MAX_PLACES).then_some(())?;
                elements.push(Element { place: place.clone(), accesses: Vec::new() });
            }
            let last = elements.len() - 1;
            let element = &mut elements[position.unwrap_or(last)];
            element.accesses.push(access);
            element.place.is_in_range &= place.is_in_range;
        }
        Some(elements)
    }

    /// The loaded value goes anywhere but straight back to its place, as it does in `place += x`.
    fn is_read_back(&self, module: &Module, load: NodeId, place: &Place) -> bool {
        let only_user = |id: NodeId| self.users.get(&id).copied().flatten();
        let update =
            only_user(load).filter(|&it| matches!(module[it].op, Op::Binary(..) | Op::Method(..)));
        !update.and_then(only_user).is_some_and(|store| {
            matches!(&module[store].op, Op::Store { place: it, .. } if (it.root, &it.indices) == (place.root, &place.indices))
        })
    }
}

fn are_apart(module: &Module, a: &Place, b: &Place) -> bool {
    let split = |index: NodeId| match module[module.origin(index)].op {
        _ if let Some(offset) = module.known_integer(index) => (None, offset),
        Op::Binary(BinaryOp::Add, base, offset)
            if let Some(offset) = module.known_integer(offset) =>
        {
            (Some(module.origin(base)), offset)
        }
        _ => (Some(module.origin(index)), 0),
    };
    a.indices.iter().zip(&b.indices).enumerate().any(|(level, (&x, &y))| {
        let ((base, offset), (other_base, other_offset)) = (split(x), split(y));
        // Only a buffer does not bring an index that is out of range back into it.
        let is_exact = base.is_none() || (level == 0 && matches!(a.root, Root::Buffer(_)));
        is_exact && base == other_base && offset != other_offset
    })
}
