//! Constants, and arithmetic on them with the results of release-mode Rust.
//!
//! WGSL rejects constant expressions that overflow, divide by zero or give NaN, although all of
//! them work at run time. So they are folded here and never reach it.

use half::f16;

use super::{BinaryOp, ScalarType, UnaryOp};

/// A scalar constant, or the value of a launch parameter.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[allow(missing_docs)]
pub enum Literal {
    Bool(bool),
    I32(i32),
    U32(u32),
    Usize(u32),
    F16(f16),
    F32(f32),
}

impl Literal {
    /// Its type.
    pub fn ty(self) -> ScalarType {
        match self {
            Self::Bool(_) => ScalarType::Bool,
            Self::I32(_) => ScalarType::I32,
            Self::U32(_) => ScalarType::U32,
            Self::Usize(_) => ScalarType::Usize,
            Self::F16(_) => ScalarType::F16,
            Self::F32(_) => ScalarType::F32,
        }
    }

    /// The four bytes that a launch parameter travels as. An `f16` travels as an `f32`.
    pub fn to_word(self) -> u32 {
        match self {
            Self::Bool(value) => value.into(),
            Self::I32(value) => value as u32,
            Self::U32(value) | Self::Usize(value) => value,
            Self::F16(value) => value.to_f32().to_bits(),
            Self::F32(value) => value.to_bits(),
        }
    }

    pub(crate) fn integer(self) -> Option<i64> {
        match self {
            Self::I32(value) => Some(value.into()),
            Self::U32(value) | Self::Usize(value) => Some(value.into()),
            _ => None,
        }
    }

    fn float(self) -> Option<f32> {
        self.ty().is_float().then(|| f32::from_bits(self.to_word()))
    }

    /// `value as ty`
    pub(crate) fn from_integer(value: i64, ty: ScalarType) -> Self {
        match ty {
            ScalarType::Bool => Self::Bool(value & 1 == 1),
            ScalarType::I32 => Self::I32(value as i32),
            ScalarType::U32 => Self::U32(value as u32),
            ScalarType::Usize => Self::Usize(value as u32),
            ScalarType::F16 | ScalarType::F32 => Self::from_float(value as f32, ty),
        }
    }

    fn from_float(value: f32, ty: ScalarType) -> Self {
        match ty {
            ScalarType::Bool => Self::Bool(value != 0.0),
            ScalarType::I32 => Self::I32(value as i32),
            ScalarType::U32 => Self::U32(value as u32),
            ScalarType::Usize => Self::Usize(value as u32),
            ScalarType::F16 => Self::F16(f16::from_f32(value)),
            ScalarType::F32 => Self::F32(value),
        }
    }

    /// The value of an integer, or 0 or 1 for a `bool`.
    fn widened(self) -> i64 {
        self.integer().unwrap_or(self.to_word().into())
    }

    pub(crate) fn cast(self, ty: ScalarType) -> Self {
        match self.float() {
            Some(value) => Self::from_float(value, ty),
            None => Self::from_integer(self.widened(), ty),
        }
    }

    pub(crate) fn unary(self, op: UnaryOp) -> Self {
        match (self.float(), op) {
            (Some(value), _) => Self::from_float(-value, self.ty()),
            (None, UnaryOp::Neg) => Self::from_integer(-self.widened(), self.ty()),
            (None, UnaryOp::Not) => Self::from_integer(!self.widened(), self.ty()),
        }
    }

    /// Both sides have one type, except in shifts.
    pub(crate) fn binary(self, op: BinaryOp, rhs: Self) -> Self {
        use BinaryOp::*;
        let (a, b) = (self.widened(), rhs.widened());
        let arithmetic =
            |float: fn(f32, f32) -> f32, integer: i64| match (self.float(), rhs.float()) {
                (Some(x), Some(y)) => Self::from_float(float(x, y), self.ty()),
                _ => Self::from_integer(integer, self.ty()),
            };
        match op {
            Eq => Self::Bool(self == rhs),
            Ne => Self::Bool(self != rhs),
            Lt => Self::Bool(self < rhs),
            Le => Self::Bool(self <= rhs),
            Gt => Self::Bool(self > rhs),
            Ge => Self::Bool(self >= rhs),
            Add => arithmetic(|x, y| x + y, a + b),
            Sub => arithmetic(|x, y| x - y, a - b),
            Mul => arithmetic(|x, y| x * y, a.wrapping_mul(b)),
            // Where Rust would panic, these give what the GPU gives.
            Div => arithmetic(|x, y| x / y, a.checked_div(b).unwrap_or(a)),
            Rem => arithmetic(|x, y| x % y, a.checked_rem(b).unwrap_or(0)),
            BitAnd => Self::from_integer(a & b, self.ty()),
            BitOr => Self::from_integer(a | b, self.ty()),
            BitXor => Self::from_integer(a ^ b, self.ty()),
            Shl => Self::from_integer(a << (b & 31), self.ty()),
            Shr => Self::from_integer(a >> (b & 31), self.ty()),
        }
    }
}
