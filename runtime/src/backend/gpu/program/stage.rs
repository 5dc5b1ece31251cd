//! A vertex or a fragment function as a module of this device, with the layout of its bind group.

use std::num::NonZeroU64;

use wgpu::util::DeviceExt;
use wgpu::{BindingResource, BindingType, BufferBindingType, ShaderStages};
use wgweave_dsl::__private::{Placement, Prepared, Variant, with_stack_for};

use super::interface::place_and_stride;
use crate::backend::gpu::{Gpu, texture};
use crate::{Error, Kernel, Result};

pub(crate) struct StageProgram {
    pub module: wgpu::ShaderModule,
    /// The buffers and textures, the tables, the samplers, then the parameters.
    pub layout: wgpu::BindGroupLayout,
    tables: Option<wgpu::Buffer>,
    samplers: Vec<wgpu::Sampler>,
    /// The buffers whose lengths are the last words: each one's place among those bound, and its stride.
    pub measured: Vec<(usize, u64)>,
    /// The size of the uniform of parameters, and the offset of each word in it.
    uniform: Option<(usize, Vec<usize>)>,
}

fn buffer(ty: BufferBindingType, bytes: u64) -> BindingType {
    BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: NonZeroU64::new(bytes) }
}

impl Gpu {
    pub fn stage_program(&self, kernel: &Kernel, visibility: ShaderStages) -> Result<StageProgram> {
        with_stack_for(kernel.depth(), || {
            let shader =
                Prepared::new(kernel, false).shader(&self.driver, Variant::default())?.into_owned();
            self.info.check_fits(kernel, &shader.features)?;
            self.timeline.check()?;
            let (uniform, storage) =
                (shader.uniform(), |read_only| buffer(BufferBindingType::Storage { read_only }, 0));
            let arguments =
                kernel.bindings().iter().filter_map(|binding| match binding.placement() {
                    Placement::Buffer(layout) => Some(storage(!layout.writable)),
                    Placement::Texture(layout) => Some(texture::binding(layout)),
                    _ => None,
                });
            let types = arguments
                .chain(shader.tables.iter().map(|_| storage(true)))
                .chain(shader.samplers.iter().map(|&(_, it)| texture::sampler_binding(it)))
                .chain(
                    uniform
                        .iter()
                        .map(|(size, _)| buffer(BufferBindingType::Uniform, *size as u64)),
                );
            let entries = types.zip(0..).map(|(ty, binding)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility,
                ty,
                count: None,
            });
            let (entries, label, device) =
                (Vec::from_iter(entries), Some(kernel.name()), &self.device);
            let tables =
                shader.tables.as_ref().map(|(_, bytes)| self.constant_buffer(bytes)).transpose()?;
            let (samplers, measured) = (shader.samplers.clone(), shader.measured.clone());
            let source = super::shader::source(shader, entries.len(), false)
                .map_err(|detail| Error::Compile { kernel: kernel.name().to_owned(), detail })?;
            self.for_renderer(kernel, || StageProgram {
                module: device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                layout: device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                    label,
                    entries: &entries,
                }),
                tables,
                samplers: samplers.iter().map(|&(_, it)| texture::sampler(device, it)).collect(),
                measured: measured.iter().filter_map(|&it| place_and_stride(kernel, it)).collect(),
                uniform,
            })
        })
    }

    /// Makes what a render pipeline needs for a function, whose error a failure then is.
    pub fn for_renderer<T>(&self, kernel: &Kernel, make: impl FnOnce() -> T) -> Result<T> {
        self.catching(make).map_err(|error| Error::Compile {
            kernel: kernel.name().to_owned(),
            detail: error.to_string(),
        })
    }

    /// Each has a uniform of its own, so draws that differ in their parameters can share a pass.
    pub fn stage_bind_group(
        &self,
        program: &StageProgram,
        resources: Vec<BindingResource<'_>>,
        words: &[u32],
    ) -> Result<wgpu::BindGroup> {
        self.timeline.check()?;
        let created = self.catching(|| {
            let uniform = program.uniform.as_ref().map(|(size, offsets)| {
                let mut contents = vec![0u32; size / 4];
                offsets.iter().zip(words).for_each(|(offset, &word)| contents[offset / 4] = word);
                let (contents, usage) =
                    (bytemuck::cast_slice(&contents), wgpu::BufferUsages::UNIFORM);
                self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                    label: None,
                    contents,
                    usage,
                })
            });
            let all = (resources.into_iter())
                .chain(program.tables.iter().map(wgpu::Buffer::as_entire_binding))
                .chain(program.samplers.iter().map(BindingResource::Sampler))
                .chain(uniform.iter().map(wgpu::Buffer::as_entire_binding));
            let entries = Vec::from_iter(
                all.zip(0..).map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource }),
            );
            self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &program.layout,
                entries: &entries,
            })
        });
        created.map_err(|error| match error {
            wgpu::Error::Validation { .. } => texture::unusable(error),
            _ => self.timeline.fail(error),
        })
    }
}
