//! Integers that many invocations update at once.

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{Element, Integer};

/// What an [`Atomic`] can hold: `u32` or `i32`.
#[diagnostic::on_unimplemented(
    message = "there is no atomic `{Self}`",
    note = "use `Atomic<u32>` or `Atomic<i32>`"
)]
pub trait AtomicInteger: Element + Integer {}
impl AtomicInteger for u32 {}
impl AtomicInteger for i32 {}

/// An integer that many invocations can update at once, in a buffer or in workgroup memory.
///
/// A kernel's `&[Atomic<u32>]` takes a `&mut Tensor<u32>`. Every operation is relaxed, as in
/// WGSL, and each one that changes the value gives the value that it replaced.
pub struct Atomic<T> {
    bits: AtomicU32,
    element: PhantomData<T>,
}

impl<T: AtomicInteger> Atomic<T> {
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

    /// Sets the value to `new` if it is `current`, which is so exactly when this gives `current`.
    pub fn compare_and_swap(&self, current: T, new: T) -> T {
        self.update(|old| if old == current { new } else { old })
    }

    /// Adds, wrapping on overflow.
    pub fn fetch_add(&self, value: T) -> T {
        bytemuck::cast(self.bits.fetch_add(bytemuck::cast(value), Relaxed))
    }

    /// Subtracts, wrapping on overflow.
    pub fn fetch_sub(&self, value: T) -> T {
        bytemuck::cast(self.bits.fetch_sub(bytemuck::cast(value), Relaxed))
    }

    /// Keeps the smaller value.
    pub fn fetch_min(&self, value: T) -> T {
        self.update(|old| old.min(value))
    }

    /// Keeps the larger value.
    pub fn fetch_max(&self, value: T) -> T {
        self.update(|old| old.max(value))
    }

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

impl<T: AtomicInteger> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load().fmt(f)
    }
}
