//! A linear layer of a language model, whose weight may be smaller than its input's type.
//!
//! - `quantised`: weights of 8 and 4 bits, in blocks.
//! - `vector`: the kernels for a few rows, which do the whole layer in one launch.
//! - `cpu`: what the CPU does in their place.

mod cpu;
mod quantised;
mod vector;

pub use quantised::{Bits, Quantised};
use wgweave::prelude::*;

use crate::gradient::is_recording;
use crate::shape::{check, check_len};
use crate::{Error, FloatElement, Matmul, Result, add, cast, rms_norm, swiglu};

const NAME: &str = "linear";

/// The weight of a [`Linear`], `[outputs, inputs]`: a tensor of the input's type or of `bf16`, or a
/// [`Quantised`].
#[derive(Debug)]
pub struct Weight<'a, T>(Stored<'a, T>);

#[derive(Debug)]
enum Stored<'a, T> {
    Same(&'a Tensor<T>),
    Bf16(&'a Tensor<bf16>),
    Quantised(&'a Quantised),
}

impl<'a, T: FloatElement> From<&'a Tensor<T>> for Weight<'a, T> {
    fn from(weight: &'a Tensor<T>) -> Self {
        Self(Stored::Same(weight))
    }
}

impl<'a, T: FloatElement> From<&'a Tensor<bf16>> for Weight<'a, T> {
    fn from(weight: &'a Tensor<bf16>) -> Self {
        Self(Stored::Bf16(weight))
    }
}

impl<'a, T> From<&'a Quantised> for Weight<'a, T> {
    fn from(weight: &'a Quantised) -> Self {
        Self(Stored::Quantised(weight))
    }
}

/// `x · weightᵀ`, with the steps that a language model has around it, and sums in `f32`.
///
/// The few rows of decoding take one launch, which reads the weight as it is stored. With more
/// rows, or on a tape, each step is its own operation, and a weight of another type is first
/// converted to that of `x`. On `Device::cpu()` any number of rows take one launch.
///
/// ```
/// # use wgweave_ops::{Bits, Linear, Quantised};
/// # let device = wgweave::Device::auto()?;
/// let (x, gain) = (device.zeros::<f32>([1, 64])?, device.zeros(64)?);
/// let gate_and_up = Quantised::new(&device.zeros::<f32>([2 * 96, 64])?, Bits::Four)?;
/// let down = device.zeros::<wgweave::bf16>([64, 96])?;
///
/// let hidden = Linear::new(&x, &gate_and_up).rms_norm(&gain, 1e-5).swiglu().run()?;
/// let y = Linear::new(&hidden, &down).residual(&x).run()?;
/// assert_eq!(y.shape(), [1, 64]);
/// # Ok::<(), wgweave_ops::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is computed until `run`"]
pub struct Linear<'a, T> {
    x: &'a Tensor<T>,
    weight: Stored<'a, T>,
    norm: Option<(&'a Tensor<T>, f32)>,
    bias: Option<&'a Tensor<T>>,
    is_gated: bool,
    residual: Option<&'a Tensor<T>>,
}

impl<'a, T: FloatElement> Linear<'a, T> {
    /// `x` is `[.., inputs]`, and the weight `[outputs, inputs]`, as PyTorch saves it.
    pub fn new(x: &'a Tensor<T>, weight: impl Into<Weight<'a, T>>) -> Self {
        Self { x, weight: weight.into().0, norm: None, bias: None, is_gated: false, residual: None }
    }

    /// Applies [`rms_norm`] to each row of `x`, before the product.
    pub fn rms_norm(self, weight: &'a Tensor<T>, epsilon: f32) -> Self {
        Self { norm: Some((weight, epsilon)), ..self }
    }

    /// Adds a tensor of `[outputs]` to each row of the product.
    pub fn bias(self, bias: &'a Tensor<T>) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// Applies [`swiglu`] after the bias, which halves the outputs.
    pub fn swiglu(self) -> Self {
        Self { is_gated: true, ..self }
    }

    /// Adds a tensor of the result's shape, last of all.
    pub fn residual(self, residual: &'a Tensor<T>) -> Self {
        Self { residual: Some(residual), ..self }
    }

    /// Launches it, and gives the result.
    pub fn run(self) -> Result<Tensor<T>> {
        let shape = self.shape()?;
        match !is_recording() && vector::suits(&self, &shape) {
            true => vector::launch(&self, &shape),
            false => self.by_steps(),
        }
    }

    fn by_steps(&self) -> Result<Tensor<T>> {
        let normed =
            self.norm.map(|(gain, epsilon)| rms_norm(self.x, gain, epsilon)).transpose()?;
        let weight = match self.weight {
            Stored::Same(weight) => weight,
            Stored::Bf16(weight) => &cast(weight)?,
            Stored::Quantised(weight) => &weight.dequantise()?,
        };
        let product = Matmul::new(normed.as_ref().unwrap_or(self.x), weight).transpose_b();
        let product = self.bias.into_iter().fold(product, Matmul::bias);
        match (self.is_gated, self.residual) {
            (false, residual) => residual.into_iter().fold(product, Matmul::residual).run(),
            (true, None) => swiglu(&product.run()?),
            (true, Some(residual)) => add(&swiglu(&product.run()?)?, residual),
        }
    }

    /// Checks the tensors, and gives the result's shape.
    fn shape(&self) -> Result<Vec<usize>> {
        let (x, device, gain) = (self.x.shape(), self.x.device(), self.norm.map(|it| it.0));
        let mut tensors = [Some(self.x), gain, self.bias, self.residual].into_iter().flatten();
        tensors.try_for_each(|tensor| check(NAME, device, tensor))?;
        let weight = match self.weight {
            Stored::Same(it) => check(NAME, device, it).map(|()| it.shape()),
            Stored::Bf16(it) => check(NAME, device, it).map(|()| it.shape()),
            Stored::Quantised(it) => check(NAME, device, &it.words).map(|()| it.shape()),
        }?;
        let (batch, outputs, inputs) = match (x.split_last(), weight) {
            (Some((own, batch)), &[outputs, inputs]) if *own == inputs => (batch, outputs, inputs),
            _ => {
                return Err(Error::shapes(
                    NAME,
                    x,
                    weight,
                    "they must be [.., inputs] and [outputs, inputs]",
                ));
            }
        };
        if self.is_gated && !outputs.is_multiple_of(2) {
            return Err(Error::shape(
                NAME,
                weight,
                "for `swiglu`, the outputs must have two equal halves",
            ));
        }
        let shape = [batch, &[if self.is_gated { outputs / 2 } else { outputs }]].concat();
        let terms = [
            ("norm's weight", gain, &[inputs][..]),
            ("bias", self.bias, &[outputs]),
            ("residual", self.residual, &shape),
        ];
        for (name, tensor, wanted) in terms {
            if let Some(found) = tensor.map(Tensor::shape).filter(|&found| found != wanted) {
                return Err(Error::shapes(
                    NAME,
                    weight,
                    found,
                    &format!("the {name} must be {wanted:?}"),
                ));
            }
        }
        check_len(NAME, &shape).map(|()| shape)
    }
}
