//! Integer operators, casts and methods, at the edges of their types.

// Some of these are written oddly on purpose.
#![allow(clippy::unnecessary_cast, clippy::cast_nan_to_int)]

use wgweave::prelude::*;

const U: [u32; 10] = [0, 1, 2, 3, 31, 33, 1 << 31, 3_000_000_000, 4_000_000_003, u32::MAX];
const I: [i32; 11] = [0, 1, -1, 2, 3, -3, -7, 33, 16_777_217, i32::MAX, i32::MIN];
const U_DIVISORS: [u32; 5] = [1, 2, 7, 1 << 31, u32::MAX];
const I_DIVISORS: [i32; 7] = [1, 2, -2, 3, -3, i32::MAX, i32::MIN];

same_as_rust! {
    unsigned_arithmetic_wraps(a: u32 = U, b: u32 = U) -> u32 => { (a + b) * (a - b) - a * b }
    signed_arithmetic_wraps(a: i32 = I, b: i32 = I) -> i32 => { -(a + b) * (a - -b) - (a - (b - 1)) }
    unsigned_division(a: u32 = U, b: u32 = U_DIVISORS) -> u32 => { a / b * 31 + a % b }
    signed_division(a: i32 = I, b: i32 = I_DIVISORS) -> i32 => { a / b * 31 + a % b }
    shifts_mask_their_count(a: i32 = I, b: u32 = U) -> i32 => { (a << b) ^ (a >> b) ^ (b >> a) as i32 }
    compound_assignment(a: i32 = I, b: i32 = I_DIVISORS) -> i32 => {
        let mut x = a;
        x /= b; x += a; x *= 3; x -= b; x <<= b; x ^= a; x >>= 3; x |= 4; x &= !b; x %= 1000;
        x
    }
    bit_operators_bind_as_in_rust(a: u32 = U, b: u32 = U) -> u32 => {
        #[allow(clippy::precedence)]
        let mixed = a | b ^ !a & b << 1 + 1;
        mixed + (a & 4 == 0) as u32
    }
    comparisons(a: i32 = I, b: i32 = I) -> u32 => {
        let flags = [a < b, b > a >> 1, a <= b, a >= b, a == b, a != b, (a as u32) < b as u32];
        let mut bits = 0;
        for k in 0..flags.len() { bits = bits * 2 + u32::from(flags[k]); }
        bits
    }
    booleans(a: u32 = [0, 1], b: u32 = [0, 1]) -> u32 => {
        let p = a == 1;
        let q = b == 1;
        let mut r = p;
        r ^= q; r |= !p & q; r &= p | q;
        (p ^ q) as u32 + 2 * (p >= q) as u32 + 4 * (p == q) as u32 + 8 * r as u32
    }
    unsigned_order(a: u32 = U, b: u32 = U) -> u32 => { a.min(b) * 3 + a.max(b) * 5 + a.clamp(2, 40) + a.abs_diff(b) }
    signed_order(a: i32 = I, b: i32 = I) -> i32 => { a.min(b) * 3 + i32::max(a, b) * 5 + a.clamp(-2, 40) + a.abs_diff(b) as i32 }
    unsigned_saturation(a: u32 = U, b: u32 = U) -> u32 => { a.saturating_add(b) ^ (a.saturating_sub(b) * 3) }
    signed_saturation(a: i32 = I, b: i32 = I) -> i32 => { a.saturating_add(b) ^ (a.saturating_sub(b) * 3) }
    wrapping_methods(a: u32 = U, b: u32 = U) -> u32 => {
        a.wrapping_add(b).wrapping_mul(3).wrapping_sub(a.wrapping_shl(b)).wrapping_neg() ^ a.wrapping_shr(b)
    }
    rotations(a: i32 = I, b: u32 = U) -> i32 => { a.rotate_left(b) * 3 + (a as u32).rotate_right(b) as i32 }
    powers(a: i32 = I, b: u32 = U) -> i32 => { a.wrapping_add(2) * (a % 4).pow(b % 8) + (b % 7).pow(3) as i32 }
    euclid(a: i32 = I, b: i32 = I_DIVISORS) -> i32 => { a.rem_euclid(b) + (a as u32).rem_euclid(b as u32) as i32 }
    ceiling_division(a: u32 = U, b: u32 = U_DIVISORS) -> u32 => { a.div_ceil(b) }
    multiples(a: u32 = U, b: u32 = U) -> u32 => { a.is_multiple_of(b) as u32 }
}

same_as_rust! {
    unsigned_bits(a: u32 = U) -> u32 => { a.count_ones() + 64 * a.leading_zeros() + 4096 * a.trailing_zeros() + a.reverse_bits() }
    signed_bits(a: i32 = I) -> u32 => { a.count_ones() + 64 * a.leading_zeros() + 4096 * a.trailing_zeros() + a.reverse_bits() as u32 }
    sign_methods(a: i32 = I) -> i32 => { a.max(-i32::MAX).abs() * 3 + a.signum() }
    signed_to_float(a: i32 = I) -> f32 => { a as f32 }
    unsigned_to_float(a: u32 = U) -> f32 => { a as f32 }
    literals_are_typed_as_rustc_types_them(a: u32 = U) -> u32 => {
        let k = 2;
        let large = 4_000_000_000;
        let fallback = -8;
        a * k + large / 3 + (fallback / 3) as u32 + 3_000_000_000 as u32 + (1 << a) + !5
    }
    constants_fold_as_rust_computes(a: i32 = I) -> i32 => {
        const BIG: u32 = 4_000_000_003;
        a + (BIG / 2 + BIG.wrapping_mul(3)) as i32 + -7 % 3 + -7 / 2 + i32::MIN + -2147483648
            + 1u32.wrapping_shl(33) as i32 + (i32::MIN >> 4) + 3e9f32 as i32 + (f32::MAX * 2.0) as i32
            + (f32::INFINITY - f32::INFINITY) as i32 + -1.0f32 as u32 as i32 + (7.0 / 2.0) as i32
    }
}
