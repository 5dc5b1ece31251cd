//! Operations on vectors, matrices, arrays and records, one scalar at a time.

use wgweave_dsl::__private::ir::{BinaryOp, Method, NodeId, Op, ScalarType, Type};

use super::layout::{scalar_count, scalars};
use super::{Lowering, Scalar, Value};
use crate::code::{self, Operation};

use BinaryOp::*;

/// A scalar operand serves for every component.
fn component(value: &[Scalar], position: usize) -> Scalar {
    value[if value.len() == 1 { 0 } else { position }]
}

/// Where a field or element is among the scalars of a `ty`.
pub fn part_range(ty: &Type, position: usize) -> std::ops::Range<usize> {
    let len = ty.part(position).map_or(0, |part| scalar_count(&part));
    let start = match ty {
        Type::Record(_) => ty.parts().take(position).map(|part| scalar_count(&part)).sum(),
        _ => position * len,
    };
    start..start + len
}

impl Lowering<'_> {
    pub(super) fn zeros(&mut self, ty: &Type) -> Value {
        scalars(ty).into_iter().map(|ty| self.emit.integer(0, ty)).collect()
    }

    pub(super) fn element(&mut self, base: NodeId, index: NodeId) -> Value {
        let (ty, whole, at) = (&self.module[base].ty, self.value(base), self.scalar(index).low);
        let count = ty.part_count().unwrap_or(0) as u32;
        self.check_index(self.module.name_of(base), at, count);
        match self.emit.value_of(at) {
            Some(at) => whole[part_range(ty, at.min(count.saturating_sub(1)) as usize)].into(),
            None => self.look_up(ty, &whole, at),
        }
    }

    /// The value of an operator, a cast or a method.
    pub(super) fn computed(&mut self, id: NodeId) -> Value {
        let module = self.module;
        let to = module[id].ty.innermost().expect("the tracer only records arithmetic on numbers");
        match &module[id].op {
            &Op::Unary(op, value) => {
                self.value(value).iter().map(|&it| self.emit.unary(op, it)).collect()
            }
            &Op::Cast(value) => {
                self.value(value).iter().map(|&it| self.emit.cast(it, to)).collect()
            }
            &Op::Binary(op, lhs, rhs) => {
                let (a, b) = (self.value(lhs), self.value(rhs));
                match (op, &module[lhs].ty, &module[rhs].ty) {
                    (Mul, &Type::Matrix(_, size), Type::Matrix(..) | Type::Vector(..)) => {
                        let rows = transposed(&a, size);
                        let pairs =
                            b.chunks(size).flat_map(|b| rows.chunks(size).map(move |a| (a, b)));
                        pairs.map(|(row, column)| self.emit.dot(row, column)).collect()
                    }
                    _ => self.combine(op, &a, &b),
                }
            }
            Op::Method(method, operands) => {
                let operands: Vec<_> = operands.iter().map(|&it| self.value(it)).collect();
                self.apply(*method, &operands, to)
            }
            op => unreachable!("{op:?} is no computation"),
        }
    }

    pub(super) fn combine(&mut self, op: BinaryOp, a: &[Scalar], b: &[Scalar]) -> Value {
        let positions = 0..a.len().max(b.len());
        positions.map(|k| self.emit.binary(op, component(a, k), component(b, k))).collect()
    }

    pub(super) fn apply(&mut self, method: Method, operands: &[Value], to: ScalarType) -> Value {
        use Method::*;
        let (first, last) = (&operands[0], &operands[operands.len() - 1]);
        let one = match method {
            any => self.emit.fold(BitOr, first),
            all => self.emit.fold(BitAnd, first),
            dot => self.emit.dot(first, last),
            length => {
                let square = self.emit.dot(first, first);
                self.emit.method(sqrt, &[square], to)
            }
            distance => {
                let between = self.combine(Sub, first, last);
                return self.apply(length, &[between], to);
            }
            normalize => {
                let size = self.apply(length, operands, to);
                let scale = self.apply(recip, &[size], to);
                return self.combine(Mul, first, &scale);
            }
            cross => {
                let turned = |of: &Value, by: usize| [0, 1, 2].map(|k| of[(k + by) % 3]);
                let ahead = self.combine(Mul, &turned(first, 1), &turned(last, 2));
                let behind = self.combine(Mul, &turned(first, 2), &turned(last, 1));
                return self.combine(Sub, &ahead, &behind);
            }
            transpose => return transposed(first, first.len().isqrt()).into(),
            pack2x16_float => {
                let [low, high] = [0, 1].map(|k| self.emit.each(code::Op::ToHalf, &[first[k].low]));
                let high = self.emit.with(Shl, high, 16);
                Scalar::new(to, self.emit.arithmetic(BitOr, low, high))
            }
            unpack2x16_float => {
                let halves = [first[0].low, self.emit.with(Shr, first[0].low, 16)];
                let unpack = |half| Scalar::new(to, self.emit.each(code::Op::FromHalf, &[half]));
                return halves.map(unpack).into();
            }
            _ if method.name().starts_with("pack") => self.emit.method(method, first, to),
            // The machine gives the component that a second operand names.
            _ if method.name().starts_with("unpack") => {
                let unpack = |k| {
                    let operands = [first[0], self.emit.integer(k, ScalarType::U32)];
                    self.emit.operate(Operation::Method(method), &operands, to)
                };
                return (0..if method.name().contains("4x") { 4 } else { 2 }).map(unpack).collect();
            }
            _ => {
                let each = |k| {
                    let parts: Vec<_> = operands.iter().map(|it| component(it, k)).collect();
                    self.emit.method(method, &parts, to)
                };
                return (0..first.len()).map(each).collect();
            }
        };
        [one].into()
    }
}

fn transposed(matrix: &[Scalar], size: usize) -> Vec<Scalar> {
    (0..size * size).map(|k| matrix[k % size * size + k / size]).collect()
}
