//! The operators on values.

use std::ops::*;

use half::{bf16, f16};

use super::Expr;
use crate::lang::operators::{Arithmetic, Equatable};
use crate::lang::{KernelValue, Numeric, Scalar};
use crate::trace::{Tracer, Value};
use wgweave_ir::{BinaryOp, UnaryOp};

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

impl<T> IntoExpr<T> for Expr<T> {
    fn into_value(self, _: &Tracer) -> Value {
        self.value
    }
}

impl<T: KernelValue> IntoExpr<T> for T {
    fn into_value(self, tracer: &Tracer) -> Value {
        tracer.constant(self)
    }
}

impl IntoExpr<()> for () {
    fn into_value(self, tracer: &Tracer) -> Value {
        tracer.unit()
    }
}

/// An [`Expr`] or a plain value, of whatever type.
pub trait Operand: IntoExpr<Self::Value> {
    /// Its type in the kernel.
    type Value;
}

impl<T> Operand for Expr<T> {
    type Value = T;
}

impl<T: KernelValue> Operand for T {
    type Value = T;
}

impl<T> Expr<T> {
    #[track_caller]
    fn binary<U, R>(self, op: BinaryOp, rhs: impl IntoExpr<U>) -> Expr<R> {
        let tracer = self.tracer();
        Expr::of(tracer.binary(op, self.value, rhs.into_value(&tracer)))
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

impl<T: Equatable> Expr<T> {
    comparisons!(eq Eq "==" ne Ne "!=");
}

impl<T: Scalar> Expr<T> {
    comparisons!(lt Lt "<" le Le "<=" gt Gt ">" ge Ge ">=");

    /// `self as U`
    #[track_caller]
    pub fn cast<U: Numeric>(self) -> Expr<U> {
        Expr::of(self.tracer().cast::<U>(self.value))
    }
}

macro_rules! operators {
    ($($op:ident $method:ident $plain:tt;)*) => {$(
        impl<T: Arithmetic + $op<R::Value>, R: Operand> $op<R> for Expr<T> {
            type Output = Expr<T::Output>;

            #[track_caller]
            fn $method(self, rhs: R) -> Self::Output {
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
                Expr::<$ty>::of(rhs.tracer().constant(self)).binary(BinaryOp::$op, rhs)
            }
        }
    )*};
}

operators! {
    Add add [f16 bf16 f32 f64 i8 u8 i16 u16 i32 u32 isize usize i64 u64];
    Sub sub [f16 bf16 f32 f64 i8 u8 i16 u16 i32 u32 isize usize i64 u64];
    Mul mul [f16 bf16 f32 f64 i8 u8 i16 u16 i32 u32 isize usize i64 u64];
    Div div [f16 bf16 f32 f64 i8 u8 i16 u16 i32 u32 isize usize i64 u64];
    Rem rem [f16 bf16 f32 f64 i8 u8 i16 u16 i32 u32 isize usize i64 u64];
    BitAnd bitand [bool i8 u8 i16 u16 i32 u32 isize usize i64 u64];
    BitOr bitor [bool i8 u8 i16 u16 i32 u32 isize usize i64 u64];
    BitXor bitxor [bool i8 u8 i16 u16 i32 u32 isize usize i64 u64];
}

macro_rules! shifts_and_signs {
    ($($shift:ident $shift_method:ident, $unary:ident $unary_method:ident;)*) => {$(
        impl<T: Arithmetic + $shift<u32>, R: IntoExpr<u32>> $shift<R> for Expr<T> {
            type Output = Self;

            #[track_caller]
            fn $shift_method(self, count: R) -> Self {
                self.binary(BinaryOp::$shift, count)
            }
        }

        impl<T: Arithmetic + $unary> $unary for Expr<T> {
            type Output = Self;

            #[track_caller]
            fn $unary_method(self) -> Self {
                Self::of(self.tracer().unary(UnaryOp::$unary, self.value))
            }
        }
    )*};
}

shifts_and_signs! {
    Shl shl, Neg neg;
    Shr shr, Not not;
}
