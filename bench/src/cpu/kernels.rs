//! The kernels, as one would write them for a GPU.

use wgweave::prelude::*;

pub const GROUP: usize = 256;
pub const MAX_ITERATIONS: u32 = 256;

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x as usize;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

#[kernel(workgroup_size = [16, 16])]
pub fn stencil(side: usize, from: &[f32], to: &mut [f32]) {
    let (x, y) = (global_id().x as usize, global_id().y as usize);
    if x > 0 && y > 0 && x < side - 1 && y < side - 1 {
        let i = y * side + x;
        to[i] =
            0.125 * (4.0 * from[i] + from[i - 1] + from[i + 1] + from[i - side] + from[i + side]);
    }
}

/// The point of the plane at a pixel.
#[function]
#[inline(always)]
pub fn point(column: u32, row: u32, side: u32) -> (f32, f32) {
    let scale = 3.0 / side as f32;
    (column as f32 * scale - 2.25, row as f32 * scale - 1.5)
}

#[function]
#[inline(always)]
pub fn escape_time(real: f32, imaginary: f32) -> u32 {
    let (mut x, mut y, mut iterations) = (0.0f32, 0.0f32, 0);
    while iterations < MAX_ITERATIONS && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + real, (x + x) * y + imaginary);
        iterations += 1;
    }
    iterations
}

#[kernel(workgroup_size = [16, 16])]
pub fn mandelbrot(side: u32, iterations: &mut [u32]) {
    let id = global_id();
    if id.x < side && id.y < side {
        let (real, imaginary) = point(id.x, id.y, side);
        iterations[(id.y * side + id.x) as usize] = escape_time(real, imaginary);
    }
}

#[kernel(workgroup_size = GROUP)]
pub fn reduce(values: &[f32], sums: &mut [f32]) {
    let mut partial = workgroup_memory::<[f32; GROUP]>();
    let (i, lane) = (global_id().x as usize, local_index() as usize);
    partial[lane] = if i < values.len() { values[i] } else { 0.0 };
    let mut stride = GROUP / 2;
    while stride > 0 {
        workgroup_barrier();
        if lane < stride {
            partial[lane] += partial[lane + stride];
        }
        stride /= 2;
    }
    if lane == 0 {
        sums[workgroup_id().x as usize] = partial[0];
    }
}

/// `iterations` iterations of the logistic map, which settles, so that rounding cannot grow.
#[function]
pub fn settle(mut x: f32, iterations: u32) -> f32 {
    for _ in 0..iterations {
        x = 2.5 * x * (1.0 - x);
    }
    x
}

#[kernel]
pub fn iterate(iterations: u32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x as usize;
    if i < y.len() {
        y[i] = settle(x[i], iterations);
    }
}
