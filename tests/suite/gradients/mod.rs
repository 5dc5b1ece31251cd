//! Backward and tangent kernels, the tape, and the check.

mod cases;
mod checkpoints;
mod checks;
pub mod kernels;
mod memory;
mod methods;
mod refusals;
mod sequences;
mod sums;
mod tape;

use wgweave::Result;
use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

#[track_caller]
fn assert_near(found: &[f32], expected: &[f64]) {
    let is_near = |(&a, &b): (&f32, &f64)| {
        f64::from(a) == b || (f64::from(a) - b).abs() <= 2e-4 * b.abs().max(1.0)
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?} is not {expected:?}"
    );
}

/// The gradient of the sum of what `work` makes of these values.
fn gradient(
    at: &[f32],
    work: impl FnOnce(&mut Tensor<f32>) -> Result<Tensor<f32>>,
) -> Result<Vec<f32>> {
    let (tape, mut x) = (Tape::new(device()), tensor(at));
    tape.watch(&x);
    let y = tape.record(|| work(&mut x))?;
    tape.backward_with(&y, &tensor(&vec![1.0; y.len()]))?.of(&x)?.to_vec()
}

/// For a kernel of `x` and `out`, which is as long: the gradient of the sum of `out`, in both modes.
#[track_caller]
fn both_modes(kernel: &Kernel, invocations: usize, at: &[f32]) -> [Vec<f32>; 2] {
    let (grid, len) = (Grid::threads(invocations), at.len());
    let reverse = gradient(at, |x| {
        let mut out = zeros::<f32>(len);
        device().execute_named(kernel, grid, named! { "x" => x, "out" => &mut out }).map(|()| out)
    });
    let tangent = kernel.tangent(&["x"]).unwrap();
    let forward = (0..len).map(|moved| {
        let direction = tensor(&Vec::from_iter((0..len).map(|it| f32::from(it == moved))));
        let (x, mut out, mut slopes) = (tensor(at), zeros::<f32>(len), zeros::<f32>(len));
        let args = named! { "x" => &x, "tangent_x" => &direction, "out" => &mut out, "tangent_out" => &mut slopes };
        device().execute_named(&tangent, grid, args).unwrap();
        read(&slopes).iter().sum()
    });
    [reverse.unwrap(), forward.collect()]
}

#[track_caller]
fn assert_gradient(kernel: &Kernel, invocations: usize, at: &[f32], expected: &[f64]) {
    both_modes(kernel, invocations, at).iter().for_each(|found| assert_near(found, expected));
}

/// Central differences of plain Rust.
fn differences(at: &[f32], function: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let moved = |position: usize, by: f64| {
        let mut x = Vec::from_iter(at.iter().map(|&it| f64::from(it)));
        x[position] += by;
        function(&x)
    };
    (0..at.len()).map(|position| (moved(position, 1e-6) - moved(position, -1e-6)) / 2e-6).collect()
}

/// Between -1 and 1, and no two alike.
fn varied(len: usize) -> Vec<f32> {
    (0..len).map(|k| (k as f32 * 2.4 + 0.7).sin()).collect()
}

#[kernel]
fn multiply(a: &[f32], b: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = a[i] * b[i];
    }
}

fn product(a: &Tensor<f32>, b: &Tensor<f32>) -> Result<Tensor<f32>> {
    let mut out = a.device().zeros(a.shape())?;
    multiply::launch(a.device(), Grid::threads(a.len()), a, b, &mut out).map(|()| out)
}

#[kernel]
fn square_in_place(x: &mut [f32]) {
    let i = global_id().x as usize;
    if i < x.len() {
        x[i] = x[i] * x[i];
    }
}

#[kernel]
fn add_up(x: &[f32], total: &[Atomic<f32>]) {
    let i = global_id().x as usize;
    if i < x.len() {
        total[0].fetch_add(x[i]);
    }
}

fn sum(x: &Tensor<f32>) -> Result<Tensor<f32>> {
    let mut total = x.device().zeros(1)?;
    add_up::launch(x.device(), Grid::threads(x.len()), x, &mut total).map(|()| total)
}
