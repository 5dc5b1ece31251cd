//! Vectors of two, three and four scalars, with the names and meanings that glam gives them.
//!
//! - `methods`: what kernels can call.
//! - `operators`: Rust's operators, component by component.

mod methods;
mod operators;

use std::fmt;
use std::ops::{Index, IndexMut};

use half::f16;

use super::encoding::{Sink, Source, read_part, write_part};
use super::placement::Placed;
use super::{KernelType, KernelValue, Numeric, Scalar, ViewOf};
use crate::lang::operators::{Arithmetic, Equatable};
use wgweave_ir::Type;

macro_rules! vectors {
    ($($vector:ident $len:literal [$($axis:ident $unit:ident $position:literal),*];)*) => {$(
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
    Vector2 2 [x X 0, y Y 1];
    Vector3 3 [x X 0, y Y 1, z Z 2];
    Vector4 4 [x X 0, y Y 1, z Z 2, w W 3];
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
}
