//! What many tests share.

use std::sync::LazyLock;

use wgweave::prelude::*;

/// For tests that do not count what the device does.
pub fn device() -> &'static Device {
    static SHARED: LazyLock<Device> = LazyLock::new(own_device);
    &SHARED
}

pub fn own_device() -> Device {
    Device::gpu().unwrap()
}

#[track_caller]
pub fn tensor<T: KernelValue>(values: &[T]) -> Tensor<T> {
    device().tensor(values).unwrap()
}

#[track_caller]
pub fn zeros<T: KernelValue>(len: usize) -> Tensor<T> {
    device().zeros(len).unwrap()
}

#[track_caller]
pub fn read<T: KernelValue>(tensor: &Tensor<T>) -> Vec<T> {
    tensor.to_vec().unwrap()
}

/// The whole message of a call that must fail.
#[track_caller]
pub fn message<T: std::fmt::Debug, E: std::fmt::Display>(result: Result<T, E>) -> String {
    result.unwrap_err().to_string()
}

#[kernel(workgroup_size = 256)]
#[allow(clippy::assign_op_pattern)]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x as usize;
    if i < y.len() {
        y[i] = scale(a, x[i]) + y[i];
    }
}

#[function]
fn scale(a: f32, x: f32) -> f32 {
    a * x
}

/// Overwrites `to`.
#[kernel(workgroup_size = 64)]
pub fn add_constant(from: &[u32], amount: u32, to: &mut [u32]) {
    let i = global_id().x as usize;
    if i < to.len() {
        to[i] = from[i] + amount;
    }
}

/// Reads and writes `values`.
#[kernel(workgroup_size = 64)]
pub fn bump(values: &mut [u32], amount: u32) {
    let i = global_id().x as usize;
    if i < values.len() {
        values[i] += amount;
    }
}
