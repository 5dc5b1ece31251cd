// The methods of f32, and those that f64 computes in the same way.

// As a constant expression, a NaN or an infinity would be an error.
fn f32_from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

fn is_nan_f32(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u;
}

fn is_infinite_f32(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) == 0x7f800000u;
}

fn is_finite_f32(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) < 0x7f800000u;
}

fn is_normal_f32(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) - 0x00800000u < 0x7f000000u;
}

fn is_subnormal_f32(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) - 1u < 0x007fffffu;
}

fn is_sign_negative_f32(x: f32) -> bool {
    return bitcast<i32>(x) < 0i;
}

fn is_sign_positive_f32(x: f32) -> bool {
    return bitcast<i32>(x) >= 0i;
}

fn copysign_f32(x: f32, of_sign: f32) -> f32 {
    return bitcast<f32>((bitcast<u32>(x) & 0x7fffffffu) | (bitcast<u32>(of_sign) & 0x80000000u));
}

fn next_up_f32(x: f32) -> f32 {
    let bits = bitcast<u32>(x);
    if is_nan_f32(x) || bits == 0x7f800000u {
        return x;
    }
    return bitcast<f32>(select(select(bits + 1u, bits - 1u, bits > 0x80000000u), 1u, bits == 0x80000000u));
}

fn next_down_f32(x: f32) -> f32 {
    let mirrored = next_up_f32(bitcast<f32>(bitcast<u32>(x) ^ 0x80000000u));
    return bitcast<f32>(bitcast<u32>(mirrored) ^ 0x80000000u);
}

// T: f32 f64
fn signum_T(x: T) -> T {
    return select(copysign_T(1.0, x), x, is_nan_T(x));
}

// T: u64
// Saturates, and gives 0 for NaN. By halves, since NVIDIA's `u32(u64(x))` saturates too.
fn T_from_FLOAT(x: FLOAT) -> T {
    let high = u32(x * 0x1p-32);
    let halves = (T(high) << 32u) | T(u32(x - FLOAT(high) * 0x1p32));
    return select(select(halves, MAX, x >= PAST_MAX), T(0), is_nan_FLOAT(x));
}

// T: i32 u32 i64
// Saturates, and gives 0 for NaN.
fn T_from_FLOAT(x: FLOAT) -> T {
    return select(select(T(x), MAX, x >= PAST_MAX), T(0), is_nan_FLOAT(x));
}

// T: f32 f64
// Ignores a NaN.
fn min_T(a: T, b: T) -> T {
    return select(select(min(a, b), a, is_nan_T(b)), b, is_nan_T(a));
}

// T: f32 f64
// Ignores a NaN.
fn max_T(a: T, b: T) -> T {
    return select(select(max(a, b), a, is_nan_T(b)), b, is_nan_T(a));
}

// T: f32 f64
// Keeps a NaN.
fn clamp_T(x: T, low: T, high: T) -> T {
    return select(min(max(x, low), high), x, is_nan_T(x));
}

// Rounds halves away from zero.
fn round_f32(x: f32) -> f32 {
    return trunc(x + copysign_f32(0.49999997f, x));
}

// T: f32 f64
fn fract_T(x: T) -> T {
    return x - trunc_T(x);
}

// T: f32 f64
fn recip_T(x: T) -> T {
    return 1.0 / x;
}

fn midpoint_f32(a: f32, b: f32) -> f32 {
    return select((a + b) * 0.5f, fma(a, 0.5f, b * 0.5f), max(abs(a), abs(b)) > 1e38f);
}

// The squares are scaled by a power of two, to stay in range.
fn hypot_f32(a: f32, b: f32) -> f32 {
    if is_infinite_f32(a) || is_infinite_f32(b) {
        return f32_from_bits(0x7f800000u);
    }
    let largest = max(abs(a), abs(b));
    let scale = select(select(1.0f, 0x1p70f, largest < 1e-18f), 0x1p-70f, largest > 1e18f);
    return length(vec2(a, b) * scale) / scale;
}

// T: f32 f64
fn cbrt_T(x: T) -> T {
    if x == 0.0 || !is_finite_T(x) {
        return x;
    }
    let root = exp2_T(log2_T(abs(x)) / 3.0);
    return copysign_T(root - (root - abs(x) / (root * root)) / 3.0, x);
}

// T: f32 f64
// exp(x) - 1 by its series, for x within 0.35 of zero.
fn exp_series_T(x: T) -> T {
    var sum = T(1.0);
    for (var n = BITS / 4u; n > 1u; n--) {
        sum = 1.0 + sum * x * (1.0 / T(n));
    }
    return x * sum;
}

// T: f32 f64
// ln(1 + x) by the series of 2 atanh(x / (2 + x)), for x within 0.42 of zero.
fn ln_series_T(x: T) -> T {
    let ratio = x / (2.0 + x);
    var sum = T(0.0);
    for (var n = BITS / 4u; n > 0u; n--) {
        sum = 2.0 / T(2u * n - 1u) + sum * ratio * ratio;
    }
    return ratio * sum;
}

// T: f32 f64
fn exp_m1_T(x: T) -> T {
    if abs(x) < 0.35 {
        return exp_series_T(x);
    }
    return exp_T(x) - 1.0;
}

// T: f32 f64
fn ln_1p_T(x: T) -> T {
    if abs(x) < 0.4 {
        return ln_series_T(x);
    }
    return ln_T(1.0 + x);
}

// T: f32 f64
fn log_T(x: T, base: T) -> T {
    return log2_T(x) / log2_T(base);
}

// T: f32 f64
// Exact for whole powers of ten, since digits are counted with it.
fn log10_T(x: T) -> T {
    let estimate = log2_T(x) * 0.3010299956639812;
    let whole = round_T(estimate);
    if abs(estimate - whole) < 1e-4 && powi_T(10.0, i32(whole)) == x {
        return whole;
    }
    return estimate;
}

// The same angle within half a turn of zero, where the builtins are accurate.
fn reduce_angle_f32(x: f32) -> f32 {
    if abs(x) <= 3.1415927f || !is_finite_f32(x) {
        return x;
    }
    if abs(x) < 8192.0f {
        // `min` keeps a driver from merging the two parts of a turn.
        let turns = round(x * 0.15915494f);
        return fma(turns, -0.0019353072f, min(fma(turns, -6.28125f, x), 8.0f));
    }
    // The bits of one turn's reciprocal, of which the exponent picks 64.
    let digits = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u);
    let mantissa = (bitcast<u32>(x) & 0x007fffffu) | 0x00800000u;
    let first = ((bitcast<u32>(x) >> 23u) & 0xffu) - 118u;
    let at = first / 32u;
    let high = funnel_shift(digits[at], digits[at + 1u], first % 32u);
    let low = funnel_shift(digits[at + 1u], digits[at + 2u], first % 32u);
    let fraction = mantissa * high + u32(f32(mantissa) * f32(low) * 0x1p-32f);
    return f32(i32(fraction)) * copysign_f32(1.4629181e-9f, x);
}

fn funnel_shift(high: u32, low: u32, count: u32) -> u32 {
    return (high << count) | ((low >> 1u) >> (31u - count));
}

// Near zero, the builtin's error can be larger than the result.
fn sin_f32(x: f32) -> f32 {
    let angle = reduce_angle_f32(x);
    return select(sin(angle), angle * (1.0f - angle * angle / 6.0f), abs(angle) < 0.03f);
}

fn cos_f32(x: f32) -> f32 {
    return cos(reduce_angle_f32(x));
}

// T: f32 f64
fn tan_T(x: T) -> T {
    return sin_T(x) / cos_T(x);
}

// T: f32 f64
fn sinh_T(x: T) -> T {
    if abs(x) > 20.0 {
        let root = exp_T(abs(x) * 0.5);
        return copysign_T(0.5 * root * root, x);
    }
    let grown = exp_m1_T(abs(x));
    return copysign_T(0.5 * (grown + grown / (grown + 1.0)), x);
}

// `min` keeps a driver from squaring first, which overflows on the way to the largest results.
fn running_sinh_f32(x: f32) -> f32 {
    if abs(x) > 20.0 {
        let root = exp_f32(abs(x) * 0.5);
        return copysign_f32(min(0.5 * root, 1e30f) * root, x);
    }
    let grown = exp_m1_f32(abs(x));
    return copysign_f32(0.5 * (grown + grown / (grown + 1.0)), x);
}

// The builtin overflows on its way to the largest results. `min` keeps a driver from squaring first.
fn cosh_f32(x: f32) -> f32 {
    let root = exp_f32(abs(x) * 0.5f);
    let grown = exp_f32(abs(x));
    return select(0.5f * (grown + 1.0f / grown), min(0.5f * root, 1e30f) * root, abs(x) > 20.0f);
}

// The builtin loses digits near zero, and may overflow on its way to 1.
fn tanh_f32(x: f32) -> f32 {
    let near = select(tanh(x), x * (1.0f - x * x * (0.33333334f - x * x * 0.13333334f)), abs(x) < 0.1f);
    return select(near, signum_f32(x), abs(x) > 10.0f || is_nan_f32(x));
}

// T: f32 f64
fn asinh_T(x: T) -> T {
    if abs(x) > 1e9 {
        return copysign_T(ln_T(abs(x)) + 0.6931471805599453, x);
    }
    return copysign_T(ln_1p_T(abs(x) + x * x / (1.0 + sqrt(1.0 + x * x))), x);
}

// T: f32 f64
fn acosh_T(x: T) -> T {
    if x < 1.0 {
        return T(f32_from_bits(0x7fc00000u));
    }
    if x > 1e9 {
        return ln_T(x) + 0.6931471805599453;
    }
    let excess = x - 1.0;
    return ln_1p_T(excess + sqrt(excess * (2.0 + excess)));
}

// T: f32 f64
fn atanh_T(x: T) -> T {
    return copysign_T(0.5 * ln_1p_T(2.0 * abs(x) / (1.0 - abs(x))), x);
}

// A driver may take the quotient by a huge number to be zero.
fn running_atanh_f32(x: f32) -> f32 {
    let inside = copysign_f32(0.5f * ln_1p_f32(2.0f * abs(x) / (1.0f - abs(x))), x);
    return select(inside, f32_from_bits(0x7fc00000u), abs(x) > 1.0f);
}

// The builtin may lose a NaN.
fn atan_f32(x: f32) -> f32 {
    return select(atan(x), x, is_nan_f32(x));
}

fn first_quadrant_f32(y: f32, x: f32) -> f32 {
    return atan2(y, x);
}

// T: f32 f64
// The builtin is undefined on the axes and at infinity.
fn atan2_T(y: T, x: T) -> T {
    if is_nan_T(x) || is_nan_T(y) {
        return x + y;
    }
    var angle = first_quadrant_T(abs(y), abs(x));
    if is_infinite_T(x) && is_infinite_T(y) {
        angle = 0.7853981633974483;
    } else if y == 0.0 || is_infinite_T(x) {
        angle = 0.0;
    } else if x == 0.0 || is_infinite_T(y) {
        angle = 1.5707963267948966;
    }
    return copysign_T(select(angle, 3.141592653589793 - angle, is_sign_negative_T(x)), y);
}

// T: f32 f64
// The builtin is undefined for a base of zero or less.
fn powf_T(x: T, y: T) -> T {
    if y == 0.0 || x == 1.0 || (x == -1.0 && is_infinite_T(y)) {
        return 1.0;
    }
    let whole = trunc_T(y) == y;
    if is_nan_T(x) || is_nan_T(y) || (x < 0.0 && is_finite_T(x) && !whole) {
        return T(f32_from_bits(0x7fc00000u));
    }
    var magnitude = exp2_T(y * log2_T(abs(x)));
    if x == 0.0 || is_infinite_T(x) || is_infinite_T(y) {
        magnitude = T(f32_from_bits(select(0u, 0x7f800000u, (abs(x) > 1.0) == (y > 0.0))));
    }
    let odd = whole && trunc_T(y * 0.5) != y * 0.5;
    return select(magnitude, copysign_T(magnitude, x), odd);
}

// T: f32 f64
fn powi_T(x: T, n: i32) -> T {
    var result = T(1.0);
    var square = x;
    for (var bits = u32(abs(n)); bits != 0u; bits >>= 1u) {
        if (bits & 1u) == 1u {
            result *= square;
        }
        square *= square;
    }
    return select(result, 1.0 / result, n < 0i);
}

// Long division of the mantissas: exact, where `%` loses digits as the quotient grows.
fn rem_f32(x: f32, y: f32) -> f32 {
    let a = bitcast<u32>(x) & 0x7fffffffu;
    let b = bitcast<u32>(y) & 0x7fffffffu;
    if b == 0u || b > 0x7f800000u || a >= 0x7f800000u {
        return f32_from_bits(0x7fc00000u);
    }
    if a < b {
        return x;
    }
    let a_scale = max(a >> 23u, 1u) - 1u;
    let b_scale = max(b >> 23u, 1u) - 1u;
    let divisor = b - (b_scale << 23u);
    var rest = (a - (a_scale << 23u)) % divisor;
    for (var left = a_scale - b_scale; left > 0u; left -= min(left, 8u)) {
        rest = (rest << min(left, 8u)) % divisor;
    }
    let shift = min(countLeadingZeros(rest) - 8u, b_scale);
    let bits = select((rest << shift) + ((b_scale - shift) << 23u), 0u, rest == 0u);
    return copysign_f32(bitcast<f32>(bits), x);
}

// T: f32 f64
fn rem_euclid_T(x: T, y: T) -> T {
    let rest = rem_T(x, y);
    return select(rest, rest + abs(y), rest < 0.0);
}

// T: f32 f64
// The quotient is refined first, since one that is a little low would lose a whole unit.
fn div_euclid_T(x: T, y: T) -> T {
    let estimate = x / y;
    let error = fma(-y, estimate, x) / y;
    let whole = trunc_T(select(estimate, estimate + error, is_normal_T(error)));
    return select(whole, whole - signum_T(y), rem_T(x, y) < 0.0);
}
