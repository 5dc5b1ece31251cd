//! What an application's render pipeline needs of a vertex and a fragment function.
//!
//! - `streams`: vertex buffers.
//! - `bindings`: tensors, textures and values, by name.

mod bindings;
mod streams;

use std::fmt;

pub use bindings::RenderBindings;
use streams::VertexBuffer;
use wgpu::ShaderStages;
use wgweave_dsl::graphics::RenderShader;

use crate::backend::gpu::StageProgram;
use crate::{Device, Error, Kernel, Result, Stage};

/// The modules and layouts for a `wgpu::RenderPipeline` of your own, from [`Device::render_layout`].
pub struct RenderLayout {
    device: Device,
    /// That of the vertex function, and then any of the fragment function. Each is one bind group.
    stages: Vec<(Kernel, StageProgram)>,
    vertex_buffers: Vec<VertexBuffer>,
    pipeline_layout: wgpu::PipelineLayout,
}

impl Device {
    /// Compiles the two functions of a render pipeline, and checks that they fit each other. A pass
    /// that only writes depths gives `None` for the second.
    pub fn render_layout<'a>(
        &self,
        vertex: &RenderShader,
        fragment: impl Into<Option<&'a RenderShader>>,
    ) -> Result<RenderLayout> {
        let (kernel, graphics) = vertex.parts(Stage::Vertex)?;
        let mut kernels = vec![(kernel, ShaderStages::VERTEX)];
        if let Some(fragment) = fragment.into() {
            fragment.follows(vertex)?;
            kernels.push((fragment.parts(Stage::Fragment)?.0, ShaderStages::FRAGMENT));
        }
        let gpu = self.backend().gpu().ok_or(Error::NotWgpu)?;
        let stages = kernels
            .into_iter()
            .map(|(kernel, stage)| Ok((kernel.clone(), gpu.stage_program(kernel, stage)?)));
        let stages = stages.collect::<Result<Vec<_>>>()?;
        let layouts: Vec<_> = stages.iter().map(|(_, program)| Some(&program.layout)).collect();
        let descriptor = wgpu::PipelineLayoutDescriptor {
            label: Some(vertex.name()),
            bind_group_layouts: &layouts,
            immediate_size: 0,
        };
        let pipeline_layout =
            gpu.for_renderer(kernel, || gpu.handles().0.create_pipeline_layout(&descriptor))?;
        let vertex_buffers = VertexBuffer::all_of(&graphics.streams);
        Ok(RenderLayout { device: self.clone(), stages, vertex_buffers, pipeline_layout })
    }
}

impl RenderLayout {
    /// For the pipeline's `layout`. Group 0 is the vertex function's, and group 1 the fragment function's.
    pub fn pipeline_layout(&self) -> &wgpu::PipelineLayout {
        &self.pipeline_layout
    }

    /// One for each `#[per_vertex]` or `#[per_instance]` parameter, in the order declared. Elements
    /// lie as they do in a tensor.
    pub fn vertex_buffers(&self) -> Vec<Option<wgpu::VertexBufferLayout<'_>>> {
        self.vertex_buffers.iter().map(|buffer| Some(buffer.layout())).collect()
    }

    /// For the pipeline's `vertex`. `buffers` are [`vertex_buffers`](Self::vertex_buffers), unless
    /// yours lie differently.
    pub fn vertex_state<'a>(
        &'a self,
        buffers: &'a [Option<wgpu::VertexBufferLayout<'a>>],
    ) -> wgpu::VertexState<'a> {
        let (module, compilation_options) = (&self.stages[0].1.module, Default::default());
        wgpu::VertexState { module, entry_point: None, compilation_options, buffers }
    }

    /// For the pipeline's `fragment`, with a target for each colour that the function returns.
    pub fn fragment_state<'a>(
        &'a self,
        targets: &'a [Option<wgpu::ColorTargetState>],
    ) -> Option<wgpu::FragmentState<'a>> {
        let (module, compilation_options) = (&self.stages.get(1)?.1.module, Default::default());
        Some(wgpu::FragmentState { module, entry_point: None, compilation_options, targets })
    }
}

impl fmt::Debug for RenderLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.stages.iter().map(|(kernel, _)| kernel.name()));
        write!(f, "RenderLayout({})", names.join(", "))
    }
}
