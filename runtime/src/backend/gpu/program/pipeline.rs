//! A shader as a pipeline of this device, for tensors of any length.

use std::borrow::Cow;
use std::mem::take;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use wgpu::BufferBindingType;
use wgweave_dsl::__private::{Placement, Shader};

use super::interface::{Interface, buffer_binding, place_and_stride};
use super::loop_alarm;
use super::shader::{self, Resource};
use super::tiled_shader;
use crate::backend::gpu::Gpu;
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
