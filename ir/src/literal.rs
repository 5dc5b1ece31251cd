//! Constants, and arithmetic on them with the results of release-mode Rust.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use half::f16;

use crate::{BinaryOp, Method, ScalarType, UnaryOp};

/// A scalar constant, or one scalar of a launch parameter. Two are equal if their bits are.
#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Bool(bool),
    I32(i32),
    U32(u32),
    Usize(u32),
    I64(i64),
    U64(u64),
    F16(f16),
    F32(f32),
    F64(f64),
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        (self.ty(), self.to_bits()) == (other.ty(), other.to_bits())
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.to_bits());
    }
}

impl Literal {
    pub fn ty(self) -> ScalarType {
        match self {
            Self::Bool(_) => ScalarType::Bool,
            Self::I32(_) => ScalarType::I32,
            Self::U32(_) => ScalarType::U32,
            Self::Usize(_) => ScalarType::Usize,
            Self::I64(_) => ScalarType::I64,
            Self::U64(_) => ScalarType::U64,
            Self::F16(_) => ScalarType::F16,
            Self::F32(_) => ScalarType::F32,
            Self::F64(_) => ScalarType::F64,
        }
    }

    /// From the bits of a host value. Gives back a `usize` that does not fit in 32 bits, apart
    /// from `usize::MAX`, which stays the largest so that it still works as a sentinel.
    pub fn from_bits(ty: ScalarType, bits: u64) -> Result<Self, u64> {
        Ok(match ty {
            ScalarType::Usize if bits > u32::MAX.into() && bits != u64::MAX => return Err(bits),
            ScalarType::Bool => Self::Bool(bits != 0),
            ScalarType::F16 => Self::F16(f16::from_bits(bits as u16)),
            ScalarType::F32 => Self::F32(f32::from_bits(bits as u32)),
            ScalarType::F64 => Self::F64(f64::from_bits(bits)),
            ScalarType::I32
            | ScalarType::U32
            | ScalarType::Usize
            | ScalarType::I64
            | ScalarType::U64 => Self::from_integer(bits.into(), ty),
        })
    }

    pub fn to_bits(self) -> u64 {
        match self {
            Self::F16(value) => value.to_bits().into(),
            Self::F32(value) => value.to_bits().into(),
            Self::F64(value) => value.to_bits(),
            Self::I32(value) => (value as u32).into(),
            Self::U32(value) | Self::Usize(value) => value.into(),
            Self::I64(value) => value as u64,
            Self::U64(value) => value,
            Self::Bool(value) => value.into(),
        }
    }

    /// The words that it travels as, lowest first. An `f16` travels as an `f32`.
    pub fn words(self) -> impl Iterator<Item = u32> {
        let is_half = self.ty() == ScalarType::F16;
        let bits = if is_half { self.cast(ScalarType::F32) } else { self }.to_bits();
        [bits as u32, (bits >> 32) as u32].into_iter().take(self.ty().words())
    }

    /// The bits of the host value that travelled as the next words.
    pub fn bits_from_words(ty: ScalarType, words: &mut impl Iterator<Item = u32>) -> u64 {
        let low = words.next().unwrap_or(0);
        match ty {
            ScalarType::F16 => f16::from_f32(f32::from_bits(low)).to_bits().into(),
            _ if ty.words() == 2 => u64::from(words.next().unwrap_or(0)) << 32 | u64::from(low),
            _ => low.into(),
        }
    }

    pub fn integer(self) -> Option<i128> {
        match self {
            Self::I32(value) => Some(value.into()),
            Self::U32(value) | Self::Usize(value) => Some(value.into()),
            Self::I64(value) => Some(value.into()),
            Self::U64(value) => Some(value.into()),
            Self::Bool(_) | Self::F16(_) | Self::F32(_) | Self::F64(_) => None,
        }
    }

    pub fn float(self) -> Option<f64> {
        match self {
            Self::F16(value) => Some(value.into()),
            Self::F32(value) => Some(value.into()),
            Self::F64(value) => Some(value),
            Self::Bool(_)
            | Self::I32(_)
            | Self::U32(_)
            | Self::Usize(_)
            | Self::I64(_)
            | Self::U64(_) => None,
        }
    }

    /// `value as ty`
    pub fn from_integer(value: i128, ty: ScalarType) -> Self {
        match ty {
            ScalarType::Bool => Self::Bool(value & 1 == 1),
            ScalarType::I32 => Self::I32(value as i32),
            ScalarType::U32 => Self::U32(value as u32),
            ScalarType::Usize => Self::Usize(value as u32),
            ScalarType::I64 => Self::I64(value as i64),
            ScalarType::U64 => Self::U64(value as u64),
            ScalarType::F16 => Self::F16(f16::from_f32(value as f32)),
            ScalarType::F32 => Self::F32(value as f32),
            ScalarType::F64 => Self::F64(value as f64),
        }
    }

    /// `value as ty`
    fn from_float(value: f64, ty: ScalarType) -> Self {
        match ty {
            ScalarType::F16 => Self::F16(f16::from_f32(value as f32)),
            ScalarType::F32 => Self::F32(value as f32),
            ScalarType::F64 => Self::F64(value),
            ScalarType::Bool
            | ScalarType::I32
            | ScalarType::U32
            | ScalarType::Usize
            | ScalarType::I64
            | ScalarType::U64 => {
                Self::from_integer((value as i128).clamp(ty.limits().0, ty.limits().1), ty)
            }
        }
    }

    /// The value of an integer, or 0 or 1 for a `bool`.
    pub fn widened(self) -> i128 {
        self.integer().unwrap_or((self == Self::Bool(true)).into())
    }

    pub fn cast(self, ty: ScalarType) -> Self {
        match self.float() {
            Some(value) => Self::from_float(value, ty),
            None => Self::from_integer(self.widened(), ty),
        }
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        match (self.float(), op) {
            (Some(value), _) => Self::from_float(-value, self.ty()),
            (None, UnaryOp::Neg) => Self::from_integer(-self.widened(), self.ty()),
            (None, UnaryOp::Not) => Self::from_integer(!self.widened(), self.ty()),
        }
    }

    /// Both sides have one type, except in shifts.
    pub fn binary(self, op: BinaryOp, rhs: Self) -> Self {
        use BinaryOp::*;
        let (ty, a, b) = (self.ty(), self.widened(), rhs.widened());
        // An `f64` is over twice as precise as the others, so rounding twice changes nothing.
        let arithmetic =
            |float: fn(f64, f64) -> f64, integer: i128| match (self.float(), rhs.float()) {
                (Some(x), Some(y)) => Self::from_float(float(x, y), ty),
                _ => Self::from_integer(integer, ty),
            };
        let count = b as u32 % ty.bits();
        let order = self.float().map_or(Some(a.cmp(&b)), |x| x.partial_cmp(&rhs.float()?));
        let compared = |test: fn(Ordering) -> bool| Self::Bool(order.is_some_and(test));
        match op {
            Eq => compared(Ordering::is_eq),
            Ne => Self::Bool(order != Some(Ordering::Equal)),
            Lt => compared(Ordering::is_lt),
            Le => compared(Ordering::is_le),
            Gt => compared(Ordering::is_gt),
            Ge => compared(Ordering::is_ge),
            Add => arithmetic(|x, y| x + y, a + b),
            Sub => arithmetic(|x, y| x - y, a - b),
            Mul => arithmetic(|x, y| x * y, a.wrapping_mul(b)),
            // Where Rust would panic, these give what the GPU gives.
            Div => arithmetic(|x, y| x / y, a.checked_div(b).unwrap_or(a)),
            Rem => arithmetic(|x, y| x % y, a.checked_rem(b).unwrap_or(0)),
            BitAnd => Self::from_integer(a & b, ty),
            BitOr => Self::from_integer(a | b, ty),
            BitXor => Self::from_integer(a ^ b, ty),
            Shl => Self::from_integer(a << count, ty),
            Shr => Self::from_integer(a >> count, ty),
        }
    }

    /// `None` for a method of an `f16`.
    pub fn method(method: Method, operands: &[Self], result: ScalarType) -> Option<Self> {
        let evaluate = method.evaluator(operands[0].ty().sized())?;
        let bits = evaluate(std::array::from_fn(|k| operands.get(k).map_or(0, |it| it.to_bits())));
        Self::from_bits(result, bits).ok()
    }

    /// The integer methods that sizes and loop bounds are made of, within their domains. `None` for
    /// any other, which is printed as a call.
    pub(crate) fn size_method(
        method: Method,
        operands: &[Self],
        result: ScalarType,
    ) -> Option<Self> {
        use Method::*;
        let (first, last) = (operands[0].integer()?, operands.last()?.integer()?);
        let applies = match method {
            min | max | clamp | abs | pow | saturating_sub => true,
            is_power_of_two | next_power_of_two | is_multiple_of => true,
            isqrt => first >= 0,
            ilog2 => first > 0,
            trailing_zeros | div_ceil | next_multiple_of => last != 0,
            _ => false,
        };
        Self::method(method, operands, result).filter(|_| applies)
    }
}
