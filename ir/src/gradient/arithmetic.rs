//! Adds and converts the floats in values of any type.

use super::types::has_floats;
use crate::{BinaryOp, Editor, NodeId, Op, Place, Type, UnaryOp};

/// An array that is longer is handled by a loop.
pub(super) const MAX_UNROLLED: usize = 16;

impl Editor<'_> {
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
