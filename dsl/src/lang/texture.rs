//! Textures, as kernels see them. A launch passes a `Texture` for either kind.

use wgweave_macros::library;

use super::{FloatFormat, Format, UVec2, UVec3, Vec2, Vec3};

/// A texture on the host: row after row, and then layer after layer.
#[derive(Clone, Debug)]
struct Image<F: Format, const AXES: usize> {
    size: [u32; AXES],
    pixels: Vec<F::Pixel>,
}

impl<F: Format, const AXES: usize> Image<F, AXES> {
    fn from_fn(size: [u32; AXES], pixel: impl FnMut([u32; AXES]) -> F::Pixel) -> Self {
        let position = |mut index: usize| {
            size.map(|side| {
                let at = index % side as usize;
                index /= side as usize;
                at as u32
            })
        };
        let count = size.iter().map(|&side| side as usize).product();
        Self { size, pixels: (0..count).map(position).map(pixel).collect() }
    }

    fn index(&self, at: [u32; AXES]) -> usize {
        let axes = at.iter().zip(&self.size);
        assert!(
            axes.clone().all(|(at, side)| at < side),
            "{at:?} is outside a texture of size {:?}",
            self.size
        );
        axes.rev().fold(0, |index, (&at, &side)| index * side as usize + at as usize)
    }

    fn load(&self, at: [u32; AXES]) -> F::Texel {
        F::to_texel(self.pixels[self.index(at)])
    }

    fn store(&mut self, at: [u32; AXES], texel: F::Texel) {
        let index = self.index(at);
        self.pixels[index] = F::to_pixel(texel);
    }
}

impl<F: FloatFormat, const AXES: usize> Image<F, AXES> {
    fn sample(&self, uv: [f32; AXES], repeats: bool) -> F::Texel {
        self.blend(uv, repeats, [0; AXES], AXES)
    }

    /// Blends along the first `axes`. The others are as `texel` says.
    fn blend(
        &self,
        uv: [f32; AXES],
        repeats: bool,
        mut texel: [u32; AXES],
        axes: usize,
    ) -> F::Texel {
        let Some(axis) = axes.checked_sub(1) else { return self.load(texel) };
        let (side, at) = (self.size[axis] as i32, uv[axis] * self.size[axis] as f32 - 0.5);
        let [from, to] = [0, 1].map(|step| {
            let at = (at.floor() as i32).saturating_add(step);
            texel[axis] = if repeats { at.rem_euclid(side) } else { at.clamp(0, side - 1) } as u32;
            self.blend(uv, repeats, texel, axis)
        });
        F::blend(from, to, at - at.floor())
    }
}

macro_rules! texture {
    ($(#[$doc:meta])* $name:ident: $axes:literal $at:ident $($axis:ident: $ty:ty),*) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name<F: Format>(Image<F, $axes>);

        impl<F: Format> $name<F> {
            /// A texture on the host, for running a kernel as plain Rust. `pixel` takes each coordinate.
            pub fn from_fn(size: [u32; $axes], mut pixel: impl FnMut($($ty),*) -> F::Pixel) -> Self {
                Self(Image::from_fn(size, |[$($axis),*]| pixel($($axis),*)))
            }

            /// Its pixels on the host, row by row.
            pub fn pixels(&self) -> &[F::Pixel] {
                &self.0.pixels
            }
        }

        #[library(builtin)]
        impl<F: Format> $name<F> {
            /// Its width, its height and any depth.
            pub fn size(&self) -> $at {
                self.0.size.into()
            }

            /// The texel at `at`.
            pub fn load(&self, at: $at) -> F::Texel {
                self.0.load(at.to_array())
            }
        }
    };
}

macro_rules! sampled {
    ($($name:ident $uv:ident),*) => {$(
        #[library(builtin)]
        impl<F: FloatFormat> $name<F> {
            /// A blend of the texels nearest to `uv`, which runs from 0 to 1 across the texture. The
            /// edge extends beyond that. GPUs weigh the texels to about 8 bits.
            pub fn sample(&self, uv: $uv) -> F::Texel {
                self.0.sample(uv.to_array(), false)
            }

            /// As `sample`, where the texture repeats beyond its edges.
            pub fn sample_repeating(&self, uv: $uv) -> F::Texel {
                self.0.sample(uv.to_array(), true)
            }
        }
    )*};
}

macro_rules! stored {
    ($($name:ident $at:ident),*) => {$(
        #[library(builtin)]
        impl<F: Format> $name<F> {
            /// Sets the texel at `at`. A number beyond the format's range stops at its end.
            pub fn store(&mut self, at: $at, texel: F::Texel) {
                self.0.store(at.to_array(), texel);
            }
        }
    )*};
}

texture! {
    /// A texture that a kernel reads: `image: &SampledTexture<Rgba8Unorm>`.
    SampledTexture: 2 UVec2 x: u32, y: u32
}
texture! {
    /// A texture that a kernel writes, and may read too: `image: &mut StorageTexture<Rgba8Unorm>`.
    StorageTexture: 2 UVec2 x: u32, y: u32
}
texture! {
    /// As [`SampledTexture`], in three dimensions.
    SampledTexture3d: 3 UVec3 x: u32, y: u32, z: u32
}
texture! {
    /// As [`StorageTexture`], in three dimensions.
    StorageTexture3d: 3 UVec3 x: u32, y: u32, z: u32
}
sampled!(SampledTexture Vec2, SampledTexture3d Vec3);
stored!(StorageTexture UVec2, StorageTexture3d UVec3);
