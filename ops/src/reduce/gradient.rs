//! The backward rules of the reductions and of the running sum.

use wgweave::prelude::*;

use super::{Over, cumsum};
use crate::element::AnyNumber;
use crate::gradient::with_rule;
use crate::kernels::choose;
use crate::movement::along_axis;
use crate::{Fused, Result, broadcast_to};

/// The shape of the result, with an axis of 1 for each that is reduced. Those are known to exist.
fn reduced_shape(shape: &[usize], over: Over) -> Vec<usize> {
    over.kept().result(shape, &over.marks("", shape).unwrap_or_default())
}

/// `x / count`, in the type of a reduction's totals.
pub fn divided<T: AnyNumber>(x: &Tensor<T>, count: usize) -> Result<Tensor<T>> {
    let share = Fused::<(T, u32), T>::shared("share", |_, (x, count)| {
        (x.cast::<T::Total>() / count.cast::<T::Total>()).cast()
    })?;
    share.apply((x, count as u32))
}

/// A sum, or a mean.
pub fn of_sum<T: AnyNumber>(
    x: &Tensor<T>,
    (over, is_mean): (Over, bool),
    forward: impl FnOnce() -> Result<Tensor<T>>,
) -> Result<Tensor<T>> {
    with_rule(x, forward, |_, result| {
        let (whole, reduced) = (x.shape().to_vec(), reduced_shape(x.shape(), over));
        let count = x.len() / result.len().max(1);
        move |gradient| {
            let mut gradient = gradient.reshape(&reduced[..])?;
            if is_mean {
                gradient = divided(&gradient, count)?;
            }
            broadcast_to(&gradient, &whole[..])
        }
    })
}

#[function]
fn is_chosen<T: Numeric>(x: T, result: T) -> bool {
    (x == result) | (x.to_f32().is_nan() & result.to_f32().is_nan())
}

/// A least or a greatest element. Those that tie share the gradient, as in PyTorch's `amax`.
pub fn of_extreme<T: AnyNumber>(
    x: &Tensor<T>,
    over: Over,
    forward: impl FnOnce() -> Result<Tensor<T>>,
) -> Result<Tensor<T>> {
    with_rule(x, forward, |rule, result| {
        let (reduced, x, result) =
            (reduced_shape(x.shape(), over), rule.keep(x), rule.keep(result));
        move |gradient| {
            let (x, result) = (x.tensor()?, result.tensor()?.reshape(&reduced[..])?);
            let ties = Fused::<(T, T), u32>::shared("ties", |b, (x, y)| {
                expr!(b, |x, y| u32::from(is_chosen(x, y)))
            })?;
            let ties = ties.sum((&x, &result), over.kept())?;
            let spread = Fused::<(T, T, T, u32), T>::shared(
                "extreme_backward",
                |b, (x, y, gradient, ties)| {
                    let share = (gradient.cast::<T::Total>() / ties.cast::<T::Total>()).cast::<T>();
                    choose(b, expr!(b, |x, y| is_chosen(x, y)), share, b.constant(T::ZERO))
                },
            )?;
            spread.apply((&x, &result, &gradient.reshape(&reduced[..])?, &ties))
        }
    })
}

/// The gradient is the running sum from the other end.
pub fn of_cumsum<T: AnyNumber>(
    x: &Tensor<T>,
    axis: isize,
    forward: impl FnOnce() -> Result<Tensor<T>>,
) -> Result<Tensor<T>> {
    with_rule(x, forward, |_, _| {
        move |gradient| {
            along_axis("cumsum", gradient, axis, |rows, len| {
                reversed(&cumsum(&reversed(rows, len)?, -1)?, len)?
                    .reshape(rows.shape())
                    .map_err(Into::into)
            })
        }
    })
}

/// As a matrix of rows of `len`.
fn reversed<T: AnyNumber>(x: &Tensor<T>, len: usize) -> Result<Tensor<T>> {
    #[kernel]
    fn reverse_rows<T: KernelValue>(len: usize, x: &[T], out: &mut [T]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = x[i - i % len + (len - 1 - i % len)];
        }
    }
    let mut out = x.device().uninit([x.len() / len, len])?;
    reverse_rows::<T>::launch(x.device(), Grid::threads(x.len()), len, x, &mut out)?;
    Ok(out)
}
