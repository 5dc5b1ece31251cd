//! Conversions to and from glam's vectors and matrices.

use super::*;

macro_rules! conversions {
    ($($ours:ty, $theirs:ident, $fields:tt;)*) => {$(
        conversions!(@one $ours, ::glam::$theirs, $fields);
        conversions!(@one ::glam::$theirs, $ours, $fields);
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
    Mat2, Mat2, [from_cols: x_axis y_axis];
    Mat3, Mat3, [from_cols: x_axis y_axis z_axis];
    Mat4, Mat4, [from_cols: x_axis y_axis z_axis w_axis];
    DMat2, DMat2, [from_cols: x_axis y_axis];
    DMat3, DMat3, [from_cols: x_axis y_axis z_axis];
    DMat4, DMat4, [from_cols: x_axis y_axis z_axis w_axis];
}
