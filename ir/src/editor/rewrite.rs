//! Shows a pass the nodes of a module.

use std::mem::{replace, take};

use super::Editor;
use crate::{Block, Module, NodeId};

/// A pass that decides for itself when to enter the blocks of a node.
pub(crate) trait Rewrite<'m>: Sized {
    fn editor(&mut self) -> &mut Editor<'m>;

    /// Is shown one node.
    fn node(&mut self, id: NodeId);

    /// Is called after the last node of each block.
    fn end_block(&mut self) {}

    fn block(&mut self, mut block: Block) -> Block {
        let editor = self.editor();
        let fresh = Block { nodes: Vec::with_capacity(block.nodes.len()), ..Block::default() };
        block.nodes.reverse();
        let outer =
            (replace(&mut editor.written, fresh), replace(&mut editor.pending, block.nodes));
        while let Some(id) = self.editor().next() {
            self.node(id);
        }
        self.end_block();
        let editor = self.editor();
        editor.pending = outer.1;
        let mut written = replace(&mut editor.written, outer.0);
        written.diverges |= block.diverges;
        written.result = block.result.filter(|_| !written.diverges).map(|id| editor.current(id));
        written
    }

    /// Rewrites the first or the second block of a node.
    fn block_of(&mut self, id: NodeId, position: usize) {
        let editor = self.editor();
        let (span, block) = (editor.span, editor[id].op.blocks_mut().nth(position).map(take));
        if let Some(block) = block {
            let block = self.block(block);
            let editor = self.editor();
            *editor[id].op.blocks_mut().nth(position).expect("it was taken from there") = block;
            editor.span = span;
        }
    }

    fn blocks_of(&mut self, id: NodeId) {
        (0..self.editor()[id].op.blocks().count()).for_each(|position| self.block_of(id, position));
    }

    /// Rewrites each function, and then the kernel's body.
    fn run(&mut self) {
        for index in 0..self.editor().functions.len() {
            let body = take(&mut self.editor().functions[index].body);
            self.editor().functions[index].body = self.block(body);
        }
        let body = take(&mut self.editor().body);
        self.editor().body = self.block(body);
    }
}

/// Shows `pass` every node, each after the nodes that it holds.
pub fn edit(module: &mut Module, pass: impl FnMut(&mut Editor<'_>, NodeId)) {
    struct InsideOut<'m, F>(Editor<'m>, F);

    impl<'m, F: FnMut(&mut Editor<'_>, NodeId)> Rewrite<'m> for InsideOut<'m, F> {
        fn editor(&mut self) -> &mut Editor<'m> {
            &mut self.0
        }

        fn node(&mut self, id: NodeId) {
            self.blocks_of(id);
            (self.1)(&mut self.0, id);
        }
    }

    InsideOut(Editor::new(module), pass).run();
}
