//! The everyday kernels again, with iterators, closures and shapes. They should cost nothing.

use wgweave::prelude::*;

use crate::case::{Case, Input::*, Output, Scale};
use crate::everyday::{cdf, hash};

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if let Some(out) = out.get_mut(i) {
        *out = a * x[i] + y[i];
    }
}

#[kernel(workgroup_size = [32, 4, 2])]
fn stencil(x: &NdSlice<f32, 3>, out: &mut NdSlice<f32, 3>) {
    let [i, j, k] = global_id().to_array().map(|id| id as usize);
    if [k, j, i].into_iter().zip(out.shape()).all(|(at, size)| at > 0 && at < size - 1) {
        let sum = x[[k, j, i - 1]]
            + x[[k, j, i + 1]]
            + x[[k, j - 1, i]]
            + x[[k, j + 1, i]]
            + x[[k - 1, j, i]]
            + x[[k + 1, j, i]];
        out[[k, j, i]] = sum / 6.0;
    }
}

#[kernel]
fn nbody(x: &[Vec4], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let p = x[i].xyz();
        let pull = |q: &Vec4| {
            let d = q.xyz() - p;
            let r = 1.0 / (d.length_squared() + 0.01).sqrt();
            d * (q.w * r * r * r)
        };
        out[i] = x.iter().map(pull).sum::<Vec3>().abs().element_sum();
    }
}

#[kernel(workgroup_size = [16, 16])]
fn matmul(x: &NdSlice<f32, 2>, y: &NdSlice<f32, 2>, out: &mut NdSlice<f32, 2>) {
    let (c, r) = (global_id().x as usize, global_id().y as usize);
    if let Some(out) = out.get_mut([r, c]) {
        *out = (0..x.shape()[1]).map(|k| x[[r, k]] * y[[k, c]]).sum();
    }
}

#[kernel(workgroup_size = [16, 16])]
fn tiled(x: &NdSlice<f32, 2>, y: &NdSlice<f32, 2>, out: &mut NdSlice<f32, 2>) {
    let mut left = workgroup_memory::<[[f32; 16]; 16]>();
    let mut right = workgroup_memory::<[[f32; 16]; 16]>();
    let (lx, ly) = (local_id().x as usize, local_id().y as usize);
    let (c, r) = (global_id().x as usize, global_id().y as usize);
    let mut sum = 0.0;
    for start in (0..x.shape()[1]).step_by(16) {
        left[ly][lx] = x[[r, start + lx]];
        right[ly][lx] = y[[start + ly, c]];
        workgroup_barrier();
        sum = left[ly].iter().zip(&right).fold(sum, |sum, (a, row)| sum + a * row[lx]);
        workgroup_barrier();
    }
    out[[r, c]] = sum;
}

#[kernel]
fn options(x: &[f32], y: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let [s, k] = [x[i], y[i]].map(|unit| unit * 20.0 + 10.0);
        let price = |t: f32| {
            let d = ((s / (k + t)).ln() + 0.065 * t) / (0.3 * t.sqrt());
            s * cdf(d) - k * (-0.02 * t).exp() * cdf(d - 0.3 * t.sqrt())
        };
        out[i] = (1..33).map(|step| step as f32 * 0.1).map(price).sum();
    }
}

#[kernel(workgroup_size = [16, 16])]
fn mandelbrot(out: &mut NdSlice<f32, 2>) {
    let (c, r, [n, _]) = (global_id().x as usize, global_id().y as usize, out.shape());
    if let Some(out) = out.get_mut([r, c]) {
        let (cx, cy) = (c as f32 / n as f32 * 3.0 - 2.0, r as f32 / n as f32 * 3.0 - 1.5);
        let (mut x, mut y, mut count) = (0.0f32, 0.0f32, 0u32);
        while count < 256 && x * x + y * y < 4.0 {
            (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
            count += 1;
        }
        *out = count as f32;
    }
}

#[kernel]
fn spmv(starts: &[u32], columns: &[u32], x: &[f32], y: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let row = starts[i] as usize..starts[i + 1] as usize;
        out[i] = x[row.clone()].iter().zip(&columns[row]).map(|(x, &at)| x * y[at as usize]).sum();
    }
}

#[kernel]
fn sampling(out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let draws = (0..64).scan(i as u32, |state, _| {
            *state = hash(*state);
            Some((*state >> 8) as f32 / 16777216.0)
        });
        let term = |u: f32| {
            let a = u * std::f32::consts::TAU;
            (a.sin() * a.cos()).max(0.0).powf(2.2) + u.tanh() + ((u * 100.0) as i32 % 7) as f32
        };
        out[i] = draws.map(term).sum();
    }
}

#[kernel(workgroup_size = [16, 16])]
fn blur(x: &NdSlice<f32, 2>, y: &[f32], out: &mut NdSlice<f32, 2>) {
    let (c, r, [rows, columns]) = (global_id().x as usize, global_id().y as usize, x.shape());
    if let Some(out) = out.get_mut([r, c]) {
        let near =
            |at: usize, by: i32, size: usize| (at as i32 + by).clamp(0, size as i32 - 1) as usize;
        *out = (-4..=4)
            .flat_map(|dy| (-4..=4).map(move |dx| (dy, dx)))
            .map(|(dy, dx)| {
                x[[near(r, dy, rows), near(c, dx, columns)]] * y[((dy + 4) * 9 + dx + 4) as usize]
            })
            .sum();
    }
}

#[kernel(workgroup_size = [16, 16])]
fn median(x: &NdSlice<f32, 2>, out: &mut NdSlice<f32, 2>) {
    let (c, r, [rows, columns]) = (global_id().x as usize, global_id().y as usize, x.shape());
    if r + 4 < rows && c + 4 < columns {
        let mut w: [f32; 25] = std::array::from_fn(|k| x[[r + k / 5, c + k % 5]]);
        for (a, b) in (0..13).flat_map(|a| (a + 1..25).map(move |b| (a, b))) {
            (w[a], w[b]) = (w[a].min(w[b]), w[a].max(w[b]));
        }
        out[[r, c]] = w[12];
    }
}

#[kernel]
fn splat(x: &[f32], y: &[f32], out: &NdSlice<Atomic<f32>, 2>) {
    let i = global_id().x as usize;
    if i < x.len() {
        let [c, r] = [x[i], y[i]].map(|unit| (unit * 1000.0) as usize);
        for (dy, dx) in (0..3).flat_map(|dy| (0..3).map(move |dx| (dy, dx))) {
            out[[r + dy, c + dx]].fetch_add(1.0);
        }
    }
}

/// In the order of `everyday::cases`, and with the same results.
pub fn cases(scale: Scale) -> Vec<Case> {
    let (len, rows) = (scale.len(), scale.len() / 16);
    let (cube, bodies) = (scale.of(400, 20), scale.of(1 << 17, 1 << 8));
    let (m, side) = (scale.of(2048, 64), len.isqrt());
    let (x, y) = (Floats("x", len), Floats("y", len));
    let squares = [Floats("x", m * m), Floats("y", m * m)];
    vec![
        Case::new(saxpy::kernel(), [len], [F32(2.0), x, y]),
        Case::new(stencil::kernel(), [cube; 3], [Floats("x", cube.pow(3))]).shaped(&[cube; 3]),
        Case::new(nbody::kernel(), [bodies], [Floats("x", 4 * bodies)]),
        Case::new(matmul::kernel(), [m; 2], squares).shaped(&[m; 2]),
        Case::new(tiled::kernel(), [m; 2], squares).shaped(&[m; 2]),
        Case::new(options::kernel(), [len / 4], [x, y]),
        Case::new(mandelbrot::kernel(), [side; 2], []).shaped(&[side; 2]).chaotic(),
        Case::new(spmv::kernel(), [rows], [Words("starts", rows + 1), Words("columns", len), x, y]),
        Case::new(sampling::kernel(), [len / 8], []),
        Case::new(blur::kernel(), [side; 2], [x, Floats("y", 81)]).shaped(&[side; 2]),
        Case::new(median::kernel(), [side; 2], [x]).shaped(&[side; 2]),
        Case::new(splat::kernel(), [len / 8], [Floats("x", len / 8), y])
            .giving(Output::Floats(1 << 20))
            .shaped(&[1024; 2]),
    ]
}
