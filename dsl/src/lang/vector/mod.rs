//! Vectors of two, three and four scalars, with the names and meanings that glam gives them.
//!
//! - `methods`: making one, and what it does to each component.
//! - `geometry`: lengths, directions and rotations.
//! - `operators`: Rust's operators, component by component.

mod geometry;
mod methods;
mod operators;

use std::fmt;
use std::ops::{Index, IndexMut};

use half::f16;

use super::encoding::{Sink, Source, read_part, write_part};
use super::placement::Placed;
use super::{Float, KernelType, KernelValue, Numeric, Scalar, Signed, ViewOf};
use crate::lang::operators::{Arithmetic, Convertible, Equatable};
use wgweave_ir::Type;

/// `T`, once for each axis.
macro_rules! same {
    ($axis:ident $ty:ty) => {
        $ty
    };
}

macro_rules! vectors {
    ($($vector:ident $len:literal [$($axis:ident $unit:ident $opposite:ident $position:literal),*];)*) => {$(
        #[doc = concat!("A vector of ", $len, " scalars. A tensor of them has no padding.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        #[repr(C)]
        pub struct $vector<T> {
            $(pub $axis: T,)*
        }

        impl<T: Numeric> $vector<T> {
            /// All zeros.
            pub const ZERO: Self = Self::splat(T::ZERO);
            /// All ones.
            pub const ONE: Self = Self::splat(T::ONE);
            $(
                #[doc = concat!("One along `", stringify!($axis), "`.")]
                pub const $unit: Self = Self { $axis: T::ONE, ..Self::ZERO };
            )*
            /// One along each axis.
            pub const AXES: [Self; $len] = [$(Self::$unit),*];
            /// The least number, in every component.
            pub const MIN: Self = Self::splat(T::MIN);
            /// The greatest number, in every component.
            pub const MAX: Self = Self::splat(T::MAX);
        }

        impl<T: Signed> $vector<T> {
            /// Minus one in every component.
            pub const NEG_ONE: Self = Self::splat(T::MINUS_ONE);
            $(
                #[doc = concat!("Minus one along `", stringify!($axis), "`.")]
                pub const $opposite: Self = Self { $axis: T::MINUS_ONE, ..Self::ZERO };
            )*
        }

        impl<T: Float> $vector<T> {
            /// NaN in every component.
            pub const NAN: Self = Self::splat(T::NAN);
            /// Infinity in every component.
            pub const INFINITY: Self = Self::splat(T::INFINITY);
            /// Minus infinity in every component.
            pub const NEG_INFINITY: Self = Self::splat(T::NEG_INFINITY);
        }

        impl $vector<bool> {
            /// All false.
            pub const FALSE: Self = Self::splat(false);
            /// All true.
            pub const TRUE: Self = Self::splat(true);
        }

        // SAFETY: the struct is `repr(C)`, and its fields are all `T`s, so it has no padding.
        unsafe impl<T: bytemuck::Zeroable> bytemuck::Zeroable for $vector<T> {}
        // SAFETY: the struct is `repr(C)`, and its fields are all `T`s, so it has no padding.
        unsafe impl<T: bytemuck::Pod> bytemuck::Pod for $vector<T> {}

        impl<T: Scalar> From<($(same!($axis T)),*)> for $vector<T> {
            fn from(($($axis),*): ($(same!($axis T)),*)) -> Self {
                Self { $($axis),* }
            }
        }

        impl<T: Scalar> From<$vector<T>> for ($(same!($axis T)),*) {
            fn from(vector: $vector<T>) -> Self {
                ($(vector.$axis),*)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Scalar> KernelType for $vector<T> {
            fn kernel_type() -> Type {
                Type::Vector(T::TYPE.into(), $len)
            }

            fn zero_value() -> Self {
                Self::default()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Scalar> KernelValue for $vector<T> {
            // SAFETY: the struct is `repr(C)`, and its fields are that many `T`s.
            const PLACED: Placed<Self> = unsafe { Placed::vector(T::PLACED.extent(), $len) };

            #[inline]
            fn flatten(&self, sink: &mut impl Sink) {
                $(write_part(&self.$axis, sink);)*
            }

            #[inline]
            fn unflatten(source: &mut impl Source) -> Option<Self> {
                Some(Self { $($axis: read_part(source)?),* })
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Scalar> ViewOf<T> for $vector<T> {}
        #[diagnostic::do_not_recommend]
        impl<T> Arithmetic for $vector<T> {}
        #[diagnostic::do_not_recommend]
        impl<T> Equatable for $vector<T> {}
        #[diagnostic::do_not_recommend]
        impl<T: Scalar> Convertible for $vector<T> {}

        impl<T: Scalar> From<[T; $len]> for $vector<T> {
            fn from(components: [T; $len]) -> Self {
                Self::from_array(components)
            }
        }

        impl<T: Scalar> From<$vector<T>> for [T; $len] {
            fn from(vector: $vector<T>) -> Self {
                vector.to_array()
            }
        }

        impl<T> Index<usize> for $vector<T> {
            type Output = T;

            fn index(&self, index: usize) -> &T {
                [$(&self.$axis),*][index]
            }
        }

        impl<T> IndexMut<usize> for $vector<T> {
            fn index_mut(&mut self, index: usize) -> &mut T {
                match index {
                    $($position => &mut self.$axis,)*
                    _ => panic!("a vector of {} has no component {index}", $len),
                }
            }
        }

        impl<T: Scalar> fmt::Display for $vector<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                for (position, component) in self.to_array().iter().enumerate() {
                    f.write_str(if position == 0 { "[" } else { ", " })?;
                    fmt::Display::fmt(component, f)?;
                }
                f.write_str("]")
            }
        }
    )*};
}

vectors! {
    Vector2 2 [x X NEG_X 0, y Y NEG_Y 1];
    Vector3 3 [x X NEG_X 0, y Y NEG_Y 1, z Z NEG_Z 2];
    Vector4 4 [x X NEG_X 0, y Y NEG_Y 1, z Z NEG_Z 2, w W NEG_W 3];
}

impl<T: Scalar> From<(Vector2<T>, T)> for Vector3<T> {
    fn from((xy, z): (Vector2<T>, T)) -> Self {
        xy.extend(z)
    }
}

impl<T: Scalar> From<(Vector3<T>, T)> for Vector4<T> {
    fn from((xyz, w): (Vector3<T>, T)) -> Self {
        xyz.extend(w)
    }
}

macro_rules! aliases {
    ($($ty:ident: $two:ident $three:ident $four:ident;)*) => {$(
        #[doc = concat!("Two `", stringify!($ty), "`s.")]
        pub type $two = Vector2<$ty>;
        #[doc = concat!("Three `", stringify!($ty), "`s.")]
        pub type $three = Vector3<$ty>;
        #[doc = concat!("Four `", stringify!($ty), "`s.")]
        pub type $four = Vector4<$ty>;
    )*};
}

aliases! {
    f32: Vec2 Vec3 Vec4;
    i32: IVec2 IVec3 IVec4;
    u32: UVec2 UVec3 UVec4;
    f16: HVec2 HVec3 HVec4;
    f64: DVec2 DVec3 DVec4;
    bool: BVec2 BVec3 BVec4;
    i8: I8Vec2 I8Vec3 I8Vec4;
    u8: U8Vec2 U8Vec3 U8Vec4;
    i16: I16Vec2 I16Vec3 I16Vec4;
    u16: U16Vec2 U16Vec3 U16Vec4;
    i64: I64Vec2 I64Vec3 I64Vec4;
    u64: U64Vec2 U64Vec3 U64Vec4;
    isize: ISizeVec2 ISizeVec3 ISizeVec4;
    usize: USizeVec2 USizeVec3 USizeVec4;
}
