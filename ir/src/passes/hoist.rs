//! Moves what is the same in every iteration to before its loop.

use std::mem::take;

use super::Options;
use crate::analysis::{Writes, is_speculable};
use crate::editor::{Editor, Rewrite};
use crate::{Block, Module, NodeId, Op, Root, Type};

/// What leaves a loop holds a register through all of it, so only this many scalars do.
const MAX_HOISTED_SCALARS: usize = 96;

pub fn hoist(module: &mut Module, options: &Options) -> bool {
    if module.any(Op::is_loop) {
        let depths = vec![0; module.nodes.len()];
        Hoist { editor: Editor::new(module), reads_early: options.checks_bounds, depths, depth: 0 }
            .run();
    }
    false
}

struct Hoist<'m> {
    editor: Editor<'m>,
    reads_early: bool,
    /// How many loops are around each node. A counter is inside its own.
    depths: Vec<u16>,
    depth: u16,
}

impl<'m> Rewrite<'m> for Hoist<'m> {
    fn editor(&mut self) -> &mut Editor<'m> {
        &mut self.editor
    }

    fn node(&mut self, id: NodeId) {
        self.depths[id.index()] = self.depth;
        if !self.editor[id].op.is_loop() {
            self.blocks_of(id);
            return self.editor.keep(id);
        }
        self.depth += 1;
        if let Op::For { range, .. } = self.editor[id].op {
            self.depths[range.counter.index()] = self.depth;
        }
        self.blocks_of(id);
        self.depth -= 1;
        let (writes, mut budget) = (Writes::inside(&self.editor, id), MAX_HOISTED_SCALARS);
        self.take_from(id, &writes, &mut budget);
        self.editor.keep(id);
    }
}

impl Hoist<'_> {
    /// Moves the invariant nodes of a node's blocks to before the loop that is being looked at.
    fn take_from(&mut self, owner: NodeId, writes: &Writes, budget: &mut usize) {
        let mut op = self.editor.take_op(owner);
        for Block { nodes, .. } in op.blocks_mut() {
            for id in take(nodes) {
                let scalars = self.editor[id].ty.scalar_count();
                if scalars <= *budget && self.is_invariant(id, writes) {
                    *budget -= scalars;
                    self.depths[id.index()] = self.depth;
                    self.editor.keep(id);
                    continue;
                }
                // What an inner loop still holds was not worth moving out of that one.
                if matches!(self.editor[id].op, Op::If { .. } | Op::Block { .. }) {
                    self.take_from(id, writes, budget);
                }
                nodes.push(id);
            }
        }
        self.editor[owner].op = op;
    }

    fn is_invariant(&self, id: NodeId, writes: &Writes) -> bool {
        let (module, op) = (&*self.editor, &self.editor[id].op);
        let is_outside = |id: NodeId| self.depths[id.index()] <= self.depth;
        let mut can_move = match op {
            Op::Load(place) => {
                !writes.may_change(module, place.root)
                    && match place.root {
                        Root::Variable(variable) => {
                            is_outside(variable) && (self.reads_early || place.indices.is_empty())
                        }
                        Root::Buffer(_) | Root::Shared(_) | Root::Table(_) => self.reads_early,
                    }
            }
            _ => is_speculable(module, id),
        };
        op.for_each_operand(|operand| can_move &= is_outside(operand));
        can_move && !matches!(module[id].ty, Type::Cooperative(_))
    }
}
