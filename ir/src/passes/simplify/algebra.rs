//! The rules for operators, casts, methods and parts. Each gives exactly the value that it replaces.

use smallvec::SmallVec;

use super::Simplify;
use crate::{BinaryOp, Intrinsic, Literal, Method, NodeId, Op, Root, ScalarType, Type, UnaryOp};

use BinaryOp::*;

/// Reading a shorter array whole, at constant indices, can be one instruction.
const MAX_READ_WHOLE: usize = 4;

impl Simplify<'_> {
    /// A simpler value for a pure node. If there is none, the node may still have been put in a
    /// standard form.
    pub(super) fn rewritten(&mut self, id: NodeId) -> Option<NodeId> {
        let node = &self.editor[id];
        if let Some(literal) =
            node.op.computed(&node.ty, &|it| self.editor.constant(it), Literal::method)
        {
            return Some(self.constant(literal));
        }
        let scalar = if let Type::Scalar(scalar) = node.ty { Some(scalar) } else { None };
        match node.op {
            Op::Unary(op, value) => self.unary(op, value),
            Op::Binary(op, a, b) if scalar.is_some() => self.binary(id, op, a, b),
            Op::Cast(value) => self.cast(value, scalar?),
            Op::Method(method, ref operands) if scalar.is_some() => {
                self.method(method, &SmallVec::<[_; 4]>::from_slice(operands))
            }
            Op::Intrinsic(Intrinsic::Select, ref operands) => {
                self.select([0, 1, 2].map(|at| operands[at]))
            }
            Op::Intrinsic(Intrinsic::CastInRange, ref operands) => {
                Some(self.constant(self.editor.constant(operands[0])?.cast(scalar?)))
            }
            Op::Intrinsic(Intrinsic::FromBits, ref operands) => {
                let bits = self.editor.constant(operands[0])?.to_bits();
                Some(self.constant(Literal::from_bits(scalar?, bits).ok()?))
            }
            Op::Element { base, index } => self.part(id, base, index),
            Op::Compose(ref parts) => self.recomposed(parts, &node.ty),
            _ => None,
        }
    }

    fn operate(&mut self, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
        let ty =
            if op.is_comparison() { ScalarType::Bool.into() } else { self.editor[a].ty.clone() };
        self.emit(Op::Binary(op, a, b), ty)
    }

    fn call(&mut self, method: Method, operands: &[NodeId]) -> NodeId {
        self.emit(Op::Method(method, operands.to_vec()), self.editor[operands[0]].ty.clone())
    }

    fn unary(&mut self, op: UnaryOp, value: NodeId) -> Option<NodeId> {
        match self.editor[value].op {
            Op::Unary(inner, original) if inner == op => Some(original),
            Op::Binary(test, a, b)
                if op == UnaryOp::Not && self.editor[a].ty.scalar()?.is_integer() =>
            {
                Some(self.operate(test.negated()?, a, b))
            }
            _ => None,
        }
    }

    fn binary(&mut self, id: NodeId, op: BinaryOp, mut a: NodeId, mut b: NodeId) -> Option<NodeId> {
        if op.commutes() && self.editor[a].known.is_some() {
            (a, b) = (b, a);
            self.editor[id].op = Op::Binary(op, a, b);
        }
        let (ty, constant) = (self.editor[a].ty.scalar()?, self.editor.constant(b));
        if ty.is_float() {
            return self.float_binary(op, a, constant?);
        }
        let (x, y) = (self.ranges.interval(&self.editor, a), self.ranges.interval(&self.editor, b));
        let is_signed_but_positive = ty.is_signed_integer() && x.min >= 0 && y.min >= 0;
        match (op, constant.map(Literal::widened)) {
            (Add | Sub | BitOr | BitXor | Shl | Shr | Div, Some(0)) | (Mul | Div, Some(1)) => {
                Some(a)
            }
            (BitAnd | BitOr, _) if a == b => Some(a),
            (Sub | BitXor, _) if a == b => Some(self.integer(0, ty)),
            (Add | Sub, Some(offset)) => {
                self.combined_offset(a, if op == Add { offset } else { -offset })
            }
            (Shl | Shr, Some(count)) if count >= ty.bits().into() => {
                let count = self.integer(count % i128::from(ty.bits()), ScalarType::U32);
                Some(self.operate(op, a, count))
            }
            (BitAnd, Some(mask)) if x.min >= 0 => {
                let possible =
                    ((x.max as u128 + 1).next_power_of_two() as i128 - 1) >> x.zeros << x.zeros;
                (possible & !mask == 0).then_some(a)
            }
            (Rem, _) if x.min >= 0 && x.max < y.min => Some(a),
            // Signed division needs several more steps, on every device.
            (Div | Rem, _) if is_signed_but_positive => {
                let [a, b] = [a, b].map(|it| self.emit(Op::Cast(it), ty.unsigned().into()));
                let result = self.operate(op, a, b);
                Some(self.emit(Op::Cast(result), ty.into()))
            }
            _ => None,
        }
    }

    /// `(x + 1) + 2` is `x + 3`, so the copies of an unrolled loop share `x`.
    fn combined_offset(&mut self, value: NodeId, outer: i128) -> Option<NodeId> {
        let Op::Binary(op @ (Add | Sub), base, inner) = self.editor[value].op else { return None };
        let inner = self.editor.known_integer(inner)?;
        let offset = outer + if op == Add { inner } else { -inner };
        let amount = self.integer(offset.abs(), self.editor.scalar_of(base));
        Some(self.operate(if offset < 0 { Sub } else { Add }, base, amount))
    }

    fn float_binary(&mut self, op: BinaryOp, a: NodeId, constant: Literal) -> Option<NodeId> {
        let (value, one) = (constant.float()?, Literal::from_integer(1, constant.ty()));
        // Only the reciprocal of a power of two is exact, and no driver flushes one of these sizes.
        let is_power_of_two = value.to_bits() << 12 == 0 && (1e-30..1e30).contains(&value.abs());
        match op {
            Mul | Div if value == 1.0 => Some(a),
            Div if is_power_of_two && constant.ty() != ScalarType::F16 => {
                let reciprocal = self.constant(one.binary(Div, constant));
                Some(self.operate(Mul, a, reciprocal))
            }
            // Each step is exact, where the general remainder is a long division. `abs` keeps a
            // driver from fusing the subtraction with a product that made `a`.
            Rem if is_power_of_two && value.abs() >= 1.0 && constant.ty() != ScalarType::F16 => {
                let (size, divisor) = (self.call(Method::abs, &[a]), self.constant(constant));
                let quotient = self.operate(Div, size, divisor);
                let whole = self.call(Method::trunc, &[quotient]);
                let multiple = self.operate(Mul, whole, divisor);
                let rest = self.operate(Sub, size, multiple);
                Some(self.call(Method::copysign, &[rest, a]))
            }
            _ => None,
        }
    }

    fn cast(&mut self, value: NodeId, to: ScalarType) -> Option<NodeId> {
        let from = self.editor[value].ty.scalar()?;
        match self.editor[value].op {
            _ if self.editor[value].ty == to.into() => Some(value),
            Op::Cast(source) if from.is_small() && self.editor[source].ty == to.into() => {
                Some(source)
            }
            // A change of sign alone keeps every bit.
            Op::Cast(source)
                if let Type::Scalar(first) = self.editor[source].ty
                    && [first, from, to]
                        .iter()
                        .all(|ty| ty.is_integer() && ty.bits() == to.bits()) =>
            {
                Some(self.emit(Op::Cast(source), to.into()))
            }
            _ if from.is_float() && to.is_integer() && to.bits() == 32 => {
                let range = self.ranges.float(&self.editor, value);
                (!range.may_be_nan && range.max < 0.99 * to.limits().1 as f64).then(|| {
                    self.emit(Op::Intrinsic(Intrinsic::CastInRange, vec![value]), to.into())
                })
            }
            _ => None,
        }
    }

    fn method(&mut self, method: Method, operands: &[NodeId]) -> Option<NodeId> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        if self.editor[a].ty.scalar()?.is_float() {
            return self.float_method(method, operands);
        }
        let always = |op, a, b| self.ranges.compare(&self.editor, op, a, b) == Some(true);
        match method {
            Method::min if always(Le, a, b) => Some(a),
            Method::max if always(Ge, a, b) => Some(a),
            Method::min if always(Ge, a, b) => Some(b),
            Method::max if always(Le, a, b) => Some(b),
            Method::clamp => {
                let raised = self.call(Method::max, &operands[..2]);
                Some(self.call(Method::min, &[raised, b]))
            }
            Method::abs if self.ranges.interval(&self.editor, a).min >= 0 => Some(a),
            Method::saturating_sub
                if !self.editor.scalar_of(a).is_signed_integer() && always(Ge, a, b) =>
            {
                Some(self.operate(Sub, a, b))
            }
            Method::pow => Some(self.power(a, self.editor.known_integer(b)?)),
            _ => None,
        }
    }

    fn float_method(&mut self, method: Method, operands: &[NodeId]) -> Option<NodeId> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let has_no_nan = operands.iter().all(|&it| !self.ranges.float(&self.editor, it).may_be_nan);
        match method {
            Method::min if has_no_nan => Some(self.call(Method::fast_min, operands)),
            Method::max if has_no_nan => Some(self.call(Method::fast_max, operands)),
            Method::is_nan if has_no_nan => Some(self.constant(Literal::Bool(false))),
            Method::powf if self.editor.constant(b)?.float() == Some(2.0) => {
                Some(self.operate(Mul, a, a))
            }
            Method::powi => {
                let exponent = self.editor.known_integer(b)?;
                let (power, one) =
                    (self.power(a, exponent.abs()), self.integer(1, self.editor.scalar_of(a)));
                Some(if exponent < 0 { self.operate(Div, one, power) } else { power })
            }
            _ => None,
        }
    }

    /// By squaring, in the order that Rust uses, so that floats round as they do there.
    fn power(&mut self, base: NodeId, mut exponent: i128) -> NodeId {
        let (mut result, mut square) = (self.integer(1, self.editor.scalar_of(base)), base);
        while exponent > 0 {
            if exponent & 1 == 1 {
                result = self.operate(Mul, result, square);
            }
            exponent >>= 1;
            if exponent > 0 {
                square = self.operate(Mul, square, square);
            }
        }
        result
    }

    fn select(&mut self, [otherwise, then, condition]: [NodeId; 3]) -> Option<NodeId> {
        self.editor[condition].ty.scalar()?;
        let is = |id, value| self.editor.constant(id) == Some(Literal::Bool(value));
        match self.ranges.outcome(&self.editor, condition) {
            Some(outcome) => Some(if outcome { then } else { otherwise }),
            None if then == otherwise => Some(then),
            None if is(otherwise, false) => Some(self.operate(BitAnd, condition, then)),
            None if is(then, true) => Some(self.operate(BitOr, condition, otherwise)),
            None => None,
        }
    }

    fn part(&mut self, id: NodeId, base: NodeId, index: NodeId) -> Option<NodeId> {
        let (whole, ty) = (self.editor[base].ty.clone(), self.editor[id].ty.clone());
        let index = self.index_into(&whole, index);
        self.editor[id].op = Op::Element { base, index };
        let position = self.editor.known_integer(index);
        match self.editor[base].op {
            Op::Compose(ref parts) => Some(parts[position? as usize]),
            Op::Repeat(part) => Some(part),
            Op::Zero => Some(match ty.scalar() {
                Some(scalar) => self.constant_of(&ty, Literal::from_integer(0, scalar)),
                None => self.editor.leaf(Op::Zero, ty),
            }),
            // One element of an array in memory is read from there, and not from a copy of it all.
            _ => {
                let mut place = self.source_of(base)?;
                let is_worth_it = matches!(place.root, Root::Table(_))
                    || matches!(whole, Type::Array(_, len) if len > MAX_READ_WHOLE || position.is_none());
                place.indices.push(index);
                is_worth_it.then(|| self.emit(Op::Load(place), ty))
            }
        }
    }

    /// The value whose parts these are, in order.
    fn recomposed(&self, parts: &[NodeId], ty: &Type) -> Option<NodeId> {
        let Op::Element { base: whole, .. } = self.editor[*parts.first()?].op else { return None };
        let is_own = |(position, &part): (usize, &NodeId)| {
            matches!(self.editor[part].op, Op::Element { base, index }
                if base == whole && self.editor.known_integer(index) == Some(position as i128))
        };
        (self.editor[whole].ty == *ty && parts.iter().enumerate().all(is_own)).then_some(whole)
    }
}
