// Rust's result, wherever WGSL has no builtin or its builtin gives another. Each function is
// named `method_type`, and INT stands for both i32 and u32. A blank line ends a function.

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

fn is_sign_negative_f32(x: f32) -> bool {
    return bitcast<i32>(x) < 0i;
}

fn is_sign_positive_f32(x: f32) -> bool {
    return bitcast<i32>(x) >= 0i;
}

fn copysign_f32(x: f32, of_sign: f32) -> f32 {
    return bitcast<f32>((bitcast<u32>(x) & 0x7fffffffu) | (bitcast<u32>(of_sign) & 0x80000000u));
}

fn signum_f32(x: f32) -> f32 {
    return select(copysign_f32(1.0f, x), x, is_nan_f32(x));
}

// Saturates, and gives 0 for NaN.
fn i32_from_f32(x: f32) -> i32 {
    return select(select(i32(x), 2147483647i, x >= 2147483648.0f), 0i, is_nan_f32(x));
}

// Saturates, and gives 0 for NaN.
fn u32_from_f32(x: f32) -> u32 {
    return select(select(u32(x), 4294967295u, x >= 4294967296.0f), 0u, is_nan_f32(x));
}

// Ignores a NaN.
fn min_f32(a: f32, b: f32) -> f32 {
    return select(select(min(a, b), a, is_nan_f32(b)), b, is_nan_f32(a));
}

// Ignores a NaN.
fn max_f32(a: f32, b: f32) -> f32 {
    return select(select(max(a, b), a, is_nan_f32(b)), b, is_nan_f32(a));
}

// Keeps a NaN.
fn clamp_f32(x: f32, low: f32, high: f32) -> f32 {
    return select(min(max(x, low), high), x, is_nan_f32(x));
}

// Rounds halves away from zero.
fn round_f32(x: f32) -> f32 {
    return trunc(x + copysign_f32(0.49999997f, x));
}

fn fract_f32(x: f32) -> f32 {
    return x - trunc(x);
}

fn recip_f32(x: f32) -> f32 {
    return 1.0f / x;
}

fn log10_f32(x: f32) -> f32 {
    return log2(x) * 0.30103f;
}

// The builtin may overflow on its way to 1.
fn tanh_f32(x: f32) -> f32 {
    return select(tanh(x), signum_f32(x), abs(x) > 10.0f || is_nan_f32(x));
}

// The builtin may lose a NaN.
fn atan_f32(x: f32) -> f32 {
    return select(atan(x), x, is_nan_f32(x));
}

// The builtin is undefined on the axes and at infinity.
fn atan2_f32(y: f32, x: f32) -> f32 {
    if is_nan_f32(x) || is_nan_f32(y) {
        return x + y;
    }
    var angle = atan2(abs(y), abs(x));
    if is_infinite_f32(x) && is_infinite_f32(y) {
        angle = 0.7853982f;
    } else if y == 0.0f || is_infinite_f32(x) {
        angle = 0.0f;
    } else if x == 0.0f || is_infinite_f32(y) {
        angle = 1.5707964f;
    }
    return copysign_f32(select(angle, 3.1415927f - angle, is_sign_negative_f32(x)), y);
}

// The builtin is undefined for a base of zero or less.
fn powf_f32(x: f32, y: f32) -> f32 {
    if y == 0.0f || x == 1.0f || (x == -1.0f && is_infinite_f32(y)) {
        return 1.0f;
    }
    let whole = trunc(y) == y;
    if is_nan_f32(x) || is_nan_f32(y) || (x < 0.0f && is_finite_f32(x) && !whole) {
        return f32_from_bits(0x7fc00000u);
    }
    var magnitude = exp2(y * log2(abs(x)));
    if x == 0.0f || is_infinite_f32(x) || is_infinite_f32(y) {
        magnitude = select(0.0f, f32_from_bits(0x7f800000u), (abs(x) > 1.0f) == (y > 0.0f));
    }
    let odd = whole && abs(y) < 16777216.0f && (i32(y) & 1i) == 1i;
    return select(magnitude, copysign_f32(magnitude, x), odd);
}

fn powi_f32(x: f32, n: i32) -> f32 {
    var result = 1.0f;
    var square = x;
    for (var bits = u32(abs(n)); bits != 0u; bits >>= 1u) {
        if (bits & 1u) == 1u {
            result *= square;
        }
        square *= square;
    }
    return select(result, 1.0f / result, n < 0i);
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

fn rem_euclid_f32(x: f32, y: f32) -> f32 {
    let rest = rem_f32(x, y);
    return select(rest, rest + abs(y), rest < 0.0f);
}

fn clamp_INT(x: INT, low: INT, high: INT) -> INT {
    return min(max(x, low), high);
}

fn abs_diff_INT(a: INT, b: INT) -> u32 {
    return u32(max(a, b) - min(a, b));
}

fn pow_INT(x: INT, n: u32) -> INT {
    var result = INT(1);
    var square = x;
    for (var bits = n; bits != 0u; bits >>= 1u) {
        if (bits & 1u) == 1u {
            result *= square;
        }
        square *= square;
    }
    return result;
}

fn rotate_left_INT(x: INT, n: u32) -> INT {
    return INT((u32(x) << (n & 31u)) | (u32(x) >> ((32u - n) & 31u)));
}

fn rotate_right_INT(x: INT, n: u32) -> INT {
    return INT((u32(x) >> (n & 31u)) | (u32(x) << ((32u - n) & 31u)));
}

fn count_ones_i32(x: i32) -> u32 {
    return countOneBits(u32(x));
}

fn leading_zeros_i32(x: i32) -> u32 {
    return countLeadingZeros(u32(x));
}

fn trailing_zeros_i32(x: i32) -> u32 {
    return countTrailingZeros(u32(x));
}

fn saturating_add_u32(a: u32, b: u32) -> u32 {
    return a + min(b, ~a);
}

fn saturating_sub_u32(a: u32, b: u32) -> u32 {
    return a - min(a, b);
}

fn saturating_add_i32(a: i32, b: i32) -> i32 {
    let sum = i32(u32(a) + u32(b));
    return select(sum, (a >> 31u) ^ 2147483647i, ((a ^ sum) & (b ^ sum)) < 0i);
}

fn saturating_sub_i32(a: i32, b: i32) -> i32 {
    let difference = i32(u32(a) - u32(b));
    return select(difference, (a >> 31u) ^ 2147483647i, ((a ^ b) & (a ^ difference)) < 0i);
}

fn rem_euclid_u32(a: u32, b: u32) -> u32 {
    return a % b;
}

fn rem_euclid_i32(a: i32, b: i32) -> i32 {
    let rest = a % b;
    return select(rest, rest + abs(b), rest < 0i);
}

fn div_ceil_u32(a: u32, b: u32) -> u32 {
    return a / b + u32(a % b != 0u);
}

fn is_multiple_of_u32(a: u32, b: u32) -> bool {
    return select(a % b, a, b == 0u) == 0u;
}
