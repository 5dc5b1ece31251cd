//! A shader as a pipeline of this device, for tensors of any length.

use std::borrow::Cow;
use std::mem::take;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use wgpu::{BindingType, BufferBindingType, Features};
use wgweave_dsl::__private::{Placement, Shader};

use super::loop_alarm::{self, LoopAlarm};
use super::shader::{self, Resource};
use super::tiled_shader;
use super::tiles;
use crate::backend::gpu::Gpu;
use crate::backend::gpu::batch::contents::STAGED_BYTES;
use crate::backend::gpu::memory::texture;
use crate::platform::IN_BROWSER;
use crate::{Binding, Error, Kernel, Result};

pub(crate) struct Program {
    pub id: u64,
    pub name: Arc<str>,
    pub pipeline: wgpu::ComputePipeline,
    /// The buffers and textures, the messages, the loop alarm, the tables, the samplers, then the uniforms.
    pub layout: wgpu::BindGroupLayout,
    pub tables: Option<wgpu::Buffer>,
    pub samplers: Vec<wgpu::Sampler>,
    /// The buffers whose lengths are the last words: each one's place among those bound, and its stride.
    pub measured: Vec<(usize, u64)>,
    /// For a kernel from WGSL whose entry point was wrapped, the words of its own immediates.
    pub wrapped: Option<Range<usize>>,
    /// The launch's words that travel as immediates.
    pub immediates: Range<usize>,
    /// The launch's words that travel as each uniform.
    pub uniforms: Vec<Range<usize>>,
    pub uniform_alignment: usize,
    /// The bindings that the shader never uses, if the device has no room for them.
    pub left_out: Vec<u32>,
    /// Only in a browser.
    pub late: Option<LateOutcome>,
}

/// Whether a browser accepts a shader, which it says after the first launches have been recorded.
pub(crate) type LateOutcome = Arc<OnceLock<Result<()>>>;

impl Program {
    pub fn late_outcome(&self) -> Option<&Result<()>> {
        self.late.as_ref().filter(|_| IN_BROWSER)?.get()
    }

    /// A browser has not said that it accepts the shader.
    pub fn is_in_doubt(&self) -> bool {
        IN_BROWSER && !matches!(self.late_outcome(), Some(Ok(())))
    }

    /// The most that the uniforms of one dispatch add to what their batch has staged.
    pub fn staged_bytes(&self) -> usize {
        self.uniforms.iter().map(|words| self.uniform_alignment + 4 * words.len()).sum()
    }
}

/// Where a kernel's arguments go on one device.
struct Interface {
    /// All but the uniforms.
    resources: Vec<(Resource, BindingType)>,
    immediates: Range<usize>,
    uniforms: Vec<(Resource, Range<usize>)>,
    is_wrapped: bool,
    loop_alarm: Option<LoopAlarm>,
    /// Every buffer is bound as writable.
    mixes_access: bool,
    /// Positions in `resources`.
    left_out: Vec<u32>,
}

/// With a minimum size here, wgpu need not check sizes at each dispatch.
fn buffer_binding(ty: BufferBindingType, min_bytes: u64) -> BindingType {
    let has_dynamic_offset = ty == BufferBindingType::Uniform;
    BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: NonZeroU64::new(min_bytes) }
}

impl Gpu {
    /// `is_tiled` tells that the launch's grid is covered by tiles.
    pub fn build_program(
        &self,
        kernel: &Kernel,
        shader: Cow<'_, Shader>,
        is_tiled: bool,
        mixes_access: bool,
    ) -> Result<Program> {
        // The IR has a pass for this, and existing WGSL has no IR.
        let interface =
            self.interface(kernel, &shader, is_tiled && kernel.module().is_none(), mixes_access)?;
        self.check_fits(kernel, &shader, &interface)?;
        self.timeline.check()?;
        let tables =
            shader.tables.as_ref().map(|(_, bytes)| self.constant_buffer(bytes)).transpose()?;
        let compiled =
            match (self.compile(kernel, shader, interface, tables), self.timeline.check()) {
                // wgpu takes any fault of the driver's compiler for a lost device.
                (_, Err(loss)) => Err(format!("the driver failed on it, and {loss}")),
                (compiled, Ok(())) => compiled,
            };
        compiled.map_err(|detail| Error::Compile { kernel: kernel.name().to_owned(), detail })
    }

    fn interface(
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
    fn check_fits(&self, kernel: &Kernel, shader: &Shader, interface: &Interface) -> Result<()> {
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

    fn compile(
        &self,
        kernel: &Kernel,
        shader: Cow<'_, Shader>,
        interface: Interface,
        tables: Option<wgpu::Buffer>,
    ) -> Result<Program, String> {
        let Interface {
            resources,
            immediates,
            uniforms,
            is_wrapped,
            loop_alarm,
            mixes_access,
            left_out,
        } = interface;
        let uniform = |(resource, words): &(Resource, Range<usize>)| {
            (*resource, buffer_binding(BufferBindingType::Uniform, 4 * words.len() as u64))
        };
        let (resources, types): (Vec<_>, Vec<_>) =
            resources.into_iter().chain(uniforms.iter().map(uniform)).unzip();
        types.iter().try_for_each(|ty| self.check_storage_texture(ty))?;
        let mut shader = shader.into_owned();
        loop_alarm.map(|alarm| alarm.declare(&mut shader)).transpose()?;
        let (wrapped, entry_point) =
            (is_wrapped.then(|| shader.immediate_words()), shader.entry_point().to_owned());
        let wrapper = is_wrapped.then(|| tiled_shader::wrap(kernel, &shader)).transpose()?;
        shader.module.entry_points.retain(|entry| entry.name == entry_point);
        shader.module = wrapper.unwrap_or(shader.module);
        if loop_alarm.is_some() {
            loop_alarm::call_last(&mut shader.module);
        }
        if mixes_access {
            shader::allow_writes(&mut shader.module);
        }
        shader::rebind(&mut shader.module, &resources);
        let (measured, samplers, is_guarded) =
            (take(&mut shader.measured), take(&mut shader.samplers), shader.is_guarded);
        // A browser's text has them as constants.
        let constants = if IN_BROWSER { Vec::new() } else { take(&mut shader.constants) };
        let constants: Vec<_> = constants.iter().map(|(key, value)| (&key[..], *value)).collect();
        let source = shader::source(shader, resources.len(), mixes_access)?;

        let visibility = wgpu::ShaderStages::COMPUTE;
        let entries = types.into_iter().zip(0..).map(|(ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility,
            ty,
            count: None,
        });
        let entries: Vec<_> = entries.filter(|it| !left_out.contains(&it.binding)).collect();

        let (device, label) = (&self.device, Some(kernel.name()));
        let create = || {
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
                module: &self.shader_module(kernel, source, is_guarded),
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &constants,
                    ..Default::default()
                },
                cache: None,
            });
            (
                layout,
                pipeline,
                samplers.iter().map(|&(_, sampling)| texture::sampler(device, sampling)).collect(),
            )
        };
        let (late, name) = (LateOutcome::default(), kernel.name().to_owned());
        let told = Arc::clone(&late);
        let created = self.trying(create, move |error| {
            let refusal = error.map(|error| Error::Compile {
                kernel: name,
                detail: with_advice(error.to_string()),
            });
            told.get_or_init(|| refusal.map_or(Ok(()), Err));
        });
        let (layout, pipeline, samplers) = created.map_err(|error| error.to_string())?;
        Ok(Program {
            id: self.programs.compiled.fetch_add(1, Relaxed),
            name: kernel.name().into(),
            pipeline,
            layout,
            tables,
            samplers,
            measured: measured
                .into_iter()
                .filter_map(|binding| place_and_stride(kernel, binding))
                .collect(),
            wrapped,
            immediates,
            uniforms: uniforms.into_iter().map(|(_, words)| words).collect(),
            uniform_alignment: self.limits.min_uniform_buffer_offset_alignment as usize,
            left_out,
            late: IN_BROWSER.then_some(late),
        })
    }

    fn shader_module(
        &self,
        kernel: &Kernel,
        source: wgpu::ShaderSource<'_>,
        is_guarded: bool,
    ) -> wgpu::ShaderModule {
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(kernel.name()), source };
        let has_texture = |binding: &Binding| matches!(binding.placement(), Placement::Texture(_));
        let is_in_range = is_guarded
            && self.driver.has_robust_buffers
            && !kernel.bindings().iter().any(has_texture);
        // The checks on division always stay: without them, NVIDIA's signed `%` is wrong.
        let checks = wgpu::ShaderRuntimeChecks {
            bounds_checks: kernel.has_bounds_checks() && !is_in_range,
            force_loop_bounding: kernel.has_bounds_checks() && !is_guarded,
            ..Default::default()
        };
        // SAFETY: without wgpu's checks, every loop must end and every access must be in range. The
        // caller of the unsafe `Kernel::without_bounds_checks` promises both. Otherwise
        // `verify_safety` has proved that the loops end and that the indices outside buffers are in
        // range, and the driver keeps each access to a buffer within its binding. The loops that the
        // printer adds are counted, and its helpers index only by a float's exponent, within tables
        // that cover every exponent that reaches them.
        unsafe { self.device.create_shader_module_trusted(descriptor, checks) }
    }
}

/// Browsers refuse a barrier unless they can prove that a whole workgroup reaches it.
fn with_advice(report: String) -> String {
    match report.contains("uniform control flow") {
        true => {
            report.trim_end().to_owned()
                + "\nhelp: a browser must see that the whole workgroup reaches each barrier; \
            pass what the branch or the loop depends on through `workgroup_broadcast`, and return only after the last barrier"
        }
        false => report,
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
