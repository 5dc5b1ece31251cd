//! A kernel as WGSL for a program that does not use wgweave's runtime.

use naga::{AddressSpace, ImageClass, StorageFormat};

use super::export::table_needs_buffer;
use super::layout::Placement;
use super::shader::{Prepared, Shader, Variant};
use super::{Kernel, Source};
use crate::wgsl::{self, Driver};
use crate::{BuildError, BuildErrorKind};

/// What will run the text of [`Kernel::wgsl_for`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {}

impl Target {
    /// A device of any implementation of WebGPU, with the default limits and no optional feature.
    pub fn webgpu() -> Self {
        Self {}
    }
}

impl Kernel {
    /// The kernel as standard WGSL, as it was written, and trusting no driver.
    ///
    /// Its buffers and textures are where [`bindings`](Self::bindings) says. The parameters are a
    /// uniform after all other bindings, a struct of four-byte members in the order declared. It is an
    /// error if the kernel needs a feature or a limit that the target lacks.
    pub fn wgsl_for(&self, _target: &Target) -> Result<String, BuildError> {
        let driver =
            Driver { lacks_immediates: true, proves_uniformity: true, ..Driver::default() };
        wgsl::with_stack_for(self.depth(), || {
            let prepared = Prepared::new(self, false);
            let shader = prepared.shader(&driver, Variant::default())?;
            let text = self.check_default_device(&shader).and_then(|()| match self.shared.source {
                Source::Wgsl(_) => with_uniforms(self.wgsl(), &shader.module),
                _ => Ok(shader.text.clone()),
            });
            text.map_err(|kind| {
                BuildError::new(self.name(), kind, self.module().map(|module| module.location))
            })
        })
    }

    fn check_default_device(&self, shader: &Shader) -> Result<(), BuildErrorKind> {
        let refuse = |message: String| Err(BuildErrorKind::Unsupported(message));
        if let Some(feature) = shader.features.last() {
            return refuse(format!(
                "it needs {feature}, which a default WebGPU device lacks; do without that"
            ));
        }
        if shader.tables.is_some() {
            return Err(table_needs_buffer());
        }
        let [mut buffers, mut stored, mut sampled] = [u64::from(shader.messages.is_some()), 0, 0];
        for binding in self.bindings() {
            match &binding.placement {
                Placement::Buffer(_) => buffers += 1,
                Placement::Texture(texture) => match texture.class {
                    ImageClass::Storage { format, .. } if !is_core(format) => {
                        let name = &binding.name;
                        return refuse(format!(
                            "a default WebGPU device cannot store to `{name}`, which is `{format:?}`; use four channels, or 32 bits"
                        ));
                    }
                    ImageClass::Storage { .. } => stored += 1,
                    _ => sampled += 1,
                },
                _ => {}
            }
        }
        let ([x, y, z], memory) = (
            self.workgroup_size().map(u64::from),
            self.layout().map_or(0, |it| it.workgroup_memory),
        );
        let needs = [
            (x * y * z, 256, "invocations in a workgroup"),
            (z, 64, "invocations along a workgroup's z axis"),
            (memory, 16384, "bytes of workgroup memory"),
            (buffers, 8, "buffers"),
            (stored, 4, "storage textures"),
            (sampled, 16, "sampled textures"),
        ];
        needs.into_iter().find(|(needed, limit, _)| needed > limit).map_or(Ok(()), |(needed, limit, what)| {
            refuse(format!("it needs {needed} {what}, and a default WebGPU device allows {limit}; use fewer"))
        })
    }
}

fn is_core(format: StorageFormat) -> bool {
    use StorageFormat::*;
    matches!(
        format,
        Rgba8Unorm | Rgba8Snorm | Rgba8Uint | Rgba8Sint | Rgba16Uint | Rgba16Sint | Rgba16Float
    ) || matches!(
        format,
        R32Uint
            | R32Sint
            | R32Float
            | Rg32Uint
            | Rg32Sint
            | Rg32Float
            | Rgba32Uint
            | Rgba32Sint
            | Rgba32Float
    )
}

/// Existing WGSL, with a uniform in place of each set of immediates.
fn with_uniforms(source: &str, module: &naga::Module) -> Result<String, BuildErrorKind> {
    let globals = &module.global_variables;
    let taken = globals.iter().filter_map(|(_, it)| it.binding).filter(|it| it.group == 0);
    let free = taken.map(|it| it.binding.saturating_add(1)).max().unwrap_or(0);
    let immediates = globals.iter().filter(|(_, it)| it.space == AddressSpace::Immediate);
    let mut declarations: Vec<_> =
        immediates.filter_map(|(id, _)| globals.get_span(id).to_range()).collect();
    declarations.sort_by_key(|range| range.start);
    let mut text = source.to_owned();
    for (number, range) in declarations.into_iter().enumerate().rev() {
        let uniform = text[range.clone()].replacen("immediate", "uniform", 1);
        text.replace_range(
            range,
            &format!("@group(0) @binding({}) {uniform}", u64::from(free) + number as u64),
        );
    }
    wgsl::validate(&text)
        .map(|_| text)
        .map_err(|rejection| BuildErrorKind::InvalidWgsl(rejection.report))
}
