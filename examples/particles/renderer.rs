//! Plain wgpu, to which wgweave gives the modules, the layouts and the bindings.

use wgweave::graphics::RenderLayout;
use wgweave::lang::Rgba16Float;
use wgweave::prelude::*;
use wgweave::wgpu;

use crate::galaxies::{Body, VIEW, place, shine};

pub struct Renderer {
    layout: RenderLayout,
    pipeline: wgpu::RenderPipeline,
}

impl Renderer {
    pub fn new(device: &Device) -> wgweave::Result<Self> {
        let layout = device.render_layout(&place::shader(), &shine::shader())?;
        let (gpu, _) = device.as_wgpu().ok_or(wgweave::Error::NotWgpu)?;
        let add = wgpu::BlendComponent {
            dst_factor: wgpu::BlendFactor::One,
            ..wgpu::BlendComponent::REPLACE
        };
        let blend = Some(wgpu::BlendState { color: add, alpha: wgpu::BlendComponent::REPLACE });
        let target = wgpu::ColorTargetState { blend, ..wgpu::TextureFormat::Rgba16Float.into() };
        let pipeline = gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("stars"),
            layout: Some(layout.pipeline_layout()),
            vertex: layout.vertex_state(&layout.vertex_buffers()),
            fragment: layout.fragment_state(&[Some(target)]),
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::TriangleStrip,
                ..Default::default()
            },
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        Ok(Self { layout, pipeline })
    }

    /// Replaces `light` with that of the stars. A `zoom` of 1 shows both galaxies.
    pub fn draw(
        &self,
        stars: &Tensor<Body>,
        zoom: f32,
        light: &mut Texture<Rgba16Float>,
    ) -> wgweave::Result<()> {
        let (gpu, queue) = stars.device().as_wgpu().ok_or(wgweave::Error::NotWgpu)?;
        let (zoom, brightness) = (VIEW * zoom, 10000.0 / stars.len() as f32);
        let bindings = self.layout.bind(named! {
            "star" => stars, "zoom" => zoom, "radius" => 0.018f32, "brightness" => brightness,
        })?;
        let attachment = wgpu::RenderPassColorAttachment {
            view: &light.as_wgpu()?,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut encoder = gpu.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        bindings.set(&mut pass);
        pass.draw(0..4, 0..stars.len() as u32);
        drop(pass);
        queue.submit([encoder.finish()]);
        Ok(())
    }
}
