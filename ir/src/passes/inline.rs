//! Replaces each call with the body of its function.

use std::mem::take;

use super::{Options, Output};
use crate::analysis::cost::{inlined_extents, size};
use crate::editor::{Editor, Rewrite, Substitution};
use crate::{Block, Label, Module, NodeId, Op, Place, Type};

/// A kernel may grow by this many nodes, and by [`GROWTH`] times its own size. Calls can nest so
/// that inlining them all would make a small kernel enormous.
const ALLOWANCE: usize = 32 << 10;
const GROWTH: usize = 8;
/// Leaves room for the blocks that other passes add, below WGSL's limit.
const MAX_DEPTH: usize = 64;

/// For the CPU it inlines every call, so the caller must have checked the size of the result.
pub fn inline(module: &mut Module, options: &Options) -> bool {
    if module.functions.is_empty() {
        return false;
    }
    let (budget, max_depth) = match options.output {
        Output::Wgsl => (ALLOWANCE + GROWTH * module.nodes.len(), MAX_DEPTH),
        Output::Cpu => (usize::MAX, usize::MAX),
    };
    let extents = inlined_extents(module);
    let sizes = module.functions.iter().map(|function| size(module, &function.body)).collect();
    let mut pass = Inline {
        editor: Editor::new(module),
        extents,
        sizes,
        budget,
        depth: 0,
        max_depth,
        keeps_calls: false,
    };
    let body = take(&mut pass.editor.body);
    pass.editor.body = pass.block(body);
    if !pass.keeps_calls {
        module.functions.clear();
    }
    true
}

struct Inline<'m> {
    editor: Editor<'m>,
    /// The size and depth of each function, with all that it calls.
    extents: Vec<(usize, usize)>,
    /// The size of each function alone.
    sizes: Vec<usize>,
    budget: usize,
    depth: usize,
    max_depth: usize,
    keeps_calls: bool,
}

impl<'m> Rewrite<'m> for Inline<'m> {
    fn editor(&mut self) -> &mut Editor<'m> {
        &mut self.editor
    }

    fn node(&mut self, id: NodeId) {
        match self.editor[id].op {
            Op::Call { function, ref arguments } => {
                let (size, depth) = self.extents[function];
                if size <= self.budget && self.depth + depth < self.max_depth {
                    self.budget -= self.sizes[function];
                    return self.expand(id, function, arguments.clone());
                }
                self.keeps_calls = true;
            }
            _ => {
                self.depth += 1;
                self.blocks_of(id);
                self.depth -= 1;
            }
        }
        self.editor.keep(id);
    }
}

impl Inline<'_> {
    /// The copy is visited next, so a long chain of calls takes no stack.
    fn expand(&mut self, call: NodeId, function: usize, arguments: Vec<NodeId>) {
        let (editor, mut substitution) = (&mut self.editor, Substitution::default());
        let function = editor.functions[function].clone();
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            let name = editor[parameter].name.clone();
            let stand_in = match editor[argument].op {
                Op::Address(variable) => variable,
                // The checked device names an array by what the function calls it.
                _ => editor.push(Op::Copy(argument), editor[argument].ty.clone()),
            };
            editor[stand_in].name = editor[stand_in].name.take().or(name);
            substitution.nodes.insert(parameter, stand_in);
        }
        let mut body = editor.duplicate_block(&function.body, &mut substitution);
        let gives_value = function.result != Type::Unit;
        let zero = gives_value.then(|| editor.leaf(Op::Zero, function.result.clone()));

        let last = body.nodes.pop_if(|last| matches!(editor[*last].op, Op::Return(_)));
        let (nodes, value) = if editor.any_in(&body, &|op| matches!(op, Op::Return(_))) {
            body.nodes.extend(last);
            let (label, result) = (
                editor.add_label(&function.name),
                zero.map(|zero| editor.variable("result", zero)),
            );
            redirect_returns(editor, &mut body, label, result.as_ref());
            (
                vec![editor.leaf(Op::Block { label: Some(label), body }, Type::Unit)],
                result.map(Op::Load),
            )
        } else {
            let value =
                last.and_then(
                    |last| if let Op::Return(value) = editor[last].op { value } else { None },
                );
            // With no `return`, a function that has a result never ends.
            (body.nodes, value.or(zero).map(Op::Copy))
        };
        if let Some(value) = value {
            editor[call].op = value;
            editor.revisit(&[call]);
        }
        editor.revisit(&nodes);
    }
}

/// Makes each `return` set `result` and leave the block `label`.
fn redirect_returns(
    editor: &mut Editor<'_>,
    block: &mut Block,
    label: Label,
    result: Option<&Place>,
) {
    for id in take(&mut block.nodes) {
        let mut op = editor.take_op(id);
        op.blocks_mut().for_each(|inner| redirect_returns(editor, inner, label, result));
        if let Op::Return(value) = op {
            if let (Some(value), Some(place)) = (value, result) {
                block.nodes.push(
                    editor.leaf(Op::Store { place: place.clone(), op: None, value }, Type::Unit),
                );
            }
            op = Op::Break(label);
        }
        editor[id].op = op;
        block.nodes.push(id);
    }
}
