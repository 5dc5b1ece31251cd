//! The sine, the cosine, the tangent and their inverses.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, PI};

use super::polynomials::{ASIN, ATAN, COS, SIN};
use super::real::Real;

/// An angle, as whole quarter turns and a rest of at most an eighth of a turn.
struct Angle<T> {
    /// Their number is in the lowest bits.
    quarters: T,
    /// Those of the rest. They are NaN if the angle is too large to reduce here.
    sine: T,
    cosine: T,
}

#[inline(always)]
fn reduce<T: Real>(x: T) -> Angle<T> {
    // π / 2, in parts. All but the last are short, so that their multiples are exact.
    let parts: &[f64] = match T::IS_DOUBLE {
        true => &[
            1.5707963267341256,
            6.077100506303966e-11,
            2.0222662487111665e-21,
            8.4784276603689e-32,
        ],
        false => &[1.570796325802803, 9.920935796805404e-10],
    };
    let (whole, mut rest) = ((x.widen() * FRAC_2_PI).nearest(), x.widen());
    for part in parts {
        rest -= whole * part;
    }
    let rest = T::of(rest).nan_unless(x.abs() < T::either(4e6, 1e6));
    let square = rest * rest;
    Angle {
        quarters: T::of(whole) + T::ROUNDER,
        sine: (rest * square * square.fitted(SIN) + rest).copysign(rest),
        cosine: square * square.fitted(COS) + T::of(1.0),
    }
}

/// Leaves millions of radians to `std`.
#[inline(always)]
pub fn sin<T: Real>(x: T) -> T {
    let Angle { quarters, sine, cosine } = reduce(x);
    (if quarters.has_bit(0) { cosine } else { sine }).flipped_by(quarters, 1)
}

/// Leaves millions of radians to `std`.
#[inline(always)]
pub fn cos<T: Real>(x: T) -> T {
    let Angle { quarters, sine, cosine } = reduce(x);
    (if quarters.has_bit(0) { -sine } else { cosine }).flipped_by(quarters, 1)
}

/// Leaves millions of radians to `std`.
#[inline(always)]
pub fn tan<T: Real>(x: T) -> T {
    let Angle { quarters, sine, cosine } = reduce(x);
    let (rise, run) = if quarters.has_bit(0) { (-cosine, sine) } else { (sine, cosine) };
    rise / run
}

/// Whether `|x|` is at most a half. If so `asin(|x|)`, and otherwise `acos(|x|) / 2`.
#[inline(always)]
fn small_arc<T: Real>(x: T) -> (bool, T) {
    let (size, half) = (x.abs(), T::of(0.5));
    let (is_small, halved) = (size <= half, half - size * half);
    let (sine, square) = if is_small { (size, size * size) } else { (halved.sqrt(), halved) };
    (is_small, sine * square * square.fitted(ASIN) + sine)
}

#[inline(always)]
pub fn asin<T: Real>(x: T) -> T {
    let (is_small, arc) = small_arc(x);
    (if is_small { arc } else { T::of(FRAC_PI_2) - (arc + arc) }).copysign(x)
}

#[inline(always)]
pub fn acos<T: Real>(x: T) -> T {
    let (is_small, arc) = small_arc(x);
    let large = if x < T::of(0.0) { T::of(PI) - (arc + arc) } else { arc + arc };
    if is_small { T::of(FRAC_PI_2) - arc.copysign(x) } else { large }
}

#[inline(always)]
pub fn atan<T: Real>(x: T) -> T {
    atan2(x, T::of(1.0))
}

/// Leaves two zeros, and two infinities, to `std`.
#[inline(always)]
pub fn atan2<T: Real>(y: T, x: T) -> T {
    let is_steep = y.abs() > x.abs();
    let (rise, run) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let slope = rise / run;
    let square = slope * slope;
    let arc = slope * square * square.fitted(ATAN) + slope;
    let flat = if x < T::of(0.0) { T::of(PI) - arc } else { arc };
    (if is_steep { T::of(FRAC_PI_2) - arc.copysign(x) } else { flat }).copysign(y)
}
