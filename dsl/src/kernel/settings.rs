//! The arguments that choose a variant of a kernel from existing WGSL.

use std::collections::BTreeMap;

use wgweave_ir::{Edge, Literal, TextureFormat};

use super::layout::Sampling;
use crate::wgsl::import::Resources;

/// What a launch passes that the shader is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Setting {
    Override(Literal),
    Sampler(Sampling),
    /// That of a texture, which WGSL's type may leave open.
    Format(TextureFormat),
}

/// By the name of each binding.
pub type Settings = BTreeMap<String, Setting>;

/// Until a launch gives a sampler, it counts as one that blends and clamps.
pub(super) fn sampling(settings: &Settings, sampler: &str) -> Sampling {
    match settings.get(sampler) {
        Some(Setting::Sampler(sampling)) => *sampling,
        _ => Sampling::linear(Edge::Clamp),
    }
}

impl Resources for Settings {
    fn format(&self, texture: &str) -> Option<TextureFormat> {
        if let Setting::Format(format) = self.get(texture)? { Some(*format) } else { None }
    }

    fn sampling(&self, sampler: &str) -> (Edge, bool) {
        let Sampling { edge, blends, .. } = sampling(self, sampler);
        (edge, blends)
    }
}
