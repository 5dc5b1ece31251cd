//! Float operators, casts and methods, at zeros, halves, huge values, infinities and NaN.

use wgweave::prelude::*;

const INF: f32 = f32::INFINITY;
const EDGES: [f32; 22] = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    0.49999997,
    1.0,
    -1.0,
    1.5,
    2.5,
    -2.5,
    2.0,
    -3.0,
    0.3,
    90.0,
    -90.0,
    8388609.0,
    3e9,
    -3e9,
    5e9,
    INF,
    -INF,
    f32::NAN,
];
/// WGSL bounds the error of the trigonometric functions within ±π.
const ANGLES: [f32; 8] = [0.0, 0.1, -0.5, 1.0, -1.0, 3.0, INF, f32::NAN];
const MODEST: [f32; 12] = [0.0, -0.0, 0.5, 1.0, -1.0, 2.0, -2.0, 3.0, -2.5, INF, -INF, f32::NAN];
const HALVES: [f16; 7] = [
    f16::ZERO,
    f16::ONE,
    f16::from_f32_const(-2.5),
    f16::from_f32_const(0.125),
    f16::from_f32_const(48.0),
    f16::INFINITY,
    f16::NAN,
];

same_as_rust! {
    to_signed_saturates(x: f32 = EDGES) -> i32 => { x as i32 }
    to_unsigned_saturates(x: f32 = EDGES) -> u32 => { x as u32 }
    floor(x: f32 = EDGES) -> f32 => { x.floor() }
    ceil(x: f32 = EDGES) -> f32 => { x.ceil() }
    trunc(x: f32 = EDGES) -> f32 => { x.trunc() }
    round_goes_away_from_zero(x: f32 = EDGES) -> f32 => { x.round() }
    fract_keeps_the_sign(x: f32 = EDGES) -> f32 => { x.fract() }
    abs(x: f32 = EDGES) -> f32 => { x.abs() }
    negation(x: f32 = EDGES) -> f32 => { -x }
    signum_of_zero_is_one(x: f32 = EDGES) -> f32 => { x.signum() }
    clamp_keeps_nan(x: f32 = EDGES) -> f32 => { x.clamp(-1.0, 2.0) }
    bits(x: f32 = EDGES) -> f32 => { f32::from_bits(x.to_bits() ^ 0x8000_0000) }
    classes(x: f32 = EDGES) -> u32 => {
        x.is_nan() as u32 + 2 * x.is_finite() as u32 + 4 * x.is_infinite() as u32
            + 8 * x.is_sign_negative() as u32 + 16 * x.is_sign_positive() as u32
    }
    nan_differs_from_itself(x: f32 = EDGES) -> u32 => { let y = x; (x != y) as u32 + 2 * (x == y) as u32 }
    constants_that_wgsl_cannot_write(x: f32 = [0.0, 1.0, 2.0, 3.0]) -> f32 => {
        [f32::NEG_INFINITY, f32::NAN, 0f32.ln(), 90f32.tanh() + 0f32.signum()][x as usize]
    }
    recip(x: f32 = EDGES) -> f32, within 1e-6 => { x.recip() }
    sqrt(x: f32 = EDGES) -> f32, within 1e-6 => { x.sqrt() }
    exp(x: f32 = EDGES) -> f32, within 1e-5 => { x.exp() }
    exp2(x: f32 = EDGES) -> f32, within 1e-5 => { x.exp2() }
    ln(x: f32 = EDGES) -> f32, within 1e-5 => { x.ln() }
    log2(x: f32 = EDGES) -> f32, within 1e-5 => { x.log2() }
    log10(x: f32 = EDGES) -> f32, within 1e-5 => { x.log10() }
    tanh_does_not_overflow(x: f32 = EDGES) -> f32, within 1e-5 => { x.tanh() }
    sinh(x: f32 = MODEST) -> f32, within 1e-5 => { x.sinh() }
    cosh(x: f32 = MODEST) -> f32, within 1e-5 => { x.cosh() }
    sin(x: f32 = ANGLES) -> f32, within 5e-4 => { x.sin() }
    cos(x: f32 = ANGLES) -> f32, within 5e-4 => { x.cos() }
    tan(x: f32 = ANGLES) -> f32, within 5e-4 => { x.tan() }
    asin(x: f32 = ANGLES) -> f32, within 5e-4 => { x.asin() }
    acos(x: f32 = ANGLES) -> f32, within 5e-4 => { x.acos() }
    atan(x: f32 = EDGES) -> f32, within 5e-4 => { x.atan() }
    angles(x: f32 = EDGES) -> f32, within 1e-6 => { x.to_degrees() + x.to_radians() }
    to_half(x: f32 = [0.0, 0.1, -0.3, 2049.0, 2051.0, 65504.0, 1e6, INF, f32::NAN]) -> f16 => { f16::from_f32(x) }
    from_half(x: f16 = HALVES) -> f32 => { x.to_f32() + f32::from(x.max(f16::ONE)) }
}

same_as_rust! {
    sum(x: f32 = EDGES, y: f32 = EDGES) -> f32 => { x + y }
    product(x: f32 = EDGES, y: f32 = EDGES) -> f32 => { x * y }
    quotient(x: f32 = EDGES, y: f32 = EDGES) -> f32, within 1e-6 => { x / y }
    remainder_by_a_power_of_two_is_exact(x: f32 = EDGES, y: f32 = [1.0, -3.5, 1234.567]) -> [f32; 4] => {
        let x = x * y;
        [x % 1.0, x % 2.0, x % -1024.0, x % 0.5]
    }
    remainder_is_exact(x: f32 = EDGES, y: f32 = EDGES) -> f32 => { let mut rest = x; rest %= y; rest }
    rem_euclid(x: f32 = EDGES, y: f32 = EDGES) -> f32 => { x.rem_euclid(y) }
    comparisons(x: f32 = EDGES, y: f32 = EDGES) -> u32 => {
        let less = x < y;
        less as u32 + 2 * (x <= y) as u32 + 4 * (x > y) as u32 + 8 * (x >= y) as u32
            + 16 * (x == y) as u32 + 32 * (x != y) as u32 + 64 * !less as u32
    }
    // Rust leaves the order of the two zeros open, hence the tolerance.
    min_ignores_nan(x: f32 = EDGES, y: f32 = EDGES) -> f32, within 1e-30 => { x.min(y) }
    max_ignores_nan(x: f32 = EDGES, y: f32 = EDGES) -> f32, within 1e-30 => { f32::max(x, y) }
    copysign(x: f32 = EDGES, y: f32 = EDGES) -> f32 => { x.copysign(y) }
    mul_add(x: f32 = MODEST, y: f32 = MODEST) -> f32 => { x.mul_add(y, 0.25) }
    powf(x: f32 = MODEST, y: f32 = MODEST) -> f32, within 1e-5 => { x.powf(y) }
    powi(x: f32 = MODEST, n: i32 = [0, 1, 2, 5, -1, -4]) -> f32, within 1e-6 => { x.powi(n) }
    atan2(y: f32 = MODEST, x: f32 = MODEST) -> f32, within 5e-4 => { y.atan2(x) }
    half_arithmetic(x: f16 = HALVES, y: f16 = HALVES) -> f16, within 1e-3 => {
        if x < y { x * y + f16::PI } else { x % y - -y }
    }
}
