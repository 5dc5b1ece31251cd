//! The gradient of each value, and what one statement does to those of its operands.

use rustc_hash::FxHashSet;

use super::reverser::{Adjoint, Reverser};
use super::subgroups;
use crate::gradient::activity::rounded_to_bf16;
use crate::gradient::arithmetic::MAX_UNROLLED;
use crate::gradient::rules::{Mode, chain, operands_of};
use crate::gradient::types::gradient_type;
use crate::{AtomicOp, BinaryOp, Block, NodeId, Op, Place, Root, SubgroupOp, Type};

impl Reverser<'_> {
    pub fn gradient_name(&self, id: NodeId) -> String {
        format!("grad_{}", self.editor[id].name.as_deref().unwrap_or("value"))
    }

    /// Adds `g` to the gradient of a value, or of its part at the replayed `index`.
    pub fn accumulate(&mut self, id: NodeId, index: Option<NodeId>, g: NodeId) {
        if !self.plan.activity.of(id) || self.editor.is_zero(g) {
            return;
        }
        if let Op::Parameter { argument, word } = self.editor[id].op {
            let twin = &self.twins[&Root::Buffer(argument)];
            return twin.add_to_parameter(&mut self.editor, word, g);
        }
        let parts = self.editor[id].ty.part_count().filter(|&count| count <= MAX_UNROLLED);
        let position = index.map(|it| self.editor.known_integer(it).filter(|_| parts.is_some()));
        match (self.adjoints.entry(id).or_insert(Adjoint::Terms(Vec::new())), position) {
            (Adjoint::Terms(terms), None | Some(Some(_))) => {
                terms.push((position.flatten().map(|it| it as usize), g));
            }
            _ => {
                let whole = self.in_variable(id);
                self.editor.add_to(index.map_or(whole.clone(), |it| whole.at(it)), g);
            }
        }
    }

    /// The whole gradient of a value, once nothing more adds to it. `None` stands for zero.
    pub fn take_adjoint(&mut self, id: NodeId) -> Option<NodeId> {
        let (editor, terms) = match self.adjoints.remove(&id)? {
            Adjoint::Variable(place) => return Some(self.editor.load(place)),
            Adjoint::Terms(terms) => (&mut self.editor, terms),
        };
        let of = |position| terms.iter().filter(move |it| it.0 == position).map(|it| it.1);
        let parts = terms.iter().any(|it| it.0.is_some()).then(|| {
            editor.compose(&gradient_type(&editor[id].ty), |editor, position, ty| {
                of(Some(position))
                    .reduce(|a, b| editor.sum(a, b))
                    .unwrap_or_else(|| editor.zero(ty))
            })
        });
        of(None).chain(parts).reduce(|a, b| editor.sum(a, b))
    }

    fn in_variable(&mut self, id: NodeId) -> Place {
        if let Some(Adjoint::Variable(place)) = self.adjoints.get(&id) {
            return place.clone();
        }
        let first = self.take_adjoint(id);
        let first = first.unwrap_or_else(|| self.editor.zero(&gradient_type(&self.editor[id].ty)));
        let place = self.editor.variable(&self.gradient_name(id), first);
        self.adjoints.insert(id, Adjoint::Variable(place.clone()));
        place
    }

    /// Lets the blocks of a node add to the gradients of the values that they use from outside.
    pub fn share_adjoints_with(&mut self, id: NodeId) {
        let (mut inside, mut used) = (FxHashSet::default(), Vec::new());
        self.editor.walk(&Block { nodes: vec![id], ..Block::default() }, &mut |id, op| {
            inside.insert(id);
            used.extend(operands_of(op).into_iter().chain(op.blocks().filter_map(|it| it.result)));
        });
        for id in used.into_iter().filter(|id| !inside.contains(id)) {
            if self.plan.activity.of(id) && !self.editor[id].op.is_leaf() {
                self.in_variable(id);
            }
        }
    }

    /// For a node that holds no block.
    pub fn reverse_statement(&mut self, id: NodeId) {
        let (source, op) = (self.editor[id].op.clone(), self.on_replayed(id));
        let twin = source.place().and_then(|place| self.twins.get(&place.root)).cloned();
        let indices = op.place().map_or(&[][..], |place| &place.indices);
        let (value, update) = match source {
            Op::Barrier(barrier) => return self.editor.barrier(barrier),
            Op::Variable(first) => {
                if let Some(twin) = self.twins.get(&Root::Variable(id)) {
                    let g = twin.read(&mut self.editor, &[], false);
                    self.accumulate(first, None, g);
                }
                return;
            }
            Op::Store { op, value, .. } => (value, op),
            Op::Atomic { op: AtomicOp::Store, ref operands, .. } => (operands[0], None),
            Op::Atomic { op: AtomicOp::Add, ref operands, .. } => {
                (operands[0], Some(BinaryOp::Add))
            }
            Op::Atomic { op: AtomicOp::Sub, ref operands, .. } => {
                (operands[0], Some(BinaryOp::Sub))
            }
            _ => {
                let Some(mut g) = self.take_adjoint(id) else { return };
                // A name would hide that some parts are zeros.
                if self.editor[id].is_declared && !matches!(self.editor[g].op, Op::Compose(_)) {
                    let name = self.gradient_name(id);
                    g = self.editor.under_guard(g, |editor, g| editor.declare(&name, g));
                }
                return match twin {
                    Some(twin) => twin.add(&mut self.editor, indices, g),
                    None => self.reverse_computation(id, &op, g),
                };
            }
        };
        let has_floats = crate::gradient::types::has_floats(&self.editor[value].ty);
        let matters = has_floats && (update.is_none() || self.plan.activity.of(value));
        if let Some(twin) = twin.filter(|_| matters) {
            let g = twin.read(&mut self.editor, indices, update.is_none());
            let is_scalar = self.editor[value].ty.scalar().is_some();
            let g = self.editor.term(g, |g| {
                let g = if is_scalar { g.total() } else { g };
                if update == Some(BinaryOp::Sub) { -g } else { g }
            });
            self.accumulate(value, None, g);
        }
    }

    /// `op` is the node's operation on replayed values.
    fn reverse_computation(&mut self, id: NodeId, op: &Op, g: NodeId) {
        let (operands, replayed) = (operands_of(&self.editor[id].op), operands_of(op));
        match *op {
            _ if let Some(exact) = rounded_to_bf16(&self.editor, id) => {
                self.accumulate(exact, None, g)
            }
            Op::Binary(BinaryOp::Mul, x, _)
                if operands[0] == operands[1] && !matches!(self.editor[x].ty, Type::Matrix(..)) =>
            {
                let twice = self.editor.term(g, |g| g.times_factor(g.constant(2.0)));
                let share = chain(&mut self.editor, Mode::Reverse, (op, x), 0, twice);
                share.into_iter().for_each(|g| self.accumulate(operands[0], None, g));
            }
            Op::Copy(_) => self.accumulate(operands[0], None, g),
            Op::Element { index, .. } => self.accumulate(operands[0], Some(index), g),
            Op::Repeat(_) if let Some(len @ MAX_UNROLLED..) = self.editor[id].ty.part_count() => {
                let sum = self.editor.zeroed("sum", &gradient_type(&self.editor[operands[0]].ty));
                self.editor.repeat(len, |editor, k| {
                    let part = editor.element(g, k);
                    editor.add_to(sum.clone(), part);
                });
                let sum = self.editor.load(sum);
                self.accumulate(operands[0], None, sum);
            }
            Op::Repeat(_) | Op::Compose(_) => {
                for position in 0..self.editor[id].ty.part_count().unwrap_or(0) {
                    let part = self.editor.part_of(g, position);
                    self.accumulate(operands[position.min(operands.len() - 1)], None, part);
                }
            }
            Op::Call { function, .. } => {
                let gradients = self.plan.given.gradients(&mut self.editor, function, &replayed, g);
                operands
                    .into_iter()
                    .zip(gradients)
                    .for_each(|(id, g)| self.accumulate(id, None, g));
            }
            Op::Subgroup(op, _) if !matches!(op, SubgroupOp::Min | SubgroupOp::Max) => {
                let g = subgroups::reverse(&mut self.editor, op, replayed.get(1).copied(), g);
                self.accumulate(operands[0], None, g);
            }
            _ => {
                let (result, plan) = (self.value(id), self.plan);
                for (position, &operand) in
                    operands.iter().enumerate().filter(|it| plan.activity.of(*it.1))
                {
                    let share = chain(&mut self.editor, Mode::Reverse, (op, result), position, g);
                    share.into_iter().for_each(|g| self.accumulate(operand, None, g));
                }
            }
        }
    }
}
