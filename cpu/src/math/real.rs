//! What `f32` and `f64` share, so that each function is written once.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Real:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const IS_DOUBLE: bool = size_of::<Self>() == 8;
    /// Adding this rounds a small number to a whole one, which it leaves in the lowest bits.
    const ROUNDER: Self;
    const MIN_POSITIVE: Self;

    fn of(constant: f64) -> Self;
    fn widen(self) -> f64;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    /// Its sign is changed if this bit of `word` is set.
    fn flipped_by(self, word: Self, bit: u32) -> Self;
    fn has_bit(self, bit: u32) -> bool;
    /// `2^self`, where that is a normal number and `self` is whole.
    fn power_of_two(self) -> Self;
    /// `self * 2^whole`, even if that power is out of range.
    fn scaled(self, whole: Self) -> Self;
    /// The exponent of a positive normal number, and its fraction from `√½` to `√2`.
    fn split(self) -> (Self, Self);

    /// The constant for this type.
    #[inline(always)]
    fn either(single: f64, double: f64) -> Self {
        Self::of(if Self::IS_DOUBLE { double } else { single })
    }

    /// The nearest whole number, for one below 2^22.
    #[inline(always)]
    fn nearest(self) -> Self {
        self + Self::ROUNDER - Self::ROUNDER
    }

    /// It keeps a NaN.
    #[inline(always)]
    fn within(self, low: Self, high: Self) -> Self {
        let raised = if self < low { low } else { self };
        if raised > high { high } else { raised }
    }

    #[inline(always)]
    fn nan_unless(self, condition: bool) -> Self {
        if condition { self } else { Self::of(f64::NAN) }
    }

    /// The even and the odd powers are summed apart, which halves the wait for each step.
    #[inline(always)]
    fn polynomial(self, coefficients: &[f64]) -> Self {
        let square = self * self;
        let (mut earlier, mut later) = (Self::of(coefficients[0]), Self::of(coefficients[1]));
        for &coefficient in &coefficients[2..] {
            (earlier, later) = (later, earlier * square + Self::of(coefficient));
        }
        earlier * self + later
    }

    /// The polynomial for this type.
    #[inline(always)]
    fn fitted(self, pair: [&[f64]; 2]) -> Self {
        self.polynomial(pair[usize::from(Self::IS_DOUBLE)])
    }
}

macro_rules! real {
    ($float:ident, $bits:ident) => {
        const _: () = {
            const FRACTION: u32 = $float::MANTISSA_DIGITS - 1;
            const BIAS: $float = ($float::MAX_EXP - 1) as $float;
            /// The float whose last place counts as one.
            const WHOLE: $float = (1u64 << FRACTION) as $float;

            impl Real for $float {
                const ROUNDER: Self = 1.5 * WHOLE;
                const MIN_POSITIVE: Self = $float::MIN_POSITIVE;

                #[inline(always)]
                fn of(constant: f64) -> Self {
                    constant as Self
                }

                #[inline(always)]
                fn widen(self) -> f64 {
                    self.into()
                }

                #[inline(always)]
                fn abs(self) -> Self {
                    $float::abs(self)
                }

                #[inline(always)]
                fn sqrt(self) -> Self {
                    $float::sqrt(self)
                }

                #[inline(always)]
                fn copysign(self, sign: Self) -> Self {
                    $float::copysign(self, sign)
                }

                #[inline(always)]
                fn flipped_by(self, word: Self, bit: u32) -> Self {
                    Self::from_bits(self.to_bits() ^ (word.to_bits() >> bit << ($bits::BITS - 1)))
                }

                #[inline(always)]
                fn has_bit(self, bit: u32) -> bool {
                    self.to_bits() >> bit & 1 == 1
                }

                #[inline(always)]
                fn power_of_two(self) -> Self {
                    Self::from_bits((self + (Self::ROUNDER + BIAS)).to_bits() << FRACTION)
                }

                #[inline(always)]
                fn scaled(self, whole: Self) -> Self {
                    let both = (whole + (Self::ROUNDER + 2.0 * BIAS)).to_bits();
                    let (first, second) = (both >> 1, both.wrapping_sub(both >> 1));
                    self * Self::from_bits(first << FRACTION) * Self::from_bits(second << FRACTION)
                }

                #[inline(always)]
                fn split(self) -> (Self, Self) {
                    const LOWEST: $bits = std::$float::consts::FRAC_1_SQRT_2.to_bits();
                    let bits = self.to_bits().wrapping_add($float::to_bits(1.0) - LOWEST);
                    let exponent = Self::from_bits(bits >> FRACTION | WHOLE.to_bits());
                    let fraction = (bits & ((1 << FRACTION) - 1)).wrapping_add(LOWEST);
                    (exponent - (WHOLE + BIAS), Self::from_bits(fraction))
                }
            }
        };
    };
}
real!(f32, u32);
real!(f64, u64);

/// `ln(2)`, as a part whose multiples by an exponent are exact, and the rest.
#[inline(always)]
pub fn ln_2<T: Real>() -> (T, T) {
    (
        T::either(0.693145751953125, 0.6931471805601177),
        T::either(1.4286068203094173e-6, -1.7239444525614835e-13),
    )
}
