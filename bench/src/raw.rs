//! What every hand-written wgpu program needs. Nothing here uses wgweave.

use std::sync::mpsc;

use wgpu::{
    BindGroup, Buffer, BufferUsages, CommandEncoder, ComputePass, ComputePipeline, PollType,
};

use crate::measure::Outcome;

pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// Sleep in the driver, as wgpu's examples do.
    Block,
    Spin,
}

impl Gpu {
    pub fn open() -> Outcome<Self> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options))?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: wgpu::Features::IMMEDIATES,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        Ok(Self { device, queue })
    }

    /// A kernel that reads `inputs` buffers, then writes one.
    pub fn pipeline(&self, source: &str, inputs: u32, immediate_size: u32) -> ComputePipeline {
        let entry = |binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding < inputs },
                has_dynamic_offset: false,
                min_binding_size: wgpu::BufferSize::new(16),
            },
            count: None,
        };
        let entries: Vec<_> = (0..=inputs).map(entry).collect();
        let group = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&self.device.create_bind_group_layout(&group))],
            immediate_size,
        });
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        })
    }

    fn buffer(&self, len: usize, usage: BufferUsages) -> Buffer {
        let (size, usage) = (4 * len as u64, usage | BufferUsages::COPY_DST);
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    pub fn storage(&self, len: usize) -> Buffer {
        self.buffer(len, BufferUsages::STORAGE | BufferUsages::COPY_SRC)
    }

    pub fn staging(&self, len: usize) -> Buffer {
        self.buffer(len, BufferUsages::MAP_READ)
    }

    pub fn upload(&self, values: &[f32]) -> Buffer {
        let buffer = self.storage(values.len());
        self.write(&buffer, values);
        buffer
    }

    pub fn write(&self, buffer: &Buffer, values: &[f32]) {
        self.queue.write_buffer(buffer, 0, bytemuck::cast_slice(values));
    }

    pub fn bind(&self, pipeline: &ComputePipeline, buffers: &[&Buffer]) -> BindGroup {
        let entry = |(buffer, binding)| wgpu::BindGroupEntry {
            binding,
            resource: Buffer::as_entire_binding(buffer),
        };
        let entries: Vec<_> = buffers.iter().copied().zip(0..).map(entry).collect();
        let layout = &pipeline.get_bind_group_layout(0);
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    /// An encoder that holds one pass.
    pub fn pass(
        &self,
        pipeline: &ComputePipeline,
        record: impl FnOnce(&mut ComputePass),
    ) -> CommandEncoder {
        let mut encoder = self.encoder();
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        record(&mut pass);
        drop(pass);
        encoder
    }

    pub fn encoder(&self) -> CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    pub fn submit(&self, encoder: CommandEncoder) {
        self.queue.submit([encoder.finish()]);
    }

    pub fn wait(&self, how: Wait) -> Outcome {
        let poll =
            || if how == Wait::Spin { PollType::Poll } else { PollType::wait_indefinitely() };
        while !self.device.poll(poll())?.is_queue_empty() {}
        Ok(())
    }

    /// Adds a copy to `encoder`, submits it, and waits for the values.
    pub fn read_after(
        &self,
        mut encoder: CommandEncoder,
        source: &Buffer,
        staging: &Buffer,
        how: Wait,
    ) -> Outcome<Vec<f32>> {
        encoder.copy_buffer_to_buffer(source, 0, staging, 0, source.size());
        self.submit(encoder);
        let (sender, mapped) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
        self.wait(how)?;
        mapped.recv()??;
        let values = bytemuck::cast_slice(&staging.get_mapped_range(..)?).to_vec();
        staging.unmap();
        Ok(values)
    }

    pub fn read(&self, source: &Buffer) -> Outcome<Vec<f32>> {
        self.read_after(
            self.encoder(),
            source,
            &self.staging(source.size() as usize / 4),
            Wait::Block,
        )
    }
}
