use serde_json::Value;
use wgweave::lang::ScalarType;
use wgweave::prelude::*;
use wgweave::{DeviceKind, Feature};
use wgweave_ops::{self as ops, Activation, FloatElement, Matmul, Tuner};

use crate::support::*;

on_each_device! {
    awkward_sizes either_side_transposed vectors_and_narrow_matrices batches_broadcast
    steps_follow_the_product nothing_multiplies_to_zeros infinities_stay_in_their_rows
    every_tuning_candidate_is_right a_training_step_is_recorded
    matrix_units_are_used_where_there_are_any
}

/// Two factors, and their product.
struct Case<T> {
    a: Input<T>,
    b: Input<T>,
    transposed: [bool; 2],
    shape: Vec<usize>,
    product: Vec<f64>,
    slack: f64,
}

impl<T: FloatElement> Case<T> {
    /// `batches` are those of each factor, and of the product.
    fn new(
        device: &Device,
        batches: [&[usize]; 3],
        [m, k, n]: [usize; 3],
        transposed: [bool; 2],
    ) -> Outcome<Self> {
        let a = random::<T>(
            device,
            &[batches[0], &if transposed[0] { [k, m] } else { [m, k] }].concat(),
            1,
        )?;
        let b = random::<T>(
            device,
            &[batches[1], &if transposed[1] { [n, k] } else { [k, n] }].concat(),
            2,
        )?;
        let (row_step, a_step) = if transposed[0] { (1, m) } else { (k, 1) };
        let (column_step, b_step) = if transposed[1] { (k, 1) } else { (1, n) };
        let mut product = Vec::new();
        for at in coordinates(batches[2]) {
            let left = &a.values[offset(batches[0], &at) * m * k..];
            let right = &b.values[offset(batches[1], &at) * k * n..];
            product.extend((0..m * n).map(|at| {
                let term = |k: usize| {
                    left[at / n * row_step + k * a_step] * right[at % n * column_step + k * b_step]
                };
                (0..k).map(term).sum::<f64>()
            }));
        }
        let slack = 1e-6 + 1e-7 * k as f64 + if size_of::<T>() == 2 { 7e-5 } else { 0.0 };
        Ok(Self { a, b, transposed, shape: [batches[2], &[m, n]].concat(), product, slack })
    }

    fn matmul(&self) -> Matmul<'_, T> {
        let matmul = Matmul::new(&self.a.tensor, &self.b.tensor);
        let matmul = if self.transposed[0] { matmul.transpose_a() } else { matmul };
        if self.transposed[1] { matmul.transpose_b() } else { matmul }
    }

    #[track_caller]
    fn check(&self, matmul: Matmul<'_, T>) -> Outcome {
        assert_near(&matmul.run()?, &self.shape, &self.product, self.slack);
        Ok(())
    }
}

const SINGLE: [&[usize]; 3] = [&[]; 3];
const LAYOUTS: [[bool; 2]; 4] = [[false, false], [false, true], [true, false], [true, true]];

fn check<T: FloatElement>(
    device: &Device,
    batches: [&[usize]; 3],
    sizes: [usize; 3],
    transposed: [bool; 2],
) -> Outcome {
    let case = Case::<T>::new(device, batches, sizes, transposed)?;
    case.check(case.matmul())
}

fn awkward_sizes(device: &Device) -> Outcome {
    for sizes in [[517, 129, 33], [5, 1, 7], [33, 1001, 65], [64, 64, 64]] {
        check::<f32>(device, SINGLE, sizes, LAYOUTS[0])
            .and(with_f16(device, || check::<f16>(device, SINGLE, sizes, LAYOUTS[0])))?;
    }
    Ok(())
}

fn either_side_transposed(device: &Device) -> Outcome {
    for transposed in LAYOUTS {
        check::<f32>(device, SINGLE, [36, 44, 40], transposed)?;
        check::<f32>(device, SINGLE, [35, 43, 37], transposed)?;
        with_f16(device, || check::<f16>(device, [&[2]; 3], [36, 43, 37], transposed))?;
    }
    Ok(())
}

fn vectors_and_narrow_matrices(device: &Device) -> Outcome {
    for sizes in [[1, 300, 68], [3, 131, 70], [70, 131, 1], [1, 9001, 1]] {
        LAYOUTS
            .into_iter()
            .try_for_each(|transposed| check::<f32>(device, SINGLE, sizes, transposed))?;
    }
    LAYOUTS[..2].iter().try_for_each(|&it| {
        with_f16(device, || check::<f16>(device, [&[2]; 3], [1, 300, 68], it))
    })?;

    let (matrix, vector) =
        (device.tensor_with_shape([2, 2], &[1.0f32, 2.0, 3.0, 4.0])?, device.tensor(&[1.0, 10.0])?);
    assert_near(&ops::matmul(&matrix, &vector)?, &[2], &[21.0, 43.0], 0.0);
    assert_near(&ops::matmul(&vector, &matrix)?, &[2], &[31.0, 42.0], 0.0);
    assert_near(&ops::matmul(&vector, &vector)?, &[], &[101.0], 0.0);
    Ok(())
}

/// These take several tasks, or have several groups of rows.
#[test]
fn narrow_products_are_shared_among_threads_on_the_cpu() -> Outcome {
    let device = &Device::cpu()?;
    for transposed in LAYOUTS {
        check::<f32>(device, SINGLE, [2, 67, 2101], transposed)?;
        check::<f16>(device, SINGLE, [2101, 131, 1], transposed)?;
        check::<f16>(device, [&[3], &[3], &[3]], [8, 75, 43], transposed)?;
        check::<f32>(device, [&[], &[3], &[3]], [43, 75, 1], transposed)?;
    }
    Ok(())
}

fn batches_broadcast(device: &Device) -> Outcome {
    let batches: [[&[usize]; 3]; 5] = [
        [&[3], &[3], &[3]],
        [&[2, 3], &[], &[2, 3]],
        [&[1], &[3], &[3]],
        [&[2, 1], &[3], &[2, 3]],
        [&[0], &[1], &[0]],
    ];
    for batches in batches {
        check::<f32>(device, batches, [35, 143, 37], LAYOUTS[0])?;
        check::<f32>(device, batches, [36, 44, 40], LAYOUTS[3])?;
    }
    Ok(())
}

fn steps_follow_the_product(device: &Device) -> Outcome {
    fn check<T: FloatElement>(
        device: &Device,
        sizes: [usize; 3],
        activation: Activation,
    ) -> Outcome {
        let mut case = Case::<T>::new(device, [&[2], &[], &[2]], sizes, LAYOUTS[1])?;
        let (bias, residual) =
            (random::<T>(device, &sizes[2..], 3)?, random::<T>(device, &case.shape, 4)?);
        for (at, sum) in case.product.iter_mut().enumerate() {
            let x = *sum + bias.values[at % sizes[2]];
            *sum = residual.values[at]
                + match activation {
                    Activation::Relu => x.max(0.0),
                    Activation::Gelu => gelu(x),
                    Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
                    _ => x.tanh(),
                };
        }
        case.check(
            case.matmul().bias(&bias.tensor).activation(activation).residual(&residual.tensor),
        )
    }
    check::<f32>(device, [17, 40, 36], Activation::Gelu)?;
    check::<f32>(device, [17, 300, 35], Activation::Relu)?;
    check::<f32>(device, [1, 40, 35], Activation::Sigmoid)?;
    check::<f32>(device, [3, 0, 5], Activation::Tanh)?;
    with_f16(device, || check::<f16>(device, [17, 40, 35], Activation::Gelu))?;
    with_f16(device, || check::<f16>(device, [17, 300, 36], Activation::Relu))
}

fn nothing_multiplies_to_zeros(device: &Device) -> Outcome {
    [[0, 3, 4], [3, 0, 4], [3, 4, 0]]
        .into_iter()
        .try_for_each(|it| check::<f32>(device, SINGLE, it, LAYOUTS[0]))
}

/// Padding with a product of zero would turn these into NaN.
fn infinities_stay_in_their_rows(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device, [m, k, n]: [usize; 3]) -> Outcome {
        let a = input::<T>(
            device,
            &[m, k],
            (0..m * k).map(|at| if at == k - 1 { f64::INFINITY } else { 1.0 }),
        )?;
        let expected =
            Vec::from_iter((0..m * n).map(|at| if at < n { f64::INFINITY } else { k as f64 }));
        let (plain, turned) =
            (ops::full(device, [k, n], T::ONE)?, ops::full(device, [n, k], T::ONE)?);
        assert_near(&ops::matmul(&a.tensor, &plain)?, &[m, n], &expected, 0.0);
        assert_near(&Matmul::new(&a.tensor, &turned).transpose_b().run()?, &[m, n], &expected, 0.0);
        Ok(())
    }
    check::<f32>(device, [35, 43, 37]).and(check::<f32>(device, [3, 131, 70]))?;
    with_f16(device, || check::<f16>(device, [36, 43, 37]))
}

/// Rewrites a tuner's file so that each candidate wins in turn.
fn every_tuning_candidate_is_right(device: &Device) -> Outcome {
    fn check<T: FloatElement>(
        device: &Device,
        sizes: [usize; 3],
        transposed: [bool; 2],
    ) -> Outcome {
        let folder = tempfile::tempdir().unwrap();
        let (path, case) =
            (folder.path().join("tuning.json"), Case::<T>::new(device, SINGLE, sizes, transposed)?);
        case.check(case.matmul().tuned(&Tuner::with_file(&path)))?;
        let timed: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let times = timed["trials"][0]["times"].as_array().unwrap();
        for (winner, time) in times.iter().enumerate() {
            assert!(time["nanoseconds"].is_u64(), "{time} failed");
            let mut rigged = timed.clone();
            rigged["trials"][0]["times"][winner]["nanoseconds"] = 0.into();
            std::fs::write(&path, rigged.to_string()).unwrap();
            println!("{time}");
            case.check(case.matmul().tuned(&Tuner::with_file(&path)))?;
            assert_eq!(
                std::fs::read_to_string(&path).unwrap(),
                rigged.to_string(),
                "it was timed again"
            );
        }
        Ok(())
    }
    // Tuning waits for the device, and so for whatever else runs there.
    let device = &another(device);
    match device.info().kind {
        // It has one way, and so nothing to tune. These sizes take several of its tasks.
        DeviceKind::Cpu => {
            let case = Case::<f32>::new(device, SINGLE, [300, 77, 600], LAYOUTS[0])?;
            case.check(case.matmul().tuned(&Tuner::in_memory()))?;
        }
        DeviceKind::Checked => with_f16(device, || check::<f16>(device, [19, 36, 21], LAYOUTS[1]))?,
        // It takes seconds to compile each of the larger tiles.
        DeviceKind::Software => check::<f32>(device, [132, 76, 260], LAYOUTS[0])?,
        _ => {
            for transposed in LAYOUTS {
                check::<f32>(device, [260, 128, 136], transposed)?;
                check::<f32>(device, [131, 77, 259], transposed)?;
                with_f16(device, || check::<f16>(device, [260, 128, 136], transposed))?;
                with_f16(device, || check::<f16>(device, [131, 77, 259], transposed))?;
            }
        }
    }
    Ok(())
}

/// `scripts/check-drivers` runs it on a driver whose matrices are 8×8.
fn matrix_units_are_used_where_there_are_any(device: &Device) -> Outcome {
    let (device, [input, sum]) = (&another(device), [ScalarType::F16, ScalarType::F32]);
    let has_units = [8, 16]
        .into_iter()
        .any(|size| device.supports(Feature::CooperativeMatrix { size, input, sum }));
    assert!(has_units || std::env::var_os("WGWEAVE_TEST_MATRICES").is_none());
    let profiler = device.profiler();
    with_f16(device, || {
        LAYOUTS.into_iter().try_for_each(|it| check::<f16>(device, SINGLE, [41, 70, 36], it))
    })?;
    if has_units && device.info().kind != DeviceKind::Cpu {
        assert!(profiler?.finish()?.rows().iter().any(|row| row.name == "matmul_cooperative"));
    }
    Ok(())
}

fn a_training_step_is_recorded(device: &Device) -> Outcome {
    let x = random::<f32>(device, &[50, 3], 1)?;
    let targets = x.values.chunks(3).map(|x| 2.0 * x[0] - x[2] + 0.5);
    let (x, target) = (&x.tensor, input::<f32>(device, &[50, 1], targets)?.tensor);
    let (mut weight, mut bias) = (device.zeros::<f32>([3, 1])?, device.zeros::<f32>(1)?);
    let step = device.record("step", |_| {
        let mut run = || -> Outcome {
            let prediction = Matmul::new(x, &weight).bias(&bias).run()?;
            let (_, gradient) = ops::mse_loss_and_gradient(&prediction, &target, 1.0)?;
            ops::add_scaled(&mut weight, -0.5, &Matmul::new(x, &gradient).transpose_a().run()?)?;
            ops::add_scaled(&mut bias, -0.5, &ops::sum(&gradient, 0)?)
        };
        run().unwrap();
        Ok(())
    })?;
    for _ in 0..60 {
        step.evaluate(Args::new())?;
    }
    assert_near(&weight, &[3, 1], &[2.0, 0.0, -1.0], 1e-4);
    assert_near(&bias, &[1], &[0.5], 1e-4);
    Ok(())
}
