//! Changes a module in place, one block at a time.
//!
//! A pass is shown each node of a block in order, with its operands already replaced. It keeps the
//! node, replaces it or drops it, and may add others first. What follows a jump is dropped.
//!
//! - `rewrite`: the order in which a pass sees the nodes.
//! - `nodes`, `parts`, `blocks`: writing new code.

mod blocks;
mod nodes;
mod parts;
mod rewrite;

use std::mem::{replace, take};
use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;

pub(crate) use rewrite::Rewrite;
pub use rewrite::edit;

use crate::{Block, Label, Module, NodeId, Op, Place, Root, Span};

/// A module, and the block of it that is being written.
pub struct Editor<'m> {
    module: &'m mut Module,
    written: Block,
    /// The nodes of the block that the pass has yet to see, last first.
    pending: Vec<NodeId>,
    replacements: Vec<Option<NodeId>>,
    /// That of the node being shown, which new nodes take.
    span: Span,
}

/// What the nodes and labels of some code stand for in one copy of it.
#[derive(Default)]
pub(crate) struct Substitution {
    pub nodes: FxHashMap<NodeId, NodeId>,
    labels: FxHashMap<Label, Label>,
}

impl Substitution {
    pub fn of(&self, id: NodeId) -> NodeId {
        self.nodes.get(&id).copied().unwrap_or(id)
    }
}

impl Deref for Editor<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}

/// Keeping, replacing and copying the nodes that exist.
impl<'m> Editor<'m> {
    pub fn new(module: &'m mut Module) -> Self {
        let (replacements, span) = (vec![None; module.nodes.len()], Span::Rust(module.location));
        Self { module, written: Block::default(), pending: Vec::new(), replacements, span }
    }

    fn next(&mut self) -> Option<NodeId> {
        let id = self.pending.pop().filter(|_| !self.written.diverges)?;
        let (node, replacements) = (&mut self.module[id], &self.replacements);
        node.op
            .replace_operands(|it| replacements.get(it.index()).copied().flatten().unwrap_or(it));
        self.span = node.span;
        Some(id)
    }

    /// What stands for a value now.
    pub(crate) fn current(&self, id: NodeId) -> NodeId {
        self.replacements.get(id.index()).copied().flatten().unwrap_or(id)
    }

    /// The nodes of the block so far.
    pub(crate) fn written(&self) -> &[NodeId] {
        &self.written.nodes
    }

    /// Nothing that is added to the block could run.
    pub fn has_diverged(&self) -> bool {
        self.written.diverges
    }

    /// Adds a node to the end of the block.
    pub fn keep(&mut self, id: NodeId) {
        // A `while` whose condition always jumps has no value to test, and no body that can run.
        if let Op::While { label, condition, .. } = &mut self.module[id].op
            && condition.diverges
        {
            self.module[id].op = Op::Loop { label: *label, body: take(condition) };
        }
        let op = &self.module[id].op;
        self.written.diverges |= op.is_jump()
            || matches!(op, Op::If { .. } | Op::Block { label: None, .. })
                && op.blocks().all(|block| block.diverges);
        self.written.nodes.push(id);
    }

    /// Keeps a node, with another operation.
    pub fn keep_as(&mut self, id: NodeId, op: Op) {
        self.module[id].op = op;
        self.keep(id);
    }

    /// Later nodes use `by` in place of `id`.
    pub(crate) fn replace(&mut self, id: NodeId, by: NodeId) {
        if self.replacements.len() <= id.index() {
            self.replacements.resize(self.module.nodes.len(), None);
        }
        self.replacements[id.index()] = Some(by);
        if self[by].name.is_none() && !self[by].op.is_leaf() {
            self[by].name = self[id].name.clone();
        }
    }

    /// As `replace`, except that a `let` of the user's stays.
    pub fn redefine(&mut self, id: NodeId, value: NodeId) {
        if self[id].is_declared {
            self.keep_as(id, Op::Copy(value))
        } else {
            self.replace(id, value)
        }
    }

    /// Has the pass see these nodes next.
    pub(crate) fn revisit(&mut self, nodes: &[NodeId]) {
        self.pending.extend(nodes.iter().rev());
    }

    /// Takes an operation out of its node, which is then in no block.
    pub(crate) fn take_op(&mut self, id: NodeId) -> Op {
        replace(&mut self[id].op, Op::Zero)
    }

    /// A copy of a node and of all that it holds, which is in no block yet.
    pub(crate) fn duplicate(&mut self, id: NodeId, substitution: &mut Substitution) -> NodeId {
        let mut node = self[id].clone();
        node.op.replace_operands(|operand| match self[operand].op {
            Op::Address(variable) => {
                let ty = self[operand].ty.clone();
                self.leaf(Op::Address(substitution.of(variable)), ty)
            }
            _ => substitution.of(operand),
        });
        if let Some(Place { root: Root::Variable(variable), .. }) = node.op.place_mut() {
            *variable = substitution.of(*variable);
        }
        if let Some(label) = node.op.label() {
            let name = self.labels[label.0].clone();
            substitution.labels.insert(label, Label(self.labels.len()));
            self.labels.push(name);
        }
        if let Some(label) = node.op.label_mut() {
            *label = substitution.labels.get(label).copied().unwrap_or(*label);
        }
        if let Op::For { range, .. } = &mut node.op {
            range.counter = self.duplicate(range.counter, substitution);
        }
        node.op.blocks_mut().for_each(|block| *block = self.duplicate_block(block, substitution));
        node.known = node.known.or_else(|| self.known_value(&node.op, &node.ty));
        let copy = NodeId(self.nodes.len() as u32);
        self.nodes.push(node);
        substitution.nodes.insert(id, copy);
        copy
    }

    pub(crate) fn duplicate_block(
        &mut self,
        block: &Block,
        substitution: &mut Substitution,
    ) -> Block {
        let nodes = block.nodes.iter().map(|&id| self.duplicate(id, substitution)).collect();
        Block {
            nodes,
            result: block.result.map(|id| substitution.of(id)),
            diverges: block.diverges,
        }
    }
}
