//! Operators on vectors. The right side is a vector of the same type, or one scalar for all.
//! Either side may be a reference, as an iterator gives it.

use std::iter::{Product, Sum};
use std::ops::*;

use half::{bf16, f16};

use super::{Vector2, Vector3, Vector4};
use crate::lang::{Integer, Numeric, Scalar, Signed};

macro_rules! binary {
    ($vector:ident $axes:tt, $($bound:tt $op:ident $method:ident $assign:ident $assign_method:ident;)*) => {$(
        binary!(@one $vector $axes $bound $op $method $assign $assign_method);
    )*};
    (@one $vector:ident [$($axis:ident)*] [$($bound:tt)*] $op:ident $method:ident $assign:ident $assign_method:ident) => {
        impl<T: $($bound)*> $op for $vector<T> {
            type Output = Self;

            #[inline]
            fn $method(self, rhs: Self) -> Self {
                Self { $($axis: self.$axis.$method(rhs.$axis)),* }
            }
        }

        impl<T: $($bound)*> $op<T> for $vector<T> {
            type Output = Self;

            #[inline]
            fn $method(self, rhs: T) -> Self {
                self.$method(Self::splat(rhs))
            }
        }

        impl<T: $($bound)*> $assign for $vector<T> {
            #[inline]
            fn $assign_method(&mut self, rhs: Self) {
                *self = self.$method(rhs);
            }
        }

        impl<T: $($bound)*> $assign<T> for $vector<T> {
            #[inline]
            fn $assign_method(&mut self, rhs: T) {
                *self = self.$method(rhs);
            }
        }

        impl<T: $($bound)*> $assign<&Self> for $vector<T> {
            #[inline]
            fn $assign_method(&mut self, rhs: &Self) {
                *self = self.$method(*rhs);
            }
        }

        binary!(@borrowed [$($bound)*] $op $method $vector<T>:
            $vector<T>, &$vector<T>; &$vector<T>, $vector<T>; &$vector<T>, &$vector<T>; &$vector<T>, T;);
    };
    (@borrowed $bound:tt $op:ident $method:ident $output:ty: $($left:ty, $right:ty;)*) => {
        $(binary!(@pair $bound $op $method $output, $left, $right);)*
    };
    (@pair [$($bound:tt)*] $op:ident $method:ident $output:ty, $left:ty, $right:ty) => {
        impl<T: $($bound)*> $op<$right> for $left {
            type Output = $output;

            #[inline]
            #[allow(clippy::clone_on_copy, clippy::suspicious_arithmetic_impl)]
            fn $method(self, rhs: $right) -> $output {
                self.clone().$method(rhs.clone())
            }
        }
    };
}

macro_rules! scalar_on_the_left {
    ($vector:ident: $($ty:ty)*) => {$(
        scalar_on_the_left!(@each $vector $ty: Add add, Sub sub, Mul mul, Div div, Rem rem);
    )*};
    (@each $vector:ident $ty:ty: $($op:ident $method:ident),*) => {$(
        impl $op<$vector<$ty>> for $ty {
            type Output = $vector<$ty>;

            #[inline]
            fn $method(self, rhs: $vector<$ty>) -> $vector<$ty> {
                $vector::splat(self).$method(rhs)
            }
        }
    )*};
}

macro_rules! total {
    ($vector:ident: $($total:ident $method:ident $first:ident $op:ident),*) => {$(
        impl<T: Numeric> $total for $vector<T> {
            fn $method<I: Iterator<Item = Self>>(items: I) -> Self {
                items.fold(Self::$first, Self::$op)
            }
        }

        impl<'a, T: Numeric> $total<&'a Self> for $vector<T> {
            fn $method<I: Iterator<Item = &'a Self>>(items: I) -> Self {
                items.copied().$method()
            }
        }
    )*};
}

macro_rules! operators {
    ($($vector:ident [$($axis:ident)*];)*) => {$(
        binary! { $vector [$($axis)*],
            [Numeric] Add add AddAssign add_assign;
            [Numeric] Sub sub SubAssign sub_assign;
            [Numeric] Mul mul MulAssign mul_assign;
            [Numeric] Div div DivAssign div_assign;
            [Numeric] Rem rem RemAssign rem_assign;
            [Scalar + BitAnd<Output = T>] BitAnd bitand BitAndAssign bitand_assign;
            [Scalar + BitOr<Output = T>] BitOr bitor BitOrAssign bitor_assign;
            [Scalar + BitXor<Output = T>] BitXor bitxor BitXorAssign bitxor_assign;
        }
        scalar_on_the_left!($vector: i8 u8 i16 u16 i32 u32 isize usize i64 u64 f16 bf16 f32 f64);

        total!($vector: Sum sum ZERO add, Product product ONE mul);

        impl<T: Signed> Neg for &$vector<T> {
            type Output = $vector<T>;

            #[inline]
            fn neg(self) -> $vector<T> {
                -*self
            }
        }

        impl<T: Signed> Neg for $vector<T> {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                Self { $($axis: -self.$axis),* }
            }
        }

        impl<T: Scalar + Not<Output = T>> Not for $vector<T> {
            type Output = Self;

            #[inline]
            fn not(self) -> Self {
                Self { $($axis: !self.$axis),* }
            }
        }

        impl<T: Integer> Shl<u32> for $vector<T> {
            type Output = Self;

            #[inline]
            fn shl(self, count: u32) -> Self {
                Self { $($axis: self.$axis << count),* }
            }
        }

        impl<T: Integer> Shr<u32> for $vector<T> {
            type Output = Self;

            #[inline]
            fn shr(self, count: u32) -> Self {
                Self { $($axis: self.$axis >> count),* }
            }
        }
    )*};
}

operators! {
    Vector2 [x y];
    Vector3 [x y z];
    Vector4 [x y z w];
}
