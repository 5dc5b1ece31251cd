//! Reductions and scans. Their order depends on the shape alone, so every run gives the same bits.
//!
//! - `operator`, `fold`: what is computed.
//! - `team`: how invocations share a result.
//! - `pass`, `prefix`: the kernels.
//! - `gradient`: their backward rules.

pub(crate) mod fold;
mod gradient;
mod operator;
pub(crate) mod pass;
mod prefix;
pub(crate) mod team;

use fold::{Fold, Mean, Plain, Position, Widened};
pub use operator::{Max, Min, Operator, Product, Sum};
pub use prefix::{cumsum, exclusive_scan, scan};
use wgweave::prelude::*;

use crate::fused::Source;
use crate::gradient::{constant, is_recording};
use crate::shape::{Around, axis_of, count};
use crate::{Element, Error, FloatElement, Fused, Inputs, Operands, Result, full};

/// What a reduction runs over. A number converts to an `Axis`, so `sum(&x, -1)` adds up rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Over {
    /// Every element. The result has one element, and no axes.
    All,
    /// One axis, which the result lacks.
    Axis(isize),
    /// One axis, which the result keeps with a size of 1, so that it broadcasts against the input.
    KeptAxis(isize),
}

impl From<isize> for Over {
    fn from(axis: isize) -> Self {
        Self::Axis(axis)
    }
}

/// The sum, which is zero for no elements. Floats are added in `f32`, as a tree of short runs.
pub fn sum<T: Element>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<T>> {
    let over = over.into();
    gradient::of_sum(x, (over, false), || {
        run::<Widened<T, Sum>>(Source::of("sum", x)?, over, Some(T::ZERO))
    })
}

/// The mean, which is NaN for no elements.
pub fn mean<T: FloatElement>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<T>> {
    let over = over.into();
    gradient::of_sum(x, (over, true), || {
        run::<Mean<T, T>>(Source::of("mean", x)?, over, Some(T::NAN))
    })
}

/// The least element, or NaN if there is one. It is an error to have none to choose from.
pub fn min<T: Element>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<T>> {
    let over = over.into();
    gradient::of_extreme(x, over, || run::<Widened<T, Min>>(Source::of("min", x)?, over, None))
}

/// The greatest element, or NaN if there is one. It is an error to have none to choose from.
pub fn max<T: Element>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<T>> {
    let over = over.into();
    gradient::of_extreme(x, over, || run::<Widened<T, Max>>(Source::of("max", x)?, over, None))
}

/// The first position of what [`min`] gives.
pub fn argmin<T: Element>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<u32>> {
    constant(|| run::<Position<T, false>>(Source::of("argmin", x)?, over.into(), None))
}

/// The first position of what [`max`] gives.
pub fn argmax<T: Element>(x: &Tensor<T>, over: impl Into<Over>) -> Result<Tensor<u32>> {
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
    /// [`sum`] of the chain's result.
    pub fn sum(&self, operands: impl Operands<I>, over: impl Into<Over>) -> Result<Tensor<T>>
    where
        T: Element,
    {
        if is_recording() {
            return sum(&self.apply(operands)?, over);
        }
        let source = self.source(self.name(), operands.given())?;
        run::<Widened<T, Sum>>(source, over.into(), Some(T::ZERO))
    }

    /// [`mean`] of the chain's result.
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
    let (around, shape) = match over {
        Over::All => (Around::rows(1, count(&source.shape)), Vec::new()),
        Over::Axis(axis) | Over::KeptAxis(axis) => {
            let (axis, mut shape) =
                (axis_of(source.name, &source.shape, axis)?, source.shape.clone());
            if !shape.is_empty() {
                shape.splice(axis..=axis, matches!(over, Over::KeptAxis(_)).then_some(1));
            }
            (Around::axis(&source.shape, axis), shape)
        }
    };
    match (around.len, of_nothing) {
        (0, Some(value)) => full(source.device, shape, value),
        (0, None) => {
            let rule = "there is no element to choose; check for an empty axis first";
            Err(Error::shape(source.name, &source.shape, rule))
        }
        _ if count(&shape) == 0 => Ok(source.device.zeros(shape)?),
        _ => pass::fold::<F>(source, around, &shape, Args::new()),
    }
}
