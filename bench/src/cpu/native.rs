//! The same work as rayon loops, compiled for this machine's widest vectors.
//!
//! The compiler vectorises neither a sum of floats nor a loop that ends early. So those two also
//! have a form that is written lane by lane, as an expert would.

use rayon::prelude::*;

use crate::kernels::{GROUP, MAX_ITERATIONS, escape_time, point};

/// Elements for one task.
const PART: usize = 64 << 10;
const LANES: usize = 32;

/// Runs `work`, which is inlined, with the vector instructions that the engine uses.
#[inline(always)]
fn vectorised(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512vl")]
        fn with_avx512(work: impl FnOnce()) {
            work();
        }
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2(work: impl FnOnce()) {
            work();
        }
        if is_x86_feature_detected!("avx512dq") && is_x86_feature_detected!("avx512vl") {
            // SAFETY: these two imply the rest.
            return unsafe { with_avx512(work) };
        } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: both were detected.
            return unsafe { with_avx2(work) };
        }
    }
    work();
}

pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    y.par_chunks_mut(PART).zip(x.par_chunks(PART)).for_each(|(y, x)| {
        vectorised(
            #[inline(always)]
            || y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x),
        );
    });
}

pub fn stencil(side: usize, from: &[f32], to: &mut [f32]) {
    let inner = to.par_chunks_mut(side).enumerate().take(side - 1).skip(1);
    inner.for_each(|(y, to)| {
        vectorised(
            #[inline(always)]
            || {
                let (to, row) =
                    (&mut to[1..side - 1], |y: usize, x: usize| &from[y * side + x..][..side - 2]);
                let (here, left, right, up, down) =
                    (row(y, 1), row(y, 0), row(y, 2), row(y - 1, 1), row(y + 1, 1));
                for x in 0..side - 2 {
                    to[x] = 0.125 * (4.0 * here[x] + left[x] + right[x] + up[x] + down[x]);
                }
            },
        );
    });
}

pub fn mandelbrot(side: u32, iterations: &mut [u32]) {
    iterations.par_chunks_mut(side as usize).zip(0..side).for_each(|(iterations, row)| {
        vectorised(
            #[inline(always)]
            || {
                for (iterations, column) in iterations.iter_mut().zip(0..) {
                    let (real, imaginary) = point(column, row, side);
                    *iterations = escape_time(real, imaginary);
                }
            },
        );
    });
}

/// `side` is a multiple of the lanes.
pub fn mandelbrot_by_lanes(side: u32, iterations: &mut [u32]) {
    iterations.par_chunks_mut(side as usize).zip(0..side).for_each(|(iterations, row)| {
        vectorised(
            #[inline(always)]
            || {
                for (iterations, first) in
                    iterations.as_chunks_mut::<LANES>().0.iter_mut().zip((0..).step_by(LANES))
                {
                    let real: [f32; LANES] =
                        std::array::from_fn(|lane| point(first + lane as u32, row, side).0);
                    let (imaginary, mut x, mut y) =
                        (point(0, row, side).1, [0.0f32; LANES], [0.0f32; LANES]);
                    let mut counts = [0; LANES];
                    for _ in 0..MAX_ITERATIONS {
                        let mut any = 0;
                        for lane in 0..LANES {
                            // A point that has left never comes back, even as a NaN.
                            let (a, b) = (x[lane], y[lane]);
                            let is_inside = u32::from(a * a + b * b <= 4.0);
                            (x[lane], y[lane]) =
                                (a * a - b * b + real[lane], (a + a) * b + imaginary);
                            counts[lane] += is_inside;
                            any |= is_inside;
                        }
                        if any == 0 {
                            break;
                        }
                    }
                    *iterations = counts;
                }
            },
        );
    });
}

fn sum_groups(values: &[f32], sums: &mut [f32], sum: impl Fn(&[f32; GROUP]) -> f32 + Sync) {
    sums.par_chunks_mut(PART / GROUP).zip(values.par_chunks(PART)).for_each(|(sums, values)| {
        vectorised(
            #[inline(always)]
            || {
                for (out, group) in sums.iter_mut().zip(values.as_chunks().0) {
                    *out = sum(group);
                }
            },
        );
    });
}

pub fn reduce(values: &[f32], sums: &mut [f32]) {
    sum_groups(
        values,
        sums,
        #[inline(always)]
        |group| group.iter().sum(),
    );
}

pub fn reduce_by_lanes(values: &[f32], sums: &mut [f32]) {
    sum_groups(
        values,
        sums,
        #[inline(always)]
        |group| {
            let mut lanes = [0.0; LANES / 2];
            for part in group.as_chunks::<{ LANES / 2 }>().0 {
                lanes.iter_mut().zip(part).for_each(|(lane, value)| *lane += value);
            }
            lanes.iter().sum()
        },
    );
}
