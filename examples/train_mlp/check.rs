//! Checks the device's gradients against finite differences of the same network in plain Rust.

use wgweave::prelude::*;

use crate::Outcome;
use crate::network::{Layers, Network, WIDTHS};

/// Finite differences cost two passes for each parameter, so they get only a few points.
const POINTS: usize = 5;

const STEP: f64 = 1e-6;

/// As a share of a tensor's largest gradient.
const TOLERANCE: f64 = 1e-4;

pub fn gradients(network: &Network, inputs: &Tensor<f32>, targets: &Tensor<f32>) -> Outcome {
    let (inputs, targets) = (inputs.view(..POINTS)?, targets.view(..POINTS)?);
    let gradients = download_layers(&network.loss_and_gradients(&inputs, &targets)?.1)?;
    let mut layers = download_layers(&network.layers)?;
    let (inputs, targets) = (download(&inputs)?, download(&targets)?);

    let (mut count, mut worst) = (0, 0.0f64);
    for (layer, pair) in gradients.iter().enumerate() {
        for (part, found) in pair.iter().enumerate() {
            let slope = |at: usize| {
                let value = layers[layer][part][at];
                let [above, below] = [STEP, -STEP].map(|step| {
                    layers[layer][part][at] = value + step;
                    loss(&layers, &inputs, &targets)
                });
                layers[layer][part][at] = value;
                (above - below) / (2.0 * STEP)
            };
            let slopes = Vec::from_iter((0..found.len()).map(slope));
            let largest = slopes.iter().fold(0.0, |largest, slope| slope.abs().max(largest));
            for (at, (found, slope)) in found.iter().zip(slopes).enumerate() {
                let error = (found - slope).abs() / largest;
                if error.is_nan() || error > TOLERANCE {
                    let name = format!("{} {at} of layer {layer}", ["weight", "bias"][part]);
                    return Err(format!("the gradient by {name} is {found}, not {slope}").into());
                }
                (count, worst) = (count + 1, worst.max(error));
            }
        }
    }
    println!("All {count} gradients match finite differences, within {worst:.1e} of the largest.");
    Ok(())
}

fn loss(layers: &Layers<Vec<f64>>, inputs: &[f64], targets: &[f64]) -> f64 {
    let predict = |point: &[f64]| {
        layers.iter().enumerate().fold(point.to_vec(), |values, (layer, [weight, bias])| {
            let mut sums = bias.clone();
            for (value, row) in values.iter().zip(weight.chunks(bias.len())) {
                sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += value * weight);
            }
            if layer + 1 == layers.len() { sums } else { sums.into_iter().map(f64::tanh).collect() }
        })
    };
    let predictions = inputs.chunks(WIDTHS[0]).flat_map(predict);
    let squares = predictions.zip(targets).map(|(found, target)| (found - target).powi(2));
    squares.sum::<f64>() / targets.len() as f64
}

fn download(tensor: &Tensor<f32>) -> Outcome<Vec<f64>> {
    Ok(tensor.to_vec()?.into_iter().map(f64::from).collect())
}

fn download_layers(layers: &Layers<Tensor<f32>>) -> Outcome<Layers<Vec<f64>>> {
    layers.iter().map(|[weight, bias]| Ok([download(weight)?, download(bias)?])).collect()
}
