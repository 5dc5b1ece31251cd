//! A network of linear layers with tanh between them: its forward and backward passes.

use wgweave::prelude::*;
use wgweave_ops::{self as ops, Activation, Fused, Matmul};

/// From the input to the output.
pub const WIDTHS: [usize; 4] = [2, 32, 32, 1];

/// Each layer's weight, as `[inputs, outputs]`, and its bias.
pub type Layers<T> = Vec<[T; 2]>;

pub struct Network {
    pub layers: Layers<Tensor<f32>>,
    /// Takes a gradient back through tanh, given what tanh gave.
    tanh_backward: Fused<(f32, f32), f32>,
}

impl Network {
    pub fn new(device: &Device, mut random: impl FnMut() -> f32) -> ops::Result<Self> {
        let layer = |&[inputs, outputs]: &[usize; 2]| -> ops::Result<_> {
            // This keeps the variance of the values the same from layer to layer.
            let bound = (3.0 / inputs as f32).sqrt();
            let mut values = |len| Vec::from_iter((0..len).map(|_| random() * bound));
            let weight = device.tensor_with_shape([inputs, outputs], &values(inputs * outputs))?;
            Ok([weight, device.tensor(&values(outputs))?])
        };
        Ok(Self {
            layers: WIDTHS.array_windows().map(layer).collect::<ops::Result<_>>()?,
            tanh_backward: Fused::<(f32, f32), f32>::new("tanh_backward", |_, (gradient, y)| {
                gradient * (1.0 - y * y)
            }),
        })
    }

    /// The mean squared error, and its gradient by each weight and bias.
    pub fn loss_and_gradients(
        &self,
        inputs: &Tensor<f32>,
        targets: &Tensor<f32>,
    ) -> ops::Result<(Tensor<f32>, Layers<Tensor<f32>>)> {
        // Layer `k` takes `values[k]`, and gives `values[k + 1]`.
        let (mut values, last) = (vec![inputs.view(..)?], self.layers.len() - 1);
        for (k, [weight, bias]) in self.layers.iter().enumerate() {
            let linear = Matmul::new(&values[k], weight).bias(bias);
            values
                .push(if k == last { linear } else { linear.activation(Activation::Tanh) }.run()?);
        }

        let (loss, mut upstream) = ops::mse_loss_and_gradient(&values[last + 1], targets, 1.0)?;
        let mut gradients = Vec::new();
        for (k, [weight, _]) in self.layers.iter().enumerate().rev() {
            let by_weight = Matmul::new(&values[k], &upstream).transpose_a().run()?;
            gradients.insert(0, [by_weight, ops::sum(&upstream, 0)?]);
            if k > 0 {
                upstream = Matmul::new(&upstream, weight).transpose_b().run()?;
                self.tanh_backward.update(&mut upstream, (&values[k],))?;
            }
        }
        Ok((loss, gradients))
    }
}
