//! A forward and a backward pass on a tape, with the memory that they take.

use wgweave::prelude::*;
use wgweave_ops::{self as ops, Over};

use super::backward::{option_slopes, positive};
use super::kernels::options;
use super::{check_along, wide};
use crate::harness::*;
use crate::ours::Ours;

const STEPS: usize = 200;

/// The edges stay at zero.
#[function]
fn next_height<T: Float>(
    n: usize,
    [row, column]: [usize; 2],
    speed: &[T],
    before: &[T],
    now: &[T],
) -> T {
    if row == 0 || column == 0 || row == n - 1 || column == n - 1 {
        return T::ZERO;
    }
    let c = row * n + column;
    let curvature = now[c - 1] + now[c + 1] + now[c - n] + now[c + n] - T::from_f32(4.0) * now[c];
    T::from_f32(2.0) * now[c] - before[c] + speed[c] * curvature
}

#[kernel(workgroup_size = [32, 8])]
fn wave(n: usize, speed: &[f32], before: &[f32], now: &[f32], next: &mut [f32]) {
    let (column, row) = (global_id().x as usize, global_id().y as usize);
    if row < n && column < n {
        next[row * n + column] = next_height(n, [row, column], speed, before, now);
    }
}

fn energy(n: usize, start: &[f64], speed: &[f64]) -> f64 {
    let (_, end) = (0..STEPS).fold((start.to_vec(), start.to_vec()), |(before, now), _| {
        let next =
            (0..n * n).map(|c| next_height(n, [c / n, c % n], speed, &before, &now)).collect();
        (now, next)
    });
    end.iter().map(|it| it * it).sum::<f64>() / end.len() as f64
}

impl Ours<'_> {
    /// `pass` gives the gradient of each of two inputs. Its memory is counted on a device of its own.
    fn taped(
        &self,
        work: &str,
        values: &[Vec<f32>; 2],
        pass: impl Fn(&Tape, &[Tensor<f32>; 2]) -> ops::Result<Tensor<f32>>,
        check: impl Fn(usize, &[f32]) -> Outcome,
    ) -> Outcome {
        let upload = |device: &Device| {
            Ok::<_, ops::Error>([device.tensor(&values[0])?, device.tensor(&values[1])?])
        };
        let run = |inputs: &[Tensor<f32>; 2]| {
            let tape = Tape::new(inputs[0].device());
            inputs.iter().for_each(|it| tape.watch(it));
            let gradients = tape.backward(&pass(&tape, inputs)?)?;
            Ok([gradients.of(&inputs[0])?, gradients.of(&inputs[1])?])
        };
        let inputs = upload(self.device)?;
        self.case(
            (work, "wgweave"),
            || run(&inputs),
            |found| (0..2).try_for_each(|it| check(it, &found[it].to_vec()?)),
        )?;
        let own = Device::gpu()?;
        run(&upload(&own)?)?;
        own.synchronize()?;
        let memory = own.memory();
        println!(
            "{work}\twgweave\t{} bytes",
            memory.peak_bytes.max(memory.used_bytes + memory.pooled_bytes)
        );
        Ok(())
    }

    pub(super) fn taped_options(&self) -> Outcome {
        let (work, len) = ("gradient of options", self.bench.size(1 << 20));
        if !self.bench.wants(work) {
            return Ok(());
        }
        let values = [1, 2].map(|seed| positive(len, seed));
        let pass = |tape: &Tape, [x, y]: &[Tensor<f32>; 2]| {
            tape.record(|| {
                let mut prices = x.device().zeros(len)?;
                options::launch(x.device(), Grid::threads(len), x, y, &mut prices)?;
                ops::sum(&prices, Over::All)
            })
        };
        self.taped(work, &values, pass, |input, found| {
            check_some(found, len, |at| option_slopes(values[0][at], values[1][at])[input])
        })
    }

    pub(super) fn wave(&self) -> Outcome {
        let (work, n) = ("gradient of wave", self.bench.size(1024));
        if !self.bench.wants(work) {
            return Ok(());
        }
        let values =
            [floats(n * n, 1), floats(n * n, 2).into_iter().map(|it| 0.2 + 0.1 * it).collect()];
        let pass = |tape: &Tape, [start, speed]: &[Tensor<f32>; 2]| {
            let device = start.device();
            tape.record_checkpointed(|| {
                let mut heights = [start.copy_to(device)?, start.copy_to(device)?];
                for _ in 0..STEPS {
                    let ([before, now], mut next) = (heights, device.zeros(n * n)?);
                    wave::launch(
                        device,
                        Grid::threads([n, n]),
                        n,
                        speed,
                        &before,
                        &now,
                        &mut next,
                    )?;
                    heights = [now, next];
                }
                ops::mse_loss(&heights[1], &device.zeros(n * n)?)
            })
        };
        self.taped(work, &values, pass, |input, found| {
            let other = wide(&values[1 - input]);
            check_along(found, &values[input], |own| {
                if input == 0 { energy(n, own, &other) } else { energy(n, &other, own) }
            })
        })
    }
}
