//! Inputs, references and comparisons.

use std::sync::LazyLock;

use wgweave::lang::math::convert;
use wgweave::prelude::*;
use wgweave::{DeviceKind, Feature, wgpu};
use wgweave_harness::request_device;
use wgweave_ops::FloatElement;

pub type Outcome<T = ()> = wgweave_ops::Result<T>;

/// The GPU, the CPU and the checked device. Each opens when a test first wants it.
pub static DEVICES: [LazyLock<Device>; 3] = [
    LazyLock::new(|| {
        #[cfg(not(target_family = "wasm"))]
        if std::env::var_os("WGWEAVE_TEST_TRANSLATE").is_some() {
            let count = wgweave_harness::translate_all();
            wgweave_ops::full(&gpu().unwrap(), 1, 1u32).unwrap();
            assert!(count.load(std::sync::atomic::Ordering::Relaxed) > 0);
        }
        gpu().unwrap()
    }),
    LazyLock::new(|| Device::cpu().unwrap()),
    LazyLock::new(|| Device::checked().unwrap()),
];

/// With no optional feature, if `WGWEAVE_TEST_LIMITS` is `default` or `downlevel`. A browser's has
/// the default limits.
fn gpu() -> wgweave::Result<Device> {
    let required_limits = match std::env::var("WGWEAVE_TEST_LIMITS").as_deref() {
        Ok("default") => wgpu::Limits::default(),
        Ok("downlevel") => wgpu::Limits::downlevel_defaults(),
        Ok(other) => panic!("there are no limits called `{other}`"),
        Err(_) if cfg!(target_family = "wasm") => wgpu::Limits::default(),
        Err(_) => return Device::gpu(),
    };
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    let (device, queue) = request_device(&descriptor);
    Device::from_wgpu(device, queue)
}

/// Runs the part of a test that needs `f16`, if the device has that.
pub fn with_f16(device: &Device, check: impl FnOnce() -> Outcome) -> Outcome {
    if device.supports(Feature::F16) { check() } else { Ok(()) }
}

/// Makes a test of each function, for each device.
macro_rules! on_each_device {
    ($($name:ident)*) => {
        $crate::support::on_each_device!(@ gpu 0: $($name)*);
        $crate::support::on_each_device!(@ cpu 1: $($name)*);
        $crate::support::on_each_device!(@ checked 2: $($name)*);
    };
    (@ $device:ident $index:literal: $($name:ident)*) => {
        mod $device {
            $(#[test]
            fn $name() -> $crate::support::Outcome {
                super::$name(&$crate::support::DEVICES[$index])
            })*
        }
    };
}
pub(crate) use on_each_device;

/// The same words for the same seed.
pub fn words(len: usize, seed: u64) -> Vec<u32> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let next = |_| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 32) as u32
    };
    (0..len).map(next).collect()
}

/// A tensor with its values, exactly.
pub struct Input<T> {
    pub tensor: Tensor<T>,
    pub values: Vec<f64>,
}

/// From −1 to 1.
pub fn random<T: FloatElement>(device: &Device, shape: &[usize], seed: u64) -> Outcome<Input<T>> {
    let words = words(shape.iter().product(), seed);
    input(device, shape, words.into_iter().map(|word| f64::from(word as i32) / 2f64.powi(31)))
}

pub fn input<T: Numeric>(
    device: &Device,
    shape: &[usize],
    values: impl IntoIterator<Item = f64>,
) -> Outcome<Input<T>> {
    let rounded = Vec::from_iter(values.into_iter().map(convert::<f64, T>));
    let values = rounded.iter().map(|&it| convert(it)).collect();
    Ok(Input { tensor: device.tensor_with_shape(shape, &rounded)?, values })
}

/// Checks a result's shape, and that each element is within two roundings to its type, plus
/// `slack`, of the reference.
#[track_caller]
pub fn assert_near<T: FloatElement>(
    found: &Tensor<T>,
    shape: &[usize],
    expected: &[f64],
    slack: f64,
) {
    assert_eq!((found.shape(), found.len()), (shape, expected.len()));
    if found.device().info().kind == DeviceKind::Checked {
        // It reports any element that was never written.
        wgweave_ops::cast::<f32>(found).unwrap();
    }
    for (at, (found, &expected)) in found.to_vec().unwrap().into_iter().zip(expected).enumerate() {
        let found = f64::from(found.to_f32());
        let allowed = slack + f64::from(T::EPSILON.to_f32()) * expected.abs();
        let is_near = expected.is_finite() && (found - expected).abs() <= allowed;
        assert!(
            is_near || found == expected || found.is_nan() && expected.is_nan(),
            "element {at} of {}{shape:?} is {found}, not {expected}",
            T::TYPE
        );
    }
}

/// The coordinates of every element, in row-major order.
pub fn coordinates(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut rest: usize| {
        let mut all = vec![0; shape.len()];
        for (coordinate, size) in all.iter_mut().zip(shape).rev() {
            (*coordinate, rest) = (rest % size, rest / size);
        }
        all
    })
}

/// Where a tensor of `shape` keeps the element that broadcasts to `at`.
pub fn offset(shape: &[usize], at: &[usize]) -> usize {
    let own = shape.iter().zip(&at[at.len() - shape.len()..]);
    own.fold(0, |offset, (size, coordinate)| offset * size + coordinate % size)
}

/// The offsets of each line along an axis, in the order of a reduction's results.
pub fn lines(shape: &[usize], axis: usize) -> Vec<Vec<usize>> {
    let (mut starts, step) = (shape.to_vec(), shape[axis + 1..].iter().product::<usize>());
    starts[axis] = 1;
    let line =
        |at: Vec<usize>| Vec::from_iter((0..shape[axis]).map(|k| offset(shape, &at) + k * step));
    coordinates(&starts).map(line).collect()
}

pub fn softmax(values: &[f64]) -> Vec<f64> {
    let most = values.iter().copied().fold(f64::MIN, f64::max);
    let sum: f64 = values.iter().map(|x| (x - most).exp()).sum();
    values.iter().map(|x| (x - most).exp() / sum).collect()
}

/// By the series of the normal distribution, which shares nothing with the kernel's formula.
pub fn gelu(x: f64) -> f64 {
    let near = x.clamp(-9.0, 9.0);
    let terms = (1..300).scan(near, |term, n| {
        *term *= near * near / f64::from(2 * n + 1);
        Some(*term)
    });
    x * (0.5
        + (near + terms.sum::<f64>()) * (-near * near / 2.0).exp() / std::f64::consts::TAU.sqrt())
}

/// A device of the same kind, which shares nothing with this one.
pub fn another(device: &Device) -> Device {
    match device.info().kind {
        DeviceKind::Cpu => Device::cpu(),
        DeviceKind::Checked => Device::checked(),
        _ => gpu(),
    }
    .unwrap()
}

/// Runs the part of a test that needs a number of 64 bits. If the device has none, that must be the error.
pub fn with_wide<T: Numeric>(device: &Device, check: impl FnOnce() -> Outcome) -> Outcome {
    use wgweave::Error::MissingFeature;
    let is_float = T::TYPE == wgweave::lang::ScalarType::F64;
    let needed = if is_float { Feature::F64 } else { Feature::Int64 };
    if device.supports(needed) {
        return check();
    }
    let error = wgweave::Error::from(check().unwrap_err());
    assert!(matches!(error, MissingFeature { feature, .. } if feature == needed), "{error}");
    Ok(())
}
