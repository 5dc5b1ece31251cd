//! Square matrices of floats, as columns, with the names and meanings that glam gives them.
//!
//! - `transforms`: rotations, scales and translations.

mod transforms;

use std::ops::*;

use wgweave_macros::library;

use super::encoding::{Sink, Source, read_part, write_part};
use super::placement::Placed;
use super::{Float, KernelType, KernelValue, Vector2, Vector3, Vector4};
use crate::lang::operators::{Arithmetic, Equatable};
use wgweave_ir::Type;

macro_rules! matrices {
    ($($matrix:ident $single:ident $double:ident, $vector:ident $size:literal $count:literal $mul_vec:ident $mul_mat:ident $as_single:ident $as_double:ident
        [$($column:ident $axis:ident $unit:ident),*];)*) => {$(
        #[doc = concat!("A matrix of ", $size, " columns.")]
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[allow(missing_docs)]
        #[repr(C)]
        pub struct $matrix<T> {
            $(pub $column: $vector<T>,)*
        }

        #[doc = concat!("A ", $size, "×", $size, " matrix of `f32`s.")]
        pub type $single = $matrix<f32>;
        #[doc = concat!("A ", $size, "×", $size, " matrix of `f64`s.")]
        pub type $double = $matrix<f64>;

        impl<T: Float> $matrix<T> {
            /// All zeros.
            pub const ZERO: Self = Self { $($column: $vector::ZERO),* };
            /// Ones on the diagonal.
            pub const IDENTITY: Self = Self { $($column: $vector::$unit),* };
            /// NaN everywhere.
            pub const NAN: Self = Self { $($column: $vector::NAN),* };
        }

        // SAFETY: the struct is `repr(C)`, and its fields are all vectors of `T`, so it has no padding.
        unsafe impl<T: bytemuck::Zeroable> bytemuck::Zeroable for $matrix<T> {}
        // SAFETY: the struct is `repr(C)`, and its fields are all vectors of `T`, so it has no padding.
        unsafe impl<T: bytemuck::Pod> bytemuck::Pod for $matrix<T> {}

        #[library(not_in_builder)]
        impl<T: Float> $matrix<T> {
            /// A matrix of these numbers, column by column.
            pub fn from_cols_array(numbers: &[T; $count]) -> Self {
                Self::from_cols_slice(numbers)
            }

            /// A matrix of these columns.
            pub fn from_cols_array_2d(columns: &[[T; $size]; $size]) -> Self {
                let [$($column),*] = columns.map($vector::from_array);
                Self { $($column),* }
            }
        }

        #[library(builtin)]
        impl<T: Float> $matrix<T> {
            /// A matrix of these columns.
            pub const fn from_cols($($column: $vector<T>),*) -> Self {
                Self { $($column),* }
            }

            /// Its rows, as columns.
            pub fn transpose(self) -> Self {
                let columns = [$(self.$column),*];
                Self { $($column: $vector::from_array(columns.map(|column| column.$axis))),* }
            }
        }

        #[library]
        impl<T: Float> $matrix<T> {
            /// A matrix with this diagonal, and zeros elsewhere.
            pub fn from_diagonal(diagonal: $vector<T>) -> Self {
                Self::from_cols($($vector { $axis: diagonal.$axis, ..$vector::<T>::ZERO }),*)
            }

            /// The column at `index`.
            pub fn col(self, index: usize) -> $vector<T> {
                [$(self.$column),*][index]
            }

            /// The row at `index`.
            pub fn row(self, index: usize) -> $vector<T> {
                self.transpose().col(index)
            }

            /// A matrix of these rows.
            pub fn from_rows($($column: $vector<T>),*) -> Self {
                Self { $($column),* }.transpose()
            }

            /// A matrix of the first numbers of a slice, column by column.
            pub fn from_cols_slice(numbers: &[T]) -> Self {
                let [$($column),*] = std::array::from_fn(|k| $vector::from_slice(&numbers[k * $size..]));
                Self { $($column),* }
            }

            /// Its numbers, column by column.
            pub fn to_cols_array(self) -> [T; $count] {
                let columns = self.to_cols_array_2d();
                std::array::from_fn(|k| columns[k / $size][k % $size])
            }

            /// Its columns.
            pub fn to_cols_array_2d(self) -> [[T; $size]; $size] {
                [$(self.$column.to_array()),*]
            }

            /// The numbers on its diagonal.
            pub fn diagonal(self) -> $vector<T> {
                $vector::new($(self.$column.$axis),*)
            }

            /// The inverse, unless the determinant is zero.
            pub fn try_inverse(self) -> Option<Self> {
                (self.determinant() != T::ZERO).then(|| self.inverse())
            }

            /// The inverse, or zeros if the determinant is zero.
            pub fn inverse_or_zero(self) -> Self {
                self.try_inverse().unwrap_or(Self::ZERO)
            }

            /// `self * vector`
            pub fn $mul_vec(self, vector: $vector<T>) -> $vector<T> {
                self * vector
            }

            /// `self * factor`
            pub fn mul_scalar(self, factor: T) -> Self {
                self * factor
            }

            /// The magnitude of each number.
            pub fn abs(self) -> Self {
                Self { $($column: self.$column.abs()),* }
            }

            /// Whether any number is NaN.
            pub fn is_nan(self) -> bool {
                false $(|| self.$column.is_nan())*
            }

            /// Whether every number is neither NaN nor infinite.
            pub fn is_finite(self) -> bool {
                true $(&& self.$column.is_finite())*
            }

            /// Whether no number differs from the other's by more than `tolerance`.
            pub fn abs_diff_eq(self, other: Self, tolerance: T) -> bool {
                true $(&& self.$column.abs_diff_eq(other.$column, tolerance))*
            }

            /// The same matrix, of `f32`.
            pub fn $as_single(self) -> $matrix<f32> {
                $matrix { $($column: self.$column.cast()),* }
            }

            /// The same matrix, of `f64`.
            pub fn $as_double(self) -> $matrix<f64> {
                $matrix { $($column: self.$column.cast()),* }
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Float> KernelType for $matrix<T> {
            fn kernel_type() -> Type {
                Type::Matrix(T::TYPE.into(), $size)
            }

            fn zero_value() -> Self {
                Self::ZERO
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Float> KernelValue for $matrix<T> {
            // SAFETY: the struct is `repr(C)`, and its fields are that many columns.
            const PLACED: Placed<Self> = unsafe { Placed::array($vector::<T>::PLACED.extent(), $size) };

            #[inline]
            fn flatten(&self, sink: &mut impl Sink) {
                $(write_part(&self.$column, sink);)*
            }

            #[inline]
            fn unflatten(source: &mut impl Source) -> Option<Self> {
                Some(Self { $($column: read_part(source)?),* })
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T> Arithmetic for $matrix<T> {}
        #[diagnostic::do_not_recommend]
        impl<T> Equatable for $matrix<T> {}

        impl<T: Float> Default for $matrix<T> {
            fn default() -> Self {
                Self::IDENTITY
            }
        }

        impl<T: Float> Mul<$vector<T>> for $matrix<T> {
            type Output = $vector<T>;

            fn mul(self, rhs: $vector<T>) -> $vector<T> {
                $vector::ZERO $(+ self.$column * rhs.$axis)*
            }
        }

        impl<T: Float> Neg for $matrix<T> {
            type Output = Self;

            fn neg(self) -> Self {
                Self { $($column: -self.$column),* }
            }
        }

        matrices!(@operator $matrix, Add add AddAssign add_assign, Self, |a, b| Self { $($column: a.$column + b.$column),* });
        matrices!(@operator $matrix, Sub sub SubAssign sub_assign, Self, |a, b| Self { $($column: a.$column - b.$column),* });
        matrices!(@operator $matrix, Mul mul MulAssign mul_assign, Self, |a, b| Self { $($column: a * b.$column),* });
        matrices!(@operator $matrix, Mul mul MulAssign mul_assign, T, |a, b| Self { $($column: a.$column * b),* });
        matrices!(@operator $matrix, Div div DivAssign div_assign, T, |a, b| Self { $($column: a.$column / b),* });
        matrices!(@scaled $matrix f32 f64);

        #[library(not_in_builder)]
        impl<T: Float> $matrix<T> {
            /// `self * other`
            pub fn $mul_mat(&self, other: &Self) -> Self {
                *self * *other
            }
        }
    )*};
    (@operator $matrix:ident, $op:ident $method:ident $assign:ident $assign_method:ident, $rhs:ty, |$a:ident, $b:ident| $result:expr) => {
        impl<T: Float> $op<$rhs> for $matrix<T> {
            type Output = Self;

            fn $method(self, $b: $rhs) -> Self {
                let $a = self;
                $result
            }
        }

        impl<T: Float> $assign<$rhs> for $matrix<T> {
            fn $assign_method(&mut self, rhs: $rhs) {
                *self = self.$method(rhs);
            }
        }
    };
    (@scaled $matrix:ident $($ty:ty)*) => {$(
        impl Mul<$matrix<$ty>> for $ty {
            type Output = $matrix<$ty>;

            fn mul(self, rhs: $matrix<$ty>) -> $matrix<$ty> {
                rhs * self
            }
        }
    )*};
}

matrices! {
    Matrix2 Mat2 DMat2, Vector2 2 4 mul_vec2 mul_mat2 as_mat2 as_dmat2 [x_axis x X, y_axis y Y];
    Matrix3 Mat3 DMat3, Vector3 3 9 mul_vec3 mul_mat3 as_mat3 as_dmat3 [x_axis x X, y_axis y Y, z_axis z Z];
    Matrix4 Mat4 DMat4, Vector4 4 16 mul_vec4 mul_mat4 as_mat4 as_dmat4 [x_axis x X, y_axis y Y, z_axis z Z, w_axis w W];
}

#[library]
impl<T: Float> Matrix2<T> {
    /// The determinant.
    pub fn determinant(self) -> T {
        self.x_axis.x * self.y_axis.y - self.x_axis.y * self.y_axis.x
    }

    /// The inverse. The determinant must not be zero.
    pub fn inverse(self) -> Self {
        let (a, b) = (self.x_axis, self.y_axis);
        Self::from_cols(Vector2::new(b.y, -a.y), Vector2::new(-b.x, a.x))
            * self.determinant().recip()
    }
}

#[library]
impl<T: Float> Matrix3<T> {
    /// The determinant.
    pub fn determinant(self) -> T {
        self.x_axis.cross(self.y_axis).dot(self.z_axis)
    }

    /// The inverse. The determinant must not be zero.
    pub fn inverse(self) -> Self {
        let (a, b, c) = (self.x_axis, self.y_axis, self.z_axis);
        Self::from_cols(b.cross(c), c.cross(a), a.cross(b)).transpose() * self.determinant().recip()
    }
}

#[library]
impl<T: Float> Matrix4<T> {
    /// The determinant.
    pub fn determinant(self) -> T {
        Self::normal_to(self.y_axis, self.z_axis, self.w_axis).dot(self.x_axis)
    }

    /// The inverse. The determinant must not be zero.
    pub fn inverse(self) -> Self {
        let (a, b, c, d) = (self.x_axis, self.y_axis, self.z_axis, self.w_axis);
        let cofactors = Self::from_cols(
            Self::normal_to(b, c, d),
            Self::normal_to(c, a, d),
            Self::normal_to(a, b, d),
            Self::normal_to(b, a, c),
        );
        cofactors.transpose() * self.determinant().recip()
    }

    /// The vector whose dot product with any `v` is the determinant of the columns `v, a, b, c`.
    fn normal_to(a: Vector4<T>, b: Vector4<T>, c: Vector4<T>) -> Vector4<T> {
        let (p, q, r) = (a.truncate(), b.truncate(), c.truncate());
        (q.cross(r) * a.w + r.cross(p) * b.w + p.cross(q) * c.w).extend(-p.cross(q).dot(r))
    }
}
