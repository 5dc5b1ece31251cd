//! Operators and casts.

use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Tracer, Value};
use wgweave_ir::{BinaryOp, Intrinsic, NodeId, Op, Precondition, ScalarType, Type, UnaryOp};

impl Tracer {
    /// `-value` or `!value`
    #[track_caller]
    pub fn unary(&self, op: UnaryOp, value: Value) -> Value {
        self.step(|r| r.node(r.item(value)?).and_then(|value| r.unary(op, value)).map(Item::Node))
    }

    /// `lhs op rhs`
    #[track_caller]
    pub fn binary(&self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.step(|r| {
            let (lhs, rhs) = (r.item(lhs)?, r.item(rhs)?);
            if op.is_comparison() && r.kind_behind(lhs)?.is_some() {
                let [lhs, rhs] = r.alike(lhs, rhs)?;
                return r.binary(op, lhs, rhs).map(Item::Node);
            }
            let hint = r.type_behind(rhs)?.and_then(|ty| ty.innermost());
            let lhs = r.node_like(lhs, hint)?;
            let rhs = r.right_operand(op, rhs, &r.ty(lhs))?;
            r.check_divisor(matches!(op, BinaryOp::Div | BinaryOp::Rem), rhs)?;
            r.binary(op, lhs, rhs).map(Item::Node)
        })
    }

    /// `value as ty`
    #[track_caller]
    pub(crate) fn cast_to(&self, ty: ScalarType, value: Value) -> Value {
        self.step(|r| r.operand(value).and_then(|value| r.cast(value, ty)).map(Item::Node))
    }
}

fn no_operator<T>(symbol: &str, ty: &Type) -> Recorded<T> {
    unsupported(format!(
        "kernels have no `{symbol}` on a `{ty}`; write it as a method, and call that"
    ))
}

impl Recorder {
    pub(super) fn unary(&mut self, op: UnaryOp, value: NodeId) -> Recorded<NodeId> {
        match self.ty(value) {
            ty if self.is_small(value) => {
                self.through_wide(&[value], ty, |r, wide, _| r.unary(op, wide[0]))
            }
            ty @ (Type::Scalar(_) | Type::Vector(..)) => self.compute(Op::Unary(op, value), ty),
            Type::Matrix(scalar, _) => {
                let factor = self.integer(-1, scalar);
                self.binary(BinaryOp::Mul, value, factor)
            }
            ty => no_operator(if op == UnaryOp::Neg { "-" } else { "!" }, &ty),
        }
    }

    /// The right side of `op`, whose left side is a `left`. A shift's count becomes a `u32` below
    /// the width, by the mask that Rust applies.
    pub(super) fn right_operand(
        &mut self,
        op: BinaryOp,
        value: Item,
        left: &Type,
    ) -> Recorded<NodeId> {
        if !op.is_shift() {
            return self.node_like(value, left.innermost());
        }
        let count = self.node(value)?;
        let count = self.cast(count, ScalarType::U32)?;
        let mask = i128::from(left.innermost().map_or(32, ScalarType::bits)) - 1;
        if self.module.known_integer(count).is_some_and(|count| count <= mask) {
            return Ok(count);
        }
        let mask = self.integer(mask, ScalarType::U32);
        self.binary(BinaryOp::BitAnd, count, mask)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: NodeId, rhs: NodeId) -> Recorded<NodeId> {
        use Type::*;
        let (left, right) = (self.ty(lhs), self.ty(rhs));
        match (&left, &right) {
            (Scalar(_), Scalar(_)) => self.binary_of_scalars(op, lhs, rhs),
            _ if matches!(op, BinaryOp::Eq | BinaryOp::Ne) && left == right && is_plain(&left) => {
                let same = self.equal(lhs, rhs)?;
                if op == BinaryOp::Eq { Ok(same) } else { self.unary(UnaryOp::Not, same) }
            }
            _ if matches!(op, BinaryOp::Eq | BinaryOp::Ne) => no_operator(op.symbol(), &left),
            _ if op.is_comparison() && left == right => self.ordered(op, lhs, rhs),
            _ if op.is_comparison() => no_operator(op.symbol(), &left),
            (Vector(..), Vector(..) | Scalar(_)) => self.binary_of_vectors(op, lhs, rhs, left),
            (Scalar(_), Vector(..)) => self.binary_of_vectors(op, lhs, rhs, right),
            (Matrix(..), Vector(..)) | (Scalar(_), Matrix(..)) => self.combine(op, lhs, rhs, right),
            // WGSL divides no matrix.
            (Matrix(..), Scalar(_)) if op == BinaryOp::Div => {
                self.by_component(left, &[lhs, rhs], |r, pair| r.binary(op, pair[0], pair[1]))
            }
            (Matrix(..), Matrix(..) | Scalar(_)) => self.combine(op, lhs, rhs, left),
            (Cooperative(_), Cooperative(_) | Scalar(_)) => self.combine(op, lhs, rhs, left),
            (Record(_) | Enum(_), _) => no_operator(op.symbol(), &left),
            _ => no_operator(op.symbol(), &right),
        }
    }

    pub(super) fn binary_of_scalars(
        &mut self,
        op: BinaryOp,
        lhs: NodeId,
        rhs: NodeId,
    ) -> Recorded<NodeId> {
        use BinaryOp::*;
        let ty = self.scalar_type(lhs)?;
        match (ty, op) {
            _ if ty.is_small() => self.small_binary(op, lhs, rhs),
            (ScalarType::Bool, Lt | Le | Gt | Ge) => self.binary_as(ScalarType::U32, op, lhs, rhs),
            // The host computes it in `f32` too.
            (ScalarType::F16, Rem) => {
                let remainder = self.binary_as(ScalarType::F32, op, lhs, rhs)?;
                self.cast(remainder, ty)
            }
            _ if op.is_comparison() => {
                self.compute(Op::Binary(op, lhs, rhs), ScalarType::Bool.into())
            }
            _ => self.compute(Op::Binary(op, lhs, rhs), ty.into()),
        }
    }

    fn binary_of_vectors(
        &mut self,
        op: BinaryOp,
        lhs: NodeId,
        rhs: NodeId,
        ty: Type,
    ) -> Recorded<NodeId> {
        let is_float = ty.innermost().is_some_and(ScalarType::is_float);
        let has_scalar = self.ty(lhs) != self.ty(rhs);
        let is_plain = match op {
            BinaryOp::Div => is_float,
            BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr => false,
            _ if op.is_bitwise() => !has_scalar && ty.innermost() != Some(ScalarType::Bool),
            _ => true,
        };
        match is_plain {
            true => self.combine(op, lhs, rhs, ty),
            false => self.by_component(ty, &[lhs, rhs], |r, pair| r.binary(op, pair[0], pair[1])),
        }
    }

    /// An operator that is one node for these types.
    pub(super) fn combine(
        &mut self,
        op: BinaryOp,
        lhs: NodeId,
        rhs: NodeId,
        ty: Type,
    ) -> Recorded<NodeId> {
        self.through_wide(&[lhs, rhs], ty, |r, wide, ty| {
            r.push(Op::Binary(op, wide[0], wide[1]), ty)
        })
    }

    /// Makes the vector `ty` one component at a time. A scalar operand serves for every one.
    pub(super) fn by_component(
        &mut self,
        ty: Type,
        operands: &[NodeId],
        mut compute: impl FnMut(&mut Self, &[NodeId]) -> Recorded<NodeId>,
    ) -> Recorded<NodeId> {
        let mut components = Vec::new();
        for position in 0..ty.part_count().unwrap_or(0) {
            let parts = operands.iter().map(|&id| match self.module[id].ty.scalar() {
                Some(_) => Ok(id),
                None => self.part(id, position),
            });
            let parts = parts.collect::<Recorded<Vec<_>>>()?;
            components.push(compute(self, &parts)?);
        }
        self.push(Op::Compose(components), ty)
    }

    pub(super) fn binary_as(
        &mut self,
        ty: ScalarType,
        op: BinaryOp,
        lhs: NodeId,
        rhs: NodeId,
    ) -> Recorded<NodeId> {
        let (lhs, rhs) = (self.cast(lhs, ty)?, self.cast(rhs, ty)?);
        self.binary(op, lhs, rhs)
    }

    /// `lhs op value`, with the constant in the type of `lhs`.
    pub(super) fn binary_with(
        &mut self,
        op: BinaryOp,
        lhs: NodeId,
        value: i128,
    ) -> Recorded<NodeId> {
        let rhs = self.integer(value, self.scalar_type(lhs)?);
        self.binary(op, lhs, rhs)
    }

    /// One of two scalars, both of which have been evaluated.
    pub(super) fn select(
        &mut self,
        test: NodeId,
        then: NodeId,
        otherwise: NodeId,
    ) -> Recorded<NodeId> {
        match self.module.known_bool(test) {
            Some(outcome) => Ok(if outcome { then } else { otherwise }),
            None => self
                .push(Op::Intrinsic(Intrinsic::Select, vec![otherwise, then, test]), self.ty(then)),
        }
    }

    /// If the user's operation `divides` by `value`, notes that an integer must not be zero.
    pub(super) fn check_divisor(&mut self, divides: bool, value: NodeId) -> Recorded<()> {
        let is_integer = self.module[value].ty.innermost().is_some_and(ScalarType::is_integer);
        if divides && is_integer && self.module.known_integer(value).is_none_or(|it| it == 0) {
            self.push(Op::Check(Precondition::Divisor, [value; 2]), Type::Unit)?;
        }
        Ok(())
    }

    pub(super) fn is_integer_zero(&self, id: NodeId) -> bool {
        self.module.known_integer(id) == Some(0)
    }

    pub(super) fn cast(&mut self, value: NodeId, to: ScalarType) -> Recorded<NodeId> {
        use ScalarType::*;
        let from = self.scalar_type(value)?;
        if from != to && (from.is_small() || to.is_small()) {
            return self.small_cast(value, to);
        }
        // The host converts an `f16` by way of `f32`.
        let is_indirect = from != to && [from, to].contains(&F16) && ![from, to].contains(&F32);
        let value = if is_indirect { self.cast(value, F32)? } else { value };
        self.compute(Op::Cast(value), to.into())
    }
}

/// Its `==` compares part by part. rustc has checked that of a struct.
fn is_plain(ty: &Type) -> bool {
    !ty.contains(&mut |part| match part {
        Type::Enum(enumeration) => !enumeration.has_plain_equality,
        other => matches!(other, Type::Cooperative(_)),
    })
}
