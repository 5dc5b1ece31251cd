//! Kernels as this device runs them, each compiled once and for tensors of any length.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use wgpu::{BindingType, BufferBindingType, Features};
use wgweave_dsl::__private::{Layout, Placement};

use super::Gpu;
use super::batch::UNIFORM_BYTES;
use super::shader::{self, Resource};
use super::{texture, tiled_shader, tiles};
use crate::backend::MAX_PROGRAMS;
use crate::{Error, Kernel, Result};

pub(super) struct Program {
    pub id: u64,
    pub name: Arc<str>,
    pub pipeline: wgpu::ComputePipeline,
    /// The buffers and textures, the messages, the samplers, then the uniforms.
    pub layout: wgpu::BindGroupLayout,
    pub samplers: Vec<wgpu::Sampler>,
    /// The launch's words that travel as immediates,
    pub immediates: Range<usize>,
    /// and those that travel as each uniform.
    pub uniforms: Vec<Range<usize>>,
    pub uniform_alignment: usize,
}

impl Program {
    /// How much of a batch's uniform buffer one dispatch takes.
    pub fn uniform_bytes(&self) -> usize {
        self.uniforms
            .iter()
            .map(|words| (4 * words.len()).next_multiple_of(self.uniform_alignment))
            .sum()
    }
}

#[derive(Default)]
pub(super) struct Programs {
    /// For grids within the device's limit, and for tiled ones.
    cached: [RwLock<FxHashMap<Kernel, Arc<Program>>>; 2],
    /// Keeps two threads from compiling one kernel, without holding up cached launches.
    compiling: Mutex<()>,
    pub compiled: AtomicU64,
}

/// Where a kernel's arguments go on one device.
struct Interface {
    /// All but the uniforms.
    resources: Vec<(Resource, BindingType)>,
    immediates: Range<usize>,
    uniforms: Vec<(Resource, Range<usize>)>,
    tiled: bool,
}

/// With a minimum size here, wgpu need not check sizes at each dispatch.
fn buffer_binding(ty: BufferBindingType, min_bytes: u64) -> BindingType {
    let has_dynamic_offset = ty == BufferBindingType::Uniform;
    BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: NonZeroU64::new(min_bytes) }
}

impl Gpu {
    pub(super) fn program(&self, kernel: &Kernel, tiled: bool) -> Result<Arc<Program>> {
        let cache = &self.programs.cached[usize::from(tiled)];
        if let Some(program) = cache.read().get(kernel) {
            return Ok(Arc::clone(program));
        }
        let _alone = self.programs.compiling.lock();
        if let Some(program) = cache.read().get(kernel) {
            return Ok(Arc::clone(program));
        }
        let layout = kernel.layout()?;
        let interface = self.interface(kernel, layout, tiled);
        self.check_fits(kernel, layout, &interface)?;
        self.timeline.check()?;
        let _spans = (
            tracing::debug_span!("compile", kernel = kernel.name()).entered(),
            self.host_span("compile"),
        );
        let compiled = match (self.compile(kernel, layout, interface), self.timeline.check()) {
            // wgpu takes any fault of the driver's compiler for a lost device.
            (_, Err(loss)) => Err(format!("the driver failed on it, and {loss}")),
            (compiled, Ok(())) => compiled,
        };
        let program = compiled
            .map_err(|detail| Error::Compile { kernel: kernel.name().to_owned(), detail })?;
        tracing::debug!(kernel = kernel.name(), "compiled a kernel");
        let (program, mut cache) = (Arc::new(program), cache.write());
        if cache.len() >= MAX_PROGRAMS {
            cache.clear();
        }
        cache.insert(kernel.clone(), Arc::clone(&program));
        Ok(program)
    }

    fn interface(&self, kernel: &Kernel, layout: &Layout, tiled: bool) -> Interface {
        let storage = |writable: bool, bytes| {
            buffer_binding(BufferBindingType::Storage { read_only: !writable }, bytes)
        };
        let arguments = kernel.bindings().iter().filter_map(|binding| match binding.placement() {
            Placement::Buffer(buffer) => {
                let least = if buffer.min_bytes > 0 { buffer.min_bytes } else { buffer.stride };
                Some((buffer.slot, storage(buffer.writable, least.next_multiple_of(4))))
            }
            Placement::Texture(layout) => Some((layout.slot, texture::binding(layout))),
            Placement::Parameter { .. } => None,
        });
        let messages = layout.messages.map(|slot| (slot, storage(true, 4)));
        let filtering = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        let samplers = layout.samplers.iter().map(|&(slot, _)| (slot, filtering));
        let resources =
            arguments.chain(messages).chain(samplers).map(|(slot, ty)| (Resource::At(slot), ty));
        let uniforms = layout
            .blocks
            .iter()
            .filter_map(|block| Some((Resource::At(block.slot?), block.words.clone())));
        let (resources, mut uniforms): (_, Vec<_>) = (resources.collect(), uniforms.collect());
        let mut immediates =
            if tiled { tiles::immediate_words(layout) } else { layout.immediate_words() };
        let has_immediates = self.device.features().contains(Features::IMMEDIATES);
        let room = if has_immediates { self.limits.max_immediate_size as usize } else { 0 };
        if 4 * immediates.len() > room {
            uniforms.push((Resource::Immediates, std::mem::take(&mut immediates)));
        }
        Interface { resources, immediates, uniforms, tiled }
    }

    /// Finds what wgpu would refuse, to say it in the user's terms.
    fn check_fits(&self, kernel: &Kernel, layout: &Layout, interface: &Interface) -> Result<()> {
        self.info.check_fits(kernel, layout)?;
        let limits = &self.limits;
        let check =
            |needed, what, limit, remedy| Error::within(kernel, needed, what, limit, remedy);
        let count = |is_kind: fn(&BindingType) -> bool| {
            interface.resources.iter().filter(|(_, ty)| is_kind(ty)).count() as u64
        };
        let (needed, limit) = (
            count(|ty| matches!(ty, BindingType::Buffer { .. })),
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
        check(total, "bytes of parameters", UNIFORM_BYTES as u64, remedy)
    }

    fn compile(
        &self,
        kernel: &Kernel,
        layout: &Layout,
        interface: Interface,
    ) -> Result<Program, String> {
        let Interface { resources, immediates, uniforms, tiled } = interface;
        let uniform = |(resource, words): &(Resource, Range<usize>)| {
            (*resource, buffer_binding(BufferBindingType::Uniform, 4 * words.len() as u64))
        };
        let (resources, types): (Vec<_>, Vec<_>) =
            resources.into_iter().chain(uniforms.iter().map(uniform)).unzip();
        let mut module = shader::parse(kernel.wgsl())?;
        module.entry_points.retain(|entry| entry.name == layout.entry_point);
        if tiled {
            module = tiled_shader::wrap(kernel, layout, &module)?;
        }
        shader::rebind(&mut module, &resources);

        let visibility = wgpu::ShaderStages::COMPUTE;
        let entries = types.into_iter().zip(0..).map(|(ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility,
            ty,
            count: None,
        });
        let entries: Vec<_> = entries.collect();

        let (device, label, edges) = (&self.device, Some(kernel.name()), &layout.samplers);
        let created = self.catching(|| {
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            });
            let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&layout)],
                immediate_size: 4 * immediates.len() as u32,
            });
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&pipeline_layout),
                module: &self.shader_module(kernel, module),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
            (
                layout,
                pipeline,
                edges.iter().map(|&(_, edge)| texture::sampler(device, edge)).collect(),
            )
        });
        let (layout, pipeline, samplers) = created.map_err(|error| error.to_string())?;
        Ok(Program {
            id: self.programs.compiled.fetch_add(1, Relaxed),
            name: kernel.name().into(),
            pipeline,
            layout,
            samplers,
            immediates,
            uniforms: uniforms.into_iter().map(|(_, words)| words).collect(),
            uniform_alignment: self.limits.min_uniform_buffer_offset_alignment as usize,
        })
    }

    fn shader_module(&self, kernel: &Kernel, module: wgpu::naga::Module) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(kernel.name()), source };
        if kernel.has_bounds_checks() {
            return self.device.create_shader_module(descriptor);
        }
        // The checks on division stay: without them, NVIDIA's signed `%` is wrong.
        let checks = wgpu::ShaderRuntimeChecks {
            bounds_checks: false,
            force_loop_bounding: false,
            ..Default::default()
        };
        // SAFETY: only the unsafe `Kernel::without_bounds_checks` leads here, and its caller
        // promised what these two checks enforce: indices in range, and loops that end.
        unsafe { self.device.create_shader_module_trusted(descriptor, checks) }
    }
}
