//! Twelve everyday kernels, as a user would first write them. `everyday.cu` has the same in CUDA C.

use wgweave::prelude::*;

use crate::case::{Case, Input::*, Output, Scale};

#[function]
pub fn cdf(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.2316419 * d.abs());
    let p = 0.3989423
        * (-0.5 * d * d).exp()
        * k
        * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.8212559 + k * 1.3302744))));
    if d > 0.0 { 1.0 - p } else { p }
}

#[function]
pub fn hash(v: u32) -> u32 {
    let s = v.wrapping_mul(747796405).wrapping_add(2891336453);
    let w = ((s >> ((s >> 28) + 4)) ^ s).wrapping_mul(277803737);
    (w >> 22) ^ w
}

/// The kernels and their cases, with `fast_math` or without.
macro_rules! kernels {
    ($($option:ident)?) => {
        #[kernel($($option)?)]
        fn saxpy(a: f32, x: &[f32], y: &[f32], out: &mut [f32]) {
            let i = global_id().x as usize;
            if i < out.len() {
                out[i] = a * x[i] + y[i];
            }
        }

        #[kernel(workgroup_size = [32, 4, 2] $(, $option)?)]
        fn stencil(n: usize, x: &[f32], out: &mut [f32]) {
            let (i, j) = (global_id().x as usize, global_id().y as usize);
            let k = global_id().z as usize;
            if i > 0 && j > 0 && k > 0 && i < n - 1 && j < n - 1 && k < n - 1 {
                let c = (k * n + j) * n + i;
                let sum = x[c - 1] + x[c + 1] + x[c - n] + x[c + n] + x[c - n * n] + x[c + n * n];
                out[c] = sum / 6.0;
            }
        }

        #[kernel($($option)?)]
        fn nbody(x: &[Vec4], out: &mut [f32]) {
            let i = global_id().x as usize;
            if i < out.len() {
                let p = x[i];
                let (mut ax, mut ay, mut az) = (0.0f32, 0.0f32, 0.0f32);
                for j in 0..x.len() {
                    let q = x[j];
                    let (dx, dy, dz) = (q.x - p.x, q.y - p.y, q.z - p.z);
                    let r = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
                    let s = q.w * r * r * r;
                    ax += dx * s;
                    ay += dy * s;
                    az += dz * s;
                }
                out[i] = ax.abs() + ay.abs() + az.abs();
            }
        }

        #[kernel(workgroup_size = [16, 16] $(, $option)?)]
        fn matmul(n: usize, x: &[f32], y: &[f32], out: &mut [f32]) {
            let (c, r) = (global_id().x as usize, global_id().y as usize);
            if r < n && c < n {
                let mut sum = 0.0;
                for k in 0..n {
                    sum += x[r * n + k] * y[k * n + c];
                }
                out[r * n + c] = sum;
            }
        }

        #[kernel(workgroup_size = [16, 16] $(, $option)?)]
        fn tiled(n: usize, x: &[f32], y: &[f32], out: &mut [f32]) {
            let mut left = workgroup_memory::<[[f32; 16]; 16]>();
            let mut right = workgroup_memory::<[[f32; 16]; 16]>();
            let (lx, ly) = (local_id().x as usize, local_id().y as usize);
            let (c, r) = (global_id().x as usize, global_id().y as usize);
            let mut sum = 0.0;
            for start in (0..n).step_by(16) {
                left[ly][lx] = x[r * n + start + lx];
                right[ly][lx] = y[(start + ly) * n + c];
                workgroup_barrier();
                for k in 0..16 {
                    sum += left[ly][k] * right[k][lx];
                }
                workgroup_barrier();
            }
            out[r * n + c] = sum;
        }

        #[kernel($($option)?)]
        fn options(x: &[f32], y: &[f32], out: &mut [f32]) {
            let i = global_id().x as usize;
            if i < out.len() {
                let (s, k) = (x[i] * 20.0 + 10.0, y[i] * 20.0 + 10.0);
                let mut sum = 0.0;
                for step in 1..33 {
                    let t = step as f32 * 0.1;
                    let d = ((s / (k + t)).ln() + 0.065 * t) / (0.3 * t.sqrt());
                    sum += s * cdf(d) - k * (-0.02 * t).exp() * cdf(d - 0.3 * t.sqrt());
                }
                out[i] = sum;
            }
        }

        #[kernel(workgroup_size = [16, 16] $(, $option)?)]
        fn mandelbrot(n: usize, out: &mut [f32]) {
            let (c, r) = (global_id().x as usize, global_id().y as usize);
            if r < n && c < n {
                let cx = c as f32 / n as f32 * 3.0 - 2.0;
                let cy = r as f32 / n as f32 * 3.0 - 1.5;
                let (mut x, mut y, mut count) = (0.0f32, 0.0f32, 0u32);
                while count < 256 && x * x + y * y < 4.0 {
                    (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
                    count += 1;
                }
                out[r * n + c] = count as f32;
            }
        }

        #[kernel($($option)?)]
        fn spmv(starts: &[u32], columns: &[u32], x: &[f32], y: &[f32], out: &mut [f32]) {
            let i = global_id().x as usize;
            if i < out.len() {
                let mut sum = 0.0;
                for k in starts[i]..starts[i + 1] {
                    sum += x[k as usize] * y[columns[k as usize] as usize];
                }
                out[i] = sum;
            }
        }

        #[kernel($($option)?)]
        fn sampling(out: &mut [f32]) {
            let i = global_id().x as usize;
            if i < out.len() {
                let (mut state, mut sum) = (i as u32, 0.0f32);
                for _ in 0..64 {
                    state = hash(state);
                    let u = (state >> 8) as f32 / 16777216.0;
                    let a = u * std::f32::consts::TAU;
                    sum += (a.sin() * a.cos()).max(0.0).powf(2.2)
                        + u.tanh()
                        + ((u * 100.0) as i32 % 7) as f32;
                }
                out[i] = sum;
            }
        }

        #[kernel(workgroup_size = [16, 16] $(, $option)?)]
        fn blur(n: i32, x: &[f32], y: &[f32], out: &mut [f32]) {
            let (c, r) = (global_id().x as i32, global_id().y as i32);
            if r < n && c < n {
                let mut sum = 0.0;
                for dy in -4..=4 {
                    for dx in -4..=4 {
                        let at = (r + dy).clamp(0, n - 1) * n + (c + dx).clamp(0, n - 1);
                        sum += x[at as usize] * y[((dy + 4) * 9 + dx + 4) as usize];
                    }
                }
                out[(r * n + c) as usize] = sum;
            }
        }

        #[kernel(workgroup_size = [16, 16] $(, $option)?)]
        fn median(n: usize, x: &[f32], out: &mut [f32]) {
            let (c, r) = (global_id().x as usize, global_id().y as usize);
            if r + 4 < n && c + 4 < n {
                let mut w = [0.0f32; 25];
                for k in 0..25 {
                    w[k] = x[(r + k / 5) * n + c + k % 5];
                }
                for a in 0..13 {
                    for b in a + 1..25 {
                        let (low, high) = (w[a].min(w[b]), w[a].max(w[b]));
                        w[a] = low;
                        w[b] = high;
                    }
                }
                out[r * n + c] = w[12];
            }
        }

        #[kernel($($option)?)]
        fn splat(x: &[f32], y: &[f32], out: &[Atomic<f32>]) {
            let i = global_id().x as usize;
            if i < x.len() {
                let (c, r) = ((x[i] * 1000.0) as usize, (y[i] * 1000.0) as usize);
                for dy in 0..3 {
                    for dx in 0..3 {
                        out[(r + dy) * 1024 + c + dx].fetch_add(1.0);
                    }
                }
            }
        }

        pub fn cases(scale: Scale) -> Vec<Case> {
            let (len, rows) = (scale.len(), scale.len() / 16);
            let (cube, bodies) = (scale.of(400, 20), scale.of(1 << 17, 1 << 8));
            let (m, side) = (scale.of(2048, 64), len.isqrt());
            let (x, y) = (Floats("x", len), Floats("y", len));
            let sparse = [Words("starts", rows + 1), Words("columns", len), x, y];
            vec![
                Case::new(saxpy::kernel(), [len], [F32(2.0), x, y]),
                Case::new(stencil::kernel(), [cube; 3], [Usize(cube), x]),
                Case::new(nbody::kernel(), [bodies], [Floats("x", 4 * bodies)]),
                Case::new(matmul::kernel(), [m; 2], [Usize(m), x, y]),
                Case::new(tiled::kernel(), [m; 2], [Usize(m), x, y]),
                Case::new(options::kernel(), [len / 4], [x, y]),
                Case::new(mandelbrot::kernel(), [side; 2], [Usize(side)]).chaotic(),
                Case::new(spmv::kernel(), [rows], sparse),
                Case::new(sampling::kernel(), [len / 8], []),
                Case::new(blur::kernel(), [side; 2], [I32(side as i32), x, y]),
                Case::new(median::kernel(), [side; 2], [Usize(side), x]),
                Case::new(splat::kernel(), [len / 8], [Floats("x", len / 8), y])
                    .giving(Output::Floats(1 << 20)),
            ]
        }
    };
}

kernels!();

pub mod fast {
    use super::*;

    kernels!(fast_math);
}
