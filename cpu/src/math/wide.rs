//! Functions of `f32` that compute in `f64` and round once, so a result that fits is exact.

use std::f64::consts::{LN_2, LOG10_2};

use super::logarithm::or_special;
use super::polynomials::{WIDE_EXP2, WIDE_LOG2};
use super::real::Real;

/// For a positive finite number.
#[inline(always)]
fn log2(x: f32) -> f64 {
    let (exponent, fraction) = f64::from(x).split();
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    ratio * (ratio * ratio).polynomial(WIDE_LOG2) + exponent
}

#[inline(always)]
fn exp2(x: f64) -> f32 {
    let x = x.within(-200.0, 200.0);
    let whole = x.nearest();
    let rest = x - whole;
    ((rest * rest.polynomial(WIDE_EXP2) + 1.0) * whole.power_of_two()) as f32
}

#[inline(always)]
pub fn log10(x: f32) -> f32 {
    or_special(x, (log2(x) * LOG10_2) as f32)
}

/// The quotient of two rounded logarithms, as in Rust.
#[inline(always)]
pub fn log(x: f32, base: f32) -> f32 {
    or_special(x, (log2(x) * LN_2) as f32) / or_special(base, (log2(base) * LN_2) as f32)
}

#[inline(always)]
pub fn cbrt(x: f32) -> f32 {
    let root = exp2(log2(x.abs()) * (1.0 / 3.0)).copysign(x);
    if (x.abs() > 0.0) & (x.abs() < f32::INFINITY) { root } else { x }
}

/// Leaves to `std` a base that is not finite, a zero to a power that is not positive, and a
/// negative base to any power but a small whole one.
#[inline(always)]
pub fn powf(x: f32, y: f32) -> f32 {
    let size = if x == 0.0 { 0.0 } else { exp2(log2(x.abs()) * f64::from(y)) };
    let (is_negative, is_whole) = (x.is_sign_negative(), (y.abs() < 4e6) & (y.nearest() == y));
    let is_usual = (x.abs() < f32::INFINITY) & ((x != 0.0) | (y > 0.0)) & (!is_negative | is_whole);
    size.flipped_by(if is_negative { y + f32::ROUNDER } else { 0.0 }, 0).nan_unless(is_usual)
}

/// Leaves a NaN to `std`, since an infinity beside it wins.
#[inline(always)]
pub fn hypot(x: f32, y: f32) -> f32 {
    let (x, y) = (f64::from(x), f64::from(y));
    (x * x + y * y).sqrt() as f32
}

/// `x % y`, exactly. Leaves it to `std` if the quotient is large or `y` is infinite.
#[inline(always)]
pub fn rem(x: f32, y: f32) -> f32 {
    let (size, divisor) = (f64::from(x.abs()), f64::from(y.abs()));
    let quotient = size / divisor;
    // A quotient of 29 bits makes the product exact.
    let rest = size - quotient.nearest() * divisor;
    let rest = if rest < 0.0 { rest + divisor } else { rest };
    (rest.nan_unless(quotient < 5e8) as f32).copysign(x)
}
