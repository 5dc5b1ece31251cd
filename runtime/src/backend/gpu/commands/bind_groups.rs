//! Bind groups, kept by program and buffers: making one costs more than a launch.

use std::num::NonZeroU64;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Result;
use crate::backend::gpu::memory::pool::Memory;
use crate::backend::gpu::program::pipeline::Program;
use crate::backend::gpu::{BufferUse, Gpu};

/// When the cache is this large it starts again, so that it cannot grow without end.
const MAX_BIND_GROUPS: usize = 8192;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    program: u64,
    /// Each buffer's block, and the offset and size that are bound.
    buffers: SmallVec<[(u64, (u64, u64)); 4]>,
}

#[derive(Default)]
pub(crate) struct BindGroups {
    cached: FxHashMap<Key, wgpu::BindGroup>,
    pub created: u64,
}

impl BindGroups {
    /// Drops those that would keep these blocks alive.
    pub fn forget(&mut self, blocks: &[u64]) {
        if !blocks.is_empty() {
            self.cached.retain(|key, _| key.buffers.iter().all(|(id, _)| !blocks.contains(id)));
        }
    }

    pub fn get(
        &mut self,
        gpu: &Gpu,
        program: &Program,
        buffers: &[BufferUse<'_>],
    ) -> Result<wgpu::BindGroup> {
        let spans = buffers.iter().map(|buffer| buffer.span);
        let parts = spans.clone().map(|span| (span.allocation.block.id, span.words()));
        let key = Key { program: program.id, buffers: parts.collect() };
        if let Some(bind_group) = self.cached.get(&key) {
            return Ok(bind_group.clone());
        }

        let range = |buffer, (offset, bytes)| {
            let size = NonZeroU64::new(bytes);
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size })
        };
        let storage = spans.map(|span| match &span.allocation.block.memory {
            Memory::Buffer(buffer) => range(buffer, span.words()),
            Memory::Texture(view) => wgpu::BindingResource::TextureView(view),
        });
        let tables = program.tables.iter().map(wgpu::Buffer::as_entire_binding);
        let samplers = program.samplers.iter().map(wgpu::BindingResource::Sampler);
        let uniforms =
            program.uniforms.iter().map(|words| range(&gpu.uniforms, (0, 4 * words.len() as u64)));
        let resources = storage.chain(tables).chain(samplers).chain(uniforms).zip(0..);
        let entries =
            resources.map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource });
        let entries: Vec<_> = entries.collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &program.layout, entries: &entries };
        let bind_group = gpu
            .catching(|| gpu.device.create_bind_group(&descriptor))
            .map_err(|error| gpu.timeline.fail(error))?;
        if self.cached.len() >= MAX_BIND_GROUPS {
            self.cached.clear();
        }
        self.created += 1;
        self.cached.insert(key, bind_group.clone());
        Ok(bind_group)
    }
}
