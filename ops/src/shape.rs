//! Axes, broadcasting, and the checks that every operation starts with.

use wgweave::prelude::*;

use crate::{Error, Result};

/// Kernels count in 32 bits, and need room to step past the last element.
const MAX_LEN: usize = 1 << 31;

/// It saturates, since an empty tensor's other sizes may be anything.
pub fn count(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |count, &size| count.saturating_mul(size))
}

pub fn check_len(operation: &str, shape: &[usize]) -> Result<()> {
    match count(shape) <= MAX_LEN {
        true => Ok(()),
        false => Err(Error::shape(operation, shape, "it has over 2^31 elements; split it up")),
    }
}

/// Checks a tensor that an operation on `device` is about to read.
pub fn check<T>(operation: &str, device: &Device, tensor: &Tensor<T>) -> Result<()> {
    if tensor.device() != device {
        return Err(Error::OtherDevice { operation: operation.to_owned() });
    }
    check_len(operation, tensor.shape())
}

/// Counted from the first. As in PyTorch, a tensor with no axes counts as having one.
pub fn axis_of(operation: &str, shape: &[usize], axis: isize) -> Result<usize> {
    let rank = shape.len().max(1) as isize;
    match (-rank..rank).contains(&axis) {
        true => Ok(axis.rem_euclid(rank) as usize),
        false => Err(Error::Axis { operation: operation.to_owned(), axis, shape: shape.to_vec() }),
    }
}

/// A shape, as the axes before one, that one, and the axes after it.
#[derive(Clone, Copy)]
pub struct Around {
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
}

impl Around {
    pub fn axis(shape: &[usize], axis: usize) -> Self {
        match shape.get(axis) {
            Some(&len) => {
                Self { outer: count(&shape[..axis]), len, inner: count(&shape[axis + 1..]) }
            }
            None => Self::rows(1, 1),
        }
    }

    pub fn rows(rows: usize, len: usize) -> Self {
        Self { outer: rows, len, inner: 1 }
    }
}

/// The shape that both stretch to, if there is one.
pub fn broadcast(left: &[usize], right: &[usize]) -> Option<Vec<usize>> {
    let size = |shape: &[usize], back: usize| shape.len().checked_sub(back).map_or(1, |k| shape[k]);
    let sizes = (1..=left.len().max(right.len())).rev();
    sizes
        .map(|back| match (size(left, back), size(right, back)) {
            (1, size) | (size, 1) => Some(size),
            (left, right) => (left == right).then_some(left),
        })
        .collect()
}

/// How far a tensor moves along each of `rank` axes: not at all along those that it stretches over.
pub fn strides(shape: &[usize], rank: usize) -> Vec<usize> {
    let (mut strides, mut stride) = (vec![0; rank], 1usize);
    for (slot, &size) in strides.iter_mut().rev().zip(shape.iter().rev()) {
        *slot = if size == 1 { 0 } else { stride };
        stride = stride.saturating_mul(size);
    }
    strides
}

/// A result with no zeros in it first.
///
/// # Safety
///
/// The operation must set every element before it reads the tensor or gives it away. If a user's
/// closure or operator can fail in a kernel that writes it, that kernel must be the first to.
pub unsafe fn output<T: KernelValue>(device: &Device, shape: &[usize]) -> Result<Tensor<T>> {
    // SAFETY: the caller writes every element first, unless the first launch fails.
    Ok(unsafe { device.uncleared(shape) }?)
}
