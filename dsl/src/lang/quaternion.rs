//! Rotations as quaternions, with the names and meanings that glam gives them.

use std::ops::{Add, Div, Mul, MulAssign, Neg, Sub};

use wgweave_macros::{function, library};

use super::{Float, KernelValue, Matrix3, Matrix4, Vector3, Vector4};

/// A rotation, if its length is one. Angles are radians, and `a * b` rotates by `b` first.
#[derive(Clone, Copy, Debug, KernelValue)]
// After ours, where the derive sees it without reading this file.
#[derive(PartialEq)]
#[allow(missing_docs)]
#[repr(C)]
pub struct Quaternion<T> {
    pub x: T,
    pub y: T,
    pub z: T,
    pub w: T,
}

/// A quaternion of `f32`s.
pub type Quat = Quaternion<f32>;
/// A quaternion of `f64`s.
pub type DQuat = Quaternion<f64>;

// SAFETY: the struct is `repr(C)`, and its fields are all `T`s, so it has no padding.
unsafe impl<T: bytemuck::Zeroable> bytemuck::Zeroable for Quaternion<T> {}
// SAFETY: the struct is `repr(C)`, and its fields are all `T`s, so it has no padding.
unsafe impl<T: bytemuck::Pod> bytemuck::Pod for Quaternion<T> {}

/// The axes of three rotations, each about an axis as the ones before have turned it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, KernelValue)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum EulerRot {
    XYZ,
    XZY,
    /// Yaw, pitch and roll.
    #[default]
    YXZ,
    YZX,
    ZXY,
    ZYX,
}

impl<T: Float> Quaternion<T> {
    /// No rotation.
    pub const IDENTITY: Self = Self { x: T::ZERO, y: T::ZERO, z: T::ZERO, w: T::ONE };
    /// NaN everywhere.
    pub const NAN: Self = Self { x: T::NAN, y: T::NAN, z: T::NAN, w: T::NAN };
}

impl<T: Float> Default for Quaternion<T> {
    fn default() -> Self {
        Self::IDENTITY
    }
}

#[library]
impl<T: Float> Quaternion<T> {
    /// One of these components.
    pub const fn from_xyzw(x: T, y: T, z: T, w: T) -> Self {
        Self { x, y, z, w }
    }

    /// One of these components, with `w` last.
    pub const fn from_array(components: [T; 4]) -> Self {
        let [x, y, z, w] = components;
        Self { x, y, z, w }
    }

    /// One of these components.
    pub const fn from_vec4(components: Vector4<T>) -> Self {
        Self::from_array(components.to_array())
    }

    /// Its components, with `w` last.
    pub const fn to_array(self) -> [T; 4] {
        [self.x, self.y, self.z, self.w]
    }

    /// Its vector part.
    pub const fn xyz(self) -> Vector3<T> {
        Vector3::new(self.x, self.y, self.z)
    }

    const fn to_vec4(self) -> Vector4<T> {
        Vector4::new(self.x, self.y, self.z, self.w)
    }

    /// A rotation about an `axis` whose length is one.
    pub fn from_axis_angle(axis: Vector3<T>, angle: T) -> Self {
        let half = angle * T::from_f32(0.5);
        Self::from_vec4((axis * half.sin()).extend(half.cos()))
    }

    /// A rotation about `axis`, by its length.
    pub fn from_scaled_axis(axis: Vector3<T>) -> Self {
        let (direction, angle) = axis.normalize_and_length();
        Self::from_axis_angle(direction, angle)
    }

    /// A rotation about `X`.
    pub fn from_rotation_x(angle: T) -> Self {
        Self::from_axis_angle(Vector3::X, angle)
    }

    /// A rotation about `Y`.
    pub fn from_rotation_y(angle: T) -> Self {
        Self::from_axis_angle(Vector3::Y, angle)
    }

    /// A rotation about `Z`.
    pub fn from_rotation_z(angle: T) -> Self {
        Self::from_axis_angle(Vector3::Z, angle)
    }

    /// Three rotations, about the axes of `order`.
    pub fn from_euler(order: EulerRot, first: T, second: T, third: T) -> Self {
        let [x, y, z] = Vector3::<T>::AXES;
        let [a, b, c] = match order {
            EulerRot::XYZ => [x, y, z],
            EulerRot::XZY => [x, z, y],
            EulerRot::YXZ => [y, x, z],
            EulerRot::YZX => [y, z, x],
            EulerRot::ZXY => [z, x, y],
            EulerRot::ZYX => [z, y, x],
        };
        Self::from_axis_angle(a, first)
            * Self::from_axis_angle(b, second)
            * Self::from_axis_angle(c, third)
    }

    /// The rotation that takes `X`, `Y` and `Z` to these.
    pub fn from_rotation_axes(x: Vector3<T>, y: Vector3<T>, z: Vector3<T>) -> Self {
        // Each is the quaternion times four times one of its components, and the largest is the most exact.
        let (sum, difference) = (
            Vector3::new(y.z + z.y, z.x + x.z, x.y + y.x),
            Vector3::new(y.z - z.y, z.x - x.z, x.y - y.x),
        );
        let scaled = [
            Vector4::new(T::ONE + x.x - y.y - z.z, sum.z, sum.y, difference.x),
            Vector4::new(sum.z, T::ONE - x.x + y.y - z.z, sum.x, difference.y),
            Vector4::new(sum.y, sum.x, T::ONE - x.x - y.y + z.z, difference.z),
            difference.extend(T::ONE + x.x + y.y + z.z),
        ];
        let largest =
            Vector4::new(scaled[0].x, scaled[1].y, scaled[2].z, scaled[3].w).max_position();
        Self::from_vec4(scaled[largest].normalize())
    }

    /// The smallest rotation that takes one direction to another. Both have a length of one.
    pub fn from_rotation_arc(from: Vector3<T>, to: Vector3<T>) -> Self {
        let w = T::ONE + from.dot(to);
        if w < T::EPSILON + T::EPSILON {
            return Self::from_vec4(from.any_orthonormal_vector().extend(T::ZERO));
        }
        Self::from_vec4(from.cross(to).extend(w).normalize())
    }

    /// Its axis, whose length is one, and its angle.
    pub fn to_axis_angle(self) -> (Vector3<T>, T) {
        let (axis, sine) = self.xyz().normalize_and_length();
        let half = if sine == T::ZERO { T::ZERO } else { sine.atan2(self.w) };
        (axis, half + half)
    }

    /// Its axis, with its angle as the length.
    pub fn to_scaled_axis(self) -> Vector3<T> {
        let (axis, angle) = self.to_axis_angle();
        axis * angle
    }

    /// Itself, with the opposite vector part.
    pub fn conjugate(self) -> Self {
        Self::from_vec4((-self.xyz()).extend(self.w))
    }

    /// The rotation that undoes this one.
    pub fn inverse(self) -> Self {
        self.conjugate()
    }

    /// The dot product of the components.
    pub fn dot(self, other: Self) -> T {
        self.to_vec4().dot(other.to_vec4())
    }

    /// Its Euclidean length.
    pub fn length(self) -> T {
        self.to_vec4().length()
    }

    /// The square of its length.
    pub fn length_squared(self) -> T {
        self.dot(self)
    }

    /// One over its length.
    pub fn length_recip(self) -> T {
        self.length().recip()
    }

    /// Itself, with a length of one. It must not be zero.
    pub fn normalize(self) -> Self {
        Self::from_vec4(self.to_vec4().normalize())
    }

    /// Whether every component is neither NaN nor infinite.
    pub fn is_finite(self) -> bool {
        self.to_vec4().is_finite()
    }

    /// Whether any component is NaN.
    pub fn is_nan(self) -> bool {
        self.to_vec4().is_nan()
    }

    /// Whether its length is one, within 1e-4.
    pub fn is_normalized(self) -> bool {
        self.to_vec4().is_normalized()
    }

    /// Whether no component differs from the other's by more than `tolerance`.
    pub fn abs_diff_eq(self, other: Self, tolerance: T) -> bool {
        self.to_vec4().abs_diff_eq(other.to_vec4(), tolerance)
    }

    /// The angle of the smallest rotation from this one to `other`.
    pub fn angle_between(self, other: Self) -> T {
        let between = self.conjugate() * other;
        let half = between.xyz().length().atan2(between.w.abs());
        half + half
    }

    /// The rotation that is about this fraction of the way to `end`. It is cheaper than `slerp`.
    pub fn lerp(self, end: Self, fraction: T) -> Self {
        let end = if self.dot(end) < T::ZERO { -end } else { end };
        Self::from_vec4(self.to_vec4().lerp(end.to_vec4(), fraction).normalize())
    }

    /// The rotation that is this fraction of the way to `end`, by the shorter way and at a steady rate.
    pub fn slerp(self, end: Self, fraction: T) -> Self {
        let between = self.conjugate() * end;
        let shorter = if between.w < T::ZERO { -between } else { between };
        self * Self::from_scaled_axis(shorter.to_scaled_axis() * fraction)
    }

    /// `vector`, rotated.
    pub fn mul_vec3(self, vector: Vector3<T>) -> Vector3<T> {
        let turned = self.xyz().cross(vector + vector);
        vector + turned * self.w + self.xyz().cross(turned)
    }

    /// The rotation by `other`, and then by this one.
    pub fn mul_quat(self, other: Self) -> Self {
        let (a, b) = (self.xyz(), other.xyz());
        Self::from_vec4((b * self.w + a * other.w + a.cross(b)).extend(self.w * other.w - a.dot(b)))
    }

    /// The same quaternion, of `f32`.
    pub fn as_quat(self) -> Quaternion<f32> {
        Quaternion::from_vec4(self.to_vec4().as_vec4())
    }

    /// The same quaternion, of `f64`.
    pub fn as_dquat(self) -> Quaternion<f64> {
        Quaternion::from_vec4(self.to_vec4().as_dvec4())
    }
}

#[library(not_in_builder)]
impl<T: Float> Quaternion<T> {
    /// The rotation that a matrix is.
    pub fn from_mat3(matrix: &Matrix3<T>) -> Self {
        Self::from_rotation_axes(matrix.x_axis, matrix.y_axis, matrix.z_axis)
    }

    /// The rotation of a transform that has no scale.
    pub fn from_mat4(matrix: &Matrix4<T>) -> Self {
        Self::from_mat3(&Matrix3::from_mat4(*matrix))
    }
}

macro_rules! operators {
    ($($op:ident $method:ident $rhs:ty => $output:ty, |$a:ident, $b:ident| $result:expr;)*) => {$(
        #[function]
        impl<T: Float> $op<$rhs> for Quaternion<T> {
            type Output = $output;

            fn $method(self, $b: $rhs) -> $output {
                let $a = self;
                $result
            }
        }
    )*};
}

operators! {
    Mul mul Quaternion<T> => Self, |a, b| a.mul_quat(b);
    Mul mul Vector3<T> => Vector3<T>, |a, b| a.mul_vec3(b);
    Add add Quaternion<T> => Self, |a, b| Self::from_vec4(a.to_vec4() + b.to_vec4());
    Sub sub Quaternion<T> => Self, |a, b| Self::from_vec4(a.to_vec4() - b.to_vec4());
    Mul mul T => Self, |a, b| Self::from_vec4(a.to_vec4() * b);
    Div div T => Self, |a, b| Self::from_vec4(a.to_vec4() / b);
}

#[function]
impl<T: Float> MulAssign for Quaternion<T> {
    fn mul_assign(&mut self, other: Self) {
        *self = self.mul_quat(other);
    }
}

#[function]
impl<T: Float> Neg for Quaternion<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::from_vec4(-self.to_vec4())
    }
}

#[library]
impl<T: Float> Matrix3<T> {
    /// The matrix of a rotation.
    pub fn from_quat(rotation: Quaternion<T>) -> Self {
        let [x, y, z] = Vector3::<T>::AXES.map(|axis| rotation * axis);
        Self::from_cols(x, y, z)
    }

    /// Three rotations, about the axes of `order`.
    pub fn from_euler(order: EulerRot, first: T, second: T, third: T) -> Self {
        Self::from_quat(Quaternion::from_euler(order, first, second, third))
    }
}

#[library]
impl<T: Float> Matrix4<T> {
    /// The matrix of a rotation.
    pub fn from_quat(rotation: Quaternion<T>) -> Self {
        Self::from_mat3(Matrix3::from_quat(rotation))
    }

    /// Three rotations, about the axes of `order`.
    pub fn from_euler(order: EulerRot, first: T, second: T, third: T) -> Self {
        Self::from_mat3(Matrix3::from_euler(order, first, second, third))
    }

    /// A rotation, and then a translation.
    pub fn from_rotation_translation(rotation: Quaternion<T>, translation: Vector3<T>) -> Self {
        Self::from_mat3_translation(Matrix3::from_quat(rotation), translation)
    }

    /// A scale, then a rotation, then a translation.
    pub fn from_scale_rotation_translation(
        scale: Vector3<T>,
        rotation: Quaternion<T>,
        translation: Vector3<T>,
    ) -> Self {
        Self::from_mat3_translation(
            Matrix3::from_quat(rotation) * Matrix3::from_diagonal(scale),
            translation,
        )
    }
}
