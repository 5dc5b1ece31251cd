//! Which Rust types kernels can use, and where.

use super::{Atomic, AtomicValue};
use crate::lang::operators::Equatable;
use wgweave_ir::Type;

/// A type that locals, functions and workgroup memory can have: a [`KernelValue`], an [`Atomic`],
/// a cooperative matrix, or an array of them.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use the type `{Self}`",
    label = "not a kernel type",
    note = "add `#[derive(KernelValue)]` to a type of your own, or the bound `KernelValue` to a generic one"
)]
pub trait KernelType: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    fn kernel_type() -> Type;

    #[doc(hidden)]
    fn zero_value() -> Self;
}

/// A type that can pass between the host and a kernel: in a tensor, as a parameter or as a
/// constant. Derive it for a struct or a fieldless enum; wgweave sees to the layout.
///
/// Scalars, vectors and matrices have it, and so do arrays, tuples and `Option`s of types that do.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use values of type `{Self}`",
    label = "this is a `{Self}`",
    note = "kernels have `bool`, numbers of 32 and 64 bits, `f16`, vectors, matrices, arrays, tuples, `Option`, and types with `#[derive(KernelValue)]`"
)]
pub trait KernelValue: KernelType + Copy {
    /// Visits the bits of each scalar, in the order in which they are declared.
    #[doc(hidden)]
    fn flatten(&self, visit: &mut impl FnMut(u64));

    /// The reverse. `None` if an enum would hold none of its variants.
    #[doc(hidden)]
    fn unflatten(next: &mut impl FnMut() -> u64) -> Option<Self>;

    /// The values as they are, if that is how a buffer holds them.
    #[doc(hidden)]
    fn plain_bytes(_: &[Self]) -> Option<&[u8]> {
        None
    }

    #[doc(hidden)]
    fn plain_bytes_mut(_: &mut [Self]) -> Option<&mut [u8]> {
        None
    }

    /// The reverse, for bytes that are aligned.
    #[doc(hidden)]
    fn from_plain_bytes(_: &[u8]) -> Option<&[Self]> {
        None
    }
}

/// A type that a kernel's buffer can hold: a [`KernelValue`] or an [`Atomic`].
#[diagnostic::on_unimplemented(
    message = "buffers cannot hold `{Self}`",
    label = "not an element type",
    note = "add `#[derive(KernelValue)]` to a type of your own, or the bound `KernelValue` to a generic one"
)]
pub trait BufferElement: KernelType {}

#[diagnostic::do_not_recommend]
impl<T: KernelValue> BufferElement for T {}

/// A buffer of this element takes a `Tensor<T>`: it is `T`, or a vector of it.
#[diagnostic::on_unimplemented(
    message = "a `Tensor<{T}>` cannot be bound as a buffer of `{Self}`",
    label = "the kernel takes a buffer of `{Self}` here",
    note = "pass a tensor of that type, or, for a buffer of vectors, a tensor of their scalars"
)]
pub trait ViewOf<T> {}

#[diagnostic::do_not_recommend]
impl<T> ViewOf<T> for T {}
#[diagnostic::do_not_recommend]
impl<T: AtomicValue> ViewOf<T> for Atomic<T> {}

#[diagnostic::do_not_recommend]
impl<T: KernelType, const N: usize> KernelType for [T; N] {
    fn kernel_type() -> Type {
        Type::array(T::kernel_type(), N)
    }

    fn zero_value() -> Self {
        std::array::from_fn(|_| T::zero_value())
    }
}

#[diagnostic::do_not_recommend]
impl<T: KernelValue, const N: usize> KernelValue for [T; N] {
    fn flatten(&self, visit: &mut impl FnMut(u64)) {
        self.iter().for_each(|element| element.flatten(visit));
    }

    fn unflatten(next: &mut impl FnMut() -> u64) -> Option<Self> {
        // Every scalar is taken, so that what follows is read from the right place.
        let mut is_valid = true;
        let elements = std::array::from_fn(|_| {
            T::unflatten(next).unwrap_or_else(|| {
                is_valid = false;
                T::zero_value()
            })
        });
        is_valid.then_some(elements)
    }
}

#[diagnostic::do_not_recommend]
impl<T: KernelValue> KernelType for Option<T> {
    fn kernel_type() -> Type {
        Type::option(T::kernel_type())
    }

    fn zero_value() -> Self {
        None
    }
}

#[diagnostic::do_not_recommend]
impl<T: KernelValue> KernelValue for Option<T> {
    fn flatten(&self, visit: &mut impl FnMut(u64)) {
        (self.is_some(), self.unwrap_or_else(T::zero_value)).flatten(visit);
    }

    fn unflatten(next: &mut impl FnMut() -> u64) -> Option<Self> {
        let (is_some, value) = (next() != 0, T::unflatten(next));
        if is_some { value.map(Some) } else { Some(None) }
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($part:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($part: KernelType),*> KernelType for ($($part,)*) {
            fn kernel_type() -> Type {
                Type::tuple([$($part::kernel_type()),*])
            }

            fn zero_value() -> Self {
                ($($part::zero_value(),)*)
            }
        }

        #[diagnostic::do_not_recommend]
        #[allow(non_snake_case)]
        impl<$($part: KernelValue),*> KernelValue for ($($part,)*) {
            fn flatten(&self, visit: &mut impl FnMut(u64)) {
                let ($($part,)*) = self;
                $($part.flatten(visit);)*
            }

            fn unflatten(next: &mut impl FnMut() -> u64) -> Option<Self> {
                $(let $part = $part::unflatten(next);)*
                Some(($($part?,)*))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($part: Equatable),*> Equatable for ($($part,)*) {}
    };
}
tuples!(A B C D E F G H I J K L);
