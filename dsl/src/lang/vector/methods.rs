//! The methods of vectors. A builtin's body runs only on the host; the others run in kernels too.

use wgweave_macros::library;

use super::{Vector2, Vector3, Vector4};
use crate::lang::math::convert;
use crate::lang::{Float, Numeric, Scalar, Signed};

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
    ($($vector:ident $len:literal [$first:ident $($axis:ident)*];)*) => {$(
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
            tanh() copysign(sign) mul_add(factor, term)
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

            /// Its dot product with itself.
            pub fn length_squared(self) -> T {
                self.dot(self)
            }

            /// The square of the distance to `other`.
            pub fn distance_squared(self, other: Self) -> T {
                (self - other).length_squared()
            }
        }

        #[library(builtin)]
        impl<T: Float> $vector<T> {
            /// Its Euclidean length.
            pub fn length(self) -> T {
                self.dot(self).sqrt()
            }

            /// The Euclidean distance to `other`.
            pub fn distance(self, other: Self) -> T {
                (self - other).length()
            }

            /// The same direction, with a length of one. The vector must not be zero.
            pub fn normalize(self) -> Self {
                self * self.length().recip()
            }
        }

        #[library]
        impl<T: Float> $vector<T> {
            /// As `normalize`, but zero where that has no answer.
            pub fn normalize_or_zero(self) -> Self {
                let scale = self.length().recip();
                if scale.is_finite() && scale > T::ZERO { self * scale } else { Self::ZERO }
            }

            /// Each component to the power of `exponent`.
            pub fn powf(self, exponent: T) -> Self {
                Self::new(self.$first.powf(exponent) $(, self.$axis.powf(exponent))*)
            }

            /// The point that is this fraction of the way to `other`.
            pub fn lerp(self, other: Self, fraction: T) -> Self {
                self * (T::ONE - fraction) + other * fraction
            }

            /// The direction after bouncing off a surface, whose `normal` has a length of one.
            pub fn reflect(self, normal: Self) -> Self {
                let along = self.dot(normal);
                self - normal * (along + along)
            }

            /// The direction after entering a surface, or zero if it is reflected instead. Both
            /// vectors have a length of one, and `ratio` is that of the indices of refraction.
            pub fn refract(self, normal: Self, ratio: T) -> Self {
                let along = self.dot(normal);
                let square = T::ONE - ratio * ratio * (T::ONE - along * along);
                if square < T::ZERO {
                    return Self::ZERO;
                }
                self * ratio - normal * (ratio * along + square.sqrt())
            }

            /// Itself if `incident` points against `reference`, and otherwise its opposite.
            pub fn face_forward(self, incident: Self, reference: Self) -> Self {
                if incident.dot(reference) < T::ZERO { self } else { -self }
            }
        }
    )*};
}

methods! {
    Vector2 2 [x y];
    Vector3 3 [x y z];
    Vector4 4 [x y z w];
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

#[library(builtin)]
impl<T: Float> Vector3<T> {
    /// The cross product.
    pub fn cross(self, other: Self) -> Self {
        let term = |a: usize, b: usize| self[a] * other[b] - self[b] * other[a];
        Self::new(term(1, 2), term(2, 0), term(0, 1))
    }
}
