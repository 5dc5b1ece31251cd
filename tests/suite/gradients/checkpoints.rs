//! Long simulations, in memory that grows with the square root of their steps.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use wgweave::gradient::Rule;

use super::cases::append_squares;
use super::tape::square_by_rule;
use super::*;
use crate::support::own_device;

#[function]
fn stepped<T: Float>(own: T, next: T) -> T {
    own + T::from_f32(0.01) * (next - own).sin()
}

#[kernel]
fn step(from: &[f32], to: &mut [f32]) {
    let i = global_id().x as usize;
    if i < to.len() {
        to[i] = stepped(from[i], from[(i + 1) % from.len()]);
    }
}

/// Passes a gradient on, and notes how much memory is in use then.
fn probe(x: &Tensor<f32>, peak: &Arc<AtomicU64>) {
    let (rule, peak) = (Rule::begin().unwrap(), Arc::clone(peak));
    let input = rule.input(x);
    rule.backward(x, move |pass, gradient| {
        peak.fetch_max(gradient.device().memory().used_bytes, Relaxed);
        pass.add(&input, || gradient.view(..))
    });
}

/// The gradient, and the most tensors that the backward pass has held.
fn simulate(at: &[f32], steps: usize, reuses: bool) -> Result<(Vec<f32>, u64)> {
    let (device, peak) = (own_device(), Arc::default());
    let (tape, x, grid) = (Tape::new(&device), device.tensor(at)?, Grid::threads(at.len()));
    tape.watch(&x);
    let loss = tape.record_checkpointed(|| {
        let (mut now, mut next) = (x.copy_to(&device)?, device.zeros(at.len())?);
        for _ in 0..steps {
            if !reuses {
                next = device.zeros(at.len())?;
            }
            step::launch(&device, grid, &now, &mut next)?;
            now.swap_with(&mut next)?;
            probe(&now, &peak);
        }
        sum(&product(&now, &now)?)
    })?;
    Ok((tape.backward(&loss)?.of(&x)?.to_vec()?, peak.load(Relaxed) / (4 * at.len() as u64)))
}

#[test]
fn memory_grows_with_the_square_root_of_the_steps() -> Result<()> {
    let period = varied(4);
    for (steps, reuses) in [(25, true), (400, true), (400, false)] {
        let expected = differences(&period, |x| {
            let end = (0..steps).fold(x.to_vec(), |now, _| {
                (0..4).map(|i| stepped(now[i], now[(i + 1) % 4])).collect()
            });
            end.iter().map(|it| it * it).sum()
        });
        let (found, tensors) = simulate(&period.repeat(256), steps, reuses)?;
        assert_near(&found, &expected.repeat(256));
        assert!(tensors <= 5 * steps.isqrt() as u64, "{tensors} tensors for {steps} steps");
    }
    Ok(())
}

#[test]
fn what_cannot_be_repeated_is_kept() -> Result<()> {
    let at = [0.9, 1.0, 1.1];
    let (tape, x) = (Tape::new(device()), tensor(&at));
    tape.watch(&x);
    let end = tape.record_checkpointed(|| {
        let (mut now, mut factor) = (x.copy_to(device())?, zeros(3));
        for round in 0..6u8 {
            let mut next = zeros(3);
            match round % 3 {
                0 => append_squares::launch(
                    device(),
                    Grid::threads(3),
                    &now,
                    &mut zeros(1),
                    &mut next,
                )?,
                1 => next = square_by_rule(&mut now, 2.0).map(|()| now)?,
                _ => {
                    factor.write(&[f32::from(round); 3])?;
                    square_in_place::launch(device(), Grid::threads(3), &mut factor.view(..)?)?;
                    next = product(&now, &factor)?;
                }
            }
            now = next;
        }
        sum(&now)
    })?;
    let expected = differences(&at, |x| x.iter().map(|x| (4.0 * x.powi(4)).powi(4) * 25.0).sum());
    for _ in 0..2 {
        assert_near(&read(&tape.backward(&end)?.of(&x)?), &expected);
    }
    Ok(())
}
