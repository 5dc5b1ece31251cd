//! The bounds of generic kernels.
//!
//! Their methods live in supertraits that nobody imports. A bound makes them callable on `T`,
//! while `min` and `max` on a plain `u32` stay unambiguous.

use std::iter::{Product, Sum};
use std::ops::*;

use half::{bf16, f16};

use super::Scalar;

/// Any number: an integer of up to 64 bits, `f16`, `bf16`, `f32` or `f64`.
///
/// Besides arithmetic and comparison, it has `T::ZERO`, `T::ONE`, `T::MIN`, `T::MAX`, `min`, `max`,
/// `clamp`, and `to_f32` and `T::from_f32`, which convert as `as` does. So does
/// [`convert`](fn@super::math::convert), between any two.
pub trait Numeric: methods::Number {}

/// A number with a sign. It adds negation, `abs` and `signum`.
pub trait Signed: Numeric + Neg<Output = Self> + methods::WithSign {}

/// `f16`, `bf16`, `f32` or `f64`. It adds `T::INFINITY`, `T::NEG_INFINITY`, `T::NAN`, `T::EPSILON`
/// and the float methods, which the first two compute in `f32`.
pub trait Float: Signed + methods::Real {}

/// An integer. It adds bit operations, shifts by a `u32`, `pow`, `count_ones`, and the wrapping,
/// saturating and Euclidean forms of arithmetic.
pub trait Integer:
    Numeric
    + methods::Whole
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

#[allow(clippy::wrong_self_convention)]
pub(super) mod methods {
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
        + Sum
        + Product
        + for<'a> Sum<&'a Self>
        + for<'a> Product<&'a Self>
    {
        const ZERO: Self;
        const ONE: Self;
        /// For the constants of vectors. That of an unsigned integer is never used.
        const MINUS_ONE: Self;
        const MIN: Self;
        const MAX: Self;
        fn from_f32(value: f32) -> Self;
        fn to_f32(self) -> f32;
        fn min(self, other: Self) -> Self;
        fn max(self, other: Self) -> Self;
        fn clamp(self, low: Self, high: Self) -> Self;
        /// For atomics on the host, which never panic.
        fn plus(self, other: Self) -> Self;
        fn minus(self, other: Self) -> Self;
    }

    macro_rules! number {
        ($ty:ident, $order:ident, [$plus:ident $minus:ident], [$zero:expr, $one:expr, $minus_one:expr], $from:expr, $to:expr) => {
            impl Numeric for $ty {}

            impl Number for $ty {
                const ZERO: Self = $zero;
                const ONE: Self = $one;
                const MINUS_ONE: Self = $minus_one;
                const MIN: Self = $ty::MIN;
                const MAX: Self = $ty::MAX;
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
                fn plus(self, other: Self) -> Self {
                    self.$plus(other)
                }
                fn minus(self, other: Self) -> Self {
                    self.$minus(other)
                }
            }
        };
    }

    number!(f16, f16, [add sub], [f16::ZERO, f16::ONE, f16::NEG_ONE], f16::from_f32, f16::to_f32);
    number!(bf16, bf16, [add sub], [bf16::ZERO, bf16::ONE, bf16::NEG_ONE], bf16::from_f32, bf16::to_f32);
    number!(f32, f32, [add sub], [0.0, 1.0, -1.0], f32::from, f32::from);
    number!(f64, f64, [add sub], [0.0, 1.0, -1.0], f64::from, |x| x as f32);

    /// Declares a trait of methods, and has each type forward them to its own, or to those of `f32`.
    macro_rules! forwarded {
        ($name:ident $constants:tt for $($ty:ident $($through:ident)?),*: $rows:tt) => {
            forwarded!(@declare $name $constants $rows);
            $(forwarded!(@implement $name $constants $ty [$($through)?] $rows);)*
        };
        (@declare $name:ident [$($constant:ident)*] [$($method:ident($($parameter:ident: $of:ident),*) -> $result:ident;)*]) => {
            pub trait $name: Number {
                $(const $constant: Self;)*
                $(fn $method(self $(, $parameter: forwarded!(@type $of))*) -> forwarded!(@type $result);)*
            }
        };
        (@implement $name:ident [$($constant:ident)*] $ty:ident $through:tt
            [$($method:ident($($parameter:ident: $of:ident),*) -> $result:ident;)*]) => {
            impl $name for $ty {
                $(const $constant: Self = $ty::$constant;)*
                $(fn $method(self $(, $parameter: forwarded!(@type $of))*) -> forwarded!(@type $result) {
                    forwarded!(@call $ty $through $method(self $(, $parameter)*))
                })*
            }
        };
        (@type T) => { Self };
        (@type $other:ident) => { $other };
        (@call $ty:ident [] $method:ident($($operand:expr),*)) => { $ty::$method($($operand),*) };
        (@call $ty:ident [f32] $method:ident($($operand:expr),*)) => {
            Narrow::narrow(f32::$method($($operand.into()),*))
        };
    }

    /// From what a method of `f32` gives to what that of `f16` does.
    trait Narrow<Wide> {
        fn narrow(wide: Wide) -> Self;
    }

    impl Narrow<f32> for f16 {
        fn narrow(wide: f32) -> Self {
            Self::from_f32(wide)
        }
    }

    impl Narrow<f32> for bf16 {
        fn narrow(wide: f32) -> Self {
            Self::from_f32(wide)
        }
    }

    impl Narrow<bool> for bool {
        fn narrow(wide: bool) -> Self {
            wide
        }
    }

    /// Takes the table of methods, and declares those that generic code can call.
    macro_rules! bounds {
        ($($group:ident {$($method:ident $parameters:tt -> $result:ident $cost:tt $(= $value:expr)?;)*})*) => {
            bounds!(@groups $($group [$($method $parameters -> $result;)*])*);
        };
        (@groups Ordered $ordered:tt Numbers [$($numbers:tt)*] Signed $signed:tt Floats [$($floats:tt)*]
            ConcreteFloats $concrete:tt WideFloats $wide:tt Integers [$($integers:tt)*] $($rest:tt)*) => {
            forwarded!(WithSign [] for i8, i16, i32, isize, i64, f32, f64, f16 f32, bf16 f32: $signed);
            forwarded!(Real [INFINITY NEG_INFINITY NAN EPSILON] for f32, f64, f16 f32, bf16 f32: [$($numbers)* $($floats)*]);
            // The tracer makes the last five from other methods.
            forwarded!(Whole [] for i8, u8, i16, u16, i32, u32, isize, usize, i64, u64: [
                $($numbers)* $($integers)*
                wrapping_add(other: T) -> T;
                wrapping_sub(other: T) -> T;
                wrapping_mul(other: T) -> T;
                wrapping_pow(exponent: u32) -> T;
                saturating_mul(other: T) -> T;
            ]);
        };
    }
    wgweave_ir::with_methods!(bounds);

    macro_rules! integers {
        ($($ty:ident)*) => {$(
            impl Integer for $ty {}
            number!($ty, Ord, [wrapping_add wrapping_sub], [0, 1, !0], |x| x as $ty, |x| x as f32);
        )*};
    }
    integers!(i8 u8 i16 u16 i32 u32 isize usize i64 u64);
}

impl Signed for i8 {}
impl Signed for i16 {}
impl Signed for isize {}
impl Signed for bf16 {}
impl Signed for i32 {}
impl Signed for i64 {}
impl Signed for f16 {}
impl Signed for f32 {}
impl Signed for f64 {}
impl Float for f16 {}
impl Float for bf16 {}
impl Float for f32 {}
impl Float for f64 {}
