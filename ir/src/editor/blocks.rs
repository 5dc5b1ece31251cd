//! Writes blocks, branches and loops.

use std::mem::{replace, take};

use super::Editor;
use crate::{Block, Label, NodeId, Op, Range, ScalarType, Type};

impl Editor<'_> {
    /// The nodes that `write` adds, as a block of their own.
    pub fn nested(&mut self, write: impl FnOnce(&mut Self) -> Option<NodeId>) -> Block {
        let outer = self.open();
        let result = write(self);
        Block { result, ..self.close(outer) }
    }

    /// As `nested`, for a block with no value.
    pub(crate) fn statements(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        self.nested(|editor| {
            write(editor);
            None
        })
    }

    /// Starts a block, and gives the one that was being written.
    pub fn open(&mut self) -> Block {
        take(&mut self.written)
    }

    /// Gives the block that was being written, and goes on with `outer`.
    pub fn close(&mut self, outer: Block) -> Block {
        replace(&mut self.written, outer)
    }

    pub(crate) fn append(&mut self, block: Block) {
        block.nodes.into_iter().for_each(|id| self.keep(id));
    }

    /// `if condition { then }`
    pub fn when(&mut self, condition: NodeId, then: impl FnOnce(&mut Self)) {
        match self.known_bool(condition) {
            Some(true) => then(self),
            Some(false) => {}
            None => {
                let then = self.statements(then);
                self.push(Op::If { condition, then, otherwise: Block::default() }, Type::Unit);
            }
        }
    }

    /// `if condition { break; }`
    pub(crate) fn exit(&mut self, label: Label, condition: NodeId) {
        let then = self.statements(|editor| _ = editor.push(Op::Break(label), Type::Unit));
        self.push(Op::If { condition, then, otherwise: Block::default() }, Type::Unit);
    }

    /// `for name in 0..end { body }`
    pub fn count_to(
        &mut self,
        (label, name): (Label, &str),
        end: NodeId,
        body: impl FnOnce(&mut Self, NodeId),
    ) {
        let ty = self.scalar_of(end);
        let (counter, start, step) =
            (self.leaf(Op::Bound, ty.into()), self.integer(0, ty), self.integer(1, ty.unsigned()));
        self[counter].name = Some(name.into());
        let range = Range { counter, start, end, step, inclusive: false, reverse: false };
        let body = self.statements(|editor| body(editor, counter));
        self.push(Op::For { label, range, body }, Type::Unit);
    }

    /// `for k in 0..len { body }`
    pub(crate) fn repeat(&mut self, len: usize, body: impl FnOnce(&mut Self, NodeId)) {
        if len == 1 {
            let only = self.index(0);
            return body(self, only);
        }
        let (label, end) = (self.add_label(""), self.index(len));
        self.count_to((label, "k"), end, body);
    }

    pub(crate) fn counter(&mut self, name: &str) -> NodeId {
        let id = self.leaf(Op::Bound, ScalarType::U32.into());
        self[id].name = Some(name.into());
        id
    }

    /// `for name in start..end { body }`, or the same from the last to the first.
    pub(crate) fn range_loop(
        &mut self,
        (counter, start, end): (NodeId, NodeId, NodeId),
        reverse: bool,
        body: Block,
    ) -> NodeId {
        let (label, step) = (self.add_label(""), self.index(1));
        let range = Range { counter, start, end, step, inclusive: false, reverse };
        self.push(Op::For { label, range, body }, Type::Unit)
    }
}
