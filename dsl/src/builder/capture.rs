//! What the code that `expr!` generates needs of the builder.

use super::{Array, Expr, Input, KernelBuilder, Var};
use crate::glue::Slot;
use crate::lang::{
    Format, KernelType, SampledTexture, SampledTexture3d, StorageTexture, StorageTexture3d,
};
use crate::trace::{Tracer, Value};

/// One of the builder's values, as the closure of an `expr!` sees it.
#[diagnostic::on_unimplemented(
    message = "`expr!` lists the builder's values, and this is a `{Self}`",
    note = "a plain value needs no listing: use it in the expression, where it is a constant"
)]
pub trait Capture: Copy {
    /// Its type there.
    type Seen;

    /// For code that never runs.
    fn stand_in(self) -> Self::Seen {
        unreachable!("the closure of an `expr!` is never called")
    }

    /// For the code that records the closure.
    fn capture(self, tracer: &Tracer) -> Value;
}

macro_rules! captures {
    ($(<$generic:ident: $bound:ident> $handle:ty => $seen:ty $(, $borrow:ident)?;)*) => {$(
        impl<$generic: $bound> Capture for $handle {
            type Seen = $seen;

            fn capture(self, _tracer: &Tracer) -> Value {
                let value = self.value;
                $(let value = _tracer.$borrow(value);)?
                value
            }
        }
    )*};
}

captures! {
    <T: KernelType> Expr<T> => T;
    <T: KernelType> Var<T> => &'static mut T, borrow_mut;
    <T: KernelType> Input<T> => &'static [T], borrow;
    <T: KernelType> Array<T> => &'static mut [T], borrow_mut;
    <F: Format> Expr<SampledTexture<F>> => &'static SampledTexture<F>;
    <F: Format> Expr<StorageTexture<F>> => &'static mut StorageTexture<F>;
    <F: Format> Expr<SampledTexture3d<F>> => &'static SampledTexture3d<F>;
    <F: Format> Expr<StorageTexture3d<F>> => &'static mut StorageTexture3d<F>;
}

/// The builder's tracer.
pub fn tracer_for(builder: &KernelBuilder) -> &Tracer {
    builder.tracer()
}

impl<T> Slot<T> {
    /// The value of an `expr!`.
    pub fn expr(self, value: Value) -> Expr<T> {
        Expr::of(value)
    }
}
