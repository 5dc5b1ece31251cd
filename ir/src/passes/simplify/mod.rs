//! One walk that propagates constants, folds what the ranges decide, and reuses each value that is
//! already at hand. These feed each other, so separate passes would have to be repeated.
//!
//! - `algebra`: the rules for operators, casts, methods and parts.
//! - `memory`: what each place is known to hold.
//! - `control`: branches and loops.

mod algebra;
mod control;
mod memory;

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Options;
use crate::analysis::{Effect, Ranges, own_effect};
use crate::editor::{Editor, Rewrite};
use crate::{Label, Literal, Module, NodeId, Op, ScalarType, Type};

pub fn simplify(module: &mut Module, _: &Options) -> bool {
    let mut pass = Simplify {
        memory: memory::Memory::new(module),
        editor: Editor::new(module),
        ranges: Ranges::default(),
        constants: FxHashMap::default(),
        inputs: FxHashMap::default(),
        computed: FxHashMap::default(),
        added: Vec::new(),
        broken_out_of: FxHashSet::default(),
    };
    pass.merge_leaves();
    pass.run();
    false
}

struct Simplify<'m> {
    editor: Editor<'m>,
    ranges: Ranges,
    memory: memory::Memory,
    /// The one leaf that stands for each constant.
    constants: FxHashMap<Literal, NodeId>,
    /// The one leaf that stands for each parameter, length and id.
    inputs: FxHashMap<Op, NodeId>,
    /// The pure nodes that are in scope, by the hashes of their operations.
    computed: FxHashMap<u64, NodeId>,
    /// The keys of `computed`, oldest first.
    added: Vec<u64>,
    broken_out_of: FxHashSet<Label>,
}

/// The start of a scope, at whose end all that was learnt in it is forgotten.
#[derive(Clone, Copy)]
struct Mark {
    ranges: usize,
    memory: usize,
    computed: usize,
}

impl<'m> Rewrite<'m> for Simplify<'m> {
    fn editor(&mut self) -> &mut Editor<'m> {
        &mut self.editor
    }

    fn node(&mut self, id: NodeId) {
        let node = &self.editor[id];
        if let Some(literal) = node.known {
            return self.become_constant(id, literal);
        }
        match node.op {
            Op::Check(..) => {}
            Op::Copy(value) => self.editor.replace(id, value),
            Op::Variable(first) => self.declare(id, first),
            Op::Load(_) => self.load(id),
            Op::Store { .. } => self.store(id),
            Op::If { condition, .. } => self.branch(id, condition),
            Op::For { .. } | Op::While { .. } | Op::Loop { .. } => self.repeat(id),
            Op::Block { label, .. } => self.labelled(id, label),
            Op::Break(label) => {
                self.broken_out_of.insert(label);
                self.editor.keep(id);
            }
            ref op if own_effect(&self.editor, op) == Effect::Acts => self.act(id),
            _ => match self.rewritten(id) {
                Some(value) => self.editor.replace(id, value),
                None => self.reuse_or_keep(id),
            },
        }
    }
}

impl Simplify<'_> {
    /// Makes equal leaves one node, so that operations on them are equal too.
    fn merge_leaves(&mut self) {
        for id in (0..self.editor.nodes.len() as u32).map(NodeId) {
            let node = &self.editor[id];
            let first = match (&node.op, &node.ty) {
                (&Op::Constant(literal), Type::Scalar(_)) => {
                    *self.constants.entry(literal).or_insert(id)
                }
                (Op::Zero, &Type::Scalar(ty)) => self.integer(0, ty),
                (Op::Parameter { .. } | Op::Length(_) | Op::Builtin(_), _) => {
                    *self.inputs.entry(node.op.clone()).or_insert(id)
                }
                _ => continue,
            };
            self.editor.replace(id, first);
        }
    }

    fn constant(&mut self, literal: Literal) -> NodeId {
        *self.constants.entry(literal).or_insert_with(|| self.editor.literal(literal))
    }

    fn integer(&mut self, value: i128, ty: ScalarType) -> NodeId {
        self.constant(Literal::from_integer(value, ty))
    }

    /// A constant of a scalar type, or of an enum.
    fn constant_of(&mut self, ty: &Type, literal: Literal) -> NodeId {
        match ty {
            Type::Enum(_) => self.editor.leaf(Op::Constant(literal), ty.clone()),
            _ => self.constant(literal),
        }
    }

    fn become_constant(&mut self, id: NodeId, literal: Literal) {
        let constant = self.constant_of(&self.editor[id].ty.clone(), literal);
        self.editor.replace(id, constant);
    }

    /// Adds a node, simplified as any other is.
    fn emit(&mut self, op: Op, ty: Type) -> NodeId {
        let id = self.editor.leaf(op, ty);
        self.node(id);
        self.editor.current(id)
    }

    fn reuse_or_keep(&mut self, id: NodeId) {
        let node = &self.editor[id];
        let key = FxBuildHasher.hash_one((&node.op, node.ty.scalar()));
        let earlier = self.computed.get(&key).copied();
        if let Some(earlier) =
            earlier.filter(|&it| self.editor[it].op == node.op && self.editor[it].ty == node.ty)
        {
            return self.editor.replace(id, earlier);
        }
        self.ranges.define(&self.editor, id);
        if let Type::Scalar(ty) = node.ty
            && !ty.is_float()
            && let Some(value) = self.ranges.interval(&self.editor, id).value()
        {
            return self.become_constant(id, Literal::from_integer(value, ty));
        }
        if earlier.is_none() {
            self.computed.insert(key, id);
            self.added.push(key);
        }
        self.editor.keep(id);
    }

    fn mark(&self) -> Mark {
        Mark { ranges: self.ranges.mark(), memory: self.memory.mark(), computed: self.added.len() }
    }

    fn restore(&mut self, mark: Mark) {
        self.ranges.restore(mark.ranges);
        self.memory.restore(mark.memory);
        self.added.drain(mark.computed..).for_each(|key| _ = self.computed.remove(&key));
    }
}
