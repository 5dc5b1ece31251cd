//! What the kernels read: a mix of edge values, small values and random bits.

use crate::generated::{Long, WIDTH};
use crate::random::Random;

/// A multiple of every workgroup size that the generator uses.
pub const INVOCATIONS: usize = 64;

/// The edges of the integer types and their neighbours. None is subnormal, since GPUs flush those.
const FLOATS: [f32; 14] = [
    f32::NAN,
    f32::INFINITY,
    f32::MAX,
    0.0,
    0.5,
    1.0,
    2147483520.0,
    2147483648.0,
    4294967040.0,
    4294967296.0,
    9223371487098961920.0,
    9223372036854775808.0,
    18446742974197923840.0,
    18446744073709551616.0,
];

pub struct Inputs {
    pub ints: Vec<u32>,
    pub longs: Vec<Long>,
    pub floats: Vec<f32>,
}

impl Inputs {
    pub fn new(seed: u64) -> Self {
        let (random, all) = (&mut Random::new(!seed), || 0..INVOCATIONS * WIDTH);
        Self {
            ints: all().map(|_| integer(random, 32) as u32).collect(),
            longs: all().map(|_| integer(random, Long::BITS as usize) as Long).collect(),
            floats: all().map(|_| float(random)).collect(),
        }
    }
}

/// The `WIDTH` elements of a buffer that belong to one invocation.
pub fn row<T>(buffer: &[T], invocation: usize) -> &[T] {
    &buffer[invocation * WIDTH..][..WIDTH]
}

fn integer(random: &mut Random, bits: usize) -> u64 {
    let nudge = random.pick(&[0, 1, u64::MAX]);
    match random.below(8) {
        0 => nudge,
        1 => nudge.wrapping_add(1 << (bits - 1)),
        2 => nudge.wrapping_add(1 << random.below(bits)),
        3 | 4 => random.below(10) as u64,
        5 => (random.below(40) as u64).wrapping_neg(),
        _ => random.bits(),
    }
}

fn float(random: &mut Random) -> f32 {
    let magnitude = match random.below(3) {
        0 => random.below(1 << 24) as f32 / 256.0 * (1u64 << random.below(52)) as f32,
        _ => random.pick(&FLOATS),
    };
    if random.one_in(2) { -magnitude } else { magnitude }
}
