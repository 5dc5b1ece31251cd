//! How textures store their texels.

use std::fmt::Debug;

use half::f16;
use wgweave_ir::TextureFormat;

use super::{IVec2, IVec4, KernelValue, UVec2, UVec4, Vec2, Vec4};

mod sealed {
    pub trait Sealed {}
}

/// How a texture stores its texels.
pub trait Format: sealed::Sealed + Copy + Debug + Send + Sync + 'static {
    /// A texel as the host uploads and reads it.
    type Pixel: bytemuck::Pod + Debug + Send + Sync;
    /// A texel as a kernel computes with it.
    type Texel: KernelValue;
    #[doc(hidden)]
    const FORMAT: TextureFormat;
    #[doc(hidden)]
    fn to_texel(pixel: Self::Pixel) -> Self::Texel;
    #[doc(hidden)]
    fn to_pixel(texel: Self::Texel) -> Self::Pixel;
}

/// A format of floats, which can be sampled between texels.
pub trait FloatFormat: Format {
    #[doc(hidden)]
    fn blend(a: Self::Texel, b: Self::Texel, fraction: f32) -> Self::Texel;
}

/// One channel as it is stored, of which a kernel sees a `T`.
trait Channel<T> {
    fn decode(self) -> T;
    fn encode(value: T) -> Self;
}

macro_rules! channels {
    ($($stored:ty => $read:ty: $decode:expr, $encode:expr;)*) => {$(
        impl Channel<$read> for $stored {
            fn decode(self) -> $read {
                $decode(self)
            }

            fn encode(value: $read) -> Self {
                $encode(value)
            }
        }
    )*};
}

channels! {
    u8 => f32: |x| f32::from(x) / 255.0, |x: f32| (x.clamp(0.0, 1.0) * 255.0 + 0.5).floor() as u8;
    i8 => f32: |x| (f32::from(x) / 127.0).max(-1.0), |x: f32| (x.clamp(-1.0, 1.0) * 127.0 + 0.5).floor() as i8;
    f16 => f32: f32::from, f16::from_f32;
    u8 => u32: u32::from, |x: u32| x.min(u8::MAX.into()) as u8;
    u16 => u32: u32::from, |x: u32| x.min(u16::MAX.into()) as u16;
    i8 => i32: i32::from, |x: i32| x.clamp(i8::MIN.into(), i8::MAX.into()) as i8;
    i16 => i32: i32::from, |x: i32| x.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
    f32 => f32: f32::from, f32::from;
    u32 => u32: u32::from, u32::from;
    i32 => i32: i32::from, i32::from;
}

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident: $pixel:ty => $texel:ty $(, $each:ident)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        impl sealed::Sealed for $name {}

        impl Format for $name {
            type Pixel = $pixel;
            type Texel = $texel;
            const FORMAT: TextureFormat = TextureFormat::$name;

            fn to_texel(pixel: $pixel) -> $texel {
                formats!(@decode pixel $($each)?)
            }

            fn to_pixel(texel: $texel) -> $pixel {
                formats!(@encode texel $($each)?)
            }
        }
    )*};
    (@decode $pixel:ident) => { Channel::decode($pixel) };
    (@decode $pixel:ident each) => { Self::Texel::from_array($pixel.map(Channel::decode)) };
    (@encode $texel:ident) => { Channel::encode($texel) };
    (@encode $texel:ident each) => { $texel.to_array().map(Channel::encode) };
}

formats! {
    /// One byte, which kernels see as a float from 0 to 1. Not every GPU can store to it.
    R8Unorm: u8 => f32;
    /// Two bytes, which kernels see as floats from 0 to 1. Not every GPU can store to it.
    Rg8Unorm: [u8; 2] => Vec2, each;
    /// Four bytes, which kernels see as floats from 0 to 1.
    Rgba8Unorm: [u8; 4] => Vec4, each;
    /// Four signed bytes, which kernels see as floats from −1 to 1.
    Rgba8Snorm: [i8; 4] => Vec4, each;
    /// Four `u8`s, which kernels see as `u32`s.
    Rgba8Uint: [u8; 4] => UVec4, each;
    /// Four `i8`s, which kernels see as `i32`s.
    Rgba8Sint: [i8; 4] => IVec4, each;
    /// One `f16`, which kernels see as an `f32`. Not every GPU can store to it.
    R16Float: f16 => f32;
    /// Two `f16`s, which kernels see as `f32`s. Not every GPU can store to it.
    Rg16Float: [f16; 2] => Vec2, each;
    /// Four `f16`s, which kernels see as `f32`s on any device.
    Rgba16Float: [f16; 4] => Vec4, each;
    /// Four `u16`s, which kernels see as `u32`s.
    Rgba16Uint: [u16; 4] => UVec4, each;
    /// Four `i16`s, which kernels see as `i32`s.
    Rgba16Sint: [i16; 4] => IVec4, each;
    /// One `f32`.
    R32Float: f32 => f32;
    /// One `u32`.
    R32Uint: u32 => u32;
    /// One `i32`.
    R32Sint: i32 => i32;
    /// Two `f32`s.
    Rg32Float: [f32; 2] => Vec2, each;
    /// Two `u32`s.
    Rg32Uint: [u32; 2] => UVec2, each;
    /// Two `i32`s.
    Rg32Sint: [i32; 2] => IVec2, each;
    /// Four `f32`s.
    Rgba32Float: [f32; 4] => Vec4, each;
    /// Four `u32`s.
    Rgba32Uint: [u32; 4] => UVec4, each;
    /// Four `i32`s.
    Rgba32Sint: [i32; 4] => IVec4, each;
}

macro_rules! float_formats {
    ($($name:ident)*) => {$(
        impl FloatFormat for $name {
            fn blend(a: Self::Texel, b: Self::Texel, fraction: f32) -> Self::Texel {
                a * (1.0 - fraction) + b * fraction
            }
        }
    )*};
}
float_formats!(R8Unorm Rg8Unorm Rgba8Unorm Rgba8Snorm R16Float Rg16Float Rgba16Float R32Float Rg32Float Rgba32Float);
