//! What can be passed by name, besides tensors. It is here because only the crate of `KernelValue`
//! can promise that no slice is one.

use std::borrow::Cow;

use super::{Field, Flatten};
use crate::ir::Type;
use crate::lang::KernelValue;
use crate::lang::encoding::encode;

/// Takes the type, number and bytes of a slice's elements.
type OfSlice<'a, A> = fn(Type, usize, Result<Cow<'a, [u8]>, u64>) -> A;

/// A value, or a slice of values.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed by name",
    label = "this is a `{Self}`",
    note = "pass a value of a kernel's type, a reference to a `Tensor` or a `Texture`, or, to a sequence, a slice"
)]
#[allow(missing_docs)]
pub trait HostData<'a> {
    fn pass<A>(self, of_value: fn(Type, &Flatten<'_>) -> A, of_slice: OfSlice<'a, A>) -> A;
}

#[diagnostic::do_not_recommend]
impl<'a, T: KernelValue> HostData<'a> for T {
    fn pass<A>(self, of_value: fn(Type, &Flatten<'_>) -> A, _: OfSlice<'a, A>) -> A {
        Field::pass(self, of_value)
    }
}

macro_rules! slices {
    ($($slice:ty $(| $len:ident)?),*) => {$(
        impl<'a, T: KernelValue $(, const $len: usize)?> HostData<'a> for &'a $slice {
            fn pass<A>(self, _: fn(Type, &Flatten<'_>) -> A, of_slice: OfSlice<'a, A>) -> A {
                of_slice(T::kernel_type(), self.len(), encode(&self[..]))
            }
        }
    )*};
}
slices!([T], Vec<T>, [T; N] | N);
