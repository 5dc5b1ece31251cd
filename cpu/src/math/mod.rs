//! Float functions with no branches and no tables, so that a loop over lanes compiles to vector
//! instructions. None uses a fused multiply-add, so every host and vector width gives the same bits.
//!
//! Some leave their rare arguments to `std`, by giving a NaN for them. Their comments say which.
//!
//! - `real`: what `f32` and `f64` share.
//! - `polynomials`: the coefficients.
//! - `exponential`, `logarithm`, `circular`: functions of both types.
//! - `wide`: functions of `f32` that compute in `f64`, so that `2.0.powf(3.0)` and the like are exact.

mod circular;
mod exponential;
mod logarithm;
mod polynomials;
mod real;
mod wide;

pub use circular::{acos, asin, atan, atan2, cos, sin, tan};
pub use exponential::{cosh, exp, exp_m1, exp2, sinh, tanh};
pub use logarithm::{acosh, asinh, atanh, ln, ln_1p, log2};
pub use wide::{cbrt, hypot, log, log10, powf, rem};

#[cfg(test)]
mod tests;
