//! Where a kernel's arguments go on one device, and whether it has room for them.

use std::mem::take;
use std::num::NonZeroU64;
use std::ops::Range;

use wgpu::{BindingType, BufferBindingType, Features};
use wgweave_dsl::__private::{Placement, Shader};

use super::loop_alarm::{self, LoopAlarm};
use super::shader::{self, Resource};
use super::tiles;
use crate::backend::gpu::Gpu;
use crate::backend::gpu::batch::contents::STAGED_BYTES;
use crate::backend::gpu::memory::texture;
use crate::{Error, Kernel, Result};

/// Where a kernel's arguments go on one device.
pub(super) struct Interface {
    /// All but the uniforms.
    pub resources: Vec<(Resource, BindingType)>,
    pub immediates: Range<usize>,
    pub uniforms: Vec<(Resource, Range<usize>)>,
    pub is_wrapped: bool,
    pub loop_alarm: Option<LoopAlarm>,
    /// Every buffer is bound as writable.
    pub mixes_access: bool,
    /// Positions in `resources`.
    pub left_out: Vec<u32>,
}

/// With a minimum size here, wgpu need not check sizes at each dispatch.
pub(super) fn buffer_binding(ty: BufferBindingType, min_bytes: u64) -> BindingType {
    let has_dynamic_offset = ty == BufferBindingType::Uniform;
    BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: NonZeroU64::new(min_bytes) }
}

impl Gpu {
    pub(super) fn interface(
        &self,
        kernel: &Kernel,
        shader: &Shader,
        is_wrapped: bool,
        mixes_access: bool,
    ) -> Result<Interface> {
        let storage = |writable: bool, bytes| {
            buffer_binding(
                BufferBindingType::Storage { read_only: !(writable || mixes_access) },
                bytes,
            )
        };
        let arguments = kernel.bindings().iter().filter_map(|binding| match binding.placement() {
            Placement::Buffer(buffer) => {
                let least = if buffer.min_bytes > 0 { buffer.min_bytes } else { buffer.stride };
                Some((buffer.slot, storage(buffer.writable, least.next_multiple_of(4))))
            }
            Placement::Texture(layout) => Some((layout.slot, texture::binding(layout))),
            _ => None,
        });
        let messages = shader.messages.map(|slot| (slot, storage(true, 4)));
        let loop_alarm = self.loop_alarm(kernel);
        let tables =
            shader.tables.as_ref().map(|(slot, bytes)| (*slot, storage(false, bytes.len() as u64)));
        let samplers =
            shader.samplers.iter().map(|&(slot, it)| (slot, texture::sampler_binding(it)));
        let resources = arguments
            .chain(messages)
            .chain(loop_alarm.map(|alarm| (loop_alarm::SLOT, alarm.binding())))
            .chain(tables)
            .chain(samplers)
            .map(|(slot, ty)| (Resource::At(slot), ty));
        let uniforms = shader
            .blocks
            .iter()
            .filter_map(|block| Some((Resource::At(block.slot?), block.words.clone())));
        let (resources, mut uniforms): (Vec<_>, Vec<_>) = (resources.collect(), uniforms.collect());
        let buffers = resources
            .iter()
            .zip(0..)
            .filter(|((_, ty), _)| matches!(ty, BindingType::Buffer { .. }));
        let left_out = match buffers.clone().count() > self.info.limits.buffers as usize {
            true => {
                shader::unused(&shader.module, buffers.map(|(&(resource, _), at)| (resource, at)))
            }
            false => Vec::new(),
        };
        let mut immediates = shader.immediate_words();
        if is_wrapped {
            immediates = tiles::wrapper_words(kernel.layout()?.words, immediates);
        }
        let has_immediates = self.device.features().contains(Features::IMMEDIATES);
        let room = if has_immediates { self.limits.max_immediate_size as usize } else { 0 };
        if 4 * immediates.len() > room {
            uniforms.push((Resource::Immediates, take(&mut immediates)));
        }
        Ok(Interface {
            resources,
            immediates,
            uniforms,
            is_wrapped,
            loop_alarm,
            mixes_access,
            left_out,
        })
    }

    /// Finds what wgpu would refuse, to say it in the user's terms.
    pub(super) fn check_fits(
        &self,
        kernel: &Kernel,
        shader: &Shader,
        interface: &Interface,
    ) -> Result<()> {
        self.info.check_fits(kernel, &shader.features)?;
        let limits = &self.limits;
        let check =
            |needed, what, limit, remedy| Error::within(kernel, needed, what, limit, remedy);
        let count = |is_kind: fn(&BindingType) -> bool| {
            interface.resources.iter().filter(|(_, ty)| is_kind(ty)).count() as u64
        };
        let (needed, limit) = (
            count(|ty| matches!(ty, BindingType::Buffer { .. })) - interface.left_out.len() as u64,
            limits.max_storage_buffers_per_shader_stage,
        );
        check(needed, "buffers", limit.into(), "put several in one tensor, or split the kernel")?;
        let (needed, limit) = (
            count(|ty| matches!(ty, BindingType::Texture { .. })),
            limits.max_sampled_textures_per_shader_stage,
        );
        check(needed, "sampled textures", limit.into(), "split the kernel")?;
        let (needed, limit) = (
            count(|ty| matches!(ty, BindingType::StorageTexture { .. })),
            limits.max_storage_textures_per_shader_stage,
        );
        check(needed, "storage textures", limit.into(), "split the kernel")?;

        let limit = limits.max_dynamic_uniform_buffers_per_pipeline_layout;
        let limit = limit.min(limits.max_uniform_buffers_per_shader_stage).into();
        check(interface.uniforms.len() as u64, "uniforms", limit, "put several in one struct")?;
        let sizes = interface.uniforms.iter().map(|(_, words)| 4 * words.len() as u64);
        let (largest, remedy) = (sizes.clone().max().unwrap_or(0), "pass some in a buffer");
        check(largest, "bytes in one uniform", limits.max_uniform_buffer_binding_size, remedy)?;
        let alignment = limits.min_uniform_buffer_offset_alignment.into();
        let total = sizes.map(|size| size.next_multiple_of(alignment)).sum();
        check(total, "bytes of parameters", STAGED_BYTES as u64, remedy)
    }
}

/// For a binding that is a buffer: its place among those that are bound, and its stride.
pub(super) fn place_and_stride(kernel: &Kernel, binding: usize) -> Option<(usize, u64)> {
    let Placement::Buffer(buffer) = kernel.bindings()[binding].placement() else { return None };
    Some((
        kernel.bindings()[..binding].iter().filter(|it| it.slot().is_some()).count(),
        buffer.stride,
    ))
}
