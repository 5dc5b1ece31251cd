//! Copies of a range along any axis.

use wgweave::prelude::*;

use crate::shape::{Around, axis_of, check};
use crate::{Error, Result};

/// A copy of `len` slices along an axis, from `start` on. Along the first axis,
/// [`Tensor::view`] gives them with no copy.
pub fn narrow<T: KernelValue>(
    x: &Tensor<T>,
    axis: isize,
    start: usize,
    len: usize,
) -> Result<Tensor<T>> {
    let axis = axis_to_cut("narrow", x, axis)?;
    let Around { len: size, inner, .. } = Around::axis(x.shape(), axis);
    if start > size || len > size - start {
        let rule = format!("{len} elements from {start} on are not all within axis {axis}");
        return Err(Error::shape("narrow", x.shape(), &rule));
    }
    let mut shape = x.shape().to_vec();
    shape[axis] = len;
    let mut out = x.device().uninit(shape)?;
    if !out.is_empty() {
        let (grid, [len, start, stride]) =
            (Grid::threads(out.len()), [len, start, size].map(|it| it * inner));
        take_rows::<T>::launch(x.device(), grid, len, start, stride, x, &mut out)?;
    }
    Ok(out)
}

/// Copies of consecutive parts along an axis, whose `sizes` add up to that of the axis. It undoes
/// [`concat`](crate::concat()).
///
/// ```
/// # use wgweave_ops as ops;
/// # let device = wgweave::Device::auto()?;
/// let x = device.tensor_with_shape([2, 3], &[1, 2, 3, 4, 5, 6])?;
/// let parts = ops::split(&x, &[1, 2], -1)?;
/// assert_eq!((parts[0].to_vec()?, parts[1].to_vec()?), (vec![1, 4], vec![2, 3, 5, 6]));
/// # Ok::<(), ops::Error>(())
/// ```
pub fn split<T: KernelValue>(
    x: &Tensor<T>,
    sizes: &[usize],
    axis: isize,
) -> Result<Vec<Tensor<T>>> {
    let own = axis_to_cut("split", x, axis)?;
    if sizes.iter().try_fold(0usize, |sum, &size| sum.checked_add(size)) != Some(x.shape()[own]) {
        let rule = format!("the sizes {sizes:?} must add up to that of axis {own}");
        return Err(Error::shape("split", x.shape(), &rule));
    }
    let mut end = 0;
    let part = |&size: &usize| {
        end += size;
        narrow(x, axis, end - size, size)
    };
    sizes.iter().map(part).collect()
}

fn axis_to_cut<T>(name: &str, x: &Tensor<T>, axis: isize) -> Result<usize> {
    check(name, x.device(), x)?;
    if x.shape().is_empty() {
        return Err(Error::shape(name, &[], "it has no axis to cut along; `reshape` it to [1]"));
    }
    axis_of(name, x.shape(), axis)
}

/// Copies `len` elements of each row of `stride`, from `start` on.
#[kernel]
fn take_rows<T: KernelValue>(len: usize, start: usize, stride: usize, x: &[T], out: &mut [T]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = x[i / len * stride + start + i % len];
    }
}
