//! Writes code for values of any type, part by part.

use super::types::has_floats;
use crate::{
    Barrier, BinaryOp, Block, Builtin, Editor, NodeId, Op, Place, ScalarType, Type, UnaryOp,
};

/// An array that is longer is handled by a loop.
pub(super) const MAX_UNROLLED: usize = 16;

impl Place {
    pub(crate) fn at(&self, index: NodeId) -> Self {
        let mut part = self.clone();
        part.indices.push(index);
        part
    }
}

impl Editor<'_> {
    pub(crate) fn zero(&mut self, ty: &Type) -> NodeId {
        match *ty {
            Type::Scalar(scalar) => self.integer(0, scalar),
            _ => self.leaf(Op::Zero, ty.clone()),
        }
    }

    pub(crate) fn index(&mut self, position: usize) -> NodeId {
        self.integer(position as i128, ScalarType::U32)
    }

    /// A builtin that is one `u32`.
    pub(crate) fn builtin(&mut self, builtin: Builtin) -> NodeId {
        self.leaf(Op::Builtin(builtin), ScalarType::U32.into())
    }

    pub(crate) fn barrier(&mut self, barrier: Barrier) {
        self.push(Op::Barrier(barrier), Type::Unit);
    }

    /// A `let`.
    pub(crate) fn declare(&mut self, name: &str, value: NodeId) -> NodeId {
        let id = self.push(Op::Copy(value), self[value].ty.clone());
        (self[id].name, self[id].is_declared) = (Some(name.into()), true);
        id
    }

    /// A variable that starts as zeros.
    pub(crate) fn zeroed(&mut self, name: &str, ty: &Type) -> Place {
        let zero = self.zero(ty);
        self.variable(name, zero)
    }

    /// As `zeroed`, for one that the caller puts in a block once it knows that it is used.
    pub(crate) fn unplaced(&mut self, name: &str, ty: &Type) -> NodeId {
        let zero = self.zero(ty);
        let id = self.leaf(Op::Variable(zero), ty.clone());
        self[id].name = Some(name.into());
        id
    }

    /// Adds a node with the type, the name and the line of `like`.
    pub(crate) fn keep_like(&mut self, like: NodeId, op: Op) -> NodeId {
        let id = self.leaf(op, self[like].ty.clone());
        let like = &self[like];
        (self[id].name, self[id].is_declared, self[id].span) =
            (like.name.clone(), like.is_declared, like.span);
        self.keep(id);
        id
    }

    pub(crate) fn append(&mut self, block: Block) {
        block.nodes.into_iter().for_each(|id| self.keep(id));
    }

    /// `if condition { break; }`
    pub(crate) fn exit(&mut self, label: crate::Label, condition: NodeId) {
        let then = self.statements(|editor| _ = editor.push(Op::Break(label), Type::Unit));
        self.push(Op::If { condition, then, otherwise: Block::default() }, Type::Unit);
    }

    /// `for name in start..end { body }`, or the same from the last to the first.
    pub(crate) fn range_loop(
        &mut self,
        (counter, start, end): (NodeId, NodeId, NodeId),
        reverse: bool,
        body: Block,
    ) -> NodeId {
        let (label, step) = (self.add_label(""), self.index(1));
        let range = crate::Range { counter, start, end, step, inclusive: false, reverse };
        self.push(Op::For { label, range, body }, Type::Unit)
    }

    pub(crate) fn counter(&mut self, name: &str) -> NodeId {
        let id = self.leaf(Op::Bound, ScalarType::U32.into());
        self[id].name = Some(name.into());
        id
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

    /// A value whose parts `part` gives, by their positions and types.
    pub(crate) fn compose(
        &mut self,
        ty: &Type,
        mut part: impl FnMut(&mut Self, usize, &Type) -> NodeId,
    ) -> NodeId {
        let parts = ty.parts().enumerate().map(|(position, ty)| part(self, position, &ty));
        let op = Op::Compose(parts.collect());
        self.push(op, ty.clone())
    }

    /// A value whose scalars `scalar` gives, in the order in which they are declared.
    pub(crate) fn of_scalars(
        &mut self,
        ty: &Type,
        scalar: &mut dyn FnMut(&mut Self, &Type) -> NodeId,
    ) -> NodeId {
        match ty.part_count() {
            None => scalar(self, ty),
            Some(_) => self.compose(ty, |editor, _, ty| editor.of_scalars(ty, scalar)),
        }
    }

    /// The reverse of `of_scalars`.
    pub(crate) fn scalars(&mut self, value: NodeId) -> Vec<NodeId> {
        let Some(count) = self[value].ty.part_count() else { return vec![value] };
        let parts = (0..count).flat_map(|position| {
            let part = self.part_of(value, position);
            self.scalars(part)
        });
        parts.collect()
    }

    /// As `part`, and a part of zeros is known to be zero.
    pub(crate) fn part_of(&mut self, value: NodeId, position: usize) -> NodeId {
        match (&self[value].op, self[value].ty.part(position)) {
            (Op::Zero, Some(ty)) => self.zero(&ty),
            _ => self.part(value, position),
        }
    }

    pub(crate) fn element(&mut self, base: NodeId, index: NodeId) -> NodeId {
        let ty = self.part_type(&self[base].ty, index).expect("the value has parts");
        self.push(Op::Element { base, index }, ty)
    }

    /// The same value in a type that differs only in the widths of its floats.
    pub(crate) fn convert(&mut self, value: NodeId, to: &Type) -> NodeId {
        match *to {
            _ if self[value].ty == *to || !has_floats(to) => value,
            Type::Scalar(scalar) => self.cast(value, scalar),
            _ => self.compose(to, |editor, position, ty| {
                let part = editor.part_of(value, position);
                editor.convert(part, ty)
            }),
        }
    }

    /// The sum of the floats of two values of one type.
    pub(crate) fn sum(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match self[a].ty.clone() {
            ty if self.is_zero(b) || !has_floats(&ty) => a,
            _ if self.is_zero(a) => b,
            _ if let Some(b) = self.beside(a, b) => {
                self.under_guard(a, |editor, a| editor.sum(a, b))
            }
            Type::Scalar(_) | Type::Vector(..) | Type::Matrix(..) => match self[b].op {
                Op::Unary(UnaryOp::Neg, negated) => self.binary(BinaryOp::Sub, a, negated),
                _ => self.binary(BinaryOp::Add, a, b),
            },
            Type::Array(_, len) if len > MAX_UNROLLED => {
                let sum = self.variable("sum", a);
                self.add_to(sum.clone(), b);
                self.load(sum)
            }
            ty => self.compose(&ty, |editor, position, _| {
                let [a, b] = [a, b].map(|it| editor.part_of(it, position));
                editor.sum(a, b)
            }),
        }
    }

    /// `place += value`, for each float.
    pub(crate) fn add_to(&mut self, place: Place, value: NodeId) {
        match self[value].ty.clone() {
            ty if self.is_zero(value) || !has_floats(&ty) => {}
            Type::Scalar(_) | Type::Vector(..) | Type::Matrix(..) => {
                self.push(Op::Store { place, op: Some(BinaryOp::Add), value }, Type::Unit);
            }
            Type::Array(_, len) if len > MAX_UNROLLED => self.repeat(len, |editor, k| {
                let part = editor.element(value, k);
                editor.add_to(place.at(k), part);
            }),
            ty => {
                for position in 0..ty.part_count().unwrap_or(0) {
                    let (index, part) = (self.index(position), self.part_of(value, position));
                    self.add_to(place.at(index), part);
                }
            }
        }
    }
}
