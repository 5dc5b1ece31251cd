//! What a method call means. Its twin is looked for in code that never runs, since a receiver may be
//! of a type that has no value to hand, so all that comes out is the type of what was found.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops;

use wgweave_ir::Type;

use super::{MarkedFunction, Operator, Slot, op};
use crate::lang::operators::Comparable;
use crate::lang::{
    Atomic, KernelType, NdSlice, Numeric, Vector2, Vector3, Vector4, WorkgroupArray,
};
use crate::trace::{Callee, Tracer, Value};
use crate::{bf16, f16};

/// The type of a method's twin.
pub trait Describe {
    /// The method's description.
    fn describe() -> Callee;
}

struct Twin<F>(F);

impl<F: Fn() -> Callee> Describe for Twin<F> {
    fn describe() -> Callee {
        const { assert!(size_of::<F>() == 0) };
        // SAFETY: only `twin` names this type, and its caller promises a closure that captures nothing.
        let describe: F = unsafe { std::mem::zeroed() };
        describe()
    }
}

/// What the twin of a method gives.
///
/// # Safety
///
/// `_describe` must be a closure that captures nothing, since it is called although it was never made.
pub unsafe fn twin<F: Fn() -> Callee>(_describe: F) -> Slot<impl Describe> {
    Slot::<Twin<F>>::EMPTY
}

/// What is found for a name of Rust's own methods. Each bit of `FAMILIES` is a kind of type that has it.
pub struct Standard<const FAMILIES: u32>;
/// What is found for `sum` and `product`, which give a `G`.
pub struct Total<G>(PhantomData<G>);
/// What is found for `into`.
pub struct IntoA<G>(PhantomData<G>);
/// What is found for `try_into`.
pub struct TryIntoA<G>(PhantomData<G>);
/// What is found for a name such as `xy`.
pub struct Swizzle<G>(PhantomData<G>);
/// What is found for any other name that has no twin.
pub struct NotForKernels<G>(PhantomData<G>);

/// What was found is a method of `R` that kernels have. `Why` keeps the reasons apart.
#[diagnostic::on_unimplemented(
    message = "kernels do not have this method of `{R}`",
    label = "kernels cannot call this",
    note = "put `#[function]` on the `impl` block of a method of your own; for one of Rust's, write what it does"
)]
pub trait Found<R: ?Sized, Why> {
    /// Records the call. The receiver is the first argument.
    #[track_caller]
    fn record(tracer: &Tracer, name: &str, arguments: &[Value]) -> Value {
        tracer.method(name, arguments)
    }
}

#[diagnostic::do_not_recommend]
impl<R: ?Sized, D: Describe> Found<R, ()> for D {
    fn record(tracer: &Tracer, _: &str, arguments: &[Value]) -> Value {
        tracer.call_described(arguments, D::describe())
    }
}

// Never holds, but rustc cannot tell until it knows `G`. If it knows no such method at all, it never
// does, and reports no second error.
#[diagnostic::do_not_recommend]
impl<R: ?Sized, G: MarkedFunction> Found<R, Self> for NotForKernels<G> {}

#[diagnostic::do_not_recommend]
impl<R: Iterator, G: KernelType> Found<R, Self> for Total<G> {
    fn record(tracer: &Tracer, name: &str, arguments: &[Value]) -> Value {
        tracer.method_giving(name, arguments, Some(G::kernel_type()))
    }
}

#[diagnostic::do_not_recommend]
impl<R, G: Operator<op::From, R>> Found<R, Self> for IntoA<G> {
    fn record(tracer: &Tracer, _: &str, arguments: &[Value]) -> Value {
        tracer.conversion::<R, G>(arguments[0])
    }
}

#[diagnostic::do_not_recommend]
impl<R: ?Sized, G: KernelType, E> Found<R, Self> for TryIntoA<Result<G, E>> {
    fn record(tracer: &Tracer, _: &str, arguments: &[Value]) -> Value {
        tracer.try_convert(arguments[0], Type::result(G::kernel_type(), Type::tuple([])))
    }
}

macro_rules! swizzled {
    ($($vector:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T, G> Found<$vector<T>, Self> for Swizzle<G> {}
    )*};
}
swizzled!(Vector2 Vector3 Vector4);

macro_rules! families {
    ($($family:ident: $([$($generics:tt)*] $ty:ty),*;)*) => {
        /// The kinds of types that have Rust's own methods.
        #[allow(missing_docs)]
        pub mod family {
            $(pub struct $family;)*
        }

        $($(
            #[diagnostic::do_not_recommend]
            impl<const F: u32, $($generics)*> Found<$ty, family::$family> for Standard<F>
            where
                Self: OfFamily<family::$family>,
            {
            }
        )*)*
    };
}

/// The types of this family have a method of the name that was looked for.
pub trait OfFamily<Family> {}

families! {
    Numbers: [T: Numeric] T;
    FixedWidth: [] i8, [] u8, [] i16, [] u16, [] i32, [] u32, [] i64, [] u64, [] f16, [] bf16, [] f32, [] f64;
    Ordered: [T: Comparable] T;
    Bools: [] bool;
    Slices: [T] [T], [T, const N: usize] [T; N], [T] WorkgroupArray<T>;
    Atomics: [T] Atomic<T>;
    Options: [T] Option<T>;
    Results: [T, E] Result<T, E>;
    Orderings: [] Ordering;
    Iterators: [T: Iterator] T;
    Iterables: [T: IntoIterator] T, [T] [T];
    Ranges: [T] ops::Range<T>, [T] ops::RangeInclusive<T>, [T] ops::RangeFrom<T>, [T] ops::RangeTo<T>;
    Shaped: [T, const N: usize] NdSlice<T, N>;
    Clones: [T: Clone] T;
}

wgweave_macros::standard_methods!();

impl Tracer {
    /// Records a call of a method of `R`, whose receiver is the first argument.
    #[track_caller]
    pub fn method_call<R: ?Sized, F: Found<R, Why>, Why>(
        &self,
        name: &str,
        arguments: &[Value],
        _: (Slot<R>, Slot<F>),
    ) -> Value {
        F::record(self, name, arguments)
    }
}
