//! The one table of the methods of numbers: name, signature, cost and value.
//!
//! The macros, the tracer, the builder, the bounds of generic kernels, constant folding and the CPU
//! all read it. A new method is a row here, and an arm in the WGSL printer's `spelling`.

use crate::ScalarType;
use crate::evaluator::{Bits, Evaluator, Total, dot_of_bytes, evaluator};

/// Calls a macro with the table. Each group is one of [`Receivers`], and a row is
///
/// ```text
/// name(parameters) -> result [cost] = |receiver, parameters| value;
/// ```
///
/// `T` is the receiver's type, and `U` the unsigned type as wide. A row with no value calls Rust's
/// method of that name. One with a value has it because Rust's method can panic, or does not exist.
#[macro_export]
macro_rules! with_methods {
    ($then:ident) => {
        $then! {
            Ordered {
                min(other: T) -> T [1];
                max(other: T) -> T [1];
                clamp(low: T, high: T) -> T [1] = |x, low, high| {
                    let raised = if x < low { low } else { x };
                    if raised > high { high } else { raised }
                };
            }
            Numbers {
                midpoint(other: T) -> T [2];
                div_euclid(other: T) -> T [8] = |x, other| x.div_euclid_or_self(other);
                rem_euclid(other: T) -> T [8] = |x, other| x.rem_euclid_or_zero(other);
            }
            Signed {
                abs() -> T [1] = |x| x.abs_or_wrap();
                signum() -> T [1];
            }
            Floats {
                floor() -> T [1];
                ceil() -> T [1];
                round() -> T [1];
                round_ties_even() -> T [1];
                trunc() -> T [1];
                fract() -> T [1];
                recip() -> T [1];
                sqrt() -> T [1];
                cbrt() -> T [special];
                to_degrees() -> T [1];
                to_radians() -> T [1];
                exp() -> T [12];
                exp2() -> T [special];
                exp_m1() -> T [special];
                ln() -> T [special];
                ln_1p() -> T [special];
                log(base: T) -> T [special];
                log2() -> T [special];
                log10() -> T [special];
                sin() -> T [special];
                cos() -> T [special];
                tan() -> T [special];
                asin() -> T [special];
                acos() -> T [special];
                atan() -> T [special];
                atan2(other: T) -> T [special];
                sinh() -> T [special];
                cosh() -> T [special];
                tanh() -> T [special];
                asinh() -> T [special];
                acosh() -> T [special];
                atanh() -> T [special];
                hypot(other: T) -> T [special];
                powf(exponent: T) -> T [special];
                powi(exponent: i32) -> T [8];
                copysign(sign: T) -> T [1];
                mul_add(factor: T, term: T) -> T [2];
                is_nan() -> bool [1];
                is_finite() -> bool [1];
                is_infinite() -> bool [1];
                is_sign_negative() -> bool [1];
                is_sign_positive() -> bool [1];
            }
            ConcreteFloats {
                is_normal() -> bool [1];
                is_subnormal() -> bool [1];
            }
            WideFloats {
                to_bits() -> U [1];
                next_up() -> T [4];
                next_down() -> T [4];
            }
            Integers {
                saturating_add(other: T) -> T [1];
                saturating_sub(other: T) -> T [1];
                pow(exponent: u32) -> T [8] = |x, exponent| x.wrapping_pow(exponent);
                count_ones() -> u32 [1];
                ilog2() -> u32 [1] = |x| x.checked_ilog2().unwrap_or(0);
            }
            ConcreteIntegers {
                isqrt() -> T [8] = |x| x.max(0).isqrt();
                ilog(base: T) -> u32 [8] = |x, base| x.checked_ilog(base).unwrap_or(0);
                ilog10() -> u32 [8] = |x| x.checked_ilog10().unwrap_or(0);
                trailing_ones() -> u32 [1];
                unbounded_shl(count: u32) -> T [1];
                unbounded_shr(count: u32) -> T [1];
            }
            SizedIntegers {
                rotate_left(count: u32) -> T [1];
                rotate_right(count: u32) -> T [1];
                reverse_bits() -> T [1];
                swap_bytes() -> T [1];
                count_zeros() -> u32 [1];
                leading_zeros() -> u32 [1];
                leading_ones() -> u32 [1];
                trailing_zeros() -> u32 [1];
            }
            EachInteger {
                abs_diff(other: T) -> U [1];
            }
            SignedIntegers {
                unsigned_abs() -> U [1];
                is_positive() -> bool [1];
                is_negative() -> bool [1];
            }
            UnsignedIntegers {
                is_power_of_two() -> bool [1];
                next_power_of_two() -> T [1] = |x| x.checked_next_power_of_two().unwrap_or(0);
                is_multiple_of(other: T) -> bool [4];
                div_ceil(other: T) -> T [4] = |x, other| x.div_ceil(other.max(1));
                next_multiple_of(other: T) -> T [4] = |x, other| x.div_ceil(other.max(1)).wrapping_mul(other);
            }
            OverflowTests {
                add_overflows(other: T) -> bool [1] = |x, other| x.checked_add(other).is_none();
                sub_overflows(other: T) -> bool [1] = |x, other| x.checked_sub(other).is_none();
                mul_overflows(other: T) -> bool [4] = |x, other| x.checked_mul(other).is_none();
                pow_overflows(exponent: u32) -> bool [8] = |x, exponent| x.checked_pow(exponent).is_none();
            }
            LibraryFloats {
                inverse_sqrt() -> T [1] = |x| x.sqrt().recip();
                fast_min(other: T) -> T [1] = |x, other| x.min(other);
                fast_max(other: T) -> T [1] = |x, other| x.max(other);
            }
            LibraryF32 {
                fast_sin() -> T [special] = |x| x.sin();
                fast_cos() -> T [special] = |x| x.cos();
                fast_tanh() -> T [special] = |x| x.tanh();
                fast_pow(exponent: T) -> T [special] = |x, exponent| x.powf(exponent);
            }
            LibraryWords {
                first_leading_bit() -> T [1] = |x| x.checked_ilog2().unwrap_or(u32::MAX);
                first_trailing_bit() -> T [1] = |x| if x == 0 { u32::MAX } else { x.trailing_zeros() };
                extract_bits(offset: T, count: T) -> T [1] =
                    |x, offset, count| x.unbounded_shr(offset) & !u32::MAX.unbounded_shl(count);
                insert_bits(bits: T, offset: T, count: T) -> T [1] = |x, bits, offset, count| {
                    let mask = (!u32::MAX.unbounded_shl(count)).unbounded_shl(offset);
                    x & !mask | bits.unbounded_shl(offset) & mask
                };
                mul_high(other: T) -> T [4] = |x, other| ((u64::from(x) * u64::from(other)) >> 32) as u32;
                dot4_u8_packed(other: T) -> T [1] = |x, other| dot_of_bytes(x, other, i32::from) as u32;
                dot4_i8_packed(other: T) -> i32 [1] = |x, other| dot_of_bytes(x, other, |byte| (byte as i8).into());
            }
        }
    };
}

/// Which scalars have a method, and where it can be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receivers {
    /// Every number. For an integer, the method is that of `Ord`.
    Ordered,
    Numbers,
    /// Floats and signed integers.
    Signed,
    Floats,
    /// Every float, but not a generic `T: Float`.
    ConcreteFloats,
    /// `f32` and `f64`. A kernel computes the others in `f32`, so the result would not be the host's.
    WideFloats,
    Integers,
    /// Every integer, but not a generic `T: Integer`.
    ConcreteIntegers,
    /// Every integer but `usize` and `isize`, whose width in a kernel is not the host's.
    SizedIntegers,
    /// Every integer, with a result whose type depends on which.
    EachInteger,
    SignedIntegers,
    UnsignedIntegers,
    /// Every integer. The tracer makes the `checked_` and `overflowing_` methods from these.
    OverflowTests,
    /// The functions of `lang::math` on floats.
    LibraryFloats,
    /// The functions of `lang::math` for which WGSL has no `f64` form.
    LibraryF32,
    /// The functions of `lang::math` on `u32`.
    LibraryWords,
}

impl Receivers {
    /// Rust's numbers have these methods, under the same names.
    pub fn are_rusts(self) -> bool {
        !matches!(
            self,
            Self::OverflowTests | Self::LibraryFloats | Self::LibraryF32 | Self::LibraryWords
        )
    }

    /// The result depends on how wide the host's type is.
    pub fn depend_on_width(self) -> bool {
        matches!(self, Self::WideFloats | Self::SizedIntegers)
    }
}

/// What a method costs for each scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// About this many arithmetic operations.
    Arithmetic(u32),
    /// A transcendental function.
    Special,
}

/// The types that a method takes after its receiver, and gives.
pub struct Signature {
    pub parameters: Vec<ScalarType>,
    pub result: ScalarType,
}

/// The type that a row's `T`, `U` or Rust type stands for.
macro_rules! scalar_type {
    (T, $receiver:expr) => {
        $receiver
    };
    (U, $receiver:expr) => {
        $receiver.unsigned()
    };
    (bool, $receiver:expr) => {
        ScalarType::Bool
    };
    (i32, $receiver:expr) => {
        ScalarType::I32
    };
    (u32, $receiver:expr) => {
        ScalarType::U32
    };
}

macro_rules! cost {
    (special) => {
        Cost::Special
    };
    ($operations:literal) => {
        Cost::Arithmetic($operations)
    };
}

macro_rules! define {
    ($($group:ident {$(
        $name:ident($($parameter:ident: $of:ident),*) -> $result:ident [$cost:tt] $(= $value:expr)?;
    )*})*) => {
        /// An operation on scalars, spelled as in Rust.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types)]
        pub enum Method {
            $($($name,)*)*
        }

        impl Method {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($(stringify!($name) => Some(Self::$name),)*)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$name => stringify!($name),)*)*
                }
            }

            pub fn receivers(self) -> Receivers {
                match self {
                    $($(Self::$name => Receivers::$group,)*)*
                }
            }

            pub fn cost(self) -> Cost {
                match self {
                    $($(Self::$name => cost!($cost),)*)*
                }
            }

            /// `None` if `receiver` has no such method.
            pub fn signature(self, receiver: ScalarType) -> Option<Signature> {
                self.evaluator(receiver.computed_as())?;
                Some(match self {
                    $($(Self::$name => Signature {
                        parameters: vec![$(scalar_type!($of, receiver)),*],
                        result: scalar_type!($result, receiver),
                    },)*)*
                })
            }

            /// `None` if `receiver` has no such method, or is computed as another type.
            // Inlined, so that the CPU engine's optimisation level applies in a debug build.
            #[inline]
            pub fn evaluator(self, receiver: ScalarType) -> Option<Evaluator> {
                match self {
                    $($(Self::$name => evaluator!($group receiver, [$name($($parameter: $of),*) $($value)?]),)*)*
                }
            }
        }
    };
}

with_methods!(define);

impl Method {
    /// One node can apply it to a whole vector of `scalar`. The tracer takes other vectors apart.
    pub fn takes_vectors(self, scalar: ScalarType) -> bool {
        use Method::*;
        match scalar == ScalarType::F32 {
            true => {
                matches!(self, abs | floor | ceil | trunc | sqrt | exp | exp2 | ln | log2 | mul_add)
            }
            false => scalar.is_integer() && matches!(self, min | max),
        }
    }

    /// Rust panics if its last operand is an integer zero.
    pub fn divides(self) -> bool {
        matches!(
            self,
            Self::div_euclid | Self::rem_euclid | Self::div_ceil | Self::next_multiple_of
        )
    }
}
