//! Kernels as this device runs them, each compiled once and for tensors of any length.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use wgpu::{BufferBindingType, Features};
use wgweave_dsl::__private::{BufferLayout, Layout, Placement};

use super::Gpu;
use super::batch::UNIFORM_BYTES;
use super::shader::{self, Resource};
use super::{tiled_shader, tiles};
use crate::{Error, Kernel, Result};

/// A program that generates kernels without end makes the cache start again at this size.
const MAX_PROGRAMS: usize = 4096;

pub(super) struct Program {
    pub id: u64,
    pub pipeline: wgpu::ComputePipeline,
    /// The storage buffers, then the uniforms.
    pub layout: wgpu::BindGroupLayout,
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
struct Interface<'k> {
    buffers: Vec<&'k BufferLayout>,
    immediates: Range<usize>,
    uniforms: Vec<(Resource, Range<usize>)>,
    tiled: bool,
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
        let compiled = self.compile(kernel, layout, interface);
        self.timeline.check()?;
        let program = compiled
            .map_err(|detail| Error::Compile { kernel: kernel.name().to_owned(), detail })?;
        let (program, mut cache) = (Arc::new(program), cache.write());
        if cache.len() >= MAX_PROGRAMS {
            cache.clear();
        }
        cache.insert(kernel.clone(), Arc::clone(&program));
        Ok(program)
    }

    fn interface<'k>(&self, kernel: &'k Kernel, layout: &Layout, tiled: bool) -> Interface<'k> {
        let buffers = kernel.bindings().iter().filter_map(|binding| match binding.placement() {
            Placement::Buffer(buffer) => Some(buffer),
            Placement::Parameter { .. } => None,
        });
        let uniforms = layout
            .blocks
            .iter()
            .filter_map(|block| Some((Resource::At(block.slot?), block.words.clone())));
        let (buffers, mut uniforms): (_, Vec<_>) = (buffers.collect(), uniforms.collect());
        let mut immediates =
            if tiled { tiles::immediate_words(layout) } else { layout.immediate_words() };
        let has_immediates = self.device.features().contains(Features::IMMEDIATES);
        let room = if has_immediates { self.limits.max_immediate_size as usize } else { 0 };
        if 4 * immediates.len() > room {
            uniforms.push((Resource::Immediates, std::mem::take(&mut immediates)));
        }
        Interface { buffers, immediates, uniforms, tiled }
    }

    /// Finds what wgpu would refuse, to say it in the user's terms.
    fn check_fits(
        &self,
        kernel: &Kernel,
        layout: &Layout,
        interface: &Interface<'_>,
    ) -> Result<()> {
        let name = || kernel.name().to_owned();
        if layout.uses_f16 && !self.device.features().contains(Features::SHADER_F16) {
            let adapter = self.info.name.clone();
            return Err(Error::MissingFeature { kernel: name(), feature: "`f16`", adapter });
        }
        let check = |needed: u64, what, limit: u64, remedy| match needed <= limit {
            true => Ok(()),
            false => Err(Error::Limit { kernel: name(), what, needed, limit, remedy }),
        };
        let (limits, [x, y, z]) = (&self.limits, kernel.workgroup_size().map(u64::from));
        for (needed, what, limit) in [
            (x * y * z, "invocations in a workgroup", limits.max_compute_invocations_per_workgroup),
            (x, "invocations along a workgroup's x axis", limits.max_compute_workgroup_size_x),
            (y, "invocations along a workgroup's y axis", limits.max_compute_workgroup_size_y),
            (z, "invocations along a workgroup's z axis", limits.max_compute_workgroup_size_z),
        ] {
            check(needed, what, limit.into(), "use a smaller `workgroup_size`")?;
        }
        let limit = limits.max_compute_workgroup_storage_size.into();
        check(layout.workgroup_memory, "bytes of workgroup memory", limit, "use smaller arrays")?;
        let (needed, limit) =
            (interface.buffers.len() as u64, limits.max_storage_buffers_per_shader_stage);
        check(needed, "buffers", limit.into(), "put several in one tensor, or split the kernel")?;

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
        interface: Interface<'_>,
    ) -> Result<Program, String> {
        let Interface { buffers, immediates, uniforms, tiled } = interface;
        let resources = buffers.iter().map(|buffer| Resource::At(buffer.slot));
        let resources: Vec<_> =
            resources.chain(uniforms.iter().map(|(resource, _)| *resource)).collect();
        let mut module = shader::parse(kernel.wgsl())?;
        module.entry_points.retain(|entry| entry.name == layout.entry_point);
        if tiled {
            module = tiled_shader::wrap(kernel, layout, &module)?;
        }
        shader::rebind(&mut module, &resources);

        // With a minimum size here, wgpu need not check sizes at each dispatch.
        let storage = buffers.iter().map(|buffer| {
            (BufferBindingType::Storage { read_only: !buffer.writable }, buffer.min_bytes.max(4))
        });
        let uniform =
            uniforms.iter().map(|(_, words)| (BufferBindingType::Uniform, 4 * words.len() as u64));
        let entries = storage.chain(uniform).zip(0..).map(|((ty, bytes), binding)| {
            wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty,
                    has_dynamic_offset: ty == BufferBindingType::Uniform,
                    min_binding_size: NonZeroU64::new(bytes),
                },
                count: None,
            }
        });
        let entries: Vec<_> = entries.collect();

        let (device, label) = (&self.device, Some(kernel.name()));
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
            (layout, pipeline)
        });
        let (layout, pipeline) = created.map_err(|error| error.to_string())?;
        Ok(Program {
            id: self.programs.compiled.fetch_add(1, Relaxed),
            pipeline,
            layout,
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
