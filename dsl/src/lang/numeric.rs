//! The bounds of generic kernels.
//!
//! Their methods live in supertraits that nobody imports. A bound makes them callable on `T`,
//! while `min` and `max` on a plain `u32` stay unambiguous.

use std::ops::*;

use half::f16;

use super::{Element, Scalar};

/// A number that a tensor can hold: `f32`, `f16`, `i32` or `u32`.
///
/// Besides arithmetic and comparison, it has `T::ZERO`, `T::ONE`, `min`, `max`, `clamp`,
/// `to_f32` and `T::from_f32`, which convert as `as` does.
pub trait Numeric: Element + methods::Number {}

/// `f32` or `f16`. It adds negation, `T::INFINITY`, `T::NEG_INFINITY`, `T::NAN` and the float
/// methods, which an `f16` computes in `f32`.
pub trait Float: Numeric + Neg<Output = Self> + methods::Real {}

/// `i32`, `u32` or `usize`, with arithmetic, bit operations and shifts by a `u32`.
pub trait Integer:
    methods::Number
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + ShlAssign<u32>
    + ShrAssign<u32>
{
}

impl Numeric for f32 {}
impl Numeric for f16 {}
impl Numeric for i32 {}
impl Numeric for u32 {}
impl Float for f32 {}
impl Float for f16 {}
impl Integer for i32 {}
impl Integer for u32 {}
impl Integer for usize {}

pub(crate) mod methods {
    use super::*;

    pub trait Number:
        Scalar
        + Add<Output = Self>
        + Sub<Output = Self>
        + Mul<Output = Self>
        + Div<Output = Self>
        + Rem<Output = Self>
        + AddAssign
        + SubAssign
        + MulAssign
        + DivAssign
        + RemAssign
    {
        const ZERO: Self;
        const ONE: Self;
        fn from_f32(value: f32) -> Self;
        fn to_f32(self) -> f32;
        fn min(self, other: Self) -> Self;
        fn max(self, other: Self) -> Self;
        fn clamp(self, low: Self, high: Self) -> Self;
    }

    macro_rules! numbers {
        ($($ty:ty: $order:ident, $zero:expr, $one:expr, $from:expr, $to:expr;)*) => {$(
            impl Number for $ty {
                const ZERO: Self = $zero;
                const ONE: Self = $one;
                fn from_f32(value: f32) -> Self {
                    $from(value)
                }
                fn to_f32(self) -> f32 {
                    $to(self)
                }
                fn min(self, other: Self) -> Self {
                    $order::min(self, other)
                }
                fn max(self, other: Self) -> Self {
                    $order::max(self, other)
                }
                fn clamp(self, low: Self, high: Self) -> Self {
                    $order::clamp(self, low, high)
                }
            }
        )*};
    }

    numbers! {
        f32: f32, 0.0, 1.0, f32::from, f32::from;
        f16: f16, f16::ZERO, f16::ONE, f16::from_f32, f16::to_f32;
        i32: Ord, 0, 1, |x| x as i32, |x| x as f32;
        u32: Ord, 0, 1, |x| x as u32, |x| x as f32;
        usize: Ord, 0, 1, |x| x as usize, |x| x as f32;
    }

    macro_rules! through_f32 {
        ($($name:ident($($argument:ident),*))*) => {$(
            fn $name(self $(, $argument: Self)*) -> Self {
                Self::from_f32(self.to_f32().$name($($argument.to_f32()),*))
            }
        )*};
    }

    macro_rules! predicates {
        ($($name:ident)*) => {$(
            #[allow(clippy::wrong_self_convention)]
            fn $name(self) -> bool {
                self.to_f32().$name()
            }
        )*};
    }

    pub trait Real: Number {
        const INFINITY: Self;
        const NEG_INFINITY: Self;
        const NAN: Self;

        through_f32! {
            abs() signum() floor() ceil() round() trunc() fract() recip() sqrt() exp() exp2() ln()
            log2() log10() sin() cos() tan() asin() acos() atan() sinh() cosh() tanh() to_degrees()
            to_radians() copysign(sign) powf(exponent) atan2(x) mul_add(factor, term)
        }
        predicates! { is_nan is_finite is_infinite is_sign_negative is_sign_positive }

        fn powi(self, exponent: i32) -> Self {
            Self::from_f32(self.to_f32().powi(exponent))
        }
    }

    macro_rules! reals {
        ($($ty:ident)*) => {$(
            impl Real for $ty {
                const INFINITY: Self = $ty::INFINITY;
                const NEG_INFINITY: Self = $ty::NEG_INFINITY;
                const NAN: Self = $ty::NAN;
            }
        )*};
    }
    reals!(f32 f16);
}
