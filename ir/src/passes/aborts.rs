//! Spells out what follows a failed assertion, so that no later pass needs to know.

use std::mem::take;

use super::Options;
use crate::editor::{Editor, Rewrite};
use crate::{Module, NodeId, Op, Type};

/// The function returns zeros. In a cooperative kernel it goes on, since others wait for it.
pub fn lower_aborts(module: &mut Module, _: &Options) -> bool {
    if module.messages.is_empty() {
        return false;
    }
    let goes_on = module.is_cooperative();
    let mut pass = Aborts { editor: Editor::new(module), goes_on, result: Type::Unit };
    for index in 0..pass.editor.functions.len() {
        pass.result = pass.editor.functions[index].result.clone();
        let body = take(&mut pass.editor.functions[index].body);
        pass.editor.functions[index].body = pass.block(body);
    }
    let body = take(&mut pass.editor.body);
    pass.result = Type::Unit;
    pass.editor.body = pass.block(body);
    true
}

struct Aborts<'m> {
    editor: Editor<'m>,
    goes_on: bool,
    /// What the function being rewritten gives.
    result: Type,
}

impl<'m> Rewrite<'m> for Aborts<'m> {
    fn editor(&mut self) -> &mut Editor<'m> {
        &mut self.editor
    }

    fn node(&mut self, id: NodeId) {
        self.blocks_of(id);
        if self.editor[id].op != Op::Abort {
            self.editor.keep(id);
        } else if !self.goes_on {
            let zero = (self.result != Type::Unit)
                .then(|| self.editor.leaf(Op::Zero, self.result.clone()));
            self.editor.keep_as(id, Op::Return(zero));
        }
    }
}
