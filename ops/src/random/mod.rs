//! Seeded random tensors. Each value is a function of the seed, the number of the draw and its own
//! position, so no invocation depends on another.
//!
//! - `stream`: the generator's state, and its words.
//! - `distributions`: the kernels that fill a tensor.
//! - `sample`, `truncated`: choosing a position from logits, or from the greatest of them.

mod distributions;
mod sample;
mod stream;
mod truncated;

use std::ops::Range;

use distributions::{Normal, Uniform, random_floats, random_integers};
use stream::{Stream, advance};
use wgweave::Shape;
use wgweave::lang::math::convert;
use wgweave::prelude::*;

use crate::gradient::constant;
use crate::shape::check_len;
use crate::{Element, Error, FloatElement, Result};

/// A seeded generator of random tensors, which is not for cryptography.
///
/// Its state is on the device, so a [sequence](Device::record) draws fresh numbers in each
/// evaluation. Make it before recording: one that the recording makes starts afresh each time.
///
/// ```
/// # use wgweave_ops as ops;
/// # let device = wgweave::Device::auto()?;
/// let mut random = ops::Random::new(&device, 7)?;
/// let weights = random.normal::<f32>([4, 4])?;
/// let dice = random.integers(10, 1..7)?;
/// assert!(dice.to_vec()?.iter().all(|die| (1..7).contains(die)));
///
/// random.reseed(7)?;
/// assert_eq!(random.normal::<f32>([4, 4])?.to_vec()?, weights.to_vec()?);
/// # Ok::<(), ops::Error>(())
/// ```
#[derive(Debug)]
pub struct Random {
    stream: Tensor<Stream>,
}

impl Random {
    /// The same seed and the same calls give the same random bits on every device.
    pub fn new(device: &Device, seed: u64) -> Result<Self> {
        Ok(Self { stream: device.tensor(&[Stream::of_seed(seed)])? })
    }

    /// Starts again from a seed, also in the sequences that have recorded this generator.
    pub fn reseed(&mut self, seed: u64) -> Result<()> {
        Ok(self.stream.write(&[Stream::of_seed(seed)])?)
    }

    /// Numbers from 0 up to but not including 1: multiples of 2⁻²⁴ in `f32`, and of 2⁻¹¹ in `f16`.
    pub fn uniform<T: FloatElement>(&mut self, shape: impl Into<Shape>) -> Result<Tensor<T>> {
        self.draw("uniform", shape.into(), |stream, out| {
            let grid = Grid::threads(out.len().div_ceil(4));
            random_floats::<T, Uniform>::launch(stream.device(), grid, stream, out)
        })
    }

    /// Numbers from the normal distribution with mean 0 and variance 1. Their last digits depend
    /// on the device's `ln`, `sin` and `cos`.
    pub fn normal<T: FloatElement>(&mut self, shape: impl Into<Shape>) -> Result<Tensor<T>> {
        self.draw("normal", shape.into(), |stream, out| {
            let grid = Grid::threads(out.len().div_ceil(4));
            random_floats::<T, Normal>::launch(stream.device(), grid, stream, out)
        })
    }

    /// Integers within a range. No value is likelier than another by more than one part in 2³².
    pub fn integers<T: Element + Integer>(
        &mut self,
        shape: impl Into<Shape>,
        range: Range<T>,
    ) -> Result<Tensor<T>> {
        if range.is_empty() {
            let rule = "it holds no integer; its end must be above its start";
            return Err(Error::argument("integers", &format!("the range {range:?}"), rule));
        }
        let span = convert::<T, u32>(range.end.wrapping_sub(range.start));
        self.draw("integers", shape.into(), |stream, out| {
            let grid = Grid::threads(out.len().div_ceil(2));
            random_integers::<T>::launch(stream.device(), grid, range.start, span, stream, out)
        })
    }

    /// A new tensor, which `launch` fills from the words of the next draw.
    fn draw<T: KernelValue>(
        &mut self,
        name: &str,
        shape: Shape,
        launch: impl FnOnce(&Tensor<Stream>, &mut Tensor<T>) -> wgweave::Result<()>,
    ) -> Result<Tensor<T>> {
        check_len(name, shape.sizes())?;
        let device = self.stream.device().clone();
        constant(|| {
            let mut out = device.uninit(shape)?;
            if !out.is_empty() {
                launch(&self.stream, &mut out)?;
                // In a launch of its own, so that a failure elsewhere never poisons the state.
                advance::launch(&device, Grid::groups(1), &mut self.stream)?;
            }
            Ok(out)
        })
    }
}
