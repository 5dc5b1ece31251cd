//! Reductions and scans. Their order depends on the shape and the device alone, so every run gives the same bits.
//!
//! - `over`: which axes are reduced.
//! - `operator`, `fold`: what is computed.
//! - `team`: how invocations share a result.
//! - `pass`, `prefix`, `look_back`: the kernels.
//! - `gradient`: their backward rules.

pub(crate) mod fold;
mod gradient;
mod look_back;
mod operator;
mod over;
pub(crate) mod pass;
mod prefix;
pub(crate) mod team;

use fold::{Fold, Mean, Plain, Position, Widened};
pub use operator::{Max, Min, Operator, Product, Sum};
pub use over::{Axes, Over};
pub use prefix::{cumsum, exclusive_scan, scan};
use wgweave::prelude::*;

use crate::element::AnyNumber;
use crate::fused::Source;
use crate::gradient::{constant, is_recording};
use crate::shape::{Around, count};
use crate::{Error, FloatElement, Fused, Inputs, Operands, Result, full};

pub fn sum<T: AnyNumber>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<T>> {
    let over = over.into();
    gradient::of_sum(x, (over, false), || {
        run::<Widened<T, Sum>>(Source::of("sum", x)?, over, Some(T::ZERO))
    })
}

pub fn mean<T: AnyNumber + Float>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<T>> {
    let over = over.into();
    gradient::of_sum(x, (over, true), || {
        let source = Source::of("mean", x)?;
        if size_of::<T>() <= 4 {
            return run::<Mean<T, T>>(source, over, Some(T::NAN));
        }
        // A fold counts its elements in `f32`, which is too coarse for an `f64`.
        let sums = run::<Widened<T, Sum>>(source, over, Some(T::NAN))?;
        gradient::divided(&sums, x.len() / sums.len().max(1))
    })
}

pub fn min<T: AnyNumber>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<T>> {
    let over = over.into();
    gradient::of_extreme(x, over, || run::<Widened<T, Min>>(Source::of("min", x)?, over, None))
}

pub fn max<T: AnyNumber>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<T>> {
    let over = over.into();
    gradient::of_extreme(x, over, || run::<Widened<T, Max>>(Source::of("max", x)?, over, None))
}

pub fn argmin<T: AnyNumber>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<u32>> {
    constant(|| run::<Position<T, false>>(Source::of("argmin", x)?, over.into(), None))
}

pub fn argmax<T: AnyNumber>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<u32>> {
    constant(|| run::<Position<T, true>>(Source::of("argmax", x)?, over.into(), None))
}

/// Combines the elements with an [`Operator`], whose identity is the result for none.
pub fn reduce<T: KernelValue, O: Operator<T>>(
    x: &Tensor<T>,
    _: O,
    over: impl Into<Over>,
) -> Result<Tensor<T>> {
    run::<Plain<T, O>>(Source::of("reduce", x)?, over.into(), Some(O::identity()))
}

/// A chain can end in a reduction, and its own result is then never stored, unless a tape records it.
impl<I: Inputs, T: KernelValue> Fused<I, T> {
    /// [`sum`](crate::sum) of the chain's result.
    pub fn sum(&self, operands: impl Operands<I>, over: impl Into<Over>) -> Result<Tensor<T>>
    where
        T: crate::Number,
    {
        if is_recording() {
            return sum(&self.apply(operands)?, over);
        }
        let source = self.source(self.name(), operands.given())?;
        run::<Widened<T, Sum>>(source, over.into(), Some(T::ZERO))
    }

    /// [`mean`](crate::mean) of the chain's result.
    pub fn mean(&self, operands: impl Operands<I>, over: impl Into<Over>) -> Result<Tensor<T>>
    where
        T: FloatElement,
    {
        if is_recording() {
            return mean(&self.apply(operands)?, over);
        }
        run::<Mean<T, T>>(self.source(self.name(), operands.given())?, over.into(), Some(T::NAN))
    }

    /// [`reduce`](reduce()) of the chain's result.
    pub fn reduce<O: Operator<T>>(
        &self,
        operands: impl Operands<I>,
        _: O,
        over: impl Into<Over>,
    ) -> Result<Tensor<T>> {
        let source = self.source(self.name(), operands.given())?;
        run::<Plain<T, O>>(source, over.into(), Some(O::identity()))
    }
}

/// `of_nothing` is the result for no elements, if there is one.
pub(crate) fn run<F: Fold>(
    source: Source<'_, F::Input>,
    over: Over,
    of_nothing: Option<F::Output>,
) -> Result<Tensor<F::Output>> {
    let marks = over.marks(source.name, &source.shape)?;
    let (shape, (order, around)) =
        (over.result(&source.shape, &marks), side_by_side(&source.shape, &marks));
    match (around.len, of_nothing) {
        (0, Some(value)) => full(source.device, shape, value),
        (0, None) => {
            let rule = "there is no element to choose; check for an empty axis first";
            Err(Error::shape(source.name, &source.shape, rule))
        }
        _ if count(&shape) == 0 => Ok(source.device.zeros(shape)?),
        _ if order.is_sorted() => pass::fold::<F>(source, around, &shape, Args::new()),
        // Pairs of operands are stored in the order of the source's own shape.
        _ if source.lacks_buffers(1) => {
            let (name, stored) = (source.name, source.collect()?);
            pass::fold::<F>(
                Source::of(name, &stored)?.permuted(&order),
                around,
                &shape,
                Args::new(),
            )
        }
        _ => pass::fold::<F>(source.permuted(&order), around, &shape, Args::new()),
    }
}

/// An order of the axes in which the reduced ones are neighbours, and so count as one. The axes
/// after them stay last, where neighbouring invocations read neighbouring elements.
fn side_by_side(shape: &[usize], marks: &[bool]) -> (Vec<usize>, Around) {
    let end = marks.iter().rposition(|&is_reduced| is_reduced).map_or(0, |last| last + 1);
    let (reduced, outer): (Vec<_>, Vec<_>) = (0..end).partition(|&axis| marks[axis]);
    let size = |axes: &[usize]| count(&Vec::from_iter(axes.iter().map(|&axis| shape[axis])));
    let around = Around { outer: size(&outer), len: size(&reduced), inner: count(&shape[end..]) };
    (outer.into_iter().chain(reduced).chain(end..shape.len()).collect(), around)
}
