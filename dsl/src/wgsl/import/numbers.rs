//! Operators and conversions, one component at a time.

use naga::BinaryOperator;
use wgweave_ir::{BinaryOp, Literal, Method, NodeId, Op, ScalarType, Type, UnaryOp};

use super::Importer;
use BinaryOp::*;

impl Importer<'_, '_> {
    /// The components of a vector, the columns of a matrix, or a scalar itself.
    pub(super) fn components(&mut self, value: NodeId) -> Vec<NodeId> {
        match self.ir[value].ty.part_count() {
            Some(count) => (0..count).map(|position| self.ir.part(value, position)).collect(),
            None => vec![value],
        }
    }

    /// The reverse of `components`.
    pub(super) fn join(&mut self, parts: Vec<NodeId>) -> NodeId {
        let ty = match self.ir[parts[0]].ty.clone() {
            _ if parts.len() == 1 => return parts[0],
            Type::Scalar(scalar) => Type::Vector(scalar, parts.len()),
            column => Type::array(column, parts.len()),
        };
        self.ir.push(Op::Compose(parts), ty)
    }

    /// Applies `of_scalars` to each component. A scalar operand serves for all of them.
    pub(super) fn each<const N: usize>(
        &mut self,
        operands: [NodeId; N],
        mut of_scalars: impl FnMut(&mut Self, [NodeId; N]) -> NodeId,
    ) -> NodeId {
        self.each_dynamic(operands, &mut of_scalars)
    }

    fn each_dynamic<const N: usize>(
        &mut self,
        operands: [NodeId; N],
        of_scalars: &mut dyn FnMut(&mut Self, [NodeId; N]) -> NodeId,
    ) -> NodeId {
        let Some(count) = operands.iter().find_map(|&it| self.ir[it].ty.part_count()) else {
            return of_scalars(self, operands);
        };
        let parts = operands.map(|operand| self.components(operand));
        let at = |position: usize| parts.each_ref().map(|of| of[position % of.len()]);
        let results =
            (0..count).map(|position| self.each_dynamic(at(position), of_scalars)).collect();
        self.join(results)
    }

    /// An operator on each component.
    pub(super) fn by_component(&mut self, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
        self.each([a, b], |this, [a, b]| this.ir.binary(op, a, b))
    }

    pub(super) fn fold(&mut self, op: BinaryOp, values: Vec<NodeId>) -> NodeId {
        values[1..].iter().fold(values[0], |sum, &next| self.by_component(op, sum, next))
    }

    /// A constant of the scalar type of `like`.
    pub(super) fn number(&mut self, value: f64, like: NodeId) -> NodeId {
        self.ir.literal(Literal::F64(value).cast(self.ir.scalar_of(like)))
    }

    pub(super) fn unary(&mut self, op: UnaryOp, value: NodeId) -> NodeId {
        self.ir.push(Op::Unary(op, value), self.ir[value].ty.clone())
    }

    pub(super) fn dot(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let products = self.by_component(Mul, a, b);
        let products = self.components(products);
        self.fold(Add, products)
    }

    pub(super) fn operator(&mut self, op: BinaryOperator, a: NodeId, b: NodeId) -> NodeId {
        let op = match op {
            BinaryOperator::Multiply => return self.product(a, b),
            BinaryOperator::Modulo if self.ir.scalar_of(a).is_float() => {
                return self.each([a, b], |this, [a, b]| {
                    let quotient = this.ir.binary(Div, a, b);
                    let whole = this.ir.method(Method::trunc, &[quotient]);
                    let product = this.ir.binary(Mul, b, whole);
                    this.ir.binary(Sub, a, product)
                });
            }
            BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight => {
                let op = if op == BinaryOperator::ShiftLeft { Shl } else { Shr };
                return self.each([a, b], |this, [a, count]| this.shift(op, a, count));
            }
            BinaryOperator::Add => Add,
            BinaryOperator::Subtract => Sub,
            BinaryOperator::Divide => Div,
            BinaryOperator::Modulo => Rem,
            BinaryOperator::Equal => Eq,
            BinaryOperator::NotEqual => Ne,
            BinaryOperator::Less => Lt,
            BinaryOperator::LessEqual => Le,
            BinaryOperator::Greater => Gt,
            BinaryOperator::GreaterEqual => Ge,
            BinaryOperator::And | BinaryOperator::LogicalAnd => BitAnd,
            BinaryOperator::InclusiveOr | BinaryOperator::LogicalOr => BitOr,
            BinaryOperator::ExclusiveOr => BitXor,
        };
        self.by_component(op, a, b)
    }

    /// The count is taken modulo the width.
    pub(super) fn shift(&mut self, op: BinaryOp, value: NodeId, count: NodeId) -> NodeId {
        let count =
            self.ir.binary_with(BitAnd, count, (self.ir.scalar_of(value).bits() - 1).into());
        self.ir.binary(op, value, count)
    }

    fn product(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let parts = match (&self.ir[a].ty, &self.ir[b].ty) {
            (Type::Array(..), Type::Vector(..)) => {
                let pairs = self.components(a).into_iter().zip(self.components(b));
                let scaled =
                    pairs.map(|(column, weight)| self.by_component(Mul, column, weight)).collect();
                return self.fold(Add, scaled);
            }
            (Type::Array(..), Type::Array(..)) => {
                self.components(b).into_iter().map(|it| self.product(a, it)).collect()
            }
            (Type::Vector(..), Type::Array(..)) => {
                self.components(b).into_iter().map(|it| self.dot(a, it)).collect()
            }
            _ => return self.by_component(Mul, a, b),
        };
        self.join(parts)
    }

    pub(super) fn convert(&mut self, mut value: NodeId, to: ScalarType) -> NodeId {
        let from = self.ir.scalar_of(value);
        if to == ScalarType::Bool && from != to {
            return self.ir.binary_with(Ne, value, 0);
        }
        // The result stops at the last integer that the float can hold too.
        if from.is_float() && to.is_integer() {
            let (least, most) = to.limits();
            let limits = match from {
                ScalarType::F16 => [least.max(-65504), 65504],
                ScalarType::F32 => [least, most - (most >> f32::MANTISSA_DIGITS)],
                _ => [least, most - (most >> f64::MANTISSA_DIGITS)],
            };
            let [least, most] = limits.map(|limit| self.ir.integer(limit, from));
            value = self.ir.method(Method::clamp, &[value, least, most]);
        }
        self.ir.cast(value, to)
    }
}
