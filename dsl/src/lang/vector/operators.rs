//! Operators on vectors. The right side is a vector of the same type, or one scalar for all.

use std::ops::*;

use half::f16;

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
        scalar_on_the_left!($vector: i32 u32 i64 u64 f16 f32 f64);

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
