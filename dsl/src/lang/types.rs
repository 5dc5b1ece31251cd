//! Which Rust types kernels can use, and where.

use std::cmp::Ordering;

use super::encoding::{Sink, Source, read_part, write_part};
use super::placement::Placed;
use super::{Atomic, AtomicElement};
use crate::lang::operators::{Comparable, Convertible, Equatable};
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
/// constant. Derive it for a struct or an enum; wgweave sees to the
/// [layout](super::TypeLayout).
///
/// Scalars, vectors and matrices have it, and so do arrays, tuples, `Option`s and `Result`s of
/// types that do.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use values of type `{Self}`",
    label = "this is a `{Self}`",
    note = "kernels have `bool`, numbers of up to 64 bits, vectors, matrices, arrays, tuples, `Option`, and types with `#[derive(KernelValue)]`"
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
impl<T: AtomicElement> ViewOf<T> for Atomic<T> {}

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
impl<T: Payload> KernelType for Option<T> {
    fn kernel_type() -> Type {
        Type::option(T::payload_type())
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

/// What an `Option` or a `Result` can hold.
pub trait Payload: Sized + Send + Sync + 'static {
    fn payload_type() -> Type;
    fn zero_payload() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: KernelType + Copy> Payload for T {
    fn payload_type() -> Type {
        T::kernel_type()
    }

    fn zero_payload() -> Self {
        T::zero_value()
    }
}

/// Each of these holds nothing that a kernel can see.
macro_rules! empty_payloads {
    ($($ty:ty: $value:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Payload for $ty {
            fn payload_type() -> Type {
                Type::tuple([])
            }

            fn zero_payload() -> Self {
                $value
            }
        }
    )*};
}

empty_payloads! {
    (): ();
    std::num::TryFromIntError: u8::try_from(-1).expect_err("it is out of range");
}

#[diagnostic::do_not_recommend]
impl<T: Payload, E: Payload> KernelType for Result<T, E> {
    fn kernel_type() -> Type {
        Type::result(T::payload_type(), E::payload_type())
    }

    fn zero_value() -> Self {
        Err(E::zero_payload())
    }
}

#[diagnostic::do_not_recommend]
impl<T: KernelValue, E: KernelValue> KernelValue for Result<T, E> {
    const PLACED: Placed<Self> =
        Placed::tuple(&[bool::PLACED.extent(), T::PLACED.extent(), E::PLACED.extent()]);

    #[inline]
    fn flatten(&self, sink: &mut impl Sink) {
        let (value, error) =
            (self.unwrap_or(T::zero_value()), self.err().unwrap_or(E::zero_value()));
        (self.is_ok(), value, error).flatten(sink);
    }

    #[inline]
    fn unflatten(source: &mut impl Source) -> Option<Self> {
        let (is_ok, value, error) = (read_part(source)?, read_part(source), read_part(source));
        if is_ok { value.map(Ok) } else { error.map(Err) }
    }
}

#[diagnostic::do_not_recommend]
impl KernelType for Ordering {
    fn kernel_type() -> Type {
        Type::ordering()
    }

    fn zero_value() -> Self {
        Self::Equal
    }
}

#[diagnostic::do_not_recommend]
impl KernelValue for Ordering {
    const PLACED: Placed<Self> = Placed::word();

    #[inline]
    fn flatten(&self, sink: &mut impl Sink) {
        (*self as i32).flatten(sink);
    }

    #[inline]
    fn unflatten(source: &mut impl Source) -> Option<Self> {
        i32::unflatten(source).filter(|it| (-1..=1).contains(it)).map(|it| it.cmp(&0))
    }
}

/// A variable holds a shared reference as a copy of what it refers to.
#[diagnostic::do_not_recommend]
impl<T: KernelType + Copy> KernelType for &'static T {
    fn kernel_type() -> Type {
        Type::reference(T::kernel_type())
    }

    fn zero_value() -> Self {
        Box::leak(Box::new(T::zero_value()))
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
        #[diagnostic::do_not_recommend]
        impl<$($part: Comparable),*> Comparable for ($($part,)*) {}
        #[diagnostic::do_not_recommend]
        impl<$($part: Convertible),*> Convertible for ($($part,)*) {}
    };
}
tuples!(A B C D E F G H I J K L);
