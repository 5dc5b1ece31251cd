//! Buffers, arrays and variables.

use std::fmt;
use std::marker::PhantomData;

use super::open::tracer_of;
use super::{Expr, IntoExpr};
use crate::lang::{Element, KernelValue};
use crate::trace::Value;

macro_rules! places {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        pub struct $name<T> {
            pub(super) value: Value,
            ty: PhantomData<*const T>,
        }

        impl<T> $name<T> {
            pub(super) fn new(value: Value) -> Self {
                Self { value, ty: PhantomData }
            }
        }

        // Derives would ask the same of `T`, which may be an atomic.
        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

places! {
    /// A read-only buffer.
    Input
    /// Elements that can be written: a read-write buffer, workgroup memory or a local array.
    Array
    /// Something that can change: a local, an element of an [`Array`], or an atomic.
    Var
}

impl<T: Element> Input<T> {
    /// `self[index]`
    #[track_caller]
    pub fn load(self, index: impl IntoExpr<usize>) -> Expr<T> {
        Array::new(self.value).load(index)
    }

    /// The length of the tensor that is bound.
    #[track_caller]
    pub fn len(self) -> Expr<usize> {
        Array::<T>::new(self.value).len()
    }
}

impl<T> Array<T> {
    /// The element at `index`, to read, write or update atomically.
    #[track_caller]
    pub fn at(self, index: impl IntoExpr<usize>) -> Var<T> {
        let tracer = tracer_of(self.value);
        Var::new(tracer.index(self.value, index.into_value(&tracer)))
    }

    /// The number of elements.
    #[track_caller]
    pub fn len(self) -> Expr<usize> {
        Expr::new(tracer_of(self.value).len(self.value))
    }
}

impl<T: KernelValue> Array<T> {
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

impl<T: KernelValue> Var<T> {
    /// Its value now.
    #[track_caller]
    pub fn get(self) -> Expr<T> {
        Expr::new(tracer_of(self.value).load(self.value))
    }

    /// `self = value`
    #[track_caller]
    pub fn set(self, value: impl IntoExpr<T>) {
        let tracer = tracer_of(self.value);
        tracer.assign(None, value.into_value(&tracer), self.value);
    }
}

impl<T, const N: usize> Var<[T; N]> {
    /// The element at `index`.
    #[track_caller]
    pub fn at(self, index: impl IntoExpr<usize>) -> Var<T> {
        Array::new(self.value).at(index)
    }
}
