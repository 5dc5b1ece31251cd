//! The kernels that fill a tensor. An invocation turns one block of four words into its elements.

use wgweave::lang::math::{convert, mul_high};
use wgweave::prelude::*;

use super::stream::{Stream, fraction};

#[function]
pub trait Distribution: 'static {
    /// Four independent values, for a type of float that has this `epsilon`.
    fn values(words: [u32; 4], epsilon: f32) -> [f32; 4];
}

pub struct Uniform;

#[function]
impl Distribution for Uniform {
    fn values(words: [u32; 4], epsilon: f32) -> [f32; 4] {
        // With only the bits that the type holds, nothing rounds up to 1.
        let step = epsilon / 2.0;
        words.map(|word| mul_high(word, (1.0 / step) as u32) as f32 * step)
    }
}

pub struct Normal;

#[function]
impl Distribution for Normal {
    fn values(words: [u32; 4], _epsilon: f32) -> [f32; 4] {
        let (first, second) = (box_muller(words[0], words[1]), box_muller(words[2], words[3]));
        [first.x, first.y, second.x, second.y]
    }
}

/// Two independent normal numbers.
#[function]
fn box_muller(radius: u32, angle: u32) -> Vec2 {
    // A device's logarithm of a number just under 1 may come out above zero.
    let radius = (-2.0 * fraction(radius).ln()).max(0.0).sqrt();
    let angle = std::f32::consts::TAU * (fraction(angle) - 0.5);
    Vec2::new(angle.cos(), angle.sin()) * radius
}

#[kernel]
#[allow(clippy::needless_range_loop)]
pub fn random_floats<T: Float, D: Distribution>(stream: &[Stream], out: &mut [T]) {
    let block = global_id().x as usize;
    let values = D::values(stream[0].words(block), T::EPSILON.to_f32());
    #[unroll]
    for k in 0..4 {
        if 4 * block + k < out.len() {
            out[4 * block + k] = T::from_f32(values[k]);
        }
    }
}

/// Scales a fraction of 64 bits, since one of 32 would favour some values of a wide range twofold.
#[function]
fn below(span: u32, high: u32, low: u32) -> u32 {
    let (_, carry) = high.wrapping_mul(span).overflowing_add(mul_high(low, span));
    mul_high(high, span) + u32::from(carry)
}

#[kernel]
pub fn random_integers<T: Integer>(start: T, span: u32, stream: &[Stream], out: &mut [T]) {
    let block = global_id().x as usize;
    let words = stream[0].words(block);
    #[unroll]
    for k in 0..2 {
        if 2 * block + k < out.len() {
            let offset = below(span, words[2 * k], words[2 * k + 1]);
            out[2 * block + k] = start.wrapping_add(convert::<u32, T>(offset));
        }
    }
}
