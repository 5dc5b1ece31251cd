//! The `wrapping_`, `overflowing_`, `checked_` and `saturating_` methods of integers.

use super::item::Item;
use super::recorder::{Recorded, Recorder};
use wgweave_ir::{BinaryOp, Method, NodeId, ScalarType, UnaryOp};

/// What all four forms of an operation are made from. The printer leaves out what is not used.
struct Outcome {
    wrapped: NodeId,
    overflowed: NodeId,
    /// The true result is below zero, which only matters if it overflowed.
    is_negative: NodeId,
}

impl Recorder {
    /// `None` if `name` is no such method, or has a function of its own in WGSL.
    pub(super) fn overflow_method(
        &mut self,
        name: &str,
        receiver: NodeId,
        arguments: &[Item],
    ) -> Recorded<Option<NodeId>> {
        let Some((form @ ("wrapping" | "overflowing" | "checked" | "saturating"), operation)) =
            name.split_once('_').filter(|_| Method::named(name).is_none())
        else {
            return Ok(None);
        };
        let ty = self.scalar_type(receiver)?;
        let rhs_type = match operation {
            "pow" | "shl" | "shr" => ScalarType::U32,
            "add_signed" | "sub_signed" => ty.signed(),
            "add_unsigned" | "sub_unsigned" => ty.unsigned(),
            _ => ty,
        };
        let rhs = arguments.first().map(|&rhs| self.node_of(rhs, &rhs_type.into())).transpose()?;
        let divisor =
            rhs.filter(|_| matches!(operation, "div" | "rem" | "div_euclid" | "rem_euclid"));
        divisor.map(|divisor| self.check_divisor(form != "checked", divisor)).transpose()?;
        let outcome = match rhs {
            Some(rhs) => self.binary_outcome(operation, receiver, rhs)?,
            None => self.unary_outcome(operation, receiver)?,
        };
        let Some(Outcome { wrapped, overflowed, is_negative }) = outcome else { return Ok(None) };
        match form {
            "wrapping" => Ok(wrapped),
            "overflowing" => self.tuple(vec![wrapped, overflowed]),
            "checked" => {
                let mut is_some = self.unary(UnaryOp::Not, overflowed)?;
                if let Some(divisor) = divisor {
                    let divides = self.binary_with(BinaryOp::Ne, divisor, 0)?;
                    is_some = self.combine_tests(is_some, divides, false)?;
                }
                self.option(is_some, wrapped)
            }
            _ => {
                let (least, most) =
                    (self.integer(ty.limits().0, ty), self.integer(ty.limits().1, ty));
                let limit = self.select(is_negative, least, most)?;
                self.select(overflowed, limit, wrapped)
            }
        }
        .map(Some)
    }

    fn is_below_zero(&mut self, value: NodeId) -> Recorded<NodeId> {
        match self.scalar_type(value)?.is_signed_integer() {
            true => self.binary_with(BinaryOp::Lt, value, 0),
            false => Ok(self.integer(0, ScalarType::Bool)),
        }
    }

    fn unary_outcome(&mut self, operation: &str, a: NodeId) -> Recorded<Option<Outcome>> {
        use BinaryOp::*;
        let ty = self.scalar_type(a)?;
        let (least, zero) = (ty.limits().0, self.integer(0, ty));
        let (wrapped, overflowed) = match operation {
            "neg" if least == 0 => (self.binary(Sub, zero, a)?, self.binary(Ne, a, zero)?),
            "neg" => (self.binary(Sub, zero, a)?, self.binary_with(Eq, a, least)?),
            "abs" => (self.apply(Method::abs, &[a])?, self.binary_with(Eq, a, least)?),
            "isqrt" => (self.apply(Method::isqrt, &[a])?, self.is_below_zero(a)?),
            "ilog2" => (self.apply(Method::ilog2, &[a])?, self.binary(Le, a, zero)?),
            "ilog10" => (self.apply(Method::ilog10, &[a])?, self.binary(Le, a, zero)?),
            "next_power_of_two" => {
                let power = self.apply(Method::next_power_of_two, &[a])?;
                (power, self.binary(Eq, power, zero)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(Outcome { wrapped, overflowed, is_negative: self.integer(0, ScalarType::Bool) }))
    }

    fn binary_outcome(
        &mut self,
        operation: &str,
        a: NodeId,
        b: NodeId,
    ) -> Recorded<Option<Outcome>> {
        use BinaryOp::*;
        let ty = self.scalar_type(a)?;
        let mut is_negative = self.integer(0, ScalarType::Bool);
        let (wrapped, overflowed) = match operation {
            "add" | "sub" | "add_signed" | "sub_signed" | "add_unsigned" | "sub_unsigned" => {
                let adds = operation.starts_with("add");
                let (op, test) =
                    if adds { (Add, Method::add_overflows) } else { (Sub, Method::sub_overflows) };
                let (same, b_is_negative) = (self.cast(b, ty)?, self.is_below_zero(b)?);
                let mut overflowed = self.apply(test, &[a, same])?;
                if self.scalar_type(b)? != ty {
                    // With its top bit set, `b` wrapped around when it changed its type.
                    let signed = self.cast(b, ty.signed())?;
                    let turned = self.is_below_zero(signed)?;
                    overflowed = self.binary(Ne, overflowed, turned)?;
                }
                is_negative =
                    if adds { b_is_negative } else { self.unary(UnaryOp::Not, b_is_negative)? };
                (self.binary(op, a, same)?, overflowed)
            }
            "mul" => {
                let signs = (self.is_below_zero(a)?, self.is_below_zero(b)?);
                is_negative = self.binary(Ne, signs.0, signs.1)?;
                (self.binary(Mul, a, b)?, self.apply(Method::mul_overflows, &[a, b])?)
            }
            "pow" => {
                let (below, low_bit) = (self.is_below_zero(a)?, self.binary_with(BitAnd, b, 1)?);
                let is_odd = self.binary_with(Eq, low_bit, 1)?;
                is_negative = self.combine_tests(below, is_odd, false)?;
                (self.apply(Method::pow, &[a, b])?, self.apply(Method::pow_overflows, &[a, b])?)
            }
            "shl" | "shr" => {
                let op = if operation == "shl" { Shl } else { Shr };
                let count = self.right_operand(op, Item::Node(b), &ty.into())?;
                (self.binary(op, a, count)?, self.binary_with(Ge, b, ty.bits().into())?)
            }
            "div" | "rem" | "div_euclid" | "rem_euclid" => {
                let wrapped = match Method::named(operation) {
                    Some(method) => self.apply(method, &[a, b])?,
                    None => self.binary(if operation == "div" { Div } else { Rem }, a, b)?,
                };
                let is_signed = self.integer(ty.is_signed_integer().into(), ScalarType::Bool);
                let ends = (self.binary_with(Eq, a, ty.limits().0)?, self.binary_with(Eq, b, -1)?);
                let both = self.combine_tests(ends.0, ends.1, false)?;
                (wrapped, self.combine_tests(is_signed, both, false)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(Outcome { wrapped, overflowed, is_negative }))
    }
}
