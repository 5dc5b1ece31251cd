//! Operations on vectors, matrices, arrays and records, one scalar at a time.

use wgweave_ir::{BinaryOp, Intrinsic, Method, NodeId, Op, Packing, ScalarType, Type};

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
            Op::Intrinsic(intrinsic, operands) => {
                let operands: Vec<_> = operands.iter().map(|&it| self.value(it)).collect();
                self.intrinsic(*intrinsic, &operands, to)
            }
            op => unreachable!("{op:?} is no computation"),
        }
    }

    pub(super) fn combine(&mut self, op: BinaryOp, a: &[Scalar], b: &[Scalar]) -> Value {
        let positions = 0..a.len().max(b.len());
        positions.map(|k| self.emit.binary(op, component(a, k), component(b, k))).collect()
    }

    /// A method of each component.
    pub(super) fn apply(&mut self, method: Method, operands: &[Value], to: ScalarType) -> Value {
        let each = |k| {
            let parts: Vec<_> = operands.iter().map(|it| component(it, k)).collect();
            self.emit.method(method, &parts, to)
        };
        (0..operands[0].len()).map(each).collect()
    }

    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        operands: &[Value],
        to: ScalarType,
    ) -> Value {
        use Intrinsic::*;
        let (first, last) = (&operands[0], &operands[operands.len() - 1]);
        let one = match intrinsic {
            Select => {
                let each = |k| self.emit.choose(component(last, k).low, operands[1][k], first[k]);
                return (0..first.len()).map(each).collect();
            }
            FromBits => self.emit.reinterpret(first[0], to),
            CastInRange => self.emit.cast(first[0], to),
            Any => self.emit.fold(BitOr, first),
            All => self.emit.fold(BitAnd, first),
            Dot => self.emit.dot(first, last),
            Length => {
                let square = self.emit.dot(first, first);
                self.emit.method(Method::sqrt, &[square], to)
            }
            Distance => {
                let between = self.combine(Sub, first, last);
                return self.intrinsic(Length, &[between], to);
            }
            Normalize => {
                let size = self.intrinsic(Length, operands, to);
                let scale = self.apply(Method::recip, &[size], to);
                return self.combine(Mul, first, &scale);
            }
            Cross => {
                let turned = |of: &Value, by: usize| [0, 1, 2].map(|k| of[(k + by) % 3]);
                let ahead = self.combine(Mul, &turned(first, 1), &turned(last, 2));
                let behind = self.combine(Mul, &turned(first, 2), &turned(last, 1));
                return self.combine(Sub, &ahead, &behind);
            }
            Transpose => return transposed(first, first.len().isqrt()).into(),
            Pack(Packing::F16) => {
                let [low, high] = [0, 1].map(|k| self.emit.each(code::Op::ToHalf, &[first[k].low]));
                let high = self.emit.with(Shl, high, 16);
                Scalar::new(to, self.emit.arithmetic(BitOr, low, high))
            }
            Unpack(Packing::F16) => {
                let halves = [first[0].low, self.emit.with(Shr, first[0].low, 16)];
                let unpack = |half| Scalar::new(to, self.emit.each(code::Op::FromHalf, &[half]));
                return halves.map(unpack).into();
            }
            Pack(packing) | PackClamped(packing) => self.emit.operate(
                Operation::Pack { packing, clamps: intrinsic != Pack(packing) },
                first,
                to,
            ),
            Unpack(packing) => {
                let unpack = |k| {
                    let operands = [first[0], self.emit.integer(k as i128, ScalarType::U32)];
                    self.emit.operate(Operation::Unpack(packing), &operands, to)
                };
                return (0..packing.components()).map(unpack).collect();
            }
        };
        [one].into()
    }
}

fn transposed(matrix: &[Scalar], size: usize) -> Vec<Scalar> {
    (0..size * size).map(|k| matrix[k % size * size + k / size]).collect()
}
