//! A number of tokens, which the host or the device knows.

use wgweave::prelude::*;

use crate::shape::check;
use crate::{Error, Result};

/// A position among tokens, or a count of them: a `usize`, or a `&Tensor<u32>`.
///
/// A tensor has one element, or one for each sample of the batch. It is read when the kernel runs,
/// so one recorded [`Sequence`](wgweave::Sequence) serves every position.
#[derive(Clone, Copy, Debug)]
pub struct Position<'a> {
    pub(crate) plain: usize,
    pub(crate) tensor: Option<&'a Tensor<u32>>,
}

impl From<usize> for Position<'_> {
    fn from(plain: usize) -> Self {
        Self { plain, tensor: None }
    }
}

impl<'a> From<&'a Tensor<u32>> for Position<'a> {
    fn from(tensor: &'a Tensor<u32>) -> Self {
        Self { plain: 0, tensor: Some(tensor) }
    }
}

impl Position<'_> {
    /// Checks it for a tensor of `[.., tokens, width]`.
    pub(crate) fn check<T>(&self, operation: &str, owner: &Tensor<T>) -> Result<()> {
        let (Some(tensor), shape) = (self.tensor, owner.shape()) else { return Ok(()) };
        check(operation, owner.device(), tensor)?;
        let batch = &shape[..shape.len() - 2];
        if tensor.len() == 1 || tensor.shape() == batch {
            return Ok(());
        }
        let rule = format!("a position must have one element, or the batch's shape, {batch:?}");
        Err(Error::shapes(operation, shape, tensor.shape(), &rule))
    }
}

/// A view of `words`, or an empty tensor for a kernel that was built not to read them.
pub(crate) fn words_or_none(words: Option<&Tensor<u32>>, device: &Device) -> Result<Tensor<u32>> {
    Ok(words.map_or_else(|| device.zeros(0), |it| it.reshape(it.len()))?)
}
