//! Log-softmax, and the cross-entropy loss. Both need only the sum of each row's exponentials. That
//! is one reduction, so many workgroups share a row as long as a vocabulary.

use wgweave::gradient::Rule;
use wgweave::prelude::*;

use crate::fused::Given;
use crate::gradient::with_rule;
use crate::reduce::fold::Mean;
use crate::shape::{axis_of, check};
use crate::{Error, FloatElement, Fused, Operator, Over, Result, full, reduce};

/// A sum of exponentials, as `exp(greatest) * sum`, which never overflows.
#[derive(Clone, Copy, KernelValue)]
struct Exponentials {
    greatest: f32,
    sum: f32,
}

#[function]
impl Exponentials {
    /// As in PyTorch, +∞ makes its whole row NaN.
    fn of(x: f32) -> Self {
        Self { greatest: x, sum: if x < f32::INFINITY { 1.0 } else { f32::NAN } }
    }

    fn log_probability(self, x: f32) -> f32 {
        (x - self.greatest) - self.sum.ln()
    }
}

struct AddExponentials;

#[function]
impl Operator<Exponentials> for AddExponentials {
    const COMMUTES: bool = true;

    fn identity() -> Exponentials {
        Exponentials { greatest: f32::NEG_INFINITY, sum: 0.0 }
    }

    fn combine(left: Exponentials, right: Exponentials) -> Exponentials {
        let (high, low) =
            if left.greatest > right.greatest { (left, right) } else { (right, left) };
        // Two of −∞ have no difference.
        let gap = if low.greatest == high.greatest { 0.0 } else { low.greatest - high.greatest };
        Exponentials { greatest: high.greatest, sum: high.sum + low.sum * gap.exp() }
    }
}

fn exponentials<T: FloatElement>(x: &Tensor<T>, over: Over) -> Result<Tensor<Exponentials>> {
    let terms = Fused::<(T,), Exponentials>::shared("exponentials", |b, (x,)| {
        expr!(b, |x| Exponentials::of(x.to_f32()))
    })?;
    terms.reduce(x, AddExponentials, over)
}

/// The logarithm of [`softmax`](crate::softmax) along an axis, which stays exact where that is zero.
pub fn log_softmax<T: FloatElement>(x: &Tensor<T>, axis: isize) -> Result<Tensor<T>> {
    check("log_softmax", x.device(), x).and(axis_of("log_softmax", x.shape(), axis))?;
    if x.is_empty() {
        return Ok(x.device().zeros(x.shape())?);
    }
    let over = Over::KeptAxis(axis);
    let forward = || {
        let fused = Fused::<(T, Exponentials), T>::shared("log_softmax", |b, (x, row)| {
            expr!(b, |x, row| T::from_f32(row.log_probability(x.to_f32())))
        })?;
        fused.apply((x, &exponentials(x, over)?))
    };
    with_rule(x, forward, |rule, result| {
        let result = rule.keep(result);
        move |gradient| {
            let widened = Fused::<(T,), f32>::shared("widened", |_, (x,)| x.cast())?;
            let fused =
                Fused::<(T, T, f32), T>::shared("log_softmax_backward", |_, (y, own, total)| {
                    (own.cast::<f32>() - y.cast::<f32>().exp() * total).cast()
                })?;
            fused.apply((&result.tensor()?, gradient, &widened.sum(gradient, over)?))
        }
    })
}

/// The mean over the rows of `-log_softmax(logits)[target]`, as a tensor with no axes.
///
/// The classes are the last axis of `logits`, and `targets` has the shape of its other axes. A
/// target out of range is an error of whatever reads the result, or its gradient.
pub fn cross_entropy<T: FloatElement>(
    logits: &Tensor<T>,
    targets: &Tensor<u32>,
) -> Result<Tensor<T>> {
    const NAME: &str = "cross_entropy";
    let device = logits.device();
    check(NAME, device, logits).and(check(NAME, device, targets))?;
    let classes = match logits.shape().split_last() {
        Some((&classes, rows)) if rows == targets.shape() && classes > 0 => classes,
        _ => {
            let rule = "the logits must have the targets' axes, and then one with a class or more";
            return Err(Error::shapes(NAME, logits.shape(), targets.shape(), rule));
        }
    };
    if targets.is_empty() {
        return full(device, [], T::NAN);
    }
    let forward = || {
        let (mut picked, grid) = (device.uninit(targets.shape())?, Grid::threads(targets.len()));
        pick_targets::<T>::launch(device, grid, classes, logits, targets, &mut picked)?;
        let rows = exponentials(logits, Over::Axis(-1))?;
        let losses = Fused::<(Exponentials, Target), f32>::shared(NAME, |b, (row, target)| {
            expr!(b, |row, target| -row.log_probability(target.logit))
        })?;
        let losses = losses.source(NAME, vec![Given::tensor(&rows), Given::tensor(&picked)])?;
        let loss = reduce::run::<Mean<f32, T>>(losses, Over::All, None)?;
        Ok::<_, Error>((loss, rows, picked))
    };
    let Some(rule) = Rule::begin() else { return Ok(forward()?.0) };
    let (input, (loss, rows, picked)) = (rule.input(logits), rule.forward(forward)?);
    if input.is_wanted() {
        let (logits, rows, picked) = (rule.keep(logits), rule.keep(&rows), rule.keep(&picked));
        rule.backward(&loss, move |pass, upstream| {
            pass.add(&input, || {
                backward(&logits.tensor()?, &rows.tensor()?, &picked.tensor()?, upstream)
            })
        });
    }
    Ok(loss)
}

/// A row's target class, and its logit.
#[derive(Clone, Copy, KernelValue)]
struct Target {
    class: usize,
    logit: f32,
}

#[kernel]
fn pick_targets<T: Float>(classes: usize, logits: &[T], targets: &[u32], out: &mut [Target]) {
    let row = global_id().x as usize;
    if row < out.len() {
        let (target, class) = (targets[row], targets[row] as usize);
        let logit = logits[row * classes + class.min(classes - 1)].to_f32();
        out[row] = Target { class, logit };
        assert!(
            class < classes,
            "`cross_entropy` has the target {target}, among {classes} classes"
        );
    }
}

/// What the gradient needs of a row, in one tensor since a device may bind only four.
#[derive(Clone, Copy, KernelValue)]
struct RowGradient {
    exponentials: Exponentials,
    class: usize,
    /// The gradient by this row's loss.
    share: f32,
}

fn backward<T: FloatElement>(
    logits: &Tensor<T>,
    rows: &Tensor<Exponentials>,
    picked: &Tensor<Target>,
    upstream: &Tensor<T>,
) -> Result<Tensor<T>> {
    let join = Fused::<(Exponentials, Target, T, f32), RowGradient>::shared(
        "cross_entropy_rows",
        |b, (exponentials, target, upstream, count)| {
            expr!(b, |exponentials, target, upstream, count| RowGradient {
                exponentials,
                class: target.class,
                share: upstream.to_f32() / count,
            })
        },
    )?;
    let rows = join.apply((rows, picked, upstream, rows.len() as f32))?;
    let (device, classes) = (logits.device(), logits.len() / rows.len());
    let (mut out, grid) = (device.uninit(logits.shape())?, Grid::threads(logits.len()));
    cross_entropy_backward::<T>::launch(device, grid, classes, &rows, logits, &mut out)?;
    Ok(out)
}

#[kernel]
fn cross_entropy_backward<T: Float>(
    classes: usize,
    rows: &[RowGradient],
    logits: &[T],
    out: &mut [T],
) {
    let i = global_id().x as usize;
    if i < out.len() {
        let RowGradient { exponentials, class, share } = rows[i / classes];
        let probability = (logits[i].to_f32() - exponentials.greatest).exp() / exponentials.sum;
        let wanted = if i % classes == class { 1.0 } else { 0.0 };
        out[i] = T::from_f32((probability - wanted) * share);
    }
}
