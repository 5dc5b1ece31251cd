//! The typed names for what a builder has recorded.

use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::open::tracer_of;
use crate::trace::{Tracer, Value};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        pub struct $name<T> {
            pub(crate) value: Value,
            /// Not `Send`: its builder is found through the thread.
            ty: PhantomData<*const T>,
        }

        impl<T> $name<T> {
            pub(crate) fn of(value: Value) -> Self {
                Self { value, ty: PhantomData }
            }

            pub(crate) fn tracer(self) -> Rc<Tracer> {
                tracer_of(self.value)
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

handles! {
    /// A value of type `T` in the kernel being built. Its operators and methods mean what Rust's do.
    ///
    /// ```compile_fail,E0277
    /// # let b = wgweave_dsl::builder::KernelBuilder::new("mixed", 1);
    /// let sum = b.param::<f32>("a") + b.param::<u32>("b");
    /// ```
    Expr
    /// Elements that can be read: a read-only buffer, or any [`Array`] by `into`.
    Input
    /// Elements that can be written: a read-write buffer, workgroup memory or a local array.
    Array
    /// Something that can change: a local, an element of an [`Array`], a field, or an atomic.
    Var
}
