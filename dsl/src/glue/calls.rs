//! What a call means is left to rustc. Beside each function that kernels can call goes a *twin*,
//! which is found by the same rules and gives its [`Callee`]. What is here stands in where there
//! is no twin: it is either one of Rust's own methods, or an error that explains itself.

use std::marker::PhantomData;

use super::{SliceOf, Slot};
use crate::lang::ScalarType;
use crate::lang::{Atomic, Numeric};
use crate::trace::{Callee, Tracer, Value};

/// Stands in for the hidden struct that a plain Rust function lacks.
pub struct PlainFunction {}

/// Nothing has this.
#[diagnostic::on_unimplemented(
    message = "kernels can only call functions that are marked `#[function]`",
    label = "this is a plain Rust function",
    note = "add `#[function]` to its definition, or write what it does here"
)]
pub trait MarkedFunction {}

impl PlainFunction {
    /// Never compiles.
    pub fn __callee<F: MarkedFunction>(_: Slot<F>) -> Callee {
        Callee::missing("")
    }
}

/// What the hidden function beside a `#[function]` trait gives.
pub struct MarkedTrait;

/// Stands in for that function.
pub fn plain_trait() -> PlainFunction {
    PlainFunction {}
}

/// Only [`MarkedTrait`] has this.
#[diagnostic::on_unimplemented(
    message = "a kernel's bounds must be `Numeric` and its like, or traits that are marked `#[function]`",
    label = "this is a plain Rust trait",
    note = "add `#[function]` to the trait and to each of its `impl` blocks"
)]
pub trait IsMarkedTrait {}

#[diagnostic::do_not_recommend]
impl IsMarkedTrait for MarkedTrait {}

/// Compiles if a bound is a `#[function]` trait. Any other could bring in a method that has no
/// twin, under the name of one of Rust's own.
pub fn check_bound(_: impl IsMarkedTrait) {}

/// What was found for a method of `R` that has no twin.
pub struct NoTwin<R>(pub PhantomData<R>);

/// What was found for a call.
pub trait Found {
    /// Records the call. A method's receiver is the first argument.
    #[track_caller]
    fn record(self, tracer: &Tracer, name: &str, arguments: &[Value]) -> Value;
}

impl Found for Callee {
    fn record(self, tracer: &Tracer, _: &str, arguments: &[Value]) -> Value {
        tracer.call(arguments, self)
    }
}

impl Found for ScalarType {
    fn record(self, tracer: &Tracer, name: &str, arguments: &[Value]) -> Value {
        tracer.associated(self, name, arguments)
    }
}

impl<R> Found for NoTwin<R> {
    fn record(self, tracer: &Tracer, name: &str, arguments: &[Value]) -> Value {
        tracer.method(name, arguments)
    }
}

macro_rules! method_kinds {
    ($($kind:ident, $check:ident, $message:tt, $note:tt: $([$($generics:tt)*] $ty:ty),*;)*) => {$(
        /// The method that was found on an `R` is one that kernels have.
        #[diagnostic::on_unimplemented(message = $message, label = "kernels cannot call this", note = $note)]
        pub trait $kind<R>: Found {}

        #[diagnostic::do_not_recommend]
        impl<R> $kind<R> for Callee {}

        $(
            #[diagnostic::do_not_recommend]
            impl<$($generics)*> $kind<$ty> for NoTwin<$ty> {}
        )*

        impl Tracer {
            /// Records a call of a method whose name is of this kind.
            #[track_caller]
            pub fn $check<R>(&self, _: Slot<R>, name: &str, arguments: &[Value], found: impl $kind<R>) -> Value {
                found.record(self, name, arguments)
            }
        }
    )*};
}

method_kinds! {
    NumberMethod, number_method, "kernels do not have this method of `{R}`",
    "put `#[function]` on the `impl` block of a method of your own": [T: Numeric] T;

    WidthMethod, width_method, "this method of `{R}` would not give the host's result in a kernel",
    "convert a `usize` to `u32` first, and an `f16` to `f32`; put `#[function]` on the `impl` block of a method of your own":
    [] i32, [] u32, [] i64, [] u64, [] f32, [] f64;

    SliceMethod, slice_method, "kernels do not have this method of `{R}`",
    "put `#[function]` on the `impl` block of a method of your own":
    [T] SliceOf<T>, [T, const N: usize] [T; N];

    AtomicMethod, atomic_method, "kernels do not have this method of `{R}`",
    "put `#[function]` on the `impl` block of a method of your own": [T] Atomic<T>;

    OptionMethod, option_method, "kernels do not have this method of `{R}`",
    "put `#[function]` on the `impl` block of a method of your own": [T] Option<T>;
}

/// A method with a twin. If rustc knows no such method at all, `Gives` stays unknown, and no
/// second error is reported.
#[diagnostic::on_unimplemented(
    message = "kernels do not have this method of `{R}`",
    label = "kernels cannot call this",
    note = "put `#[function]` on the `impl` block of a method of your own; for one of Rust's, write what it does"
)]
pub trait OwnMethod<R, Gives: ?Sized>: Found {}

#[diagnostic::do_not_recommend]
impl<R, Gives: ?Sized> OwnMethod<R, Gives> for Callee {}

// Never holds, but rustc cannot tell until it knows `Gives`.
#[diagnostic::do_not_recommend]
impl<R, Gives: MarkedFunction + ?Sized> OwnMethod<R, Gives> for NoTwin<R> {}

impl Tracer {
    /// Records a call of a method that is none of Rust's own.
    #[track_caller]
    pub fn own_method<R, Gives: ?Sized>(
        &self,
        _: (Slot<R>, Slot<Gives>),
        name: &str,
        arguments: &[Value],
        found: impl OwnMethod<R, Gives>,
    ) -> Value {
        found.record(self, name, arguments)
    }

    /// Records `Type::name(arguments)`.
    #[track_caller]
    pub fn associated_call(&self, name: &str, arguments: &[Value], found: impl Found) -> Value {
        found.record(self, name, arguments)
    }
}
