//! Constants, and arithmetic on them with the results of release-mode Rust.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use half::{bf16, f16};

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
    I8(i8),
    U8(u8),
    I16(i16),
    U16(u16),
    Isize(i32),
    BF16(bf16),
}

/// A number of the host that does not fit in the 32 bits that its type has in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TooWide {
    Usize(u64),
    Isize(i64),
}

/// An `isize` as bits. Those of one that fits in an `i32` are the `i32`'s, and no other's are.
#[inline]
pub fn isize_bits(value: i64) -> u64 {
    value.wrapping_add(1 << 31) as u64 ^ 1 << 31
}

/// The reverse of [`isize_bits`].
#[inline]
pub fn isize_of_bits(bits: u64) -> i64 {
    ((bits ^ 1 << 31) as i64).wrapping_sub(1 << 31)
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
            Self::I8(_) => ScalarType::I8,
            Self::U8(_) => ScalarType::U8,
            Self::I16(_) => ScalarType::I16,
            Self::U16(_) => ScalarType::U16,
            Self::Isize(_) => ScalarType::Isize,
            Self::BF16(_) => ScalarType::BF16,
        }
    }

    /// From the bits of a host value. `usize::MAX` stays the largest, so that it still works as a
    /// sentinel.
    pub fn from_bits(ty: ScalarType, bits: u64) -> Result<Self, TooWide> {
        use ScalarType::*;
        Ok(match ty {
            Usize if bits >> 32 != 0 && bits != u64::MAX => return Err(TooWide::Usize(bits)),
            Isize if bits >> 32 != 0 => return Err(TooWide::Isize(isize_of_bits(bits))),
            Bool => Self::Bool(bits != 0),
            F16 => Self::F16(f16::from_bits(bits as u16)),
            BF16 => Self::BF16(bf16::from_bits(bits as u16)),
            F32 => Self::F32(f32::from_bits(bits as u32)),
            F64 => Self::F64(f64::from_bits(bits)),
            I8 | U8 | I16 | U16 | I32 | U32 | Isize | Usize | I64 | U64 => {
                Self::from_integer(bits.into(), ty)
            }
        })
    }

    /// Those that a buffer holds.
    pub fn to_bits(self) -> u64 {
        match self {
            Self::F16(value) => value.to_bits().into(),
            Self::BF16(value) => value.to_bits().into(),
            Self::F32(value) => value.to_bits().into(),
            Self::F64(value) => value.to_bits(),
            Self::I8(value) => (value as u8).into(),
            Self::U8(value) => value.into(),
            Self::I16(value) => (value as u16).into(),
            Self::U16(value) => value.into(),
            Self::I32(value) | Self::Isize(value) => (value as u32).into(),
            Self::U32(value) | Self::Usize(value) => value.into(),
            Self::I64(value) => value as u64,
            Self::U64(value) => value,
            Self::Bool(value) => value.into(),
        }
    }

    /// The same number, in the type that holds it outside a buffer.
    pub fn sized(self) -> Self {
        match self {
            Self::BF16(value) => Self::F32(f32::from_bits(u32::from(value.to_bits()) << 16)),
            _ if self.ty().is_integer() => self.cast(self.ty().sized()),
            _ => self,
        }
    }

    /// The words that it travels as, lowest first. A number of under 32 bits is widened.
    pub fn words(self) -> impl Iterator<Item = u32> {
        let is_half = self.ty() == ScalarType::F16;
        let bits = if is_half { self.cast(ScalarType::F32) } else { self.sized() }.to_bits();
        [bits as u32, (bits >> 32) as u32].into_iter().take(self.ty().words())
    }

    /// The bits of the host value that travelled as the next words.
    pub fn bits_from_words(ty: ScalarType, words: &mut impl Iterator<Item = u32>) -> u64 {
        let low = words.next().unwrap_or(0);
        match ty {
            ScalarType::F16 => f16::from_f32(f32::from_bits(low)).to_bits().into(),
            ScalarType::BF16 => (low >> 16).into(),
            _ if ty.words() == 2 => u64::from(words.next().unwrap_or(0)) << 32 | u64::from(low),
            _ => (low & u32::MAX >> (32 - ty.bits())).into(),
        }
    }

    pub fn integer(self) -> Option<i128> {
        match self {
            Self::I8(value) => Some(value.into()),
            Self::U8(value) => Some(value.into()),
            Self::I16(value) => Some(value.into()),
            Self::U16(value) => Some(value.into()),
            Self::I32(value) | Self::Isize(value) => Some(value.into()),
            Self::U32(value) | Self::Usize(value) => Some(value.into()),
            Self::I64(value) => Some(value.into()),
            Self::U64(value) => Some(value.into()),
            Self::Bool(_) | Self::F16(_) | Self::BF16(_) | Self::F32(_) | Self::F64(_) => None,
        }
    }

    pub fn float(self) -> Option<f64> {
        match self {
            Self::F16(value) => Some(value.into()),
            Self::BF16(value) => Some(value.into()),
            Self::F32(value) => Some(value.into()),
            Self::F64(value) => Some(value),
            Self::Bool(_) | Self::I8(_) | Self::U8(_) | Self::I16(_) | Self::U16(_) => None,
            Self::I32(_) | Self::U32(_) | Self::Isize(_) | Self::Usize(_) => None,
            Self::I64(_) | Self::U64(_) => None,
        }
    }

    /// `value as ty`
    pub fn from_integer(value: i128, ty: ScalarType) -> Self {
        match ty {
            ScalarType::Bool => Self::Bool(value & 1 == 1),
            ScalarType::I8 => Self::I8(value as i8),
            ScalarType::U8 => Self::U8(value as u8),
            ScalarType::I16 => Self::I16(value as i16),
            ScalarType::U16 => Self::U16(value as u16),
            ScalarType::I32 => Self::I32(value as i32),
            ScalarType::U32 => Self::U32(value as u32),
            ScalarType::Isize => Self::Isize(value as i32),
            ScalarType::Usize => Self::Usize(value as u32),
            ScalarType::I64 => Self::I64(value as i64),
            ScalarType::U64 => Self::U64(value as u64),
            ScalarType::F16 => Self::F16(f16::from_f32(value as f32)),
            ScalarType::BF16 => Self::BF16(bf16::from_f32(value as f32)),
            ScalarType::F32 => Self::F32(value as f32),
            ScalarType::F64 => Self::F64(value as f64),
        }
    }

    /// `value as ty`
    fn from_float(value: f64, ty: ScalarType) -> Self {
        use ScalarType::*;
        match ty {
            F16 => Self::F16(f16::from_f32(value as f32)),
            BF16 => Self::BF16(bf16::from_f32(value as f32)),
            F32 => Self::F32(value as f32),
            F64 => Self::F64(value),
            Bool | I8 | U8 | I16 | U16 | I32 | U32 | Isize | Usize | I64 | U64 => {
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
