//! A kernel simulates stars, and a render pipeline draws the same tensor, with no pass through the
//! host. It needs no display, and writes a PNG.

mod galaxies;
#[path = "../picture.rs"]
mod picture;
mod renderer;

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use galaxies::{Body, CORES, TIME_STEP, advance, develop, scatter};
use renderer::Renderer;
use wgweave::prelude::*;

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

fn run(Options { output, stars, steps, width }: Options) -> Result<(), Box<dyn Error>> {
    let (device, size, start) = (Device::gpu()?, [width, width / 2], Instant::now());
    let mut light = device.blank_texture(size)?;
    Renderer::new(&device)?.draw(&simulate(&device, stars, steps)?, 1.0, &mut light)?;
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
