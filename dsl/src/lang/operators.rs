//! Which types have the operators that kernels know.

/// A type whose operators kernels know.
#[diagnostic::on_unimplemented(
    message = "kernels have no operators on `{Self}`",
    label = "this is a `{Self}`",
    note = "write the operation as a method in a `#[function]` impl; cast an enum with `as`; give a generic type the bound `Numeric`"
)]
pub trait Arithmetic {}

/// A type whose `==` kernels know.
#[diagnostic::on_unimplemented(
    message = "kernels have no `==` on `{Self}`",
    label = "this is a `{Self}`",
    note = "compare a struct's fields, or write a method that does; give a generic type the bound `Numeric`"
)]
pub trait Equatable {}

#[diagnostic::do_not_recommend]
impl<T: Arithmetic> Arithmetic for &T {}
#[diagnostic::do_not_recommend]
impl<T: Equatable> Equatable for &T {}
#[diagnostic::do_not_recommend]
impl<T: Equatable> Equatable for &mut T {}
#[diagnostic::do_not_recommend]
impl<T: Equatable> Equatable for Option<T> {}
#[diagnostic::do_not_recommend]
impl<T: Equatable, const N: usize> Equatable for [T; N] {}
