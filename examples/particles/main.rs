//! A kernel simulates stars, and a render pipeline draws the same tensor, with no pass through the
//! host. It needs no display, and writes a PNG.

mod galaxies;
#[path = "../picture.rs"]
mod picture;

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use galaxies::{Body, CORES, advance, develop, place, scatter, shine};
use wgweave::lang::Rgba16Float;
use wgweave::prelude::*;
use wgweave::wgpu;

const TIME_STEP: f32 = 0.02;

/// Draws two galaxies after they have passed each other.
#[derive(Parser)]
struct Options {
    /// The PNG to write
    #[arg(long, default_value = "particles.png")]
    output: PathBuf,
    /// How many stars there are
    #[arg(long, default_value_t = 400_000, value_parser = clap::value_parser!(u32).range(1..))]
    stars: u32,
    /// How long they move
    #[arg(long, default_value_t = 340)]
    steps: u32,
    /// The picture's width, in pixels
    #[arg(long, default_value_t = 960, value_parser = clap::value_parser!(u32).range(2..))]
    width: u32,
}

fn simulate(device: &Device, count: u32, steps: u32) -> wgweave::Result<Tensor<Body>> {
    let (mut stars, mut cores, grid) = (device.zeros(count as usize)?, CORES, Grid::threads(count));
    scatter::launch(device, grid, &mut stars)?;
    for _ in 0..steps {
        advance::launch(device, grid, cores, TIME_STEP, &mut stars)?;
        // The function that moves the stars on the GPU moves the cores on the host.
        cores = cores.map(|core| core.advanced(cores, TIME_STEP));
    }
    Ok(stars)
}

/// Plain wgpu, to which wgweave gives the modules, the layouts and the bindings.
fn draw(
    device: &Device,
    stars: &Tensor<Body>,
    size: [u32; 2],
) -> wgweave::Result<Texture<Rgba16Float>> {
    let layout = device.render_layout(&place::shader(), &shine::shader())?;
    let (gpu, queue) = device.as_wgpu().ok_or(wgweave::Error::NotWgpu)?;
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

    let light = device.blank_texture::<Rgba16Float>(size)?;
    let (zoom, brightness) = (Vec2::new(0.5, 1.0) / 2.8, 10000.0 / stars.len() as f32);
    let bindings = layout.bind(
        named! { "star" => stars, "zoom" => zoom, "radius" => 0.018f32, "brightness" => brightness },
    )?;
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
    pass.set_pipeline(&pipeline);
    bindings.set(&mut pass);
    pass.draw(0..4, 0..stars.len() as u32);
    drop(pass);
    queue.submit([encoder.finish()]);
    Ok(light)
}

fn run(Options { output, stars, steps, width }: Options) -> Result<(), Box<dyn Error>> {
    let (device, size, start) = (Device::gpu()?, [width, width / 2], Instant::now());
    let light = draw(&device, &simulate(&device, stars, steps)?, size)?;
    let mut pixels = device.zeros::<[u8; 3]>([size[1] as usize, width as usize])?;
    develop::launch(&device, Grid::threads(size), &light, &mut pixels)?;
    let (pixels, elapsed) = (pixels.to_vec()?, start.elapsed());

    picture::write_png(&output, size, &pixels)?;
    if pixels.iter().all(|&pixel| pixel == [0; 3]) {
        return Err("no star is in the picture; give more `--stars`, or fewer `--steps`".into());
    }
    println!("drew {} in {elapsed:.2?} on {}", output.display(), device.info());
    Ok(())
}

fn main() {
    if let Err(error) = run(Options::parse()) {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}
