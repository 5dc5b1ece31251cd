//! glam's vectors, matrices and quaternions: conversions to and from ours, and tensors of them.

use super::encoding::{Sink, Source};
use super::placement::Placed;
use super::*;

/// A kernel sees one of glam's types as ours.
macro_rules! kernel_values {
    ($ours:ty, $theirs:ty) => {
        #[diagnostic::do_not_recommend]
        impl KernelType for $theirs {
            fn kernel_type() -> wgweave_ir::Type {
                <$ours>::kernel_type()
            }

            fn zero_value() -> Self {
                <$ours>::zero_value().into()
            }
        }

        #[diagnostic::do_not_recommend]
        impl KernelValue for $theirs {
            // SAFETY: glam's type has the same numbers in the same order. One with padding is larger.
            const PLACED: Placed<Self> = unsafe { Placed::like(<$ours>::PLACED) };

            #[inline]
            fn flatten(&self, sink: &mut impl Sink) {
                <$ours>::from(*self).flatten(sink);
            }

            #[inline]
            fn unflatten(source: &mut impl Source) -> Option<Self> {
                <$ours>::unflatten(source).map(Self::from)
            }
        }
    };
}

/// A matrix has no such view, so that rustc can still infer a tensor's type from its buffer's.
macro_rules! views {
    ($($ours:ty: $($theirs:ident)*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl ViewOf<::glam::$theirs> for $ours {}
    )*)*};
}

macro_rules! conversions {
    ($($ours:ty, $theirs:ident, $fields:tt;)*) => {$(
        conversions!(@one $ours, ::glam::$theirs, $fields);
        conversions!(@one ::glam::$theirs, $ours, $fields);
        kernel_values!($ours, ::glam::$theirs);
    )*};
    (@one $from:ty, $to:ty, $make:tt) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                conversions!(@make value $make)
            }
        }
    };
    (@make $value:ident [$make:ident: $($field:ident)*]) => {
        Self::$make($($value.$field.into()),*)
    };
}

macro_rules! by_size {
    ($($ty:ty: $two:ident $three:ident $four:ident;)*) => {$(
        conversions! {
            Vector2<$ty>, $two, [new: x y];
            Vector3<$ty>, $three, [new: x y z];
            Vector4<$ty>, $four, [new: x y z w];
        }
        views! { Vector2<$ty>: $two; Vector3<$ty>: $three; Vector4<$ty>: $four; }
    )*};
}

by_size! {
    f32: Vec2 Vec3 Vec4;
    f64: DVec2 DVec3 DVec4;
    i32: IVec2 IVec3 IVec4;
    u32: UVec2 UVec3 UVec4;
    i64: I64Vec2 I64Vec3 I64Vec4;
    u64: U64Vec2 U64Vec3 U64Vec4;
    bool: BVec2 BVec3 BVec4;
}

conversions! {
    Vec3, Vec3A, [new: x y z];
    Quat, Quat, [from_xyzw: x y z w];
    DQuat, DQuat, [from_xyzw: x y z w];
    Mat2, Mat2, [from_cols: x_axis y_axis];
    Mat3, Mat3, [from_cols: x_axis y_axis z_axis];
    Mat4, Mat4, [from_cols: x_axis y_axis z_axis w_axis];
    DMat2, DMat2, [from_cols: x_axis y_axis];
    DMat3, DMat3, [from_cols: x_axis y_axis z_axis];
    DMat4, DMat4, [from_cols: x_axis y_axis z_axis w_axis];
}

views! { Vec3: Vec3A; Quat: Quat; DQuat: DQuat; }
