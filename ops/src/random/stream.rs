//! The state of a generator, and the random words that it stands for.

use wgweave::lang::random::philox;
use wgweave::prelude::*;

/// Two numbers of 64 bits, each with its low word first.
#[derive(Clone, Copy, KernelValue)]
pub struct Stream {
    seed: [u32; 2],
    /// How many tensors have been drawn.
    draws: [u32; 2],
}

impl Stream {
    pub fn of_seed(seed: u64) -> Self {
        Self { seed: [seed as u32, (seed >> 32) as u32], draws: [0; 2] }
    }
}

#[function]
impl Stream {
    /// One block of the current draw.
    pub fn words(self, block: usize) -> [u32; 4] {
        philox([block as u32, 0, self.draws[0], self.draws[1]], self.seed)
    }
}

#[kernel(workgroup_size = 1)]
pub fn advance(stream: &mut [Stream]) {
    let [low, high] = stream[0].draws;
    stream[0].draws = [low.wrapping_add(1), high.wrapping_add(u32::from(low == u32::MAX))];
}

/// The fraction that a word is of 2³², strictly between 0 and 1.
#[function]
pub fn fraction(word: u32) -> f32 {
    ((word as f32 + 0.5) * (1.0 / 4_294_967_296.0)).min(1.0 - f32::EPSILON / 2.0)
}
