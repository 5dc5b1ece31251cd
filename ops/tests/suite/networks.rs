use wgweave::prelude::*;
use wgweave_ops::{self as ops, FloatElement};

use crate::support::*;

on_each_device! {
    softmax_of_any_row softmax_of_extremes layer_norm_of_any_row layer_norm_far_from_zero
    squared_error_by_hand squared_error_of_any_length
}

const ROWS: [[usize; 2]; 8] =
    [[0, 4], [300, 1], [5, 3], [9, 384], [2, 1001], [2, 4096], [2, 8200], [1, 9001]];

/// What an `f16` may lose below its normal range.
fn floor<T>() -> f64 {
    if size_of::<T>() == 2 { 7e-5 } else { 0.0 }
}

fn softmax_of_any_row(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device, shape: &[usize], axis: usize) -> Outcome {
        let x = random::<T>(device, shape, 1)?;
        let mut expected = x.values.clone();
        for line in lines(shape, axis) {
            let shares = softmax(&Vec::from_iter(line.iter().map(|&at| x.values[at])));
            line.into_iter().zip(shares).for_each(|(at, share)| expected[at] = share);
        }
        let slack = floor::<T>() + 3e-6 / shape[axis] as f64;
        assert_near(&ops::softmax(&x.tensor, axis as isize)?, shape, &expected, slack);
        Ok(())
    }
    ROWS.iter().try_for_each(|shape| check::<f32>(device, shape, 1))?;
    ROWS[2..5].iter().try_for_each(|shape| with_f16(device, || check::<f16>(device, shape, 1)))?;
    check::<f32>(device, &[2, 19, 17], 1)
}

fn softmax_of_extremes(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device) -> Outcome {
        let (nan, low) = (f64::NAN, f64::NEG_INFINITY);
        let rows = [[1000.0, 1000.0], [low, 3.0], [-1000.0, -1000.0], [low, low], [nan, 1.0]];
        let x = input::<T>(device, &[5, 2], rows.concat())?.tensor;
        let expected = [0.5, 0.5, 0.0, 1.0, 0.5, 0.5, nan, nan, nan, nan];
        assert_near(&ops::softmax(&x, -1)?, &[5, 2], &expected, 0.0);
        Ok(())
    }
    check::<f32>(device).and(with_f16(device, || check::<f16>(device)))
}

fn check_layer_norm<T: FloatElement>(x: Input<T>, normalised: &[usize], slack: f64) -> Outcome {
    let device = x.tensor.device();
    let (weight, bias) = (random::<T>(device, normalised, 2)?, random::<T>(device, normalised, 3)?);
    let (len, mut expected) = (weight.values.len(), Vec::new());
    for row in x.values.chunks(len) {
        let mean = row.iter().sum::<f64>() / len as f64;
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / len as f64;
        let each = |k: usize| {
            (row[k] - mean) / (variance + 1e-5).sqrt() * weight.values[k] + bias.values[k]
        };
        expected.extend((0..len).map(each));
    }
    let found = ops::layer_norm(&x.tensor, &weight.tensor, &bias.tensor, 1e-5)?;
    assert_near(&found, x.tensor.shape(), &expected, slack + floor::<T>());
    Ok(())
}

fn layer_norm_of_any_row(device: &Device) -> Outcome {
    for shape in ROWS {
        check_layer_norm(random::<f32>(device, &shape, 1)?, &shape[1..], 3e-6)?;
    }
    with_f16(device, || check_layer_norm(random::<f16>(device, &[9, 384], 1)?, &[384], 3e-6))?;
    with_f16(device, || check_layer_norm(random::<f16>(device, &[2, 3, 5], 1)?, &[3, 5], 3e-6))
}

fn layer_norm_far_from_zero(device: &Device) -> Outcome {
    // The mean of squares less the square of the mean would lose every digit here.
    let values = (0..768).map(|k| 10_000.0 + f64::from(k % 7));
    check_layer_norm(input::<f32>(device, &[2, 384], values)?, &[384], 3e-6)?;
    for len in [3, 1001, 8192, 1_200_000] {
        let check = |value: &dyn Fn(usize) -> f64, slack| {
            check_layer_norm(input::<f32>(device, &[len], (0..len).map(value))?, &[len], slack)
        };
        check(&|_| 3000.3, 0.0)?;
        check(&|k| -2e6 + (k % 5) as f64 / 4.0, 3e-6)?;
        // Differences from an outlier lose the digits of all the others.
        check(&|k| if k == 0 { 1e6 } else { 0.3 }, 2e-6 * (len as f64).sqrt())?;
    }
    Ok(())
}

fn squared_error_by_hand(device: &Device) -> Outcome {
    let (prediction, target) =
        (device.tensor(&[0.0f32, 0.5, 1.0])?, device.tensor(&[0.0, 1.0, 1.0])?);
    assert_near(&ops::mse_loss(&prediction, &target)?, &[], &[1.0 / 12.0], 1e-8);
    assert_near(&ops::mse_backward(&prediction, &target, 1.0)?, &[3], &[0.0, -1.0 / 3.0, 0.0], 0.0);
    let (loss, gradient) =
        ops::mse_loss_and_gradient(&prediction, &target, &device.tensor(&[3.0])?)?;
    assert_near(&loss, &[], &[1.0 / 12.0], 1e-8);
    assert_near(&gradient, &[3], &[0.0, -1.0, 0.0], 0.0);

    if device.supports(wgweave::Feature::F16) {
        // The square is past the range of f16, and the mean is not.
        let far = input::<f16>(device, &[4], [300.0, 0.0, 0.0, 0.0])?.tensor;
        assert_near(&ops::mse_loss(&far, &device.zeros(4)?)?, &[], &[22_500.0], 0.0);
    }
    Ok(())
}

fn squared_error_of_any_length(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device, shape: &[usize]) -> Outcome {
        let (prediction, target) = (random::<T>(device, shape, 4)?, random::<T>(device, shape, 5)?);
        let errors =
            Vec::from_iter(prediction.values.iter().zip(&target.values).map(|(p, t)| p - t));
        let len = errors.len() as f64;
        let loss = [errors.iter().map(|error| error * error).sum::<f64>() / len];
        let gradient = Vec::from_iter(errors.iter().map(|error| 2.0 * 512.0 * error / len));
        let (prediction, target, upstream) =
            (&prediction.tensor, &target.tensor, T::from_f32(512.0));
        let slack = floor::<T>() + 3e-4 / len.max(1.0);
        let both = ops::mse_loss_and_gradient(prediction, target, upstream)?;
        assert_near(&both.0, &[], &loss, 3e-7);
        assert_near(&both.1, shape, &gradient, slack);
        assert_near(&ops::mse_loss(prediction, target)?, &[], &loss, 3e-7);
        assert_near(&ops::mse_backward(prediction, target, upstream)?, shape, &gradient, slack);
        Ok(())
    }
    let shapes: [&[usize]; 5] = [&[0, 2], &[], &[7, 37], &[20_001], &[200, 200]];
    shapes.iter().try_for_each(|shape| check::<f32>(device, shape))?;
    with_f16(device, || check::<f16>(device, &[200, 200]))
        .and(with_f16(device, || check::<f16>(device, &[5])))
}
