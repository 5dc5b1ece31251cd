//! Constants, builtins, operators and casts.

use super::recorder::{Item, Recorded, Recorder};
use super::{Tracer, Value};
use crate::BuildErrorKind;
use crate::ir::{BinaryOp, Builtin, Literal, NodeId, Op, ScalarType, Type, UnaryOp};
use crate::lang::Scalar;

impl Tracer {
    #[track_caller]
    pub(crate) fn scalar(&self, literal: Result<Literal, u64>) -> Value {
        self.step(|r| Ok(Item::Node(r.literal(literal.map_err(BuildErrorKind::UsizeTooLarge)?))))
    }

    /// An integer literal that takes its type from the operation that uses it.
    #[track_caller]
    pub fn integer(&self, value: i64) -> Value {
        self.step(|_| Ok(Item::Integer(value)))
    }

    #[track_caller]
    pub(crate) fn vector(&self, components: [u32; 3]) -> Value {
        self.step(|r| {
            let components = components.map(|component| r.literal(Literal::U32(component)));
            r.push_item(Op::Compose(components.to_vec()), Type::UVec3)
        })
    }

    #[track_caller]
    pub(crate) fn builtin(&self, builtin: Builtin) -> Value {
        let ty = if builtin == Builtin::LocalIndex { ScalarType::U32.into() } else { Type::UVec3 };
        self.step(|r| Ok(Item::Node(r.leaf(Op::Builtin(builtin), ty))))
    }

    #[track_caller]
    pub(crate) fn workgroup_size(&self) -> Value {
        let size = self.recorder.borrow().module.workgroup_size;
        self.vector(size)
    }

    /// `-value` or `!value`
    #[track_caller]
    pub fn unary(&self, op: UnaryOp, value: Value) -> Value {
        self.step(|r| {
            let value = r.operand(value)?;
            match r.module.constant(value) {
                Some(literal) => Ok(Item::Node(r.literal(literal.unary(op)))),
                None => r.push_item(Op::Unary(op, value), r.ty(value)),
            }
        })
    }

    /// `lhs op rhs`
    #[track_caller]
    pub fn binary(&self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.step(|r| {
            let lhs = match r.item(rhs)? {
                Item::Node(rhs) => r.operand_of(lhs, &r.ty(rhs))?,
                _ => r.operand(lhs)?,
            };
            let rhs = r.right_operand(op, rhs, &r.ty(lhs))?;
            r.binary(op, lhs, rhs).map(Item::Node)
        })
    }

    /// `value as T`
    #[track_caller]
    pub fn cast<T: Scalar>(&self, value: Value) -> Value {
        self.step(|r| {
            let value = r.operand(value)?;
            r.cast(value, T::TYPE).map(Item::Node)
        })
    }
}

impl Recorder {
    /// The right side of `op`, whose left side is a `left`. Shift counts become `u32`.
    pub(super) fn right_operand(
        &mut self,
        op: BinaryOp,
        value: Value,
        left: &Type,
    ) -> Recorded<NodeId> {
        if op.is_shift() {
            let count = self.operand(value)?;
            self.cast(count, ScalarType::U32)
        } else {
            self.operand_of(value, left)
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: NodeId, rhs: NodeId) -> Recorded<NodeId> {
        use BinaryOp::*;
        let ty = self.scalar_type(lhs)?;
        let constants = (self.module.constant(lhs), self.module.constant(rhs));
        if let (Some(lhs), Some(rhs)) = constants {
            return Ok(self.literal(lhs.binary(op, rhs)));
        }
        match (ty, op) {
            // WGSL rejects a constant zero here, even in code that never runs.
            (_, Div) if self.is_integer_zero(rhs) => Ok(lhs),
            (_, Rem) if self.is_integer_zero(rhs) => Ok(rhs),
            (ScalarType::Bool, BitXor) => self.binary(Ne, lhs, rhs),
            (ScalarType::Bool, Lt | Le | Gt | Ge) => self.binary_as(ScalarType::U32, op, lhs, rhs),
            (ScalarType::F16, Rem) => {
                let remainder = self.binary_as(ScalarType::F32, op, lhs, rhs)?;
                self.cast(remainder, ty)
            }
            _ if op.is_comparison() => self.push(Op::Binary(op, lhs, rhs), ScalarType::Bool.into()),
            _ => self.push(Op::Binary(op, lhs, rhs), ty.into()),
        }
    }

    fn binary_as(
        &mut self,
        ty: ScalarType,
        op: BinaryOp,
        lhs: NodeId,
        rhs: NodeId,
    ) -> Recorded<NodeId> {
        let (lhs, rhs) = (self.cast(lhs, ty)?, self.cast(rhs, ty)?);
        self.binary(op, lhs, rhs)
    }

    pub(super) fn is_integer_zero(&self, id: NodeId) -> bool {
        self.module.known_integer(id) == Some(0)
    }

    pub(super) fn cast(&mut self, value: NodeId, to: ScalarType) -> Recorded<NodeId> {
        let from = self.scalar_type(value)?;
        if from == to {
            Ok(value)
        } else if let Some(literal) = self.module.constant(value) {
            Ok(self.literal(literal.cast(to)))
        } else if [from, to].contains(&ScalarType::F16) && ![from, to].contains(&ScalarType::F32) {
            let wide = self.cast(value, ScalarType::F32)?;
            self.cast(wide, to)
        } else {
            self.push(Op::Cast(value), to.into())
        }
    }
}
