//! Lets one kernel take a buffer of floats by ones or by fours. Fours are what it takes to reach a
//! GPU's bandwidth, and need rows whose length is a multiple of four.

use wgweave::prelude::*;

use crate::element::Single;

/// `T` or `Vector4<T>`.
#[function]
pub trait Pack: KernelValue {
    const WIDTH: usize;

    /// Only the first `WIDTH` components count.
    fn widen(self) -> Vec4;

    fn narrow(values: Vec4) -> Self;
}

#[function]
impl<T: Single> Pack for T {
    const WIDTH: usize = 1;

    fn widen(self) -> Vec4 {
        Vec4::splat(self.to_f32())
    }

    fn narrow(values: Vec4) -> Self {
        T::from_f32(values.x)
    }
}

#[function]
impl<T: Single> Pack for Vector4<T> {
    const WIDTH: usize = 4;

    fn widen(self) -> Vec4 {
        self.cast::<f32>()
    }

    fn narrow(values: Vec4) -> Self {
        values.cast::<T>()
    }
}

/// `kernel::<..>::kernel(..)`, with one more generic argument for each `type: width`.
macro_rules! packed {
    ($kernel:ident<$($chosen:ty),*>($($argument:expr),*)) => {
        $kernel::<$($chosen),*>::kernel($($argument),*)
    };
    ($kernel:ident<$($chosen:ty),*> $arguments:tt, $ty:ty: $width:expr $(, $($rest:tt)*)?) => {
        match $width {
            4 => packed!($kernel<$($chosen,)* Vector4<$ty>> $arguments $(, $($rest)*)?),
            _ => packed!($kernel<$($chosen,)* $ty> $arguments $(, $($rest)*)?),
        }
    };
}
pub(crate) use packed;

/// The four elements from `at` on, of packs of `width`. `room` is how many are left in the row from
/// there: at least one, and at least four if the width is. Zeros stand for what lies past it.
#[function]
pub fn load_quad(width: usize, pack: impl Fn(usize) -> Vec4, at: usize, room: usize) -> Vec4 {
    if width == 4 {
        return pack(at / 4);
    }
    Vec4::from_array([0, 1, 2, 3].map(|k: usize| {
        let value = pack(at + (room - 1).min(k)).x;
        if room > k { value } else { 0.0 }
    }))
}

/// As `load_quad`.
#[function]
pub fn store_quad<P: Pack>(out: &mut [P], at: usize, room: usize, quad: Vec4) {
    if P::WIDTH == 4 {
        out[at / 4] = P::narrow(quad);
        return;
    }
    #[unroll]
    for k in 0..4 {
        if room > k {
            out[at + k] = P::narrow(Vec4::splat(quad[k]));
        }
    }
}
