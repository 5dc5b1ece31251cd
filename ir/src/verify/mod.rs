//! Checks the rules at the head of this crate.
//!
//! - `types`: that each operation has operands of the types that it takes.
//! - `safety`: what the runtime's `unsafe` blocks rely on.

mod safety;
mod types;

use std::fmt;

pub use safety::verify_safety;

use crate::{Block, Label, Module, NodeId, Op, Root, Span, Type};

/// A rule that a module breaks, which is a fault of whatever made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub rule: &'static str,
    pub span: Span,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, at {}", self.rule, self.span)
    }
}

impl std::error::Error for Violation {}

pub fn verify(module: &Module) -> Result<(), Violation> {
    let mut verifier = Verifier {
        module,
        is_placed: vec![false; module.nodes.len()],
        is_visible: vec![false; module.nodes.len()],
        visible: Vec::new(),
        targets: Vec::new(),
        function: 0,
    };
    for body in module.bodies() {
        let inputs = module.graphics.as_ref().map_or(&[][..], |it| &it.inputs);
        let parameters =
            module.functions.get(verifier.function).map_or(inputs, |it| &it.parameters);
        parameters.iter().for_each(|&id| verifier.show(id));
        verifier.block(body)?;
        verifier.hide_since(0);
        verifier.function += 1;
    }
    Ok(())
}

struct Verifier<'m> {
    module: &'m Module,
    is_placed: Vec<bool>,
    is_visible: Vec<bool>,
    /// The values in scope, oldest first.
    visible: Vec<NodeId>,
    /// The labels in scope, each with whether it is a loop's.
    targets: Vec<(Label, bool)>,
    /// The index of the function being checked, or their count for the kernel's body.
    function: usize,
}

impl Verifier<'_> {
    fn show(&mut self, id: NodeId) {
        self.is_visible[id.index()] = true;
        self.visible.push(id);
    }

    fn hide_since(&mut self, mark: usize) {
        self.visible.drain(mark..).for_each(|id| self.is_visible[id.index()] = false);
    }

    fn can_use(&self, id: NodeId) -> bool {
        match self.module[id].op {
            Op::Address(variable) => self.is_visible[variable.index()],
            Op::Constant(_) | Op::Zero | Op::Parameter { .. } | Op::Length(_) | Op::Builtin(_) => {
                true
            }
            Op::Variable(_) | Op::Pointer => false,
            _ => self.is_visible[id.index()],
        }
    }

    /// What it computes stays in scope.
    fn block(&mut self, block: &Block) -> Result<(), Violation> {
        for (position, &id) in block.nodes.iter().enumerate() {
            let (op, span) = (&self.module[id].op, self.module[id].span);
            self.node(id, position + 1 == block.nodes.len() && block.diverges)
                .map_err(|rule| Violation { rule, span })?;
            let mark = self.visible.len();
            if let Op::For { range, .. } = op {
                self.show(range.counter);
            }
            self.targets.extend(op.label().map(|label| (label, op.is_loop())));
            for inner in op.blocks() {
                self.block(inner)?;
                if !inner.result.is_none_or(|result| self.can_use(result)) {
                    return Err(Violation { rule: "the value of a block is out of scope", span });
                }
                if matches!(op, Op::If { .. }) {
                    self.hide_since(mark);
                }
            }
            self.targets.pop_if(|_| op.label().is_some());
            self.hide_since(mark);
            self.show(id);
        }
        Ok(())
    }

    fn node(&mut self, id: NodeId, ends_block: bool) -> Result<(), &'static str> {
        let (module, op) = (self.module, &self.module[id].op);
        let mut are_in_scope = match op.place().map(|place| place.root) {
            Some(Root::Variable(variable)) => self.is_visible[variable.index()],
            _ => true,
        };
        op.for_each_operand(|operand| are_in_scope &= self.can_use(operand));
        let own = module.graphics.as_ref().map_or(&Type::Unit, |it| &it.result);
        let result = module.functions.get(self.function).map_or(own, |it| &it.result);
        let rules = [
            (!op.is_leaf(), "a leaf is in a block"),
            (!std::mem::replace(&mut self.is_placed[id.index()], true), "a node is in two places"),
            (are_in_scope, "an operand is out of scope"),
            (!op.is_jump() || ends_block, "a jump does not end its block"),
            match *op {
                Op::Break(label) => (
                    self.targets.iter().any(|&(it, _)| it == label),
                    "a `break` is outside its target",
                ),
                Op::Continue(label) => {
                    (self.targets.contains(&(label, true)), "a `continue` is outside its loop")
                }
                Op::Call { function, .. } => {
                    (function < self.function, "a function is called before it is defined")
                }
                _ => (true, ""),
            },
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => Err(rule),
            None if types::are_right(module, id, result) => Ok(()),
            None => Err("an operation has the wrong types"),
        }
    }
}
