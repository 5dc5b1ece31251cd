//! Which Rust types kernels can use, and where.

use super::encoding::{Sink, Source, read_part, write_part};
use super::placement::Placed;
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
/// constant. Derive it for a struct or a fieldless enum; wgweave sees to the
/// [layout](super::TypeLayout).
///
/// Scalars, vectors and matrices have it, and so do arrays, tuples and `Option`s of types that do.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use values of type `{Self}`",
    label = "this is a `{Self}`",
    note = "kernels have `bool`, numbers of 32 and 64 bits, `f16`, vectors, matrices, arrays, tuples, `Option`, and types with `#[derive(KernelValue)]`"
)]
pub trait KernelValue: KernelType + Copy {
    #[doc(hidden)]
    const PLACED: Placed<Self>;

    /// Gives `sink` each scalar, in the order in which they are declared.
    #[doc(hidden)]
    fn flatten(&self, sink: &mut impl Sink);

    /// Makes a value of its scalars. `None` if an enum would hold none of its variants.
    #[doc(hidden)]
    fn unflatten(source: &mut impl Source) -> Option<Self>;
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
    // SAFETY: an array is its elements, in order.
    const PLACED: Placed<Self> = unsafe { Placed::array(T::PLACED.extent(), N) };

    #[inline]
    fn flatten(&self, sink: &mut impl Sink) {
        self.iter().for_each(|element| write_part(element, sink));
    }

    #[inline]
    fn unflatten(source: &mut impl Source) -> Option<Self> {
        // Every scalar is taken, so that what follows is read from the right place.
        let mut is_valid = true;
        let elements = std::array::from_fn(|_| {
            read_part(source).unwrap_or_else(|| {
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
    const PLACED: Placed<Self> = Placed::tuple(&[bool::PLACED.extent(), T::PLACED.extent()]);

    #[inline]
    fn flatten(&self, sink: &mut impl Sink) {
        (self.is_some(), self.unwrap_or_else(T::zero_value)).flatten(sink);
    }

    #[inline]
    fn unflatten(source: &mut impl Source) -> Option<Self> {
        let (is_some, value) = (read_part(source)?, read_part(source));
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
            const PLACED: Placed<Self> = Placed::tuple(&[$($part::PLACED.extent()),*]);

            #[inline]
            fn flatten(&self, sink: &mut impl Sink) {
                let ($($part,)*) = self;
                $(write_part($part, sink);)*
            }

            #[inline]
            fn unflatten(source: &mut impl Source) -> Option<Self> {
                $(let $part = read_part::<$part>(source);)*
                Some(($($part?,)*))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($part: Equatable),*> Equatable for ($($part,)*) {}
    };
}
tuples!(A B C D E F G H I J K L);
