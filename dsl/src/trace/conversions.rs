//! `From` and `TryFrom` between Rust's own types, and numbers as their bits and bytes.

use wgweave_ir::{BinaryOp, Intrinsic, Method, NodeId, Op, Packing, ScalarType, Type};

use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Tracer, Value};

use BinaryOp::*;
use ScalarType::*;

impl Tracer {
    /// `value.into()`
    #[track_caller]
    pub(crate) fn convert(&self, value: Value, to: Type) -> Value {
        self.step(|r| r.convert(r.item(value)?, &to).map(Item::Node))
    }

    /// `value.try_into()`, which gives a `result`.
    #[track_caller]
    pub(crate) fn try_convert(&self, value: Value, result: Type) -> Value {
        self.step(|r| r.try_convert(r.item(value)?, result).map(Item::Node))
    }
}

impl Recorder {
    /// Numbers, and vectors, arrays and tuples of as many.
    pub(super) fn convert(&mut self, item: Item, to: &Type) -> Recorded<NodeId> {
        let value = self.node(item)?;
        let from = self.ty(value);
        if from == *to {
            return Ok(value);
        }
        let is_users = &mut |part: &Type| {
            matches!(part, Type::Enum(_))
                || part.record_kind().is_some() && self.kind_of(part).is_none()
        };
        if from.scalar_count() != to.scalar_count() || from.contains(is_users) {
            return unsupported(format!(
                "kernels have no `from` for a `{from}`; put `#[function]` on its `impl`, or write it as a method"
            ));
        }
        let mut scalars = Vec::new();
        self.scalars(value, &mut scalars)?;
        self.regroup(to, &mut scalars.into_iter())
    }

    fn regroup(
        &mut self,
        ty: &Type,
        scalars: &mut dyn Iterator<Item = NodeId>,
    ) -> Recorded<NodeId> {
        if let Some(scalar) = ty.scalar()
            && let Some(next) = scalars.next()
        {
            return self.cast(next, scalar);
        }
        let parts = ty.parts().map(|part| self.regroup(&part, scalars)).collect::<Recorded<_>>()?;
        self.push(Op::Compose(parts), ty.clone())
    }

    /// An integer as another, or a slice as an array.
    pub(super) fn try_convert(&mut self, item: Item, result: Type) -> Recorded<NodeId> {
        let [to, error] = [1, 2].map(|position| result.part(position).unwrap_or(Type::Unit));
        let array =
            if self.is_reference(&to) { to.part(0).unwrap_or(Type::Unit) } else { to.clone() };
        let (is_ok, value) = match (self.type_behind(item)?, &array) {
            (Some(Type::Scalar(from)), &Type::Scalar(to))
                if !from.is_float() && to.is_integer() =>
            {
                let (value, mut fits) = (self.node(item)?, self.integer(1, Bool));
                let ((least, most), own) = (to.limits(), from.limits());
                for (op, limit, matters) in [(Ge, least, own.0 < least), (Le, most, own.1 > most)] {
                    if matters && from != Bool {
                        let within = self.binary_with(op, value, limit)?;
                        fits = self.combine_tests(fits, within, false)?;
                    }
                }
                (fits, self.cast(value, to)?)
            }
            (Some(Type::Array(..) | Type::Slice(_)), &Type::Array(_, count)) => {
                let is_ok =
                    self.len(item).and_then(|len| self.binary_with(Eq, len, count as i128))?;
                let copy = |r: &mut Self| {
                    let copy = r.leading_elements(item, count)?;
                    r.node_of(Item::Node(copy), &to)
                };
                (is_ok, self.choose(is_ok, copy, |r| Ok(r.zero(to.clone())))?)
            }
            _ => {
                return unsupported(
                    "a kernel's `try_into` takes an integer to an integer, or a slice to an array; \
                     write this one as a method",
                );
            }
        };
        let error = self.zero(error);
        self.push(Op::Compose(vec![is_ok, value, error]), result)
    }

    /// Its bits, as the unsigned integer that is as wide.
    pub(super) fn bits_of(&mut self, value: NodeId) -> Recorded<NodeId> {
        let word = match self.scalar_type(value)? {
            F32 | F64 => return self.apply(Method::to_bits, &[value]),
            BF16 => {
                let bits = self.widen(value).and_then(|it| self.apply(Method::to_bits, &[it]))?;
                self.shifted(Shr, bits, 16)?
            }
            F16 => {
                let pair = vec![self.cast(value, F32)?, self.integer(0, F32)];
                let pair = self.push(Op::Compose(pair), Type::Vector(F32, 2))?;
                self.push(Op::Intrinsic(Intrinsic::Pack(Packing::F16), vec![pair]), U32.into())?
            }
            ty => return self.cast(value, ty.unsigned()),
        };
        self.relabel(word, U16)
    }

    /// The reverse of `bits_of`.
    pub(super) fn with_bits(&mut self, bits: NodeId, ty: ScalarType) -> Recorded<NodeId> {
        let word = self.widen(bits)?;
        match ty {
            F32 | F64 => self.float_of_bits(bits, ty),
            BF16 => {
                let held =
                    self.shifted(Shl, word, 16).and_then(|it| self.float_of_bits(it, F32))?;
                self.relabel(held, ty)
            }
            F16 => {
                let unpack = Op::Intrinsic(Intrinsic::Unpack(Packing::F16), vec![word]);
                let held =
                    self.push(unpack, Type::Vector(F32, 2)).and_then(|it| self.part(it, 0))?;
                self.cast(held, ty)
            }
            _ => self.cast(bits, ty),
        }
    }

    /// `to_le_bytes`, or `to_be_bytes`.
    pub(super) fn bytes_of(&mut self, value: NodeId, is_big: bool) -> Recorded<NodeId> {
        let count = self.scalar_type(value)?.bytes();
        let bits = self.bits_of(value).and_then(|it| self.widen(it))?;
        let bytes = (0..count).map(|at| {
            let shift = 8 * if is_big { count - 1 - at } else { at };
            self.shifted(Shr, bits, shift as u32).and_then(|it| self.cast(it, U8))
        });
        let bytes = bytes.collect::<Recorded<_>>()?;
        self.push(Op::Compose(bytes), Type::array(U8.into(), count))
    }

    /// The reverse of `bytes_of`.
    pub(super) fn with_bytes(
        &mut self,
        bytes: Item,
        ty: ScalarType,
        is_big: bool,
    ) -> Recorded<NodeId> {
        let bytes = self.node_of(bytes, &Type::array(U8.into(), ty.bytes()))?;
        let (mut bytes, wide) = (self.parts(bytes)?, ty.unsigned().sized());
        if is_big {
            bytes.reverse();
        }
        let mut bits = self.cast(bytes[0], wide)?;
        for (at, &byte) in (0..).zip(&bytes).skip(1) {
            let part = self.cast(byte, wide).and_then(|it| self.shifted(Shl, it, 8 * at))?;
            bits = self.binary(BitOr, bits, part)?;
        }
        let bits = self.relabel(bits, ty.unsigned())?;
        self.with_bits(bits, ty)
    }
}
