// What stands in for `method_f32` on a driver whose builtins may lose a NaN or an infinity. WGSL
// lets a driver assume that there are none.

fn guarded_exp_f32(x: f32) -> f32 {
    return exponential_or_limit(exp(x), x, 0x42b17218u);
}

fn guarded_exp2_f32(x: f32) -> f32 {
    return exponential_or_limit(exp2(x), x, 0x43000000u);
}

// `overflow` is the bits of the least `x` whose result is infinite.
fn exponential_or_limit(result: f32, x: f32, overflow: u32) -> f32 {
    let bounded = select(result, f32_from_bits(0x7f800000u), bitcast<i32>(x) >= i32(overflow));
    return select(select(bounded, 0.0f, bitcast<u32>(x) == 0xff800000u), x, is_nan_f32(x));
}

fn guarded_ln_f32(x: f32) -> f32 {
    return logarithm_or_limit(log(x), x);
}

fn guarded_log2_f32(x: f32) -> f32 {
    return logarithm_or_limit(log2(x), x);
}

fn logarithm_or_limit(result: f32, x: f32) -> f32 {
    let bits = bitcast<u32>(x);
    let limit = select(select(0x7fc00000u, bits, bits == 0x7f800000u), 0xff800000u, (bits << 1u) == 0u);
    return select(bitcast<f32>(limit), result, bits - 1u < 0x7f7fffffu);
}

// Zeros, infinity and NaN are their own roots.
fn guarded_sqrt_f32(x: f32) -> f32 {
    let bits = bitcast<u32>(x);
    return select(bitcast<f32>(select(bits, 0x7fc00000u, bits > 0x80000000u)), sqrt(x), bits - 1u < 0x7f7fffffu);
}

fn guarded_asin_f32(x: f32) -> f32 {
    return select(asin(x), f32_from_bits(0x7fc00000u), (bitcast<u32>(x) & 0x7fffffffu) > 0x3f800000u);
}

fn guarded_acos_f32(x: f32) -> f32 {
    return select(acos(x), f32_from_bits(0x7fc00000u), (bitcast<u32>(x) & 0x7fffffffu) > 0x3f800000u);
}

// The builtin may also be wrong from the fourth digit on, so this is the series.
fn guarded_sin_f32(x: f32) -> f32 {
    let angle = reduce_angle_f32(x);
    let folded = select(angle, copysign_f32(3.1415927f, angle) - angle, abs(angle) > 1.5707964f);
    return select(f32_from_bits(0x7fc00000u), sine_within_a_quarter_turn(folded), is_finite_f32(x));
}

fn guarded_cos_f32(x: f32) -> f32 {
    let angle = abs(reduce_angle_f32(x));
    let cosine = select(sine_within_a_quarter_turn(1.5707964f - angle), 1.0f - 0.5f * angle * angle, angle < 0.03f);
    return select(f32_from_bits(0x7fc00000u), cosine, is_finite_f32(x));
}

fn sine_within_a_quarter_turn(x: f32) -> f32 {
    let square = x * x;
    let tail = 1.984127e-4f - square * (2.7557319e-6f - square * (2.5052108e-8f - square * 1.6059044e-10f));
    let sine = x * (1.0f - square * (0.16666667f - square * (8.3333333e-3f - square * tail)));
    return clamp(sine, -1.0f, 1.0f);
}
