//! Buffers that have their tensor's shape.

use super::{Array, Expr, Input, IntoExpr, KernelBuilder, Var};
use crate::lang::{BufferElement, KernelType, KernelValue};
use crate::trace::{Tracer, Value};

/// A buffer with `N` axes, as an [`NdSlice`](crate::lang::NdSlice) is. `E` is an [`Input`] or an
/// [`Array`] of its elements.
#[derive(Clone, Copy, Debug)]
pub struct Shaped<E, const N: usize> {
    elements: E,
    whole: Expr<()>,
}

impl KernelBuilder {
    /// Declares a read-only buffer with `N` axes, as `name: &NdSlice<T, N>` does.
    #[track_caller]
    pub fn shaped_input<T: KernelValue, const N: usize>(&self, name: &str) -> Shaped<Input<T>, N> {
        Shaped::new(
            &self.tracer,
            self.tracer.shaped_buffer(name, T::kernel_type(), false, N),
            Input::of,
        )
    }

    /// Declares a read-write buffer with `N` axes, as `name: &mut NdSlice<T, N>` does.
    #[track_caller]
    pub fn shaped_output<T: BufferElement, const N: usize>(
        &self,
        name: &str,
    ) -> Shaped<Array<T>, N> {
        Shaped::new(
            &self.tracer,
            self.tracer.shaped_buffer(name, T::kernel_type(), true, N),
            Array::of,
        )
    }
}

impl<E, const N: usize> Shaped<E, N> {
    #[track_caller]
    fn new(tracer: &Tracer, whole: Value, of: fn(Value) -> E) -> Self {
        Self {
            elements: of(tracer.dereference(tracer.method("as_slice", &[whole]))),
            whole: Expr::of(whole),
        }
    }

    /// The size of each axis, outermost first.
    #[track_caller]
    pub fn shape(self) -> [Expr<usize>; N] {
        Expr::<[usize; N]>::of(self.whole.tracer().method("shape", &[self.whole.value])).split()
    }

    /// Its elements, in row-major order.
    pub fn elements(self) -> E {
        self.elements
    }

    #[track_caller]
    fn place<T>(self, indices: [impl IntoExpr<usize>; N]) -> Var<T> {
        let tracer = self.whole.tracer();
        Var::of(
            tracer.index(self.whole.value, tracer.array(&indices.map(|it| it.into_value(&tracer)))),
        )
    }
}

impl<T: KernelType + Copy, const N: usize> Shaped<Input<T>, N> {
    /// `self[indices]`
    #[track_caller]
    pub fn load(self, indices: [impl IntoExpr<usize>; N]) -> Expr<T> {
        self.place(indices).get()
    }
}

impl<T, const N: usize> Shaped<Array<T>, N> {
    /// The element at `indices`, to read, write or update atomically.
    #[track_caller]
    pub fn at(self, indices: [impl IntoExpr<usize>; N]) -> Var<T> {
        self.place(indices)
    }
}
