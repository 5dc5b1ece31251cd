//! Matrix products.
//!
//! - `problem`: PyTorch's rules for shapes, which leave a batch of plain products.
//! - `plan`: which kernel, with which tiles.
//! - `launch`, `frame`: what all the kernels share, on the host and on the device.
//! - `tiled`, `cooperative`, `vector`: the kernels.
//! - `gemm`: what the CPU does instead.
//! - `gradient`: its backward rule.

mod cooperative;
mod frame;
mod gemm;
mod gradient;
mod launch;
mod plan;
mod problem;
mod tiled;
mod vector;

pub use cooperative::Units;
use launch::Product;
use plan::Plan;
use problem::Problem;
use wgweave::gradient::Rule;
use wgweave::prelude::*;

use crate::on_cpu::is_cpu;
use crate::shape::{check, count, output};
use crate::{Error, FloatElement, Result, Tuner};

const NAME: &str = "matmul";

/// The matrix product, as `torch.matmul`. [`Matmul`] has the options.
pub fn matmul<T: FloatElement>(a: &Tensor<T>, b: &Tensor<T>) -> Result<Tensor<T>> {
    Matmul::new(a, b).run()
}

/// What a [`Matmul`] can apply to its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, KernelValue)]
#[non_exhaustive]
pub enum Activation {
    /// As [`relu`](crate::relu).
    Relu,
    /// As [`gelu`](crate::gelu).
    Gelu,
    /// As [`sigmoid`](crate::sigmoid).
    Sigmoid,
    /// As [`tanh`](crate::tanh).
    Tanh,
}

/// `activation(a · b + bias) + residual`, with sums in `f32`.
///
/// The last two axes are the matrices, and those before them broadcast. A tensor of one axis is a
/// row on the left and a column on the right, and the result lacks that axis.
///
/// ```
/// # use wgweave_ops::{Activation, Matmul};
/// # let device = wgweave::Device::auto()?;
/// // A linear layer, whose weight is [outputs, inputs] as PyTorch saves it.
/// let (x, weight) = (device.zeros::<f32>([8, 32, 384])?, device.zeros([1536, 384])?);
/// let bias = device.zeros(1536)?;
/// let y = Matmul::new(&x, &weight).transpose_b().bias(&bias).activation(Activation::Gelu).run()?;
/// assert_eq!(y.shape(), [8, 32, 1536]);
/// # Ok::<(), wgweave_ops::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is computed until `run`"]
pub struct Matmul<'a, T> {
    factors: [&'a Tensor<T>; 2],
    transposed: [bool; 2],
    bias: Option<&'a Tensor<T>>,
    activation: Option<Activation>,
    residual: Option<&'a Tensor<T>>,
    tuner: Option<&'a Tuner>,
}

impl<'a, T: FloatElement> Matmul<'a, T> {
    /// `a · b`
    pub fn new(a: &'a Tensor<T>, b: &'a Tensor<T>) -> Self {
        let (factors, transposed) = ([a, b], [false; 2]);
        Self { factors, transposed, bias: None, activation: None, residual: None, tuner: None }
    }

    /// Reads `a` as if its last two axes were swapped. Nothing is copied.
    pub fn transpose_a(self) -> Self {
        Self { transposed: [true, self.transposed[1]], ..self }
    }

    /// Reads `b` as if its last two axes were swapped. Nothing is copied.
    pub fn transpose_b(self) -> Self {
        Self { transposed: [self.transposed[0], true], ..self }
    }

    /// Adds a tensor of one axis to each row of the product.
    pub fn bias(self, bias: &'a Tensor<T>) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// Applies it after the bias.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// Adds a tensor of the result's shape, last of all.
    pub fn residual(self, residual: &'a Tensor<T>) -> Self {
        Self { residual: Some(residual), ..self }
    }

    /// Uses the kernel that `tuner` finds fastest for this class of shapes, in place of the one
    /// that is usually good. Kernels add in different orders, so the last bits may change. A
    /// browser cannot wait for the timings, and uses the usual one.
    pub fn tuned(self, tuner: &'a Tuner) -> Self {
        Self { tuner: Some(tuner), ..self }
    }

    /// Launches it, and gives the result.
    pub fn run(self) -> Result<Tensor<T>> {
        match Rule::begin() {
            Some(rule) => gradient::run(self, rule),
            None => self.compute(),
        }
    }

    /// Checks the tensors.
    fn problem(&self) -> Result<Problem> {
        let ([a, b], device) = (self.factors, self.factors[0].device());
        let mut tensors = [Some(a), Some(b), self.bias, self.residual].into_iter().flatten();
        tensors.try_for_each(|tensor| check(NAME, device, tensor))?;
        let problem = Problem::new([a.shape(), b.shape()], self.transposed)?;
        let shape = &problem.shape;
        if let Some(bias) = self.bias.filter(|bias| bias.shape() != [problem.n]) {
            let rule = format!("the bias must be [{}], like a row of the product", problem.n);
            return Err(Error::shapes(NAME, shape, bias.shape(), &rule));
        }
        if let Some(residual) = self.residual.filter(|residual| residual.shape() != shape) {
            let rule = "the residual must have the product's shape";
            return Err(Error::shapes(NAME, shape, residual.shape(), rule));
        }
        Ok(problem)
    }

    fn compute(self) -> Result<Tensor<T>> {
        let (problem, device) = (self.problem()?, self.factors[0].device());
        let shape = &problem.shape;
        if count(shape) == 0 {
            return Ok(device.zeros(&shape[..])?);
        }

        let product = Product::new(&self, &problem)?;
        // SAFETY: the tiles of every plan cover the product, and each stores all of its part.
        let mut out = unsafe { output(device, shape) }?;
        let plan =
            match self.tuner.filter(|_| problem.k > 0 && !is_cpu(device) && device.can_block()) {
                None => Plan::usual::<T>(device, &problem),
                Some(tuner) => {
                    let sizes = [problem.batches, problem.m, problem.k, problem.n];
                    let class = sizes.map(usize::checked_next_power_of_two);
                    let (plans, adapter) =
                        (Plan::all::<T>(device, &problem), device.info().to_string());
                    let question = (adapter, problem.transposed, class, plans);
                    tuner.choices.get::<T, _, _>(question, |(_, transposed, _, plans)| {
                        let [left, right] = transposed.map(|it| if it { "ᵀ" } else { "" });
                        let name = format!("matmul {} a{left}·b{right}", T::TYPE);
                        // With one output, the runs cannot overlap, just as a network's layers cannot.
                        let run = |&plan: &Plan| product.run(plan, &mut out);
                        tuner.pick(device, &name, &sizes, plans, run).copied()
                    })?
                }
            };
        product.run(plan, &mut out)?;
        Ok(out)
    }
}
