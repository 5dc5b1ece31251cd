//! A network of linear layers with tanh between them.

use wgweave::prelude::*;
use wgweave_ops::{self as ops, Activation, Matmul};

/// From the input to the output.
pub const WIDTHS: [usize; 4] = [2, 32, 32, 1];

/// Each layer's weight, as `[inputs, outputs]`, and its bias.
pub type Layers<T> = Vec<[T; 2]>;

pub struct Network {
    pub layers: Layers<Tensor<f32>>,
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
        Ok(Self { layers: WIDTHS.array_windows().map(layer).collect::<ops::Result<_>>()? })
    }

    fn predict(&self, inputs: &Tensor<f32>) -> ops::Result<Tensor<f32>> {
        let mut values = inputs.view(..)?;
        for (k, [weight, bias]) in self.layers.iter().enumerate() {
            let linear = Matmul::new(&values, weight).bias(bias);
            let is_last = k + 1 == self.layers.len();
            values = if is_last { linear } else { linear.activation(Activation::Tanh) }.run()?;
        }
        Ok(values)
    }

    /// The mean squared error, and its gradient by each weight and bias.
    pub fn loss_and_gradients(
        &self,
        inputs: &Tensor<f32>,
        targets: &Tensor<f32>,
    ) -> ops::Result<(Tensor<f32>, Layers<Tensor<f32>>)> {
        let tape = Tape::new(inputs.device());
        self.layers.iter().flatten().for_each(|values| tape.watch(values));
        let loss = tape.record(|| ops::mse_loss(&self.predict(inputs)?, targets))?;
        let gradients = tape.backward(&loss)?;
        let of_layer = |[weight, bias]: &[_; 2]| Ok([gradients.of(weight)?, gradients.of(bias)?]);
        Ok((loss, self.layers.iter().map(of_layer).collect::<ops::Result<_>>()?))
    }
}
