//! WGSL's builtins that Rust's numbers lack, and fast forms of some that they have.

mod packed;

pub use packed::*;
use wgweave_macros::library;

use super::{Float, Numeric, Scalar, bits_of};
use wgweave_ir::{Literal, TooWide};

/// `value as U`, for generic code, which cannot write that.
#[library(builtin)]
pub fn convert<T: Scalar, U: Numeric>(value: T) -> U {
    let bits = bits_of(&[value])[0];
    let whole = Literal::from_bits(T::TYPE.into(), bits).unwrap_or_else(|wide| match wide {
        TooWide::Usize(value) => Literal::U64(value),
        TooWide::Isize(value) => Literal::I64(value),
    });
    let converted = whole.cast(U::TYPE.into());
    crate::lang::encoding::from_scalars(|| converted.to_bits()).unwrap_or(U::ZERO)
}

/// `x`, clamped to between 0 and 1.
#[library]
pub fn saturate<T: Float>(x: T) -> T {
    x.clamp(T::ZERO, T::ONE)
}

/// The value that is this fraction of the way from `from` to `to`.
#[library]
pub fn mix<T: Float>(from: T, to: T, fraction: T) -> T {
    from * (T::ONE - fraction) + to * fraction
}

/// 1 once `x` has reached `edge`, and 0 before.
#[library]
pub fn step<T: Float>(edge: T, x: T) -> T {
    if edge <= x { T::ONE } else { T::ZERO }
}

/// Rises smoothly from 0 to 1 as `x` goes from `low` to `high`.
#[library]
pub fn smoothstep<T: Float>(low: T, high: T, x: T) -> T {
    let along = saturate((x - low) / (high - low));
    along * along * (T::from_f32(3.0) - along - along)
}

/// The fraction, from 0.5 up to 1 in size, and the exponent for which `x` is `fraction * 2^exponent`.
/// Zero, infinities and NaN are their own fraction.
#[library]
pub fn frexp(x: f32) -> (f32, i32) {
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    let shift = if x.is_normal() { 0 } else { 24 };
    let bits = ldexp(x, shift).to_bits();
    (f32::from_bits(bits & 0x807f_ffff | 0x3f00_0000), (bits >> 23 & 0xff) as i32 - 126 - shift)
}

/// `x * 2^exponent`
#[library]
pub fn ldexp(mut x: f32, exponent: i32) -> f32 {
    // A factor is a normal float, so several may be needed.
    let mut left = exponent.clamp(-300, 300);
    while left != 0 {
        let part = left.clamp(-126, 127);
        x *= f32::from_bits(((part + 127) as u32) << 23);
        left -= part;
    }
    x
}

/// The nearest value that an `f16` holds, for an `x` within its range. It needs no device feature.
#[library]
pub fn quantize_to_f16(x: f32) -> f32 {
    unpack2x16_float(pack2x16_float(super::Vec2::splat(x))).x
}

/// `1 / x.sqrt()`, in one instruction.
#[library(builtin)]
pub fn inverse_sqrt(x: f32) -> f32 {
    x.sqrt().recip()
}

/// `x.sin()` in one instruction, for an `x` within ±π. Its error is absolute, not relative.
#[library(builtin)]
pub fn fast_sin(x: f32) -> f32 {
    x.sin()
}

/// `x.cos()` in one instruction, for an `x` within ±π.
#[library(builtin)]
pub fn fast_cos(x: f32) -> f32 {
    x.cos()
}

/// `x.tanh()`, for an `x` within ±10. Its error is absolute, not relative.
#[library(builtin)]
pub fn fast_tanh(x: f32) -> f32 {
    x.tanh()
}

/// `x.powf(y)`, for a finite `x` above zero.
#[library(builtin)]
pub fn fast_pow(x: f32, y: f32) -> f32 {
    x.powf(y)
}

/// `a.min(b)` in one instruction, where neither is NaN.
#[library(builtin)]
pub fn fast_min<T: Float>(a: T, b: T) -> T {
    a.min(b)
}

/// `a.max(b)` in one instruction, where neither is NaN.
#[library(builtin)]
pub fn fast_max<T: Float>(a: T, b: T) -> T {
    a.max(b)
}

/// The `count` bits of `x` that start at bit `offset`.
#[library(builtin)]
pub fn extract_bits(x: u32, offset: u32, count: u32) -> u32 {
    x.unbounded_shr(offset) & !u32::MAX.unbounded_shl(count)
}

/// `x`, with the `count` bits that start at bit `offset` replaced by the lowest of `bits`.
#[library(builtin)]
pub fn insert_bits(x: u32, bits: u32, offset: u32, count: u32) -> u32 {
    let mask = (!u32::MAX.unbounded_shl(count)).unbounded_shl(offset);
    x & !mask | bits.unbounded_shl(offset) & mask
}

/// The high half of the 64-bit product. It needs no device feature.
#[library(builtin)]
pub fn mul_high(a: u32, b: u32) -> u32 {
    ((u64::from(a) * u64::from(b)) >> 32) as u32
}

/// The position of the highest bit that is set, or `u32::MAX` if none is.
#[library(builtin)]
pub fn first_leading_bit(x: u32) -> u32 {
    x.checked_ilog2().unwrap_or(u32::MAX)
}

/// The position of the lowest bit that is set, or `u32::MAX` if none is.
#[library(builtin)]
pub fn first_trailing_bit(x: u32) -> u32 {
    if x == 0 { u32::MAX } else { x.trailing_zeros() }
}
