//! Two-dimensional textures, as kernels see them. A launch passes a `Texture` for either kind.

use std::fmt::Debug;

use half::f16;
use wgweave_macros::library;

use super::math::{pack4x8_unorm, unpack4x8_unorm};
use super::{KernelValue, UVec2, Vec2, Vec4};
use wgweave_ir::TextureFormat;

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

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident: $pixel:ty => $texel:ty, $to_texel:expr, $to_pixel:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        impl sealed::Sealed for $name {}

        impl Format for $name {
            type Pixel = $pixel;
            type Texel = $texel;
            const FORMAT: TextureFormat = TextureFormat::$name;

            fn to_texel(pixel: $pixel) -> $texel {
                $to_texel(pixel)
            }

            fn to_pixel(texel: $texel) -> $pixel {
                $to_pixel(texel)
            }
        }
    )*};
}

formats! {
    /// Four bytes, which kernels see as floats from 0 to 1.
    Rgba8Unorm: [u8; 4] => Vec4,
        |bytes| unpack4x8_unorm(u32::from_le_bytes(bytes)), |texel| pack4x8_unorm(texel).to_le_bytes();
    /// Four `f16`s, which kernels see as `f32`s on any device.
    Rgba16Float: [f16; 4] => Vec4,
        |halves: [f16; 4]| halves.map(f32::from).into(), |texel: Vec4| texel.to_array().map(f16::from_f32);
    /// Four `f32`s.
    Rgba32Float: [f32; 4] => Vec4, Vec4::from, Vec4::to_array;
    /// One `f32`.
    R32Float: f32 => f32, f32::from, f32::from;
    /// One `u32`.
    R32Uint: u32 => u32, u32::from, u32::from;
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
float_formats!(Rgba8Unorm Rgba16Float Rgba32Float R32Float);

macro_rules! textures {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name<F: Format> {
            size: UVec2,
            pixels: Vec<F::Pixel>,
        }

        impl<F: Format> $name<F> {
            /// A texture on the host, for running a kernel as plain Rust. `pixel` takes x and y.
            pub fn from_fn([width, height]: [u32; 2], mut pixel: impl FnMut(u32, u32) -> F::Pixel) -> Self {
                let positions = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
                Self { size: UVec2::new(width, height), pixels: positions.map(|(x, y)| pixel(x, y)).collect() }
            }

            /// Its pixels on the host, row by row.
            pub fn pixels(&self) -> &[F::Pixel] {
                &self.pixels
            }

            fn position(&self, at: UVec2) -> usize {
                assert!(at.cmplt(self.size).all(), "{at} is outside a texture of size {}", self.size);
                at.y as usize * self.size.x as usize + at.x as usize
            }
        }

        #[library(builtin)]
        impl<F: Format> $name<F> {
            /// Its width and height.
            pub fn size(&self) -> UVec2 {
                self.size
            }
        }
    )*};
}

textures! {
    /// A texture that a kernel reads: `image: &SampledTexture<Rgba8Unorm>`.
    SampledTexture
    /// A texture that a kernel writes: `image: &mut StorageTexture<Rgba8Unorm>`.
    StorageTexture
}

#[library(builtin)]
impl<F: Format> SampledTexture<F> {
    /// The texel at `at`.
    pub fn load(&self, at: UVec2) -> F::Texel {
        F::to_texel(self.pixels[self.position(at)])
    }
}

#[library(builtin)]
impl<F: FloatFormat> SampledTexture<F> {
    /// A blend of the four texels nearest to `uv`, which runs from 0 to 1 across the texture. The
    /// edge extends beyond that. GPUs weigh the texels to about 8 bits.
    pub fn sample(&self, uv: Vec2) -> F::Texel {
        self.bilinear(uv, |at, len| at.clamp(0, len - 1))
    }

    /// As `sample`, where the texture repeats beyond its edges.
    pub fn sample_repeating(&self, uv: Vec2) -> F::Texel {
        self.bilinear(uv, i32::rem_euclid)
    }
}

impl<F: FloatFormat> SampledTexture<F> {
    fn bilinear(&self, uv: Vec2, wrap: fn(i32, i32) -> i32) -> F::Texel {
        let at = uv * self.size.cast::<f32>() - 0.5;
        let (corner, fraction, size) =
            (at.floor().cast::<i32>(), at - at.floor(), self.size.cast::<i32>());
        let texel = |x, y| self.load(UVec2::new(wrap(x, size.x) as u32, wrap(y, size.y) as u32));
        let row = |y| F::blend(texel(corner.x, y), texel(corner.x + 1, y), fraction.x);
        F::blend(row(corner.y), row(corner.y + 1), fraction.y)
    }
}

#[library(builtin)]
impl<F: Format> StorageTexture<F> {
    /// Sets the texel at `at`.
    pub fn store(&mut self, at: UVec2, texel: F::Texel) {
        let position = self.position(at);
        self.pixels[position] = F::to_pixel(texel);
    }
}
