//! Logarithms, from a number's exponent and a fraction near 1, and the inverse hyperbolic functions.

use std::f64::consts::LOG2_E;

use super::polynomials::LN;
use super::real::{Real, ln_2};

/// The exponent of a positive finite number, and the natural logarithm of its fraction.
#[inline(always)]
fn reduce<T: Real>(x: T) -> (T, T) {
    const LIFT: f64 = (1u64 << 60) as f64;
    let is_subnormal = x < T::MIN_POSITIVE;
    let (exponent, fraction) = (x * T::of(if is_subnormal { LIFT } else { 1.0 })).split();
    // It is `2 atanh(ratio)`, arranged so that the exact `rest` is the largest term.
    let rest = fraction - T::of(1.0);
    let ratio = rest / (rest + T::of(2.0));
    let square = ratio * ratio;
    let logarithm = rest - ratio * (rest - square * square.fitted(LN));
    (exponent - T::of(if is_subnormal { 60.0 } else { 0.0 }), logarithm)
}

/// `logarithm` if `x` is positive and finite, and otherwise what every logarithm of `x` is.
#[inline(always)]
pub fn or_special<T: Real>(x: T, logarithm: T) -> T {
    let (zero, infinity) = (T::of(0.0), T::of(f64::INFINITY));
    let finite = if x == zero { -infinity } else { logarithm.nan_unless(x > zero) };
    if x == infinity { infinity } else { finite }
}

#[inline(always)]
pub fn ln<T: Real>(x: T) -> T {
    let ((exponent, logarithm), (high, low)) = (reduce(x), ln_2::<T>());
    or_special(x, exponent * high + (exponent * low + logarithm))
}

#[inline(always)]
pub fn log2<T: Real>(x: T) -> T {
    let (exponent, logarithm) = reduce(x);
    or_special(x, exponent + logarithm * T::of(LOG2_E))
}

#[inline(always)]
pub fn ln_1p<T: Real>(x: T) -> T {
    let sum = x + T::of(1.0);
    let ((exponent, logarithm), (high, low)) = (reduce(sum), ln_2::<T>());
    // What rounding the sum lost, times the logarithm's slope.
    let lost = (x - (sum - T::of(1.0))) / sum;
    or_special(sum, (exponent * high + (exponent * low + lost + logarithm)).copysign(x))
}

/// Leaves it to `std` where `x²` overflows.
#[inline(always)]
pub fn asinh<T: Real>(x: T) -> T {
    let (one, square) = (T::of(1.0), x * x);
    ln_1p(x.abs() + square / (one + (one + square).sqrt())).copysign(x)
}

/// Leaves it to `std` from 10^18 on.
#[inline(always)]
pub fn acosh<T: Real>(x: T) -> T {
    let rest = x - T::of(1.0);
    let is_usual = (rest >= T::of(0.0)) & (x < T::of(1e18));
    ln_1p(rest + (rest * (x + T::of(1.0))).sqrt()).nan_unless(is_usual)
}

#[inline(always)]
pub fn atanh<T: Real>(x: T) -> T {
    let size = x.abs();
    (ln_1p((size + size) / (T::of(1.0) - size)) * T::of(0.5)).copysign(x)
}
