//! `fast_math`, the optimiser's switch, and the text that runs.

use wgweave::prelude::*;

use crate::support::{device, message, read, runs_alone, tensor, zeros};

#[function]
fn wave(x: f32) -> f32 {
    (x.sin() * x.cos()).max(0.1).powf(2.2) + x.tanh() / (x + 1.0).sqrt() + (x * 3.0) as i32 as f32
}

#[kernel(workgroup_size = 64, fast_math)]
fn fast(x: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = wave(x[i]);
    }
}

#[test]
fn fast_math_calls_the_builtins_and_is_close_on_ordinary_values() {
    let b = KernelBuilder::new("built", 64);
    b.fast_math();
    let (x, out, i) = (b.input::<f32>("x"), b.output("out"), b.global_id().x().cast::<usize>());
    b.if_then(i.lt(out.len()), || out.store(i, expr!(b, |x, i| wave(x[i]))));

    let values = Vec::from_iter((0..60).map(|k| k as f32 * 0.05 + 0.01));
    for kernel in [fast::kernel(), b.finish().unwrap()] {
        for text in [kernel.wgsl(), &device().wgsl(&kernel).unwrap()] {
            assert!(text.contains("pow(") && !text.contains("_f32"), "{text}");
        }
        let (x, mut out) = (tensor(&values), zeros::<f32>(60));
        let args = named! { "x" => &x, "out" => &mut out };
        device().execute_named(&kernel, Grid::threads(60), args).unwrap();
        for (found, &x) in read(&out).into_iter().zip(&values) {
            assert!((found - wave(x)).abs() < 2e-3, "{found} for {x}");
        }
    }
}

#[kernel(workgroup_size = 1)]
fn cubes(x: &[u32], out: &mut [u32]) {
    let mut sum = 0;
    for side in 0..3 {
        sum += x[side].pow(3);
    }
    assert!(sum < 100, "the sum is {sum}");
    out[0] = sum;
}
const ASSERTION: u32 = line!() - 3;

fn sum_of_cubes(device: &Device, kernel: &Kernel, x: [u32; 3]) -> wgweave::Result<u32> {
    let (x, mut out) = (device.tensor(&x)?, device.zeros(1)?);
    device.execute_named(kernel, Grid::threads(1), named! { "x" => &x, "out" => &mut out })?;
    Ok(out.to_vec()?[0])
}

fn is_as_written(device: &Device, kernel: &Kernel) -> bool {
    assert_eq!(sum_of_cubes(device, kernel, [1, 2, 3]).unwrap(), 36);
    device.wgsl(kernel).unwrap().contains("for (var side")
}

#[test]
fn a_kernel_can_turn_the_optimiser_off_and_the_checked_device_always_does() {
    let kernel = cubes::kernel();
    assert!(kernel.wgsl().contains("for (var side"));
    for device in [Device::gpu().unwrap(), Device::cpu().unwrap()] {
        assert!(!is_as_written(&device, &kernel));
        assert!(is_as_written(&device, &kernel.clone().without_optimiser()));
    }
    assert!(is_as_written(&Device::checked().unwrap(), &kernel));
}

#[test]
fn the_environment_can_turn_the_optimiser_off() {
    if runs_alone("export WGWEAVE_OPTIMISE=0") {
        assert!(is_as_written(device(), &cubes::kernel()));
    }
}

#[test]
fn a_setting_that_is_not_understood_is_an_error() {
    if runs_alone("export WGWEAVE_OPTIMISE=fast") {
        let error = message(Device::cpu());
        assert!(error.contains("WGWEAVE_OPTIMISE") && error.contains("fast"), "{error}");
    }
}

#[test]
fn a_message_keeps_its_rust_line() {
    let error = message(sum_of_cubes(&crate::support::own_device(), &cubes::kernel(), [5, 0, 1]));
    let place = format!("options.rs:{ASSERTION},");
    assert!(error.contains("the sum is 126") && error.contains(&place), "{error}");
}
