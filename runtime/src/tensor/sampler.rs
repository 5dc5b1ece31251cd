//! How existing WGSL reads a texture between its texels.

use wgweave_dsl::__private::{Edge, Sampling};

/// The argument for a `sampler` of [existing WGSL](crate::Kernel::from_wgsl). It is a plain value,
/// which serves on any device: `Sampler::LINEAR.repeating()`.
///
/// Beyond a texture it finds the texels of the edge, unless it is told otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler(pub(crate) Sampling);

impl Sampler {
    /// Blends the nearest texels.
    pub const LINEAR: Self = Self(Sampling::linear(Edge::Clamp));
    /// Takes the nearest texel.
    pub const NEAREST: Self = Self(Sampling { blends: false, ..Self::LINEAR.0 });

    /// The texture repeats beyond its edges.
    #[must_use]
    pub const fn repeating(self) -> Self {
        Self(Sampling { edge: Edge::Repeat, ..self.0 })
    }

    /// The texture repeats beyond its edges, and is mirrored each time.
    #[must_use]
    pub const fn mirrored(self) -> Self {
        Self(Sampling { edge: Edge::Mirror, ..self.0 })
    }

    /// For a `sampler_comparison`.
    #[must_use]
    pub const fn comparing(self, function: wgpu::CompareFunction) -> Self {
        Self(Sampling { comparison: Some(function as u8), ..self.0 })
    }
}
