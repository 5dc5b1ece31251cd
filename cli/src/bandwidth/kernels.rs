//! The test pattern, and kernels that only read or only write it.

use wgweave::prelude::*;

/// Vectors that one invocation of `add_up` reads. Its one written word is then under 2% of that.
pub const READS: usize = 16;

/// Differs between any two places of a tensor, and at each place between any two seeds.
#[function]
pub fn pattern(index: u32, seed: u32) -> u32 {
    index.wrapping_mul(0x9e37_79b1).wrapping_add(seed)
}

#[kernel(workgroup_size = 256)]
pub fn write_pattern(seed: u32, target: &mut [UVec4]) {
    let i = global_id().x;
    if (i as usize) < target.len() {
        let at = 4 * i;
        target[i as usize] = UVec4::new(
            pattern(at, seed),
            pattern(at + 1, seed),
            pattern(at + 2, seed),
            pattern(at + 3, seed),
        );
    }
}

/// Neighbouring invocations read neighbouring vectors.
#[kernel(workgroup_size = 256)]
pub fn add_up(source: &[UVec4], sums: &mut [u32]) {
    let i = global_id().x as usize;
    if i < sums.len() {
        let mut sum = UVec4::ZERO;
        #[unroll]
        for iteration in 0..READS {
            let at = i + iteration * sums.len();
            if at < source.len() {
                sum += source[at];
            }
        }
        sums[i] = sum.x + sum.y + sum.z + sum.w;
    }
}
