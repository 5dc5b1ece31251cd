//! Values, and the operators on them.

use std::marker::PhantomData;
use std::ops::*;

use half::f16;

use super::open::tracer_of;
use crate::ir::{BinaryOp, UnaryOp};
use crate::lang::{Integer, KernelValue, Number, Scalar, UVec3};
use crate::trace::{Tracer, Value};

/// A value of type `T` in the kernel being built. Its operators and methods mean what Rust's do.
///
/// ```compile_fail,E0277
/// # let b = wgweave_dsl::builder::KernelBuilder::new("mixed", 1);
/// let sum = b.param::<f32>("a") + b.param::<u32>("b");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Expr<T> {
    pub(super) value: Value,
    /// Not `Send`: its builder is found through the thread.
    ty: PhantomData<*const T>,
}

/// An [`Expr<T>`], or a plain `T`.
#[diagnostic::on_unimplemented(
    message = "expected an `Expr<{T}>` or a `{T}`, found `{Self}`",
    note = "convert between numbers with `.cast::<{T}>()`, and read a variable with `.get()`"
)]
pub trait IntoExpr<T>: Copy {
    #[doc(hidden)]
    #[track_caller]
    fn into_value(self, tracer: &Tracer) -> Value;
}

impl<T: KernelValue> IntoExpr<T> for Expr<T> {
    fn into_value(self, _: &Tracer) -> Value {
        self.value
    }
}

impl<T: KernelValue> IntoExpr<T> for T {
    fn into_value(self, tracer: &Tracer) -> Value {
        self.record(tracer)
    }
}

impl<T> Expr<T> {
    pub(super) fn new(value: Value) -> Self {
        Self { value, ty: PhantomData }
    }

    #[track_caller]
    fn binary<U, R>(self, op: BinaryOp, rhs: impl IntoExpr<U>) -> Expr<R> {
        let tracer = tracer_of(self.value);
        Expr::new(tracer.binary(op, self.value, rhs.into_value(&tracer)))
    }

    #[track_caller]
    fn index<E>(self, index: impl IntoExpr<usize>) -> Expr<E> {
        let tracer = tracer_of(self.value);
        Expr::new(tracer.index(self.value, index.into_value(&tracer)))
    }
}

macro_rules! comparisons {
    ($($name:ident $op:ident $symbol:literal)*) => {$(
        #[doc = concat!("`self ", $symbol, " rhs`")]
        #[track_caller]
        pub fn $name(self, rhs: impl IntoExpr<T>) -> Expr<bool> {
            self.binary(BinaryOp::$op, rhs)
        }
    )*};
}

impl<T: Scalar> Expr<T> {
    comparisons!(eq Eq "==" ne Ne "!=" lt Lt "<" le Le "<=" gt Gt ">" ge Ge ">=");

    /// `self as U`
    #[track_caller]
    pub fn cast<U: Number>(self) -> Expr<U> {
        Expr::new(tracer_of(self.value).cast::<U>(self.value))
    }
}

impl Expr<UVec3> {
    /// Along the first axis.
    #[track_caller]
    pub fn x(self) -> Expr<u32> {
        self.index(0)
    }

    /// Along the second axis.
    #[track_caller]
    pub fn y(self) -> Expr<u32> {
        self.index(1)
    }

    /// Along the third axis.
    #[track_caller]
    pub fn z(self) -> Expr<u32> {
        self.index(2)
    }
}

impl<T: KernelValue, const N: usize> Expr<[T; N]> {
    /// `self[index]`
    #[track_caller]
    pub fn at(self, index: impl IntoExpr<usize>) -> Expr<T> {
        self.index(index)
    }
}

macro_rules! operators {
    ($($op:ident $method:ident for $bound:path, $plain:tt;)*) => {$(
        impl<T: Scalar + $bound, R: IntoExpr<T>> $op<R> for Expr<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self, rhs: R) -> Self {
                self.binary(BinaryOp::$op, rhs)
            }
        }
        operators!(@plain_left $op $method $plain);
    )*};
    (@plain_left $op:ident $method:ident [$($ty:ty)*]) => {$(
        impl $op<Expr<$ty>> for $ty {
            type Output = Expr<$ty>;

            #[track_caller]
            fn $method(self, rhs: Expr<$ty>) -> Expr<$ty> {
                Expr::<$ty>::new(self.record(&tracer_of(rhs.value))).binary(BinaryOp::$op, rhs)
            }
        }
    )*};
}

operators! {
    Add add for Number, [f32 f16 i32 u32 usize];
    Sub sub for Number, [f32 f16 i32 u32 usize];
    Mul mul for Number, [f32 f16 i32 u32 usize];
    Div div for Number, [f32 f16 i32 u32 usize];
    Rem rem for Number, [f32 f16 i32 u32 usize];
    BitAnd bitand for BitAnd, [bool i32 u32 usize];
    BitOr bitor for BitOr, [bool i32 u32 usize];
    BitXor bitxor for BitXor, [bool i32 u32 usize];
}

impl<T: Integer, R: IntoExpr<u32>> Shl<R> for Expr<T> {
    type Output = Self;

    #[track_caller]
    fn shl(self, count: R) -> Self {
        self.binary(BinaryOp::Shl, count)
    }
}

impl<T: Integer, R: IntoExpr<u32>> Shr<R> for Expr<T> {
    type Output = Self;

    #[track_caller]
    fn shr(self, count: R) -> Self {
        self.binary(BinaryOp::Shr, count)
    }
}

impl<T: Scalar + Neg> Neg for Expr<T> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        Self::new(tracer_of(self.value).unary(UnaryOp::Neg, self.value))
    }
}

impl<T: Scalar + Not> Not for Expr<T> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        Self::new(tracer_of(self.value).unary(UnaryOp::Not, self.value))
    }
}
