//! Which types have the operators and conversions that kernels know without a `#[function]`.

use std::cmp::Ordering;

use super::{KernelType, Scalar};

/// A type whose operators kernels know.
#[diagnostic::on_unimplemented(
    message = "kernels have no operators on `{Self}`",
    label = "this is a `{Self}`",
    note = "use `expr!` for an operator of your own; cast an enum with `as`; give a generic type the bound `Numeric`"
)]
pub trait Arithmetic {}

/// A type whose `==` kernels know.
#[diagnostic::on_unimplemented(
    message = "kernels have no `==` on `{Self}`",
    label = "this is a `{Self}`",
    note = "derive `PartialEq` beside `KernelValue`; give a generic type the bound `Numeric`"
)]
pub trait Equatable {}

/// A type whose `<` kernels know.
pub trait Comparable {}

/// A number, or some numbers, whose `From` kernels know.
pub trait Convertible: KernelType {}

macro_rules! implement {
    ($($name:ident: $([$($generics:tt)*] $ty:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name for $ty {}
    )*)*};
}

implement! {
    Arithmetic: [T: Arithmetic] &T;
    Equatable: [T: Equatable + ?Sized] &T, [T: Equatable + ?Sized] &mut T, [T: Equatable] [T],
        [T: Equatable] Option<T>, [] (), [] Ordering,
        [T: Equatable, E: Equatable] Result<T, E>, [T: Equatable, const N: usize] [T; N];
    Comparable: [T: Comparable] &T, [T: Comparable] &mut T, [] Ordering, [T: Comparable, const N: usize] [T; N],
        [T: Comparable] Option<T>, [T: Comparable, E: Comparable] Result<T, E>;
    Convertible: [T: Scalar, const N: usize] [T; N];
}
