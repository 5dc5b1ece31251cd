//! Branches and loops: those whose outcome is known go, and small choices become selections.

use super::Simplify;
use crate::analysis::{Writes, is_speculable};
use crate::editor::Rewrite;
use crate::{BinaryOp, Block, Cost, Intrinsic, Label, NodeId, Op, ScalarType, Type, UnaryOp};

/// Up to this many nodes in both arms, computing both costs less than branching.
const MAX_SPECULATED: usize = 8;

impl Simplify<'_> {
    pub(super) fn branch(&mut self, id: NodeId, condition: NodeId) {
        if let Some(outcome) = self.ranges.outcome(&self.editor, condition) {
            let arm =
                self.editor[id].op.blocks_mut().nth(usize::from(!outcome)).map(std::mem::take);
            return self.splice(id, arm.unwrap_or_default());
        }
        for position in 0..2 {
            let mark = self.mark();
            self.ranges.enter(&self.editor, id, position);
            self.block_of(id, position);
            self.restore(mark);
        }
        let Op::If { mut condition, mut then, mut otherwise } = self.editor.take_op(id) else {
            return;
        };
        if let Some(selection) = self.as_selection(id, condition, [&then, &otherwise]) {
            self.editor[id].op = selection;
            return self.editor.revisit(&[then.nodes, otherwise.nodes, vec![id]].concat());
        }
        if then.is_empty() && !then.diverges && !otherwise.is_empty() {
            condition = self.emit(Op::Unary(UnaryOp::Not, condition), ScalarType::Bool.into());
            (then, otherwise) = (otherwise, then);
        }
        self.editor.keep_as(id, Op::If { condition, then, otherwise });
        self.ranges.define(&self.editor, id);
        self.ranges.leave(&self.editor, id);
    }

    /// Goes on with the nodes of a block that is sure to run, whose value is that of `id`.
    fn splice(&mut self, id: NodeId, block: Block) {
        let ty = self.editor[id].ty.clone();
        if ty != Type::Unit {
            // A block that has no value never ends, so any will do.
            let value = block.result.unwrap_or_else(|| self.editor.leaf(Op::Zero, ty));
            self.editor[id].op = Op::Copy(value);
            self.editor.revisit(&[id]);
        }
        self.editor.revisit(&block.nodes);
    }

    /// What gives the value of an `if` once both its arms have been computed, if that is better.
    fn as_selection(&self, id: NodeId, condition: NodeId, arms: [&Block; 2]) -> Option<Op> {
        let module = &*self.editor;
        let (then, otherwise) = (arms[0].result?, arms[1].result?);
        let is_cheap = |&id: &NodeId| match &module[id].op {
            Op::Load(place) => {
                module.own_variable(place.root).is_some() && place.indices.is_empty()
            }
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => false,
            Op::Method(method, _) if method.cost() != Cost::Arithmetic(1) => false,
            _ => is_speculable(module, id),
        };
        let nodes = arms.iter().flat_map(|arm| &arm.nodes);
        if arms[0].nodes.len() + arms[1].nodes.len() > MAX_SPECULATED
            || !nodes.into_iter().all(is_cheap)
        {
            return None;
        }
        matches!(module[id].ty, Type::Scalar(_) | Type::Enum(_) | Type::Vector(..))
            .then(|| Op::Intrinsic(Intrinsic::Select, vec![otherwise, then, condition]))
    }

    pub(super) fn repeat(&mut self, id: NodeId) {
        if let Op::For { range, .. } = self.editor[id].op {
            let enters = if range.inclusive { BinaryOp::Le } else { BinaryOp::Lt };
            if self.ranges.compare(&self.editor, enters, range.start, range.end) == Some(false) {
                return;
            }
        }
        // What one iteration writes, the next finds.
        self.memory.forget(&Writes::inside(&self.editor, id));
        let mark = self.mark();
        for position in 0..self.editor[id].op.blocks().count() {
            self.ranges.enter(&self.editor, id, position);
            self.block_of(id, position);
        }
        self.restore(mark);
        self.editor.keep(id);
    }

    pub(super) fn labelled(&mut self, id: NodeId, label: Option<Label>) {
        let Some(label) = label else {
            let body = self.editor[id].op.blocks_mut().next().map(std::mem::take);
            return self.splice(id, body.unwrap_or_default());
        };
        let mark = self.mark();
        self.block_of(id, 0);
        self.restore(mark);
        if let Op::Block { label: kept, .. } = &mut self.editor[id].op {
            *kept = self.broken_out_of.contains(&label).then_some(label);
        }
        self.editor.keep(id);
    }
}
