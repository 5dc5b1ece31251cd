//! Functions of one number, for your own kernels, a [`Fused`](crate::Fused), or plain Rust.

use wgweave::prelude::*;

/// `x` if it is positive or NaN, and otherwise zero.
#[function]
pub fn relu<T: Numeric>(x: T) -> T {
    // NVIDIA's driver turns a lone comparison into `max`, which drops a NaN.
    if (x > T::ZERO) | x.to_f32().is_nan() { x } else { T::ZERO }
}

/// `1 / (1 + exp(-x))`
#[function(gradient = sigmoid_gradient)]
pub fn sigmoid(x: f32) -> f32 {
    // Never above 1, so nothing overflows.
    let small = (-x.abs()).exp();
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// That of the body would be zero at zero, where `abs` has its kink.
#[function]
fn sigmoid_gradient(x: f32, gradient: f32) -> f32 {
    let small = (-x.abs()).exp();
    if gradient == 0.0 { 0.0 } else { gradient * small / ((1.0 + small) * (1.0 + small)) }
}

/// `x * sigmoid(x)`, which is also called swish.
#[function]
pub fn silu(x: f32) -> f32 {
    x * sigmoid(x)
}

/// `x` times the normal distribution's share below `x`: PyTorch's exact GELU, within 1e-6.
#[function]
pub fn gelu(x: f32) -> f32 {
    // Half of erfc(|x| / √2), by formula 7.1.26 of Abramowitz and Stegun.
    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let series = (((0.530_702_7 * t - 0.726_576) * t + 0.710_706_9) * t - 0.142_248_37) * t;
    let tail = (series + 0.127_414_8) * t * (-0.5 * x * x).exp();
    x * if x < 0.0 { tail } else { 1.0 - tail }
}
