//! A reduction in three parts: what an element becomes, how those combine, and what the total means.

use std::marker::PhantomData;

use wgweave::builder::Expr;
use wgweave::prelude::*;

use super::operator::First;
use crate::element::AnyNumber;
use crate::{Operator, Sum};

/// Is shown each pack of inputs once, with its index.
pub type Observer<'b, T> = Box<dyn Fn(Expr<usize>, &[Expr<T>]) + 'b>;

pub trait Fold: 'static {
    type Input: KernelValue;
    type Partial: KernelValue;
    type Output: KernelValue;
    type Operator: Operator<Self::Partial>;
    /// The buffers of its observer.
    const OBSERVED: usize = 0;

    fn lift(b: &KernelBuilder, x: Expr<Self::Input>, position: Expr<usize>) -> Expr<Self::Partial>;

    /// `count` elements went into the total.
    fn finish(total: Expr<Self::Partial>, count: Expr<f32>) -> Expr<Self::Output>;

    /// For a reduction that also stores something for each element.
    fn observer(_: &KernelBuilder, _width: usize) -> Option<Observer<'_, Self::Input>> {
        None
    }
}

/// An operator on the elements as they are.
pub struct Plain<T, O>(PhantomData<(T, O)>);

impl<T: KernelValue, O: Operator<T>> Fold for Plain<T, O> {
    type Input = T;
    type Partial = T;
    type Output = T;
    type Operator = O;

    fn lift(_: &KernelBuilder, x: Expr<T>, _: Expr<usize>) -> Expr<T> {
        x
    }

    fn finish(total: Expr<T>, _: Expr<f32>) -> Expr<T> {
        total
    }
}

/// An operator on their wide type.
pub struct Widened<T, O>(PhantomData<(T, O)>);

impl<T: AnyNumber, O: Operator<T::Total>> Fold for Widened<T, O> {
    type Input = T;
    type Partial = T::Total;
    type Output = T;
    type Operator = O;

    fn lift(_: &KernelBuilder, x: Expr<T>, _: Expr<usize>) -> Expr<T::Total> {
        x.cast()
    }

    fn finish(total: Expr<T::Total>, _: Expr<f32>) -> Expr<T> {
        total.cast()
    }
}

/// The mean of `T`s, as a `U`.
pub struct Mean<T, U>(PhantomData<(T, U)>);

impl<T: Float, U: Float> Fold for Mean<T, U> {
    type Input = T;
    type Partial = f32;
    type Output = U;
    type Operator = Sum;

    fn lift(_: &KernelBuilder, x: Expr<T>, _: Expr<usize>) -> Expr<f32> {
        x.cast()
    }

    fn finish(total: Expr<f32>, count: Expr<f32>) -> Expr<U> {
        (total / count).cast()
    }
}

/// Where the greatest or the least is.
pub struct Position<T, const GREATEST: bool>(PhantomData<T>);

impl<T: AnyNumber, const GREATEST: bool> Fold for Position<T, GREATEST> {
    type Input = T;
    type Partial = (T::Total, u32);
    type Output = u32;
    type Operator = First<GREATEST>;

    fn lift(b: &KernelBuilder, x: Expr<T>, position: Expr<usize>) -> Expr<Self::Partial> {
        b.join((x.cast::<T::Total>(), position.cast::<u32>()))
    }

    fn finish(total: Expr<Self::Partial>, _: Expr<f32>) -> Expr<u32> {
        total.split().1
    }
}

/// The first pass of several.
pub struct Opening<F>(PhantomData<F>);

impl<F: Fold> Fold for Opening<F> {
    type Input = F::Input;
    type Partial = F::Partial;
    type Output = F::Partial;
    type Operator = F::Operator;
    const OBSERVED: usize = F::OBSERVED;

    fn lift(b: &KernelBuilder, x: Expr<F::Input>, position: Expr<usize>) -> Expr<F::Partial> {
        F::lift(b, x, position)
    }

    fn finish(total: Expr<F::Partial>, _: Expr<f32>) -> Expr<F::Partial> {
        total
    }

    fn observer(b: &KernelBuilder, width: usize) -> Option<Observer<'_, F::Input>> {
        F::observer(b, width)
    }
}

/// Those in between.
pub type Middle<F> = Plain<<F as Fold>::Partial, <F as Fold>::Operator>;

/// The last.
pub struct Closing<F>(PhantomData<F>);

impl<F: Fold> Fold for Closing<F> {
    type Input = F::Partial;
    type Partial = F::Partial;
    type Output = F::Output;
    type Operator = F::Operator;

    fn lift(_: &KernelBuilder, x: Expr<F::Partial>, _: Expr<usize>) -> Expr<F::Partial> {
        x
    }

    fn finish(total: Expr<F::Partial>, count: Expr<f32>) -> Expr<F::Output> {
        F::finish(total, count)
    }
}
