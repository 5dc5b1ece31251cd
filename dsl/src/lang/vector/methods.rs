//! Making a vector, and what it does to each component. A builtin's body runs only on the host; the
//! others run in kernels too.

use wgweave_ir::ScalarType::{F64, I64, U64};
use wgweave_ir::{Literal, Method};
use wgweave_macros::library;

use super::{Vector2, Vector3, Vector4};
use crate::lang::math::convert;
use crate::lang::{Float, Integer, Numeric, Scalar, Signed};

/// Methods that apply the scalar's method of the same name to each component.
macro_rules! componentwise {
    ($vector:ident, $bound:ident: $($name:ident($($other:ident),*))*) => {
        #[library(builtin)]
        impl<T: $bound> $vector<T> {
            $(
                #[doc = concat!("`", stringify!($name), "` of each component.")]
                pub fn $name(self $(, $other: Self)*) -> Self {
                    Self::from_array(std::array::from_fn(|k| self[k].$name($($other[k]),*)))
                }
            )*
        }
    };
}

macro_rules! of_integers {
    ($vector:ident $axes:tt: $($name:ident)*) => {$(of_integers!(@one $vector $axes $name);)*};
    (@one $vector:ident [$($axis:ident)*] $name:ident) => {
        #[library]
        impl<T: Integer> $vector<T> {
            #[doc = concat!("`", stringify!($name), "` of each component.")]
            pub fn $name(self, other: Self) -> Self {
                Self { $($axis: self.$axis.$name(other.$axis)),* }
            }
        }
    };
}

/// A method that floats and integers both have, though no one bound gives it.
fn apply<T: Numeric>(method: Method, operands: [T; 2]) -> T {
    let ty = wgweave_ir::ScalarType::from(T::TYPE);
    let result = match (ty.is_float(), ty.is_signed_integer()) {
        (true, _) => Literal::method(method, &operands.map(|it| Literal::F64(convert(it))), F64),
        (_, true) => Literal::method(method, &operands.map(|it| Literal::I64(convert(it))), I64),
        _ => Literal::method(method, &operands.map(|it| Literal::U64(convert(it))), U64),
    };
    match result {
        Some(Literal::F64(value)) => convert(value),
        Some(Literal::I64(value)) => convert(value),
        other => convert(other.map_or(0, Literal::to_bits)),
    }
}

macro_rules! comparisons {
    ($vector:ident: $($name:ident $symbol:tt)*) => {
        #[library(builtin)]
        impl<T: Numeric> $vector<T> {
            $(
                #[doc = concat!("`", stringify!($symbol), "` of each component.")]
                pub fn $name(self, other: Self) -> $vector<bool> {
                    $vector::from_array(std::array::from_fn(|k| self[k] $symbol other[k]))
                }
            )*
        }
    };
}

macro_rules! methods {
    ($($vector:ident $len:literal $axes:ident [$first:ident $($axis:ident)*] [$($with:ident $changed:ident)*] [$($as:ident $to:ident)*];)*) => {$(
        #[library(builtin)]
        impl<T: Scalar> $vector<T> {
            /// A vector of these components.
            pub const fn new($first: T $(, $axis: T)*) -> Self {
                Self { $first $(, $axis)* }
            }

            /// A vector whose every component is `value`.
            pub const fn splat(value: T) -> Self {
                Self::from_array([value; $len])
            }

            /// A vector of these components.
            pub const fn from_array(components: [T; $len]) -> Self {
                let [$first $(, $axis)*] = components;
                Self { $first $(, $axis)* }
            }

            /// Its components.
            pub const fn to_array(self) -> [T; $len] {
                [self.$first $(, self.$axis)*]
            }

            /// Each component of `if_true` where `mask` is true, and of `if_false` elsewhere.
            pub fn select(mask: $vector<bool>, if_true: Self, if_false: Self) -> Self {
                Self::from_array(std::array::from_fn(|k| if mask[k] { if_true[k] } else { if_false[k] }))
            }

            /// Converts each component as `as` does. Name the type: `id.cast::<f32>()`.
            pub fn cast<U: Numeric>(self) -> $vector<U> {
                $vector::from_array(self.to_array().map(convert))
            }
        }

        #[library(builtin)]
        impl $vector<bool> {
            /// Whether any component is true.
            pub fn any(self) -> bool {
                self.$first $(|| self.$axis)*
            }

            /// Whether every component is true.
            pub fn all(self) -> bool {
                self.$first $(&& self.$axis)*
            }
        }

        comparisons!($vector: cmpeq == cmpne != cmplt < cmple <= cmpgt > cmpge >=);
        componentwise!($vector, Numeric: min(other) max(other) clamp(low, high));
        componentwise!($vector, Signed: abs() signum());
        componentwise!($vector, Float:
            floor() ceil() round() trunc() fract() recip() sqrt() exp() exp2() ln() log2() sin() cos()
            tanh() copysign(sign) mul_add(factor, term) midpoint(other) round_ties_even() cbrt() exp_m1()
            ln_1p() log10() tan() asin() acos() atan() atan2(other) sinh() cosh() asinh() acosh() atanh()
            hypot(other) to_degrees() to_radians()
        );

        #[library(builtin)]
        impl<T: Numeric> $vector<T> {
            /// The dot product.
            #[inline]
            pub fn dot(self, other: Self) -> T {
                (self * other).element_sum()
            }
        }

        #[library]
        impl<T: Numeric> $vector<T> {
            /// The sum of the components.
            #[inline]
            pub fn element_sum(self) -> T {
                self.$first $(+ self.$axis)*
            }

            /// The product of the components.
            #[inline]
            pub fn element_product(self) -> T {
                self.$first $(* self.$axis)*
            }

            /// The least component.
            pub fn min_element(self) -> T {
                self.$first $(.min(self.$axis))*
            }

            /// The greatest component.
            pub fn max_element(self) -> T {
                self.$first $(.max(self.$axis))*
            }

            /// The position of the least component, or of the first such.
            pub fn min_position(self) -> usize {
                (1..$len).fold(0, |best, k| if self[k] < self[best] { k } else { best })
            }

            /// The position of the greatest component, or of the first such.
            pub fn max_position(self) -> usize {
                (1..$len).fold(0, |best, k| if self[k] > self[best] { k } else { best })
            }

            /// Its dot product with itself.
            pub fn length_squared(self) -> T {
                self.dot(self)
            }

            /// The square of the distance to `other`.
            pub fn distance_squared(self, other: Self) -> T {
                (self - other).length_squared()
            }
        }

        #[library]
        impl<T: Float> $vector<T> {
            /// Each component to the power of `exponent`.
            pub fn powf(self, exponent: T) -> Self {
                Self::new(self.$first.powf(exponent) $(, self.$axis.powf(exponent))*)
            }

            /// Each component to the power of `exponent`.
            pub fn powi(self, exponent: i32) -> Self {
                Self::new(self.$first.powi(exponent) $(, self.$axis.powi(exponent))*)
            }

            /// The sine and the cosine of each component.
            pub fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }

            /// What is left of each component above its floor, as GLSL's `fract` gives it.
            pub fn fract_gl(self) -> Self {
                self - self.floor()
            }

            /// Each component, clamped to between 0 and 1.
            pub fn saturate(self) -> Self {
                self.clamp(Self::ZERO, Self::ONE)
            }

            /// 1 where `value` has reached this edge, and 0 elsewhere.
            pub fn step(self, value: Self) -> Self {
                Self::select(value.cmplt(self), Self::ZERO, Self::ONE)
            }

            /// Rises smoothly from 0 to 1 as each component goes from `low` to `high`.
            pub fn smoothstep(self, low: Self, high: Self) -> Self {
                let along = ((self - low) / (high - low)).saturate();
                along * along * (Self::splat(T::from_f32(3.0)) - along - along)
            }

            /// Whether no component differs from the other's by more than `tolerance`.
            pub fn abs_diff_eq(self, other: Self, tolerance: T) -> bool {
                (self - other).abs().cmple(Self::splat(tolerance)).all()
            }

            /// Which components are NaN.
            pub fn is_nan_mask(self) -> $vector<bool> {
                $vector::new(self.$first.is_nan() $(, self.$axis.is_nan())*)
            }

            /// Which components are neither NaN nor infinite.
            pub fn is_finite_mask(self) -> $vector<bool> {
                $vector::new(self.$first.is_finite() $(, self.$axis.is_finite())*)
            }

            /// Whether any component is NaN.
            pub fn is_nan(self) -> bool {
                self.is_nan_mask().any()
            }

            /// Whether every component is neither NaN nor infinite.
            pub fn is_finite(self) -> bool {
                self.is_finite_mask().all()
            }
        }

        #[library]
        impl<T: Scalar> $vector<T> {
            /// Its first components, from a slice.
            pub fn from_slice(slice: &[T]) -> Self {
                Self::from_array(std::array::from_fn(|k| slice[k]))
            }

            /// Sets the first elements of a slice.
            pub fn write_to_slice(self, slice: &mut [T]) {
                slice[..$len].copy_from_slice(&self.to_array());
            }

            $(
                #[doc = concat!("This vector with another `", stringify!($changed), "`.")]
                pub fn $with(self, $changed: T) -> Self {
                    Self { $changed, ..self }
                }
            )*
        }

        #[library(not_in_builder)]
        impl<T: Scalar> $vector<T> {
            /// What `change` gives for each component, in order.
            pub fn map(self, change: impl FnMut(T) -> T) -> Self {
                Self::from_array(self.to_array().map(change))
            }
        }

        impl<T: Scalar> $vector<T> {
            wgweave_macros::swizzles!($axes);
        }

        #[library(builtin)]
        impl<T: Scalar> $vector<T> {
            $(
                #[doc = concat!("Converts each component to `", stringify!($to), "`, as `as` does.")]
                pub fn $as(self) -> $vector<$to> {
                    self.cast()
                }
            )*
        }

        #[library]
        impl $vector<bool> {
            /// A bit for each component, lowest first.
            pub fn bitmask(self) -> u32 {
                self.to_array().into_iter().rev().fold(0, |mask, bit| mask << 1 | bit as u32)
            }

            /// The component at `index`.
            pub fn test(self, index: usize) -> bool {
                self[index]
            }
        }

        #[library(builtin)]
        impl<T: Numeric> $vector<T> {
            /// `div_euclid` of each component.
            pub fn div_euclid(self, other: Self) -> Self {
                Self::from_array(std::array::from_fn(|k| apply(Method::div_euclid, [self[k], other[k]])))
            }

            /// `rem_euclid` of each component.
            pub fn rem_euclid(self, other: Self) -> Self {
                Self::from_array(std::array::from_fn(|k| apply(Method::rem_euclid, [self[k], other[k]])))
            }
        }

        of_integers!($vector [$first $($axis)*]: wrapping_add wrapping_sub wrapping_mul saturating_add saturating_sub saturating_mul);
    )*};
}

methods! {
    Vector2 2 xy [x y] [with_x x with_y y] [
        as_vec2 f32 as_dvec2 f64 as_ivec2 i32 as_uvec2 u32 as_i8vec2 i8 as_u8vec2 u8 as_i16vec2 i16
        as_u16vec2 u16 as_i64vec2 i64 as_u64vec2 u64 as_isizevec2 isize as_usizevec2 usize
    ];
    Vector3 3 xyz [x y z] [with_x x with_y y with_z z] [
        as_vec3 f32 as_dvec3 f64 as_ivec3 i32 as_uvec3 u32 as_i8vec3 i8 as_u8vec3 u8 as_i16vec3 i16
        as_u16vec3 u16 as_i64vec3 i64 as_u64vec3 u64 as_isizevec3 isize as_usizevec3 usize
    ];
    Vector4 4 xyzw [x y z w] [with_x x with_y y with_z z with_w w] [
        as_vec4 f32 as_dvec4 f64 as_ivec4 i32 as_uvec4 u32 as_i8vec4 i8 as_u8vec4 u8 as_i16vec4 i16
        as_u16vec4 u16 as_i64vec4 i64 as_u64vec4 u64 as_isizevec4 isize as_usizevec4 usize
    ];
}

#[library(builtin)]
impl<T: Scalar> Vector2<T> {
    /// This vector with one more component.
    pub const fn extend(self, z: T) -> Vector3<T> {
        Vector3::new(self.x, self.y, z)
    }
}

#[library(builtin)]
impl<T: Scalar> Vector3<T> {
    /// This vector with one more component.
    pub const fn extend(self, w: T) -> Vector4<T> {
        Vector4::new(self.x, self.y, self.z, w)
    }

    /// This vector without its last component.
    pub const fn truncate(self) -> Vector2<T> {
        Vector2::new(self.x, self.y)
    }
}

#[library(builtin)]
impl<T: Scalar> Vector4<T> {
    /// This vector without its last component.
    pub const fn truncate(self) -> Vector3<T> {
        Vector3::new(self.x, self.y, self.z)
    }
}
