//! The backward rules of the reductions and of the running sum.

use wgweave::prelude::*;

use super::{Over, cumsum};
use crate::gradient::with_rule;
use crate::kernels::choose;
use crate::movement::along_axis;
use crate::shape::{Around, axis_of};
use crate::{Element, Fused, Result, broadcast_to};

/// The shapes of the input and of the result, around the axis. That is known to exist.
fn shapes(shape: &[usize], over: Over) -> [[usize; 3]; 2] {
    let Around { outer, len, inner } = match over {
        Over::All => Around::rows(1, shape.iter().product()),
        Over::Axis(axis) | Over::KeptAxis(axis) => {
            Around::axis(shape, axis_of("", shape, axis).unwrap_or(0))
        }
    };
    [[outer, len, inner], [outer, 1, inner]]
}

/// A sum, or a mean.
pub fn of_sum<T: Element>(
    x: &Tensor<T>,
    (over, is_mean): (Over, bool),
    forward: impl FnOnce() -> Result<Tensor<T>>,
) -> Result<Tensor<T>> {
    with_rule(x, forward, |_, _| {
        let [whole, reduced] = shapes(x.shape(), over);
        move |gradient| {
            let mut gradient = gradient.reshape(reduced)?;
            if is_mean {
                let share = Fused::<(T, f32), T>::shared("mean_backward", |_, (x, len)| {
                    (x.cast::<f32>() / len).cast()
                })?;
                gradient = share.apply((&gradient, whole[1] as f32))?;
            }
            broadcast_to(&gradient, whole)
        }
    })
}

#[function]
fn is_chosen<T: Numeric>(x: T, result: T) -> bool {
    (x == result) | (x.to_f32().is_nan() & result.to_f32().is_nan())
}

/// A least or a greatest element. Those that tie share the gradient, as in PyTorch's `amax`.
pub fn of_extreme<T: Element>(
    x: &Tensor<T>,
    over: Over,
    forward: impl FnOnce() -> Result<Tensor<T>>,
) -> Result<Tensor<T>> {
    with_rule(x, forward, |rule, result| {
        let ([whole, reduced], x, result) =
            (shapes(x.shape(), over), rule.keep(x), rule.keep(result));
        move |gradient| {
            let (x, result) = (x.tensor()?.reshape(whole)?, result.tensor()?.reshape(reduced)?);
            let ties = Fused::<(T, T), u32>::shared("ties", |b, (x, y)| {
                expr!(b, |x, y| u32::from(is_chosen(x, y)))
            })?;
            let ties = ties.sum((&x, &result), Over::KeptAxis(1))?;
            let spread = Fused::<(T, T, T, u32), T>::shared(
                "extreme_backward",
                |b, (x, y, gradient, ties)| {
                    let share = (gradient.cast::<f32>() / ties.cast::<f32>()).cast::<T>();
                    choose(b, expr!(b, |x, y| is_chosen(x, y)), share, b.constant(T::ZERO))
                },
            )?;
            spread.apply((&x, &result, &gradient.reshape(reduced)?, &ties))
        }
    })
}

/// The gradient is the running sum from the other end.
pub fn of_cumsum<T: Element>(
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
fn reversed<T: Element>(x: &Tensor<T>, len: usize) -> Result<Tensor<T>> {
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
