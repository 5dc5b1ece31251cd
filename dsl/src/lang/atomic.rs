//! Numbers that many invocations update at once.

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{BufferElement, Integer, KernelType, Numeric};
use wgweave_ir::Type;

/// What an [`Atomic`] can hold: `u32`, `i32` or `f32`.
#[diagnostic::on_unimplemented(
    message = "there is no atomic `{Self}`",
    note = "use `Atomic<u32>`, `Atomic<i32>` or `Atomic<f32>`"
)]
pub trait AtomicValue: Numeric + bytemuck::Pod {}
impl AtomicValue for u32 {}
impl AtomicValue for i32 {}
impl AtomicValue for f32 {}

/// A number that many invocations can update at once, in a buffer or in workgroup memory.
///
/// A kernel's `&[Atomic<u32>]` takes a `&mut Tensor<u32>`. Every operation is relaxed, as in
/// WGSL, and each one that changes the value gives the value that it replaced. `Atomic<f32>`
/// works on every device, by a loop where there is no instruction for it.
pub struct Atomic<T> {
    bits: AtomicU32,
    element: PhantomData<T>,
}

impl<T: AtomicValue> KernelType for Atomic<T> {
    fn kernel_type() -> Type {
        Type::Atomic(T::TYPE.into())
    }

    fn zero_value() -> Self {
        Self::new(T::ZERO)
    }
}

impl<T: AtomicValue> BufferElement for Atomic<T> {}

impl<T: AtomicValue> Atomic<T> {
    /// An atomic on the host, for running a kernel as plain Rust.
    pub fn new(value: T) -> Self {
        Self { bits: AtomicU32::new(bytemuck::cast(value)), element: PhantomData }
    }

    fn update(&self, change: impl Fn(T) -> T) -> T {
        let next = |bits| Some(bytemuck::cast(change(bytemuck::cast(bits))));
        let (Ok(old) | Err(old)) = self.bits.fetch_update(Relaxed, Relaxed, next);
        bytemuck::cast(old)
    }

    /// The current value.
    pub fn load(&self) -> T {
        bytemuck::cast(self.bits.load(Relaxed))
    }

    /// Sets the value.
    pub fn store(&self, value: T) {
        self.swap(value);
    }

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

    /// Adds. An integer wraps on overflow.
    pub fn fetch_add(&self, value: T) -> T {
        self.update(|old| old.plus(value))
    }

    /// Subtracts. An integer wraps on overflow.
    pub fn fetch_sub(&self, value: T) -> T {
        self.update(|old| old.minus(value))
    }

    /// Keeps the smaller value.
    pub fn fetch_min(&self, value: T) -> T {
        self.update(|old| old.min(value))
    }

    /// Keeps the larger value.
    pub fn fetch_max(&self, value: T) -> T {
        self.update(|old| old.max(value))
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

impl<T: AtomicValue> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.load(), f)
    }
}
