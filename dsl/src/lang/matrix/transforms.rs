//! Matrices that rotate, scale and translate. Angles are radians, and rotations are right-handed.

use wgweave_macros::library;

use super::{Matrix2, Matrix3, Matrix4};
use crate::lang::{Float, Vector2, Vector3, Vector4};

#[library]
impl<T: Float> Matrix2<T> {
    /// A rotation.
    pub fn from_angle(angle: T) -> Self {
        let x_axis = Vector2::from_angle(angle);
        Self::from_cols(x_axis, x_axis.perp())
    }

    /// A scale, and then a rotation.
    pub fn from_scale_angle(scale: Vector2<T>, angle: T) -> Self {
        let rotation = Self::from_angle(angle);
        Self::from_cols(rotation.x_axis * scale.x, rotation.y_axis * scale.y)
    }

    /// Its first two rows and columns.
    pub fn from_mat3(matrix: Matrix3<T>) -> Self {
        Self::from_cols(matrix.x_axis.xy(), matrix.y_axis.xy())
    }
}

#[library]
impl<T: Float> Matrix3<T> {
    /// A rotation about `X`.
    pub fn from_rotation_x(angle: T) -> Self {
        let y_axis = Vector2::from_angle(angle);
        Self::from_cols(
            Vector3::X,
            y_axis.extend(T::ZERO).zxy(),
            y_axis.perp().extend(T::ZERO).zxy(),
        )
    }

    /// A rotation about `Y`.
    pub fn from_rotation_y(angle: T) -> Self {
        let z_axis = Vector2::from_angle(angle);
        Self::from_cols(
            z_axis.perp().extend(T::ZERO).yzx(),
            Vector3::Y,
            z_axis.extend(T::ZERO).yzx(),
        )
    }

    /// A rotation about `Z`.
    pub fn from_rotation_z(angle: T) -> Self {
        Self::from_mat2(Matrix2::from_angle(angle))
    }

    /// A rotation about an `axis` whose length is one.
    pub fn from_axis_angle(axis: Vector3<T>, angle: T) -> Self {
        let [x, y, z] = Vector3::<T>::AXES.map(|it| it.rotate_axis(axis, angle));
        Self::from_cols(x, y, z)
    }

    /// Its first three rows and columns.
    pub fn from_mat4(matrix: Matrix4<T>) -> Self {
        Self::from_cols(matrix.x_axis.xyz(), matrix.y_axis.xyz(), matrix.z_axis.xyz())
    }

    /// A transform of the plane, with no translation.
    pub fn from_mat2(matrix: Matrix2<T>) -> Self {
        Self::from_cols(matrix.x_axis.extend(T::ZERO), matrix.y_axis.extend(T::ZERO), Vector3::Z)
    }

    /// A translation of the plane.
    pub fn from_translation(translation: Vector2<T>) -> Self {
        Self { z_axis: translation.extend(T::ONE), ..Self::IDENTITY }
    }

    /// A rotation of the plane.
    pub fn from_angle(angle: T) -> Self {
        Self::from_rotation_z(angle)
    }

    /// A scale of the plane.
    pub fn from_scale(scale: Vector2<T>) -> Self {
        Self::from_diagonal(scale.extend(T::ONE))
    }

    /// A scale of the plane, then a rotation, then a translation.
    pub fn from_scale_angle_translation(
        scale: Vector2<T>,
        angle: T,
        translation: Vector2<T>,
    ) -> Self {
        Self {
            z_axis: translation.extend(T::ONE),
            ..Self::from_mat2(Matrix2::from_scale_angle(scale, angle))
        }
    }

    /// A point of the plane, transformed and translated.
    pub fn transform_point2(self, point: Vector2<T>) -> Vector2<T> {
        self.transform_vector2(point) + self.z_axis.xy()
    }

    /// A vector of the plane, transformed and not translated.
    pub fn transform_vector2(self, vector: Vector2<T>) -> Vector2<T> {
        Matrix2::from_mat3(self) * vector
    }
}

#[library]
impl<T: Float> Matrix4<T> {
    /// A transform, and then a translation.
    pub fn from_mat3_translation(matrix: Matrix3<T>, translation: Vector3<T>) -> Self {
        let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|it| it.extend(T::ZERO));
        Self::from_cols(x, y, z, translation.extend(T::ONE))
    }

    /// A transform with no translation.
    pub fn from_mat3(matrix: Matrix3<T>) -> Self {
        Self::from_mat3_translation(matrix, Vector3::ZERO)
    }

    /// A translation.
    pub fn from_translation(translation: Vector3<T>) -> Self {
        Self { w_axis: translation.extend(T::ONE), ..Self::IDENTITY }
    }

    /// A scale.
    pub fn from_scale(scale: Vector3<T>) -> Self {
        Self::from_diagonal(scale.extend(T::ONE))
    }

    /// A rotation about `X`.
    pub fn from_rotation_x(angle: T) -> Self {
        Self::from_mat3(Matrix3::from_rotation_x(angle))
    }

    /// A rotation about `Y`.
    pub fn from_rotation_y(angle: T) -> Self {
        Self::from_mat3(Matrix3::from_rotation_y(angle))
    }

    /// A rotation about `Z`.
    pub fn from_rotation_z(angle: T) -> Self {
        Self::from_mat3(Matrix3::from_rotation_z(angle))
    }

    /// A rotation about an `axis` whose length is one.
    pub fn from_axis_angle(axis: Vector3<T>, angle: T) -> Self {
        Self::from_mat3(Matrix3::from_axis_angle(axis, angle))
    }

    /// A point, transformed and translated. The last row must be that of the identity.
    pub fn transform_point3(self, point: Vector3<T>) -> Vector3<T> {
        self.transform_vector3(point) + self.w_axis.xyz()
    }

    /// A vector, transformed and not translated.
    pub fn transform_vector3(self, vector: Vector3<T>) -> Vector3<T> {
        Matrix3::from_mat4(self) * vector
    }

    /// A point, transformed and then divided by its `w`, as a perspective needs.
    pub fn project_point3(self, point: Vector3<T>) -> Vector3<T> {
        let projected: Vector4<T> = self * point.to_homogeneous();
        Vector3::from_homogeneous(projected)
    }
}
