//! Numbers that many invocations update at once.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use super::numeric::methods::Number;
use super::{BufferElement, Integer, KernelType, KernelValue, Numeric, Vector2, Vector3, Vector4};
use wgweave_ir::Type;

/// The numbers that an [`Atomic`] can hold: `u32`, `i32` and `f32`, and `u64` and `i64` where the
/// device has [`Feature::AtomicInt64`](crate::Feature::AtomicInt64).
#[diagnostic::on_unimplemented(
    message = "there is no atomic `{Self}`",
    note = "use an `Atomic` of `u32`, `i32`, `f32`, `u64` or `i64`"
)]
pub trait AtomicValue: Numeric + bytemuck::Pod {}
impl AtomicValue for u32 {}
impl AtomicValue for i32 {}
impl AtomicValue for f32 {}
impl AtomicValue for u64 {}
impl AtomicValue for i64 {}

/// What an [`Atomic`] can hold: an [`AtomicValue`], or a vector of them.
#[diagnostic::on_unimplemented(
    message = "there is no atomic `{Self}`",
    note = "use an `Atomic` of `u32`, `i32`, `f32`, `u64` or `i64`, or of a vector of them"
)]
pub trait AtomicElement: KernelValue {
    #[doc(hidden)]
    type Component: AtomicValue;

    /// Combines each component with the other's.
    #[doc(hidden)]
    fn combine(
        self,
        other: Self,
        by: fn(Self::Component, Self::Component) -> Self::Component,
    ) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: AtomicValue> AtomicElement for T {
    type Component = T;

    fn combine(self, other: Self, by: fn(T, T) -> T) -> Self {
        by(self, other)
    }
}

macro_rules! vectors {
    ($($vector:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: AtomicValue> AtomicElement for $vector<T> {
            type Component = T;

            fn combine(self, other: Self, by: fn(T, T) -> T) -> Self {
                Self::from_array(std::array::from_fn(|k| by(self[k], other[k])))
            }
        }
    )*};
}
vectors!(Vector2 Vector3 Vector4);

/// A number that many invocations can update at once, in a buffer or in workgroup memory.
///
/// A kernel's `&[Atomic<u32>]` takes a `&mut Tensor<u32>`. Every operation is relaxed, as in
/// WGSL, and each one that changes the value gives the value that it replaced. `Atomic<f32>`
/// works on every device, by a loop where there is no instruction for it.
///
/// In an `Atomic<Vec3>` or another vector, each component is atomic by itself. No update is lost,
/// but what one gives may mix the components of several.
pub struct Atomic<T>(Mutex<T>);

impl<T: AtomicElement> KernelType for Atomic<T> {
    fn kernel_type() -> Type {
        match T::kernel_type() {
            Type::Vector(scalar, len) => Type::array(Type::Atomic(scalar), len),
            _ => Type::Atomic(<T::Component as super::Scalar>::TYPE.into()),
        }
    }

    fn zero_value() -> Self {
        Self::new(T::zero_value())
    }
}

impl<T: AtomicElement> BufferElement for Atomic<T> {}

impl<T: AtomicElement> Atomic<T> {
    /// An atomic on the host, for running a kernel as plain Rust.
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn update(&self, change: impl Fn(T) -> T) -> T {
        let mut value = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let new = change(*value);
        std::mem::replace(&mut *value, new)
    }

    /// The current value.
    pub fn load(&self) -> T {
        self.update(|old| old)
    }

    /// Sets the value.
    pub fn store(&self, value: T) {
        self.update(|_| value);
    }

    /// Adds. An integer wraps on overflow.
    pub fn fetch_add(&self, value: T) -> T {
        self.update(|old| old.combine(value, Number::plus))
    }

    /// Subtracts. An integer wraps on overflow.
    pub fn fetch_sub(&self, value: T) -> T {
        self.update(|old| old.combine(value, Number::minus))
    }

    /// Keeps the smaller value.
    pub fn fetch_min(&self, value: T) -> T {
        self.update(|old| old.combine(value, Number::min))
    }

    /// Keeps the larger value.
    pub fn fetch_max(&self, value: T) -> T {
        self.update(|old| old.combine(value, Number::max))
    }
}

impl<T: AtomicValue> Atomic<T> {
    /// Sets the value, and gives the old one.
    pub fn swap(&self, value: T) -> T {
        self.update(|_| value)
    }

    /// Sets the value to `new` if it has the bits of `current`, and gives the old one.
    pub fn compare_and_swap(&self, current: T, new: T) -> T {
        self.update(|old| {
            if bytemuck::bytes_of(&old) == bytemuck::bytes_of(&current) { new } else { old }
        })
    }
}

impl<T: AtomicValue + Integer> Atomic<T> {
    /// Applies `&`.
    pub fn fetch_and(&self, value: T) -> T {
        self.update(|old| old & value)
    }

    /// Applies `|`.
    pub fn fetch_or(&self, value: T) -> T {
        self.update(|old| old | value)
    }

    /// Applies `^`.
    pub fn fetch_xor(&self, value: T) -> T {
        self.update(|old| old ^ value)
    }
}

impl<T: AtomicElement + fmt::Debug> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.load(), f)
    }
}
