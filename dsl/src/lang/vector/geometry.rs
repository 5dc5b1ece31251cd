//! Lengths, directions and rotations of vectors.

use wgweave_macros::library;

use super::{Vector2, Vector3, Vector4};
use crate::lang::{Float, Signed};

macro_rules! geometry {
    ($($vector:ident)*) => {$(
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

        #[library]
        impl<T: Float> $vector<T> {
            /// One over its length.
            pub fn length_recip(self) -> T {
                self.length().recip()
            }

            /// As `normalize`, but `None` where that has no answer.
            pub fn try_normalize(self) -> Option<Self> {
                let scale = self.length_recip();
                (scale.is_finite() && scale > T::ZERO).then_some(self * scale)
            }

            /// As `normalize`, but `fallback` where that has no answer.
            pub fn normalize_or(self, fallback: Self) -> Self {
                self.try_normalize().unwrap_or(fallback)
            }

            /// Its direction and its length. A vector with no direction gives `X` and zero.
            pub fn normalize_and_length(self) -> (Self, T) {
                self.try_normalize().map_or((Self::X, T::ZERO), |direction| (direction, self.length()))
            }

            /// Whether its length is one, within 1e-4.
            pub fn is_normalized(self) -> bool {
                (self.length_squared() - T::ONE).abs() <= T::from_f32(2e-4)
            }

            /// Its part along `other`, which must not be zero.
            pub fn project_onto(self, other: Self) -> Self {
                other * (self.dot(other) / other.length_squared())
            }

            /// Its part at right angles to `other`, which must not be zero.
            pub fn reject_from(self, other: Self) -> Self {
                self - self.project_onto(other)
            }

            /// As `project_onto`, where `direction` has a length of one.
            pub fn project_onto_normalized(self, direction: Self) -> Self {
                direction * self.dot(direction)
            }

            /// As `reject_from`, where `direction` has a length of one.
            pub fn reject_from_normalized(self, direction: Self) -> Self {
                self - self.project_onto_normalized(direction)
            }

            /// The point that is `distance` nearer to `target`, or `target` if that is nearer.
            pub fn move_towards(self, target: Self, distance: T) -> Self {
                let left = self.distance(target);
                if left <= distance || left <= T::from_f32(1e-4) {
                    return target;
                }
                self + (target - self) * (distance / left)
            }

            /// The same direction, with a length from `least` to `most`.
            pub fn clamp_length(self, least: T, most: T) -> Self {
                self.clamp_length_min(least).clamp_length_max(most)
            }

            /// The same direction, with a length of at most `most`.
            pub fn clamp_length_max(self, most: T) -> Self {
                if self.length_squared() > most * most { self * (most / self.length()) } else { self }
            }

            /// The same direction, with a length of at least `least`.
            pub fn clamp_length_min(self, least: T) -> Self {
                if self.length_squared() < least * least { self * (least / self.length()) } else { self }
            }
        }
    )*};
}
geometry!(Vector2 Vector3 Vector4);

#[library]
impl<T: Signed> Vector2<T> {
    /// Itself, turned a quarter from `X` towards `Y`.
    pub fn perp(self) -> Self {
        Self::new(-self.y, self.x)
    }

    /// The signed area between the two, which is the z of their cross product.
    pub fn perp_dot(self, other: Self) -> T {
        self.x * other.y - self.y * other.x
    }

    /// `other`, turned by this one's angle and scaled by its length: their product as complex numbers.
    pub fn rotate(self, other: Self) -> Self {
        self * other.x + self.perp() * other.y
    }
}

#[library]
impl<T: Float> Vector2<T> {
    /// The direction that is `angle` radians from `X` towards `Y`.
    pub fn from_angle(angle: T) -> Self {
        Self::new(angle.cos(), angle.sin())
    }

    /// Its angle from `X`, from -π to π.
    pub fn to_angle(self) -> T {
        self.y.atan2(self.x)
    }

    /// The angle by which it must turn to point as `other` does, from -π to π.
    pub fn angle_to(self, other: Self) -> T {
        self.perp_dot(other).atan2(self.dot(other))
    }

    /// Itself, turned by `angle` radians.
    pub fn rotate_angle(self, angle: T) -> Self {
        Self::from_angle(angle).rotate(self)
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

#[library]
impl<T: Float> Vector3<T> {
    /// The angle between the two, from 0 to π.
    pub fn angle_between(self, other: Self) -> T {
        self.cross(other).length().atan2(self.dot(other))
    }

    /// Itself, turned by `angle` radians about `X`.
    pub fn rotate_x(self, angle: T) -> Self {
        self.yz().rotate_angle(angle).extend(self.x).zxy()
    }

    /// Itself, turned by `angle` radians about `Y`.
    pub fn rotate_y(self, angle: T) -> Self {
        self.zx().rotate_angle(angle).extend(self.y).yzx()
    }

    /// Itself, turned by `angle` radians about `Z`.
    pub fn rotate_z(self, angle: T) -> Self {
        self.xy().rotate_angle(angle).extend(self.z)
    }

    /// Itself, turned by `angle` radians about an `axis` whose length is one.
    pub fn rotate_axis(self, axis: Self, angle: T) -> Self {
        let along = self.project_onto_normalized(axis);
        along + (self - along) * angle.cos() + axis.cross(self) * angle.sin()
    }

    /// A vector at right angles to this one, which must not be zero.
    pub fn any_orthogonal_vector(self) -> Self {
        self.cross(if self.x.abs() > self.y.abs() { Self::Y } else { Self::X })
    }

    /// A direction at right angles to this one. Both have a length of one.
    pub fn any_orthonormal_vector(self) -> Self {
        self.any_orthonormal_pair().1
    }

    /// Two directions that make a right-handed basis with this one, whose length is one. They are
    /// those of Duff and others, "Building an Orthonormal Basis, Revisited".
    pub fn any_orthonormal_pair(self) -> (Self, Self) {
        let pole = Self::Z * T::ONE.copysign(self.z);
        // `X` and `Y`, mirrored in the plane that takes the nearer pole to minus this direction.
        let between = self + pole;
        let mirrored = |axis: Self| axis - between * (between.dot(axis) / between.z.abs());
        (mirrored(Self::X), mirrored(Self::Y) * pole.z)
    }

    /// The point that a homogeneous vector stands for.
    pub fn from_homogeneous(point: Vector4<T>) -> Self {
        point.truncate() / point.w
    }

    /// This point, with a `w` of one.
    pub fn to_homogeneous(self) -> Vector4<T> {
        self.extend(T::ONE)
    }
}
