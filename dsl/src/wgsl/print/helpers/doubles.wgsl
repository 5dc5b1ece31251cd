// The methods of f64. GPUs have only its arithmetic and its square root, so the rest are series.

fn words_of(x: f64) -> vec2<u32> {
    return halves(bitcast<u64>(x));
}

fn from_words(words: vec2<u32>) -> f64 {
    return bitcast<f64>(join_halves(words));
}

fn high_word(x: f64) -> u32 {
    return words_of(x).y;
}

fn exponent_field(x: f64) -> u32 {
    return (high_word(x) >> 20u) & 0x7ffu;
}

fn has_fraction(x: f64) -> bool {
    return ((high_word(x) << 12u) | words_of(x).x) != 0u;
}

fn is_nan_f64(x: f64) -> bool {
    return exponent_field(x) == 0x7ffu && has_fraction(x);
}

fn is_infinite_f64(x: f64) -> bool {
    return exponent_field(x) == 0x7ffu && !has_fraction(x);
}

fn is_finite_f64(x: f64) -> bool {
    return exponent_field(x) != 0x7ffu;
}

fn is_normal_f64(x: f64) -> bool {
    return exponent_field(x) - 1u < 0x7feu;
}

fn is_subnormal_f64(x: f64) -> bool {
    return exponent_field(x) == 0u && has_fraction(x);
}

fn is_sign_negative_f64(x: f64) -> bool {
    return high_word(x) >= 0x80000000u;
}

fn is_sign_positive_f64(x: f64) -> bool {
    return high_word(x) < 0x80000000u;
}

fn with_high_word(x: f64, high: u32) -> f64 {
    return from_words(vec2(words_of(x).x, high));
}

fn copysign_f64(x: f64, of_sign: f64) -> f64 {
    return with_high_word(x, (high_word(x) & 0x7fffffffu) | (high_word(of_sign) & 0x80000000u));
}

fn next_up_f64(x: f64) -> f64 {
    let words = words_of(x);
    if is_nan_f64(x) || words.y == 0x7ff00000u {
        return x;
    }
    if words.y < 0x80000000u {
        return from_words(words + vec2(1u, u32(words.x == 0xffffffffu)));
    }
    let is_zero = words.y == 0x80000000u && words.x == 0u;
    return from_words(select(words - vec2(1u, u32(words.x == 0u)), vec2(1u, 0u), is_zero));
}

fn next_down_f64(x: f64) -> f64 {
    let mirrored = next_up_f64(with_high_word(x, high_word(x) ^ 0x80000000u));
    return with_high_word(mirrored, high_word(mirrored) ^ 0x80000000u);
}

// Some drivers get the builtins `trunc` and `round` wrong for f64, so all rounding is by `floor`.
fn trunc_f64(x: f64) -> f64 {
    return copysign_f64(floor(abs(x)), x);
}

// Rounds halves away from zero.
fn round_f64(x: f64) -> f64 {
    return copysign_f64(floor(abs(x) + 0.49999999999999994), x);
}

fn round_ties_even_f64(x: f64) -> f64 {
    let below = floor(abs(x));
    let is_tie = abs(x) - below == 0.5;
    return copysign_f64(select(round_f64(x), 2.0 * floor(abs(x) * 0.5 + 0.5), is_tie), x);
}

fn midpoint_f64(a: f64, b: f64) -> f64 {
    return select((a + b) * 0.5, fma(a, 0.5, b * 0.5), max(abs(a), abs(b)) > 1e307);
}

fn to_degrees_f64(x: f64) -> f64 {
    return x * 57.29577951308232;
}

fn to_radians_f64(x: f64) -> f64 {
    return x * 0.017453292519943295;
}

// The squares are scaled by a power of two, to stay in range.
fn hypot_f64(a: f64, b: f64) -> f64 {
    if is_infinite_f64(a) || is_infinite_f64(b) {
        return f64(f32_from_bits(0x7f800000u));
    }
    let largest = max(abs(a), abs(b));
    let shift = select(select(0i, 600i, largest < 1e-150), -600i, largest > 1e150);
    let scaled = vec2(a, b) * power_of_two(shift);
    return sqrt(dot(scaled, scaled)) * power_of_two(-shift);
}

// Takes away each multiple of y by a power of two that fits, and every step is exact.
fn rem_f64(x: f64, y: f64) -> f64 {
    if y == 0.0 || is_nan_f64(y) || !is_finite_f64(x) {
        return f64(f32_from_bits(0x7fc00000u));
    }
    var rest = abs(x);
    var multiple = abs(y);
    var steps = 1u;
    for (; multiple <= rest * 0.5; steps++) {
        multiple *= 2.0;
    }
    for (; steps > 0u; steps--) {
        if multiple <= rest {
            rest -= multiple;
        }
        multiple *= 0.5;
    }
    return copysign_f64(rest, x);
}

fn power_of_two(exponent: i32) -> f64 {
    return from_words(vec2(0u, u32(exponent + 1023i) << 20u));
}

// exp(small) times 2^whole, in two steps so that the ends of the range are reached.
fn exp_and_scale(small: f64, whole: f64) -> f64 {
    let first = i32(whole) / 2i;
    let scaled = (1.0 + exp_series_f64(small)) * power_of_two(first);
    return with_high_word(scaled, high_word(scaled)) * power_of_two(i32(whole) - first);
}

// Here and below, `min` keeps a driver from merging the parts of a constant.
fn exp_f64(x: f64) -> f64 {
    let bounded = min(max(x, -800.0), 800.0);
    let whole = floor(bounded * 1.4426950408889634 + 0.5);
    let small = fma(whole, -1.9082149292705877e-10, min(fma(whole, -0.6931471803691238, bounded), 1.0));
    return select(exp_and_scale(small, whole), x, is_nan_f64(x));
}

fn exp2_f64(x: f64) -> f64 {
    let bounded = min(max(x, -1200.0), 1200.0);
    let whole = floor(bounded + 0.5);
    return select(exp_and_scale((bounded - whole) * 0.6931471805599453, whole), x, is_nan_f64(x));
}

// The e and the ln(m) for which x is m times 2^e, with m near 1.
fn split_logarithm(x: f64) -> vec2<f64> {
    if x <= 0.0 || !is_finite_f64(x) {
        let undefined = f64(f32_from_bits(select(0x7fc00000u, 0xff800000u, x == 0.0)));
        return vec2(select(x, undefined, x <= 0.0), 0.0);
    }
    let shift = select(0i, 64i, is_subnormal_f64(x));
    let normal = x * power_of_two(shift);
    let mantissa = with_high_word(normal, (high_word(normal) & 0x000fffffu) | 0x3ff00000u);
    let halve = mantissa > 1.4142135623730951;
    let exponent = i32(exponent_field(normal)) - 1023i - shift + i32(halve);
    return vec2(f64(exponent), ln_series_f64(select(mantissa, mantissa * 0.5, halve) - 1.0));
}

fn ln_f64(x: f64) -> f64 {
    let parts = split_logarithm(x);
    return fma(parts.x, 0.6931471805599453, parts.y);
}

fn log2_f64(x: f64) -> f64 {
    let parts = split_logarithm(x);
    return fma(parts.y, 1.4426950408889634, parts.x);
}

// How far a huge angle is into its last turn. Its mantissa is taken 18 bits at a time, so that
// the products with the bits of one turn's reciprocal are exact.
fn fraction_of_turn(x: f64) -> f64 {
    let digits = array(
        0u, 0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u,
        0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau, 0x82746487u, 0x3f877ac7u,
        0x2c4a69cfu, 0xba208d7du, 0x4baed121u, 0x3a671c09u, 0xad17df90u, 0x4e64758eu, 0x60d4ce7du,
        0x272117e2u, 0xef7e4a0eu, 0xc7fe25ffu, 0xf7816603u, 0xfbcbc462u, 0xd6829b47u, 0xdb4d9fb3u,
        0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu, 0x5d49eeb1u, 0xfaf97c5eu, 0xcf41ce7du, 0xe294a4bau,
        0x9afed7ecu, 0x47e35742u,
    );
    let low = words_of(x).x;
    let high = (high_word(x) & 0x000fffffu) | 0x00100000u;
    let pieces = array(low & 0x3ffffu, (low >> 18u) | ((high & 0xfu) << 14u), high >> 4u);
    var turns = f64(0.0);
    for (var k = 0u; k < 9u; k++) {
        let first = exponent_field(x) - 1011u + 18u * (k / 3u) + 32u * (k % 3u);
        let word = funnel_shift(digits[first / 32u], digits[first / 32u + 1u], first % 32u);
        turns += fract(f64(pieces[k / 3u]) * f64(word) * power_of_two(-32i * i32(k % 3u + 1u)));
        turns -= floor(turns + 0.5);
    }
    return turns * signum_f64(x);
}

// The sine of x plus this many quarter turns.
fn shifted_sine(x: f64, shift: i32) -> f64 {
    if !is_finite_f64(x) {
        return f64(f32_from_bits(0x7fc00000u));
    }
    var quarters = floor(x * 0.6366197723675814 + 0.5);
    var angle = min(fma(quarters, -1.570796325802803, x), 2.0);
    angle = min(fma(quarters, -9.920935791635221e-10, angle), 1.0);
    angle = fma(quarters, -5.170182981794105e-19, angle);
    if abs(x) > 1e6 {
        let exact = 4.0 * fraction_of_turn(x);
        quarters = floor(exact + 0.5);
        angle = (exact - quarters) * 1.5707963267948966;
    }
    let quadrant = u32(i32(quarters) + shift);
    let is_cosine = quadrant & 1u;
    var sum = f64(1.0);
    for (var n = 9u; n > 0u; n--) {
        let power = 2u * n - is_cosine;
        sum = 1.0 - sum * angle * angle / f64(power * (power + 1u));
    }
    sum = select(sum * angle, sum, is_cosine == 1u);
    return select(sum, -sum, (quadrant & 2u) != 0u);
}

fn sin_f64(x: f64) -> f64 {
    return select(shifted_sine(x, 0i), x, x == 0.0);
}

fn cos_f64(x: f64) -> f64 {
    return shifted_sine(x, 1i);
}

// The angle is halved twice, so that the series is short.
fn atan_f64(x: f64) -> f64 {
    var slope = select(abs(x), 1.0 / abs(x), abs(x) > 1.0);
    slope /= 1.0 + sqrt(1.0 + slope * slope);
    slope /= 1.0 + sqrt(1.0 + slope * slope);
    var sum = f64(0.0);
    for (var n = 13u; n > 0u; n--) {
        sum = 4.0 / f64(2u * n - 1u) - sum * slope * slope;
    }
    return copysign_f64(select(slope * sum, 1.5707963267948966 - slope * sum, abs(x) > 1.0), x);
}

fn first_quadrant_f64(y: f64, x: f64) -> f64 {
    return atan_f64(y / x);
}

fn asin_f64(x: f64) -> f64 {
    return atan2_f64(x, sqrt((1.0 - x) * (1.0 + x)));
}

fn acos_f64(x: f64) -> f64 {
    return atan2_f64(sqrt((1.0 - x) * (1.0 + x)), x);
}

fn cosh_f64(x: f64) -> f64 {
    let root = exp_f64(abs(x) * 0.5);
    return 0.5 * root * root + 0.5 / (root * root);
}

fn tanh_f64(x: f64) -> f64 {
    let shrunk = exp_m1_f64(-2.0 * abs(x));
    return copysign_f64(shrunk / (shrunk + 2.0), x);
}
