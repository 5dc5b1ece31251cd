//! Forward mode: beside each active value, the kernel computes how fast that changes.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::activity::{Activity, Refusal, Request, rounded_to_bf16};
use super::flatten::flatten;
use super::given::Given;
use super::rules::{Mode, chain, operands_of};
use super::types::gradient_type;
use crate::passes::{Options, Output, remove_dead_code};
use crate::{
    Argument, AtomicOp, Block, Editor, Module, NodeId, Op, Place, Root, Shared, SubgroupOp, Type,
};

/// The kernel with one more argument for each input and for each output, which holds its tangent.
pub fn tangent(source: &Module, request: &Request) -> Result<Module, Refusal> {
    let flat = flatten(source)?;
    let activity = Activity::new(&flat, request)?;
    let (mut module, mut twins) = (flat.module, FxHashMap::default());
    let given = Given::import(&mut module, &activity)?;
    for (index, own) in source.arguments.iter().enumerate() {
        if request.inputs.contains(&index) || activity.of_root(Root::Buffer(index)) {
            let (name, ty) = (format!("tangent_{}", own.name), gradient_type(&own.ty));
            let twin = module.add_argument(Argument { name, ty, ..own.clone() });
            twins.insert(Root::Buffer(index), Root::Buffer(twin));
        }
    }
    for (index, own) in source.shared.iter().enumerate() {
        if activity.of_root(Root::Shared(index)) {
            twins.insert(Root::Shared(index), Root::Shared(module.shared.len()));
            let (name, ty) = (format!("tangent_{}", own.name), gradient_type(&own.ty));
            module.shared.push(Shared { name, ty });
        }
    }
    let (body, tangents) = (take(&mut module.body), FxHashMap::default());
    let mut pass = Tangents { editor: Editor::new(&mut module), activity, given, twins, tangents };
    let body = pass.block(body, None);
    (module.body, module.name) = (body, format!("{}_tangent", source.name));
    remove_dead_code(&mut module, &Options::new(Output::Wgsl, false));
    Ok(module)
}

struct Tangents<'m> {
    editor: Editor<'m>,
    activity: Activity,
    given: Given,
    twins: FxHashMap<Root, Root>,
    tangents: FxHashMap<NodeId, NodeId>,
}

impl Tangents<'_> {
    /// The tangent of the block's value is stored in `result`.
    fn block(&mut self, block: Block, result: Option<&Place>) -> Block {
        let outer = self.editor.open();
        block.nodes.iter().for_each(|&id| self.node(id));
        if let Some((place, value)) = result.zip(block.result) {
            let tangent = self.or_zero(value);
            self.editor.store(place.clone(), tangent);
        }
        Block { result: block.result, ..self.editor.close(outer) }
    }

    fn of(&mut self, id: NodeId) -> Option<NodeId> {
        match self.editor[id].op {
            Op::Parameter { argument, word } if self.activity.of(id) => {
                let Root::Buffer(argument) = self.twins[&Root::Buffer(argument)] else {
                    return None;
                };
                let ty = gradient_type(&self.editor[id].ty);
                Some(self.editor.leaf(Op::Parameter { argument, word }, ty))
            }
            _ => self.tangents.get(&id).copied(),
        }
    }

    fn or_zero(&mut self, id: NodeId) -> NodeId {
        self.of(id).unwrap_or_else(|| self.editor.zero(&gradient_type(&self.editor[id].ty)))
    }

    fn node(&mut self, id: NodeId) {
        let (mut op, ty) = (self.editor[id].op.clone(), gradient_type(&self.editor[id].ty));
        let name = format!("tangent_{}", self.editor[id].name.as_deref().unwrap_or("value"));
        *self.editor.span() = self.editor[id].span;
        let is_branch = matches!(op, Op::If { .. }) && self.activity.of(id);
        let result = is_branch.then(|| self.editor.zeroed(&name, &ty));
        op.blocks_mut().for_each(|block| *block = self.block(take(block), result.as_ref()));
        self.editor.keep_as(id, op.clone());

        let twin = op.place().filter(|place| self.activity.of_root(place.root));
        let twin = twin.map(|place| Place { root: self.twins[&place.root], ..place.clone() });
        let tangent = match (op, twin) {
            (Op::Variable(first), _) if self.activity.of_root(Root::Variable(id)) => {
                let first = self.or_zero(first);
                let twin = self.editor.variable(&name, first).root;
                self.twins.insert(Root::Variable(id), twin);
                None
            }
            (Op::Store { op: None, value, .. }, Some(place)) => {
                let tangent = self.or_zero(value);
                return self.editor.store(place, tangent);
            }
            (Op::Store { op, value, .. }, Some(place)) => {
                let update = self.of(value).map(|value| Op::Store { place, op, value });
                update.map(|it| self.editor.push(it, Type::Unit))
            }
            (Op::Atomic { op, operands, .. }, Some(place)) => {
                if op == AtomicOp::Store || self.activity.of(*operands.first().unwrap_or(&id)) {
                    let operands = operands.into_iter().map(|it| self.or_zero(it)).collect();
                    Some(self.editor.push(Op::Atomic { op, place, operands }, ty))
                } else {
                    None
                }
            }
            _ if !self.activity.of(id) => None,
            (Op::If { .. }, _) => result.map(|place| self.editor.load(place)),
            (Op::Load(_), twin) => twin.map(|place| self.editor.load(place)),
            (op, _) => self.computed(id, op, ty),
        };
        if let Some(tangent) = tangent.filter(|_| self.activity.of(id)) {
            let is_declared = self.editor[id].is_declared;
            let tangent = if is_declared { self.editor.declare(&name, tangent) } else { tangent };
            self.tangents.insert(id, tangent);
        }
    }

    fn computed(&mut self, id: NodeId, op: Op, ty: Type) -> Option<NodeId> {
        use SubgroupOp::{Max, Min};
        let linear = match op {
            _ if let Some(exact) = rounded_to_bf16(&self.editor, id) => return self.of(exact),
            Op::Copy(value) => return self.of(value),
            Op::Compose(parts) => {
                Op::Compose(parts.into_iter().map(|it| self.or_zero(it)).collect())
            }
            Op::Repeat(part) => Op::Repeat(self.of(part)?),
            Op::Element { base, index } => Op::Element { base: self.of(base)?, index },
            Op::Subgroup(op, mut operands) if !matches!(op, Min | Max) => {
                operands[0] = self.of(operands[0])?;
                Op::Subgroup(op, operands)
            }
            Op::Call { function, arguments } => {
                let tangents = Vec::from_iter(arguments.iter().map(|&it| self.of(it)));
                return Some(self.given.tangent(&mut self.editor, function, &arguments, &tangents));
            }
            op => {
                let mut sum = None;
                for (position, operand) in operands_of(&op).into_iter().enumerate() {
                    let Some(tangent) = self.of(operand) else { continue };
                    let share =
                        chain(&mut self.editor, Mode::Forward, (&op, id), position, tangent);
                    sum = sum.into_iter().chain(share).reduce(|a, b| self.editor.sum(a, b));
                }
                return sum;
            }
        };
        Some(self.editor.push(linear, ty))
    }
}
