//! Adding elements at positions that a tensor gives.

use std::any::Any;

use wgweave::lang::AtomicValue;
use wgweave::lang::math::convert;
use wgweave::prelude::*;

use crate::shape::{Around, axis_of, check};
use crate::{Element, Error, Result, cast};

/// A copy of `x`, to which each element of `source` is added at the position along an axis that
/// `indices` gives. `source` may differ in shape from `x` only along that axis.
///
/// `indices` has the shape of `source`, as in PyTorch's `scatter_add`. Or it has one axis, with an
/// index for each slice of `source`, as in PyTorch's `index_add` and in [`gather`](crate::gather).
///
/// An index out of range is an error of whatever reads the result. Floats that meet in one element
/// are added in any order, so its rounding can differ between runs.
///
/// ```
/// # use wgweave_ops as ops;
/// # let device = wgweave::Device::auto()?;
/// let (bins, weights) = (device.tensor(&[2, 0, 2])?, device.tensor(&[1, 10, 100])?);
/// assert_eq!(ops::scatter_add(&device.zeros(3)?, 0, &bins, &weights)?.to_vec()?, [10, 0, 101]);
/// # Ok::<(), ops::Error>(())
/// ```
pub fn scatter_add<T: Element>(
    x: &Tensor<T>,
    axis: isize,
    indices: &Tensor<u32>,
    source: &Tensor<T>,
) -> Result<Tensor<T>> {
    const NAME: &str = "scatter_add";
    let (device, axis) = (x.device(), axis_of(NAME, x.shape(), axis)?);
    check(NAME, device, x).and(check(NAME, device, indices)).and(check(NAME, device, source))?;
    let rank = x.shape().len();
    let agrees = |other: usize| other == axis || source.shape()[other] == x.shape()[other];
    if source.shape().len() != rank || !(0..rank).all(agrees) {
        let rule = format!("the target and the source may differ only along axis {axis}");
        return Err(Error::shapes(NAME, x.shape(), source.shape(), &rule));
    }
    let (len, Around { len: slices, inner, .. }) =
        (Around::axis(x.shape(), axis).len, Around::axis(source.shape(), axis));
    if indices.shape() != source.shape() && indices.shape() != [slices] {
        let rule = format!("the indices must have the source's shape, or the shape [{slices}]");
        return Err(Error::shapes(NAME, indices.shape(), source.shape(), &rule));
    }
    if len == 0 && !source.is_empty() {
        let rule = format!("axis {axis} of the target is empty, so no index is within it");
        return Err(Error::shapes(NAME, x.shape(), source.shape(), &rule));
    }
    let mut sums = cast::<T::Wide>(x)?;
    if !source.is_empty() {
        let grid = Grid::threads(source.len());
        add_at::<T, T::Wide>::launch(device, grid, len, slices, inner, indices, source, &mut sums)?;
    }
    (&sums as &dyn Any).downcast_ref().map_or_else(|| cast(&sums), |it: &Tensor<T>| Ok(it.share()))
}

#[kernel]
fn add_at<T: Numeric, S: AtomicValue>(
    len: usize,
    slices: usize,
    inner: usize,
    indices: &[u32],
    source: &[T],
    sums: &[Atomic<S>],
) {
    let i = global_id().x as usize;
    if i < source.len() {
        let slice = i / inner;
        let index = indices[if indices.len() == source.len() { i } else { slice % slices }];
        assert!(
            index < len as u32,
            "`scatter_add` has the index {index}, along an axis of size {len}"
        );
        let at = (slice / slices * len + index as usize) * inner + i % inner;
        sums[at].fetch_add(convert::<T, S>(source[i]));
    }
}
