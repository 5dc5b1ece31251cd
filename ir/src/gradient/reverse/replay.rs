//! Computes the values of the forward kernel again. It writes variables and workgroup memory, and
//! no buffer.

use super::reverser::Reverser;
use crate::gradient::flatten::split_exit;
use crate::gradient::order::accessed;
use crate::{BinaryOp, Block, NodeId, Op, Place, Root, ScalarType, Type};

impl Reverser<'_> {
    pub fn replay_all(&mut self, nodes: &[NodeId]) {
        nodes.iter().for_each(|&id| self.replay(id));
    }

    /// An operation on the replayed values of its operands.
    pub fn on_replayed(&self, id: NodeId) -> Op {
        let mut op = self.editor[id].op.clone();
        op.replace_operands(|operand| self.value(operand));
        if let Some(Place { root: Root::Variable(variable), .. }) = op.place_mut() {
            *variable = self.value(*variable);
        }
        op
    }

    pub fn replay(&mut self, id: NodeId) {
        let (plan, ty) = (self.plan, self.editor[id].ty.clone());
        let root = accessed(&self.editor[id].op);
        let is_unknown =
            plan.unrepeatable.contains(&id) || root.is_some_and(|it| plan.volatile.contains(&it));
        *self.editor.span() = self.editor[id].span;
        let copy = match self.on_replayed(id) {
            Op::Store { .. } if is_unknown || matches!(root, Some(Root::Buffer(_))) => return,
            _ if let Some(&stand_in) = plan.stand_ins.get(&id) => self.value(stand_in),
            _ if is_unknown && ty == Type::Unit => return,
            _ if let Some(log) = self.log.as_ref().filter(|_| plan.logged.contains(&id)) => {
                let value = log.read(&mut self.editor, &ty);
                self.editor.keep_like(id, Op::Copy(value))
            }
            _ if is_unknown => {
                let zero = self.editor.leaf(Op::Zero, ty);
                let placeholder = self.editor.keep_like(id, Op::Copy(zero));
                self.placeholders.insert(placeholder, id);
                placeholder
            }
            Op::If { condition, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|arm| {
                    let replayed = self.nested(|it| it.replay_all(&arm.nodes));
                    Block { result: arm.result.map(|it| self.value(it)), ..replayed }
                });
                self.editor.keep_like(id, Op::If { condition, then, otherwise })
            }
            op if op.is_loop() => return self.replay_loop(id, op),
            op => {
                let copy = self.editor.keep_like(id, op);
                if let Op::Variable(_) = self.editor[id].op {
                    self.add_scratch(Root::Variable(copy), Root::Variable(id));
                }
                copy
            }
        };
        self.replayed.insert(id, copy);
    }

    /// It also counts its iterations, which is pruned unless the loop is then reversed.
    fn replay_loop(&mut self, id: NodeId, mut op: Op) {
        let (label, count) =
            (self.editor.add_label(""), self.editor.zeroed("iterations", &ScalarType::U32.into()));
        self.add_scratch(count.root, count.root);
        op.label_mut().into_iter().for_each(|own| *own = label);
        if let Op::For { range, .. } = &mut op {
            range.counter = self.new_counter(range.counter);
        }
        for body in op.blocks_mut() {
            let source = std::mem::take(body);
            *body = self.nested(|it| {
                let ((nodes, done), one) = (split_exit(&it.editor, &source), it.editor.index(1));
                it.editor.push(
                    Op::Store { place: count.clone(), op: Some(BinaryOp::Add), value: one },
                    Type::Unit,
                );
                it.replay_all(nodes);
                done.map(|done| it.value(done))
                    .into_iter()
                    .for_each(|done| it.editor.exit(label, done));
            });
        }
        self.editor.keep_like(id, op);
        self.iterations.insert(id, self.editor.load(count));
    }

    pub fn new_counter(&mut self, counter: NodeId) -> NodeId {
        let own = self.editor[counter].clone();
        let copy = self.editor.leaf(Op::Bound, own.ty);
        self.editor[copy].name = own.name;
        self.replayed.insert(counter, copy);
        copy
    }
}
