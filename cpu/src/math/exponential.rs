//! Powers of `e` and of 2, as `2^whole * e^rest` with `rest` near zero, and the hyperbolic functions.

use std::f64::consts::{LN_2, LOG2_E};

use super::polynomials::EXP;
use super::real::{Real, ln_2};

/// `e^x - 1`, for `|x| <= ln(2) / 2`.
#[inline(always)]
fn near_zero<T: Real>(x: T) -> T {
    x * x * x.fitted(EXP) + x
}

/// Gives `whole`, and `e^rest - 1`.
#[inline(always)]
fn reduce<T: Real>(x: T) -> (T, T) {
    let (whole, (high, low)) = ((x * T::of(LOG2_E)).nearest(), ln_2::<T>());
    (whole, near_zero(x - whole * high - whole * low))
}

#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    let (whole, growth) = reduce(x.within(T::either(-105.0, -746.0), T::either(89.0, 710.0)));
    (growth + T::of(1.0)).scaled(whole)
}

#[inline(always)]
pub fn exp2<T: Real>(x: T) -> T {
    let x = x.within(T::either(-151.0, -1076.0), T::either(128.0, 1024.0));
    let whole = x.nearest();
    (near_zero((x - whole) * T::of(LN_2)) + T::of(1.0)).scaled(whole)
}

#[inline(always)]
pub fn exp_m1<T: Real>(x: T) -> T {
    let (whole, growth) = reduce(x.within(T::of(-40.0), T::either(89.0, 710.0)));
    // Half of the power, since all of it may be out of range.
    let half = (whole - T::of(1.0)).power_of_two();
    let far = (half * growth + (half - T::of(0.5))) * T::of(2.0);
    (if whole == T::of(0.0) { growth } else { far }).copysign(x)
}

/// Leaves it to `std` where `e^|x|` overflows.
#[inline(always)]
pub fn sinh<T: Real>(x: T) -> T {
    let growth = exp_m1(x.abs());
    ((growth + growth / (growth + T::of(1.0))) * T::of(0.5)).copysign(x)
}

/// Leaves it to `std` where `e^|x|` overflows.
#[inline(always)]
pub fn cosh<T: Real>(x: T) -> T {
    let power = exp(x.abs());
    (power * T::of(0.5) + T::of(0.5) / power).nan_unless(power < T::of(f64::INFINITY))
}

#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let (whole, growth) = reduce((x.abs() * T::of(2.0)).within(T::of(0.0), T::of(40.0)));
    let power = whole.power_of_two();
    let growth = power * growth + (power - T::of(1.0));
    (growth / (growth + T::of(2.0))).copysign(x)
}
