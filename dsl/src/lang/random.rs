//! Random numbers that are the same on every device, and in plain Rust.
//!
//! The generator is Philox4x32-10, of Salmon and others, "Parallel Random Numbers: As Easy as 1, 2,
//! 3". It is a function of a counter, so each invocation takes a stream of its own and no state is
//! kept between launches. It is not for cryptography.
//!
//! ```
//! # extern crate wgweave_dsl as wgweave;
//! use wgweave::lang::random::Philox;
//!
//! // In a kernel, the stream would be `global_id().x`.
//! let mut random = Philox::new(0, 0);
//! assert_eq!(random.next_u32(), 0x6627_e8d5);
//! assert!((0.0..1.0).contains(&random.uniform()));
//! ```

use wgweave_macros::library;

use super::KernelValue;
use super::math::mul_high;

const MULTIPLIERS: [u32; 2] = [0xd251_1f53, 0xcd9e_8d57];
/// What each round adds to the key.
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// The four random words for a counter and a key.
#[library]
pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let ([mut a, mut b, mut c, mut d], [mut first, mut second]) = (counter, key);
    for _ in 0..10 {
        (a, b, c, d) = (
            mul_high(MULTIPLIERS[1], c) ^ b ^ first,
            MULTIPLIERS[1].wrapping_mul(c),
            mul_high(MULTIPLIERS[0], a) ^ d ^ second,
            MULTIPLIERS[0].wrapping_mul(a),
        );
        (first, second) = (first.wrapping_add(KEY_STEPS[0]), second.wrapping_add(KEY_STEPS[1]));
    }
    [a, b, c, d]
}

/// A stream of 2⁶⁶ random words. It is a `KernelValue`, so a tensor can keep one between launches.
#[derive(Clone, Copy, Debug, KernelValue)]
pub struct Philox {
    key: [u32; 2],
    /// The number of the next block, and then the stream.
    counter: [u32; 4],
    /// What is left of the last block, with the next word first.
    words: [u32; 4],
    left: u32,
}

#[library(not_in_builder)]
impl Philox {
    /// One of the streams of a seed. Any two are independent.
    pub fn new(seed: u32, stream: u32) -> Self {
        Self::with_key([seed, 0], [stream, 0])
    }

    /// As `new`, with 64 bits of each, lowest first. Block `n` is `philox([n, 0, stream[0], stream[1]], key)`.
    pub fn with_key(key: [u32; 2], stream: [u32; 2]) -> Self {
        Self { key, counter: [0, 0, stream[0], stream[1]], words: [0; 4], left: 0 }
    }

    /// The next word.
    pub fn next_u32(&mut self) -> u32 {
        if self.left == 0 {
            (self.words, self.left) = (philox(self.counter, self.key), 4);
            self.counter[0] = self.counter[0].wrapping_add(1);
            self.counter[1] = self.counter[1].wrapping_add((self.counter[0] == 0) as u32);
        }
        let [next, b, c, d] = self.words;
        (self.words, self.left) = ([b, c, d, 0], self.left - 1);
        next
    }

    /// An integer below `limit`. No value is likelier than another by more than `limit` in 2³².
    pub fn below(&mut self, limit: u32) -> u32 {
        mul_high(self.next_u32(), limit)
    }

    /// A multiple of 2⁻²⁴, from 0 up to but not including 1. It has the same bits on every device.
    pub fn uniform(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 * (1.0 / 16_777_216.0)
    }

    /// A number from the normal distribution with mean 0 and variance 1. It takes two words, and its
    /// last digits depend on the device's `ln` and `cos`.
    pub fn normal(&mut self) -> f32 {
        // A device's logarithm of a number just under 1 may come out above zero.
        let radius = (-2.0 * (1.0 - self.uniform()).ln()).max(0.0).sqrt();
        radius * (std::f32::consts::TAU * (self.uniform() - 0.5)).cos()
    }
}
