//! A step of gradient descent on one transformer block.

use std::cell::RefCell;

use rayon::prelude::*;
use wgweave::prelude::*;
use wgweave_ops::{self as ops, Activation, Attention, Matmul};

use super::{check_along, wide};
use crate::harness::*;
use crate::ours::Ours;

const WORK: &str = "training step";
const HEADS: usize = 4;
const RATE: f32 = 1e-3;

/// Each of the six layers has a weight and a bias: two norms, and four products.
fn shapes(width: usize) -> Vec<Vec<usize>> {
    let products = [[3, 1], [1, 1], [4, 1], [1, 4]].map(|it| it.map(|by| by * width));
    let norms = std::iter::repeat_n(vec![width], 4);
    norms.chain(products.into_iter().flat_map(|it| [it.to_vec(), vec![it[0]]])).collect()
}

fn gradients(
    weights: &[Tensor<f32>],
    x: &Tensor<f32>,
    target: &Tensor<f32>,
) -> ops::Result<Vec<Tensor<f32>>> {
    let tape = Tape::new(x.device());
    weights.iter().for_each(|it| tape.watch(it));
    let norm = |x: &_, layer: usize| {
        ops::layer_norm(x, &weights[2 * layer], &weights[2 * layer + 1], 1e-5)
    };
    let loss = tape.record(|| {
        let packed = linear(&norm(x, 0)?, weights, 2).run()?;
        let x = linear(&Attention::packed(&packed, HEADS).causal().run()?, weights, 3)
            .residual(x)
            .run()?;
        let hidden = linear(&norm(&x, 1)?, weights, 4).activation(Activation::Gelu).run()?;
        ops::mse_loss(&linear(&hidden, weights, 5).residual(&x).run()?, target)
    })?;
    let gradients = tape.backward(&loss)?;
    weights.iter().map(|it| Ok(gradients.of(it)?)).collect()
}

fn linear<'a>(x: &'a Tensor<f32>, weights: &'a [Tensor<f32>], layer: usize) -> Matmul<'a, f32> {
    Matmul::new(x, &weights[2 * layer]).transpose_b().bias(&weights[2 * layer + 1])
}

/// The sum of the squared errors of one sample, in `f64`.
fn reference(weights: &[Vec<f64>], x: &[f64], target: &[f64]) -> f64 {
    let (width, dot) =
        (weights[0].len(), |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>());
    let norm = |row: &[f64], layer: usize| {
        let mean = row.iter().sum::<f64>() / width as f64;
        let spread =
            (row.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / width as f64 + 1e-5).sqrt();
        Vec::from_iter(
            (0..width).map(|k| {
                (row[k] - mean) / spread * weights[2 * layer][k] + weights[2 * layer + 1][k]
            }),
        )
    };
    let linear = |row: &[f64], layer: usize| {
        Vec::from_iter(
            weights[2 * layer]
                .chunks(row.len())
                .zip(&weights[2 * layer + 1])
                .map(|(own, bias)| dot(own, row) + bias),
        )
    };
    let (packed, size) =
        (Vec::from_iter(x.chunks(width).map(|row| linear(&norm(row, 0), 2))), width / HEADS);
    let errors =
        x.chunks(width).zip(target.chunks(width)).enumerate().map(|(token, (row, target))| {
            let mut mixed = vec![0.0; width];
            for start in (0..width).step_by(size) {
                let score = |other: &Vec<f64>| {
                    (dot(&packed[token][start..][..size], &other[width + start..])
                        / (size as f64).sqrt())
                    .exp()
                };
                let scores = Vec::from_iter(packed[..=token].iter().map(score));
                let total: f64 = scores.iter().sum();
                for (score, other) in scores.iter().zip(&packed) {
                    (start..start + size)
                        .for_each(|k| mixed[k] += score / total * other[2 * width + k]);
                }
            }
            let row = Vec::from_iter(linear(&mixed, 3).iter().zip(row).map(|(a, b)| a + b));
            let hidden = Vec::from_iter(linear(&norm(&row, 1), 4).into_iter().map(gelu));
            linear(&hidden, 5)
                .iter()
                .zip(&row)
                .zip(target)
                .map(|((a, b), wanted)| (a + b - wanted).powi(2))
                .sum::<f64>()
        });
    errors.sum()
}

/// By the series of the normal distribution.
fn gelu(x: f64) -> f64 {
    let terms = (1..60)
        .scan(x, |term, n| Some(std::mem::replace(term, *term * x * x / f64::from(2 * n + 1))));
    x * (0.5 + terms.sum::<f64>() * (-0.5 * x * x).exp() / std::f64::consts::TAU.sqrt())
}

impl Ours<'_> {
    pub(super) fn transformer(&self) -> Outcome {
        if !self.bench.wants(WORK) {
            return Ok(());
        }
        let (device, shape) = (self.device, [8, 128, 256].map(|it| self.bench.size(it)));
        let [x, target] = [1, 2].map(|seed| floats(shape.iter().product(), seed));
        let inputs =
            [device.tensor_with_shape(shape, &x)?, device.tensor_with_shape(shape, &target)?];
        let weights = shapes(shape[2]).into_iter().zip(3..).map(|(shape, seed)| {
            let scale = if shape.len() == 2 { (shape[1] as f32).sqrt().recip() } else { 1.0 };
            let values = floats(shape.iter().product(), seed).into_iter().map(|it| it * scale);
            device.tensor_with_shape(shape, &Vec::from_iter(values))
        });
        let weights = RefCell::new(weights.collect::<wgweave::Result<Vec<_>>>()?);
        let step = || {
            let found = gradients(&weights.borrow(), &inputs[0], &inputs[1])?;
            weights
                .borrow_mut()
                .iter_mut()
                .zip(&found)
                .try_for_each(|(own, it)| ops::add_scaled(own, -RATE, it))?;
            Ok(found)
        };
        let (x, target, sample) = (wide(&x), wide(&target), shape[1] * shape[2]);
        let check = |run: &dyn Fn() -> Outcome<Vec<Vec<f32>>>| {
            let before =
                weights.borrow().iter().map(Tensor::to_vec).collect::<wgweave::Result<Vec<_>>>()?;
            run()?.iter().enumerate().try_for_each(|(position, found)| {
                check_along(found, &before[position], |own| {
                    let mut all = Vec::from_iter(before.iter().map(|it| wide(it)));
                    all[position] = own.to_vec();
                    let samples = x.par_chunks(sample).zip(target.par_chunks(sample));
                    samples.map(|(x, target)| reference(&all, x, target)).sum::<f64>()
                        / x.len() as f64
                })
            })
        };
        let download = |all: &[Tensor<f32>]| {
            Ok(all.iter().map(Tensor::to_vec).collect::<wgweave::Result<_>>()?)
        };
        self.case((WORK, "wgweave"), step, |_| check(&|| download(&step()?)))?;

        let mut found = Vec::new();
        let sequence = device.record(WORK, |_| Ok(step().map(|it| found = it)?))?;
        let evaluate = || Ok(sequence.submit(Args::new())?);
        self.case((WORK, "wgweave, recorded"), evaluate, |_| {
            check(&|| evaluate().map_err(Into::into).and_then(|_| download(&found)))
        })
    }
}
