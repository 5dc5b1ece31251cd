//! Bind groups, kept by program and buffers: making one costs more than a launch.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Result;
use crate::backend::gpu::memory::blocks::{Blocks, Memory};
use crate::backend::gpu::program::pipeline::Program;
use crate::backend::gpu::{BufferUse, Gpu, texture};

/// The cache starts again once it has this many, and two more for each block and program in it.
/// Combinations and views could otherwise make it grow without end.
const MAX_BIND_GROUPS: usize = 8192;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    program: u64,
    /// Each buffer's block, and the offset and size that are bound.
    buffers: SmallVec<[(u64, (u64, u64)); 8]>,
}

/// What a bind group keeps alive, by its id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Program(u64),
    Block(u64),
}

#[derive(Default)]
pub(crate) struct BindGroups {
    cached: FxHashMap<Arc<Key>, wgpu::BindGroup>,
    by_owner: FxHashMap<Owner, FxHashSet<Arc<Key>>>,
    pub created: u64,
}

impl Key {
    fn owners(&self) -> impl Iterator<Item = Owner> {
        self.buffers.iter().map(|&(id, _)| Owner::Block(id)).chain([Owner::Program(self.program)])
    }
}

impl BindGroups {
    /// Drops those that would keep `owner` alive.
    pub fn forget(&mut self, owner: Owner) {
        for key in self.by_owner.remove(&owner).unwrap_or_default() {
            self.cached.remove(&key);
            for other in key.owners() {
                self.by_owner.get_mut(&other).map(|keys| keys.remove(&key));
            }
        }
    }

    pub fn get(
        &mut self,
        gpu: &Gpu,
        blocks: &Blocks,
        program: &Program,
        buffers: &[BufferUse<'_>],
    ) -> Result<wgpu::BindGroup> {
        let spans =
            buffers.iter().map(|buffer| (&blocks[buffer.span.allocation], buffer.span.words()));
        let parts = spans.clone().map(|(block, words)| (block.id, words));
        let key = Key { program: program.id, buffers: parts.collect() };
        if let Some(bind_group) = self.cached.get(&key) {
            return Ok(bind_group.clone());
        }

        let range = |buffer, (offset, bytes)| {
            let size = NonZeroU64::new(bytes);
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size })
        };
        let storage = spans.map(|(block, (offset, bytes))| match &block.memory {
            Memory::Buffer(buffer) => range(buffer, (block.offset + offset, bytes)),
            Memory::Texture(view) => wgpu::BindingResource::TextureView(view),
        });
        let tables = program.tables.iter().map(wgpu::Buffer::as_entire_binding);
        let samplers = program.samplers.iter().map(wgpu::BindingResource::Sampler);
        let uniforms =
            program.uniforms.iter().map(|words| range(&gpu.uniforms, (0, 4 * words.len() as u64)));
        let resources = storage.chain(tables).chain(samplers).chain(uniforms).zip(0..);
        let entries =
            resources.map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource });
        let entries: Vec<_> =
            entries.filter(|it| !program.left_out.contains(&it.binding)).collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &program.layout, entries: &entries };
        let has_shared_texture =
            buffers.iter().any(|it| it.span.allocation.is_shared_texture.load(Relaxed));
        let created = gpu.catching(|| {
            let bind_group = gpu.device.create_bind_group(&descriptor);
            if has_shared_texture {
                rehearse(&gpu.device, program, &bind_group);
            }
            bind_group
        });
        let bind_group = created.map_err(|error| match error {
            wgpu::Error::Validation { .. } if has_shared_texture => texture::unusable(error),
            _ => gpu.timeline.fail(error),
        })?;
        if self.cached.len() >= MAX_BIND_GROUPS + 2 * self.by_owner.len() {
            self.cached.clear();
            self.by_owner.clear();
        }
        let key = Arc::new(key);
        for owner in key.owners() {
            self.by_owner.entry(owner).or_default().insert(Arc::clone(&key));
        }
        self.created += 1;
        self.cached.insert(key, bind_group.clone());
        Ok(bind_group)
    }
}

/// Encodes a dispatch and drops it. Two views may overlap, which wgpu only sees here, and which in
/// a batch would lose the device.
fn rehearse(device: &wgpu::Device, program: &Program, bind_group: &wgpu::BindGroup) {
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&program.pipeline);
    pass.set_bind_group(0, bind_group, &vec![0; program.uniforms.len()]);
    if !program.immediates.is_empty() {
        pass.set_immediates(0, &vec![0; 4 * program.immediates.len()]);
    }
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    encoder.finish();
}
