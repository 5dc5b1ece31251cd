//! Traces paths of light through some spheres, and writes the picture as a PNG.

#[path = "../picture.rs"]
mod picture;
mod tracer;

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Parser, value_parser};
use wgweave::prelude::*;

use tracer::{Sphere, scene, trace};

/// Renders spheres of glass, metal and clay.
#[derive(Parser)]
struct Options {
    /// The PNG to write.
    #[arg(long, default_value = "spheres.png")]
    output: PathBuf,
    /// In pixels. The picture is half as high.
    #[arg(long, default_value_t = 960, value_parser = value_parser!(u32).range(2..=8192))]
    width: u32,
    /// The paths through each pixel.
    #[arg(long, default_value_t = 128, value_parser = value_parser!(u32).range(1..))]
    samples: u32,
}

/// Few enough that no launch is long, which a driver would stop.
const SAMPLES_IN_A_LAUNCH: u32 = 8;

#[kernel]
fn develop(samples: u32, light: &[Vec3], pixels: &mut [[u8; 3]]) {
    let i = global_id().x as usize;
    if i < pixels.len() {
        let colour = (light[i] / samples as f32).powf(1.0 / 2.2) * 255.0;
        pixels[i] = colour.round().to_array().map(|channel| channel as u8);
    }
}

/// The kernel is also plain Rust, which checks a small picture. A path that grazes a sphere may go
/// either way, so a few pixels may differ.
fn check(device: &Device, spheres: &Tensor<Sphere>) -> Result<(), Box<dyn Error>> {
    let (grid, mut light) = (Grid::threads([32, 16]), device.zeros([16, 32])?);
    let (scene, mut expected) = (scene(), NdSlice::from_fn([16, 32], |_| Vec3::ZERO));
    trace::launch(device, grid, 0, 1, spheres, &mut light)?;
    wgweave::run_on_host(&trace::kernel(), grid, || trace(0, 1, &scene, &mut expected))?;
    let pairs = light.to_vec()?.into_iter().zip(expected.iter());
    match pairs.filter(|(found, expected)| !found.abs_diff_eq(**expected, 0.01)).count() {
        0..=10 => Ok(()),
        wrong => Err(format!("{wrong} of 512 pixels differ from plain Rust's").into()),
    }
}

fn run(Options { output, width, samples }: Options) -> Result<(), Box<dyn Error>> {
    let (device, size) = (Device::auto()?, [width, width / 2]);
    let spheres = device.tensor(&scene())?;
    check(&device, &spheres)?;

    let (start, shape) = (Instant::now(), [size[1] as usize, width as usize]);
    let (mut light, mut pixels) = (device.zeros(shape)?, device.zeros::<[u8; 3]>(shape)?);
    for done in (0..samples).step_by(SAMPLES_IN_A_LAUNCH as usize) {
        let count = SAMPLES_IN_A_LAUNCH.min(samples - done);
        trace::launch(&device, Grid::threads(size), done, count, &spheres, &mut light)?;
    }
    develop::launch(&device, Grid::threads(pixels.len()), samples, &light, &mut pixels)?;
    let (pixels, elapsed) = (pixels.to_vec()?, start.elapsed());

    picture::write_png(&output, size, &pixels)?;
    println!("traced {} in {elapsed:.2?} on {}", output.display(), device.info());
    Ok(())
}

fn main() {
    if let Err(error) = run(Options::parse()) {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}
