//! What an operator means, where the syntax does not show that its operands are numbers.

use std::marker::PhantomData;

use wgweave_ir::Type;

use crate::lang::operators::{Arithmetic, Comparable, Convertible, Equatable};
use crate::lang::{NdSlice, Vector2, Vector3, Vector4, WorkgroupArray};
use crate::trace::{OwnOperator, Tracer, Value};

/// An operator of numbers, vectors and matrices.
pub trait OnNumbers {}

/// A type for each trait of an operator, under that trait's name.
#[allow(missing_docs)]
pub mod op {
    macro_rules! operators {
        ($($name:ident)*) => {$(
            pub struct $name;
            impl super::OnNumbers for $name {}
        )*};
    }

    operators! {
        Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not
            AddAssign SubAssign MulAssign DivAssign RemAssign
            BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign
    }

    pub struct Index;
    pub struct IndexMut;
    pub struct PartialEq;
    pub struct PartialOrd;
    pub struct From;
}

/// Kernels have the operator `O` with this type on its left and `R` on its right. A unary one has this
/// type on both sides.
#[diagnostic::on_unimplemented(
    message = "kernels do not have this operation on `{Self}`",
    label = "kernels cannot see what this does",
    note = "put `#[function]` on the `impl` of the operator or of `From`; for `==` and `<`, derive the trait beside `KernelValue`; give a generic type the bound `Numeric`"
)]
pub trait Operator<O, R: ?Sized> {
    /// The user's functions for it.
    fn own() -> OwnOperator {
        None
    }

    /// What one of Rust's own conversions gives.
    fn converted() -> Type {
        Type::Unit
    }
}

#[diagnostic::do_not_recommend]
impl<O: OnNumbers, L: Arithmetic, R: Arithmetic> Operator<O, R> for L {}
#[diagnostic::do_not_recommend]
impl<L: Equatable + ?Sized, R: Equatable + ?Sized> Operator<op::PartialEq, R> for L {}
#[diagnostic::do_not_recommend]
impl<L: Comparable, R: Comparable> Operator<op::PartialOrd, R> for L {}
#[diagnostic::do_not_recommend]
impl<L: Indexable + ?Sized, R> Operator<op::Index, R> for L {}
#[diagnostic::do_not_recommend]
impl<L: Indexable + ?Sized, R> Operator<op::IndexMut, R> for L {}
#[diagnostic::do_not_recommend]
impl<L: Convertible, R: Convertible> Operator<op::From, R> for L {
    fn converted() -> Type {
        L::kernel_type()
    }
}

/// A type whose `[]` kernels know.
pub trait Indexable {}

macro_rules! indexable {
    ($([$($generics:tt)*] $ty:ty),*) => {$(impl<$($generics)*> Indexable for $ty {})*};
}

indexable! {
    [T] [T], [T, const N: usize] [T; N], [T] WorkgroupArray<T>, [T, const N: usize] NdSlice<T, N>,
    [T] Vector2<T>, [T] Vector3<T>, [T] Vector4<T>,
    [T: Indexable + ?Sized] &T, [T: Indexable + ?Sized] &mut T
}

/// Carries the types of an operator's operands out of the witness, as a `Slot` carries one.
pub struct Operands<O, L: ?Sized, R: ?Sized>(PhantomData<fn(O, &L, &R)>);

impl<O, L: ?Sized, R: ?Sized> Clone for Operands<O, L, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O, L: ?Sized, R: ?Sized> Copy for Operands<O, L, R> {}

impl<O, L: ?Sized, R: ?Sized> Operands<O, L, R> {
    /// Both are yet to be inferred.
    pub const EMPTY: Self = Self(PhantomData);

    /// As `Slot::see`, for the left side.
    pub fn left(self, _: &L) -> &(L,) {
        unreachable!("the witness never runs")
    }

    /// As `Slot::see`, for the right side.
    pub fn right(self, _: &R) -> &(R,) {
        unreachable!("the witness never runs")
    }

    /// The left side is a literal like this one.
    pub fn with_left(self, _: &L) -> Self {
        self
    }

    /// The right side is a literal like this one.
    pub fn with_right(self, _: &R) -> Self {
        self
    }

    /// The user's functions for the operator.
    pub fn own(self) -> OwnOperator
    where
        L: Operator<O, R>,
    {
        L::own()
    }
}

impl<O, L: ?Sized> Operands<O, L, L> {
    /// For an operator with one operand.
    pub const UNARY: Self = Self::EMPTY;
}

impl Tracer {
    /// `B::from(value)`
    #[track_caller]
    pub(super) fn conversion<A, B: Operator<op::From, A>>(&self, value: Value) -> Value {
        match B::own() {
            Some(own) => self.call_own(own, "from", &[value]),
            None => self.convert(value, B::converted()),
        }
    }
}
