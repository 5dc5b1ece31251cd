//! Log-softmax and cross-entropy.

use wgweave::prelude::*;
use wgweave_ops::{self as ops, FloatElement};

use crate::support::*;

on_each_device! {
    log_softmax_along_every_axis log_softmax_at_the_edges cross_entropy_is_the_mean_loss
    a_bad_target_fails_the_loss_and_its_gradient
}

fn logits<T: FloatElement>(device: &Device, shape: &[usize]) -> Outcome<Input<T>> {
    let words = words(shape.iter().product(), 5).into_iter();
    input(device, shape, words.map(|it| f64::from(it as i32) / 1e8 + 300.0))
}

fn log_softmax_along_every_axis(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device, shape: &[usize], axis: usize) -> Outcome {
        let x = logits::<T>(device, shape)?;
        let mut expected = x.values.clone();
        for line in lines(shape, axis) {
            let shares = softmax(&Vec::from_iter(line.iter().map(|&at| x.values[at])));
            line.iter().zip(shares).for_each(|(&at, share)| expected[at] = share.ln());
        }
        let found = ops::log_softmax(&x.tensor, axis as isize - shape.len() as isize)?;
        assert_near(&found, shape, &expected, 2e-5);
        Ok(())
    }
    check::<f32>(device, &[2, 50_001], 1)?;
    check::<f32>(device, &[3, 9, 5], 1)?;
    check::<f32>(device, &[2, 0], 1)?;
    with_f16(device, || check::<f16>(device, &[3, 1000], 1))
}

/// The expected values are PyTorch's.
fn log_softmax_at_the_edges(device: &Device) -> Outcome {
    let (nan, never, half) = (f64::NAN, f64::NEG_INFINITY, 0.5f64.ln());
    let (rows, expected): (Vec<_>, Vec<_>) = Vec::from([
        ([never, 7.0, 7.0], [never, half, half]),
        ([-500.0, 500.0, never], [-1000.0, 0.0, never]),
        ([never; 3], [nan; 3]),
        ([never, nan, 1.0], [nan; 3]),
        ([0.0, -never, 1.0], [nan; 3]),
    ])
    .into_iter()
    .unzip();
    let x = input::<f32>(device, &[5, 3], rows.concat())?.tensor;
    assert_near(&ops::log_softmax(&x, -1)?, &[5, 3], &expected.concat(), 1e-6);
    Ok(())
}

fn cross_entropy_is_the_mean_loss(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device, rows: &[usize], classes: usize) -> Outcome {
        let (shape, count) = ([rows, &[classes]].concat(), rows.iter().product());
        let x = logits::<T>(device, &shape)?;
        let targets = Vec::from_iter(words(count, 6).into_iter().map(|it| it % classes as u32));
        let (mut loss, mut gradient) = (0.0, Vec::new());
        for (row, &target) in x.values.chunks(classes).zip(&targets) {
            let mut shares = softmax(row);
            loss -= shares[target as usize].ln();
            shares[target as usize] -= 1.0;
            gradient.extend(shares.into_iter().map(|it| 2.0 * it / count as f64));
        }
        let (targets, tape) = (device.tensor_with_shape(rows, &targets)?, Tape::new(device));
        tape.watch(&x.tensor);
        let found = tape.record(|| ops::cross_entropy(&x.tensor, &targets))?;
        assert_near(&found, &[], &[loss / count as f64], 2e-5);
        if count > 0 {
            let gradients =
                tape.backward_with(&found, &ops::full(device, [], T::from_f32(2.0))?)?;
            let slack = if size_of::<T>() == 2 { 7e-5 } else { 1e-6 };
            assert_near(&gradients.of(&x.tensor)?, &shape, &gradient, slack);
        }
        Ok(())
    }
    check::<f32>(device, &[2], 50_001)?;
    check::<f32>(device, &[2, 3], 3)?;
    check::<f32>(device, &[], 3)?;
    check::<f32>(device, &[0], 3)?;
    with_f16(device, || check::<f16>(device, &[3], 1000))?;

    let masked = device.tensor(&[f32::NEG_INFINITY, 4.0, 4.0])?;
    for (target, loss) in [(0, f64::INFINITY), (2, 2f64.ln())] {
        assert_near(
            &ops::cross_entropy(&masked, &ops::full(device, [], target)?)?,
            &[],
            &[loss],
            1e-6,
        );
    }
    Ok(())
}

fn a_bad_target_fails_the_loss_and_its_gradient(device: &Device) -> Outcome {
    let device = another(device);
    let (x, targets) = (device.zeros::<f32>([2, 3])?, device.tensor(&[3, 0])?);
    let tape = Tape::new(&device);
    tape.watch(&x);
    let loss = tape.record(|| ops::cross_entropy(&x, &targets))?;
    let gradient = tape.backward(&loss).and_then(|it| it.of(&x)?.to_vec());
    for error in [loss.to_vec().unwrap_err(), gradient.unwrap_err()] {
        assert!(error.to_string().contains("`cross_entropy` has the target 3, among 3 classes"));
    }
    Ok(())
}
