//! Which Rust types kernels can use, and where.

use half::f16;

use super::{Atomic, AtomicInteger, UVec3};
use crate::ir::{Literal, ScalarType, Type};
use crate::trace::{Tracer, Value};

mod sealed {
    pub trait Sealed {}
}

/// A type that workgroup memory can hold: a [`KernelValue`], an [`Atomic`], or an array of them.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use the type `{Self}`",
    label = "not a kernel type",
    note = "kernels have `bool`, `i32`, `u32`, `usize`, `f16`, `f32`, atomics, and arrays of them"
)]
pub trait KernelType: sealed::Sealed + Sized + Send + Sync + 'static {
    #[doc(hidden)]
    fn kernel_type() -> Type;

    #[doc(hidden)]
    fn zero_value() -> Self;
}

/// A type that locals, constants and functions can have: a [`Scalar`], a [`UVec3`], or an array
/// of them.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use values of type `{Self}`",
    label = "this is a `{Self}`",
    note = "kernels have `bool`, `i32`, `u32`, `usize`, `f16`, `f32`, and arrays of them",
    note = "a float literal that nothing gives a type is an `f64`: add a suffix, as in `0.5f32`"
)]
pub trait KernelValue: KernelType + Copy {
    #[doc(hidden)]
    #[track_caller]
    fn record(self, tracer: &Tracer) -> Value;

    /// Visits the scalars that it is made of.
    #[doc(hidden)]
    fn flatten(self, visit: &mut impl FnMut(Result<Literal, u64>));
}

/// A type that a launch parameter can have: `bool`, `i32`, `u32`, `usize`, `f16` or `f32`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel's scalar type",
    label = "not a scalar",
    note = "the scalars are `bool`, `i32`, `u32`, `usize`, `f16` and `f32`; \
            pass several values as a slice, such as `&[f32]`"
)]
pub trait Scalar: KernelValue + PartialOrd + std::fmt::Debug {
    /// This type, as a value.
    const TYPE: ScalarType;

    /// Gives back a `usize` that does not fit in 32 bits.
    #[doc(hidden)]
    fn literal(self) -> Result<Literal, u64>;
}

/// A type that a tensor can hold: `f32`, `f16`, `i32` or `u32`.
#[diagnostic::on_unimplemented(
    message = "tensors cannot hold `{Self}`",
    label = "not an element type",
    note = "tensors hold `f32`, `f16`, `i32` or `u32`"
)]
pub trait Element: Scalar + bytemuck::Pod {}

/// A type that a kernel's buffer can hold: an [`Element`] or an [`Atomic`].
#[diagnostic::on_unimplemented(
    message = "buffers cannot hold `{Self}`",
    label = "not an element type",
    note = "buffers hold `f32`, `f16`, `i32`, `u32`, `Atomic<i32>` or `Atomic<u32>`"
)]
pub trait BufferElement: KernelType {}

macro_rules! scalars {
    ($($rust:ty: $variant:ident, $zero:expr, $literal:expr;)*) => {$(
        impl sealed::Sealed for $rust {}
        impl KernelType for $rust {
            fn kernel_type() -> Type {
                Self::TYPE.into()
            }
            fn zero_value() -> Self {
                $zero
            }
        }
        impl KernelValue for $rust {
            fn record(self, tracer: &Tracer) -> Value {
                tracer.scalar(self.literal())
            }
            fn flatten(self, visit: &mut impl FnMut(Result<Literal, u64>)) {
                visit(self.literal());
            }
        }
        impl Scalar for $rust {
            const TYPE: ScalarType = ScalarType::$variant;
            fn literal(self) -> Result<Literal, u64> {
                $literal(self).map(Literal::$variant)
            }
        }
    )*};
}

scalars! {
    bool: Bool, false, Ok;
    i32: I32, 0, Ok;
    u32: U32, 0, Ok;
    usize: Usize, 0, narrow;
    f16: F16, f16::ZERO, Ok;
    f32: F32, 0.0, Ok;
}

/// `usize::MAX` stays the largest `usize`, so that it still works as a sentinel.
fn narrow(value: usize) -> Result<u32, u64> {
    match value {
        usize::MAX => Ok(u32::MAX),
        _ => u32::try_from(value).map_err(|_| value as u64),
    }
}

impl Element for i32 {}
impl Element for u32 {}
impl Element for f16 {}
impl Element for f32 {}

#[diagnostic::do_not_recommend]
impl<T: Element> BufferElement for T {}
impl<T: AtomicInteger> BufferElement for Atomic<T> {}

impl<T: AtomicInteger> sealed::Sealed for Atomic<T> {}
impl<T: AtomicInteger> KernelType for Atomic<T> {
    fn kernel_type() -> Type {
        Type::Atomic(T::TYPE)
    }
    fn zero_value() -> Self {
        Self::new(T::zero_value())
    }
}

impl<T: KernelType, const N: usize> sealed::Sealed for [T; N] {}
impl<T: KernelType, const N: usize> KernelType for [T; N] {
    fn kernel_type() -> Type {
        Type::Array(Box::new(T::kernel_type()), N)
    }
    fn zero_value() -> Self {
        std::array::from_fn(|_| T::zero_value())
    }
}
impl<T: KernelValue, const N: usize> KernelValue for [T; N] {
    fn record(self, tracer: &Tracer) -> Value {
        let mut elements = Vec::with_capacity(N);
        for element in self {
            elements.push(element.record(tracer));
        }
        tracer.array(&elements)
    }
    fn flatten(self, visit: &mut impl FnMut(Result<Literal, u64>)) {
        self.into_iter().for_each(|element| element.flatten(visit));
    }
}

impl sealed::Sealed for UVec3 {}
impl KernelType for UVec3 {
    fn kernel_type() -> Type {
        Type::UVec3
    }
    fn zero_value() -> Self {
        Self::default()
    }
}
impl KernelValue for UVec3 {
    fn record(self, tracer: &Tracer) -> Value {
        tracer.vector([self.x, self.y, self.z])
    }
    fn flatten(self, visit: &mut impl FnMut(Result<Literal, u64>)) {
        [self.x, self.y, self.z].flatten(visit);
    }
}
