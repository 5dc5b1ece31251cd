//! The derivatives that functions give for themselves, with `#[function(gradient = ..)]`.

use rustc_hash::FxHashMap;

use super::activity::{Activity, Refusal};
use super::types::{gradient_type, has_floats};
use crate::passes::{Options, Output, lower_aborts};
use crate::{Block, Derivative, Editor, Module, NodeId, Op, Root, edit};

/// For each function that gives its derivative, the index of the function that computes it.
pub(super) struct Given(FxHashMap<usize, usize>);

impl Given {
    /// Adds those of the active calls to the module.
    pub fn import(module: &mut Module, activity: &Activity) -> Result<Self, Refusal> {
        let (mut calls, mut rules) = (Vec::new(), FxHashMap::default());
        module.walk(&module.body, &mut |id, op| {
            if let Op::Call { function, .. } = *op
                && let Derivative::Given(rule) = module.functions[function].derivative
                && activity.of(id)
            {
                calls.push((function, rule, module[id].span));
            }
        });
        for (function, rule, span) in calls {
            if let std::collections::hash_map::Entry::Vacant(entry) = rules.entry(function) {
                let mut recorded = (rule.0)().map_err(|reason| Refusal { reason, span })?;
                silence(&mut recorded);
                entry.insert(append(module, recorded));
            }
        }
        Ok(Self(rules))
    }

    /// The gradient of each argument of a call, from that of its result.
    pub fn gradients(
        &self,
        editor: &mut Editor<'_>,
        function: usize,
        arguments: &[NodeId],
        g: NodeId,
    ) -> Vec<NodeId> {
        let (rule, own) = (self.0[&function], editor.functions[function].result.clone());
        let all = [arguments, &[editor.convert(g, &own)]].concat();
        let ty = editor.functions[rule].result.clone();
        let given = editor.push(Op::Call { function: rule, arguments: all }, ty);
        let gradients = (0..arguments.len()).map(|position| {
            let own = if arguments.len() == 1 { given } else { editor.part(given, position) };
            editor.convert(own, &gradient_type(&editor[own].ty))
        });
        gradients.collect()
    }

    /// The tangent of a call's result. Each of its floats takes one call of the rule, which gives
    /// that float's slopes.
    pub fn tangent(
        &self,
        editor: &mut Editor<'_>,
        function: usize,
        arguments: &[NodeId],
        tangents: &[Option<NodeId>],
    ) -> NodeId {
        let ty = gradient_type(&editor.functions[function].result);
        let mut next = 0..;
        editor.of_scalars(&ty, &mut |editor, own| {
            let (chosen, mut all) = (next.next(), 0..);
            let mut sum = editor.zero(own);
            if !has_floats(own) {
                return sum;
            }
            let seed = editor.of_scalars(&ty, &mut |editor, ty| match ty.scalar() {
                Some(scalar) if all.next() == chosen => editor.integer(1, scalar),
                _ => editor.zero(ty),
            });
            for (slopes, tangent) in
                self.gradients(editor, function, arguments, seed).into_iter().zip(tangents)
            {
                let Some(tangent) = *tangent else { continue };
                for (slope, tangent) in
                    editor.scalars(slopes).into_iter().zip(editor.scalars(tangent))
                {
                    if has_floats(&editor[slope].ty) {
                        let product = editor.term(tangent, |it| it.times(it.make(|_| slope)));
                        let product = editor.convert(product, own);
                        sum = editor.sum(sum, product);
                    }
                }
            }
            sum
        })
    }
}

/// Removes prints and assertions, which the forward launch has already made.
pub(super) fn silence(module: &mut Module) {
    lower_aborts(module, &Options::new(Output::Wgsl, false));
    module.messages.clear();
    edit(module, |editor, id| {
        if !matches!(editor[id].op, Op::Report { .. } | Op::Check(..)) {
            editor.keep(id);
        }
    });
}

/// Moves the functions of `other` into `module`, and gives the index of the last.
fn append(module: &mut Module, other: Module) -> usize {
    let first_node = module.nodes.len() as u32;
    let (labels, tables, functions) =
        (module.labels.len(), module.tables.len(), module.functions.len());
    let moved = |id: NodeId| NodeId(id.0 + first_node);
    let move_block = |block: &mut Block| {
        block.nodes.iter_mut().chain(&mut block.result).for_each(|id| *id = moved(*id));
    };
    for mut node in other.nodes {
        node.op.replace_operands(moved);
        node.op.blocks_mut().for_each(move_block);
        node.op.label_mut().into_iter().for_each(|label| label.0 += labels);
        match node.op.place_mut().map(|place| &mut place.root) {
            Some(Root::Variable(variable)) => *variable = moved(*variable),
            Some(Root::Table(table)) => *table += tables,
            Some(Root::Buffer(_) | Root::Shared(_)) | None => {}
        }
        match &mut node.op {
            Op::Address(variable) => *variable = moved(*variable),
            Op::For { range, .. } => range.counter = moved(range.counter),
            Op::Call { function, .. } => *function += functions,
            _ => {}
        }
        module.nodes.push(node);
    }
    for mut function in other.functions {
        function.parameters.iter_mut().for_each(|id| *id = moved(*id));
        move_block(&mut function.body);
        module.functions.push(function);
    }
    module.labels.extend(other.labels);
    module.tables.extend(other.tables);
    module.functions.len() - 1
}
