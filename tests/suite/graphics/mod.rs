//! wgweave within a renderer. All of this needs wgpu.

pub mod drawing;
pub mod exports;
mod mistakes;
mod textures;

use wgweave::graphics::{RenderBindings, RenderLayout};
use wgweave::{Device, wgpu};

/// Clears the targets, and draws triangles with a pipeline of the application's own.
fn draw(
    device: &Device,
    (layout, bindings): (&RenderLayout, &RenderBindings),
    [vertices, instances]: [u32; 2],
    colours: &[&wgpu::TextureView],
    depth: Option<&wgpu::TextureView>,
) {
    let (gpu, queue) = device.as_wgpu().unwrap();
    let targets = Vec::from_iter(colours.iter().map(|view| Some(view.texture().format().into())));
    let pipeline = gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(layout.pipeline_layout()),
        vertex: layout.vertex_state(&layout.vertex_buffers()),
        fragment: layout.fragment_state(&targets),
        primitive: Default::default(),
        depth_stencil: depth.map(|view| wgpu::DepthStencilState {
            format: view.texture().format(),
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Always),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    let attach = |view| {
        Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })
    };
    let mut encoder = gpu.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &Vec::from_iter(colours.iter().copied().map(attach)),
        depth_stencil_attachment: depth.map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: Some(Default::default()),
            stencil_ops: None,
        }),
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    bindings.set(&mut pass);
    pass.draw(0..vertices, 0..instances);
    drop(pass);
    queue.submit([encoder.finish()]);
}

/// A flat texture of the application's own.
fn own_texture(
    device: &Device,
    format: wgpu::TextureFormat,
    [side, levels]: [u32; 2],
    usage: wgpu::TextureUsages,
) -> wgpu::Texture {
    device.as_wgpu().unwrap().0.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
        mip_level_count: levels,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}
