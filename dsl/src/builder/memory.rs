//! Buffers, arrays and variables.

use super::{Array, Expr, Input, IntoExpr, Var};
use crate::lang::KernelType;

impl<T> From<Array<T>> for Input<T> {
    fn from(array: Array<T>) -> Self {
        Self::of(array.value)
    }
}

impl<T: KernelType + Copy> Input<T> {
    /// `self[index]`
    #[track_caller]
    pub fn load(self, index: impl IntoExpr<usize>) -> Expr<T> {
        Array::of(self.value).load(index)
    }

    /// The length of the tensor that is bound.
    #[track_caller]
    pub fn len(self) -> Expr<usize> {
        Expr::of(self.tracer().len(self.value))
    }

    /// `&self[start..end]`
    #[track_caller]
    pub fn slice(self, start: impl IntoExpr<usize>, end: impl IntoExpr<usize>) -> Self {
        Array::of(self.value).slice(start, end).into()
    }
}

impl<T> Array<T> {
    /// The element at `index`, to read, write or update atomically.
    #[track_caller]
    pub fn at(self, index: impl IntoExpr<usize>) -> Var<T> {
        let tracer = self.tracer();
        Var::of(tracer.index(self.value, index.into_value(&tracer)))
    }

    /// `&mut self[start..end]`
    #[track_caller]
    pub fn slice(self, start: impl IntoExpr<usize>, end: impl IntoExpr<usize>) -> Self {
        let tracer = self.tracer();
        Self::of(tracer.slice(
            self.value,
            Some(start.into_value(&tracer)),
            Some(end.into_value(&tracer)),
        ))
    }

    /// The number of elements.
    #[track_caller]
    pub fn len(self) -> Expr<usize> {
        Expr::of(self.tracer().len(self.value))
    }
}

impl<T: KernelType + Copy> Array<T> {
    /// `self[index]`
    #[track_caller]
    pub fn load(self, index: impl IntoExpr<usize>) -> Expr<T> {
        self.at(index).get()
    }

    /// `self[index] = value`
    #[track_caller]
    pub fn store(self, index: impl IntoExpr<usize>, value: impl IntoExpr<T>) {
        self.at(index).set(value);
    }
}

impl<T: KernelType + Copy> Var<T> {
    /// Its value now.
    #[track_caller]
    pub fn get(self) -> Expr<T> {
        Expr::of(self.tracer().load(self.value))
    }

    /// `self = value`
    #[track_caller]
    pub fn set(self, value: impl IntoExpr<T>) {
        let tracer = self.tracer();
        tracer.assign(None, value.into_value(&tracer), self.value);
    }
}

impl<T, const N: usize> Var<[T; N]> {
    /// The element at `index`.
    #[track_caller]
    pub fn at(self, index: impl IntoExpr<usize>) -> Var<T> {
        Array::of(self.value).at(index)
    }
}
