//! Filters an image through textures, and writes it as a PNG.

mod picture;

use std::error::Error;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};
use wgweave::lang::Rgba8Unorm;
use wgweave::prelude::*;

/// Filters an image on the GPU.
#[derive(Parser)]
struct Options {
    /// A PNG to read. Without one, a test pattern is filtered.
    input: Option<PathBuf>,
    /// The PNG to write.
    #[arg(long, default_value = "filtered.png")]
    output: PathBuf,
    #[arg(long, value_enum, default_value = "edges")]
    filter: Filter,
}

#[derive(Clone, Copy, ValueEnum, KernelValue)]
enum Filter {
    Blur,
    Sharpen,
    Edges,
}

#[function]
impl Filter {
    fn weights(self) -> Mat3 {
        let (corner, side, centre) = match self {
            Self::Blur => (1.0 / 16.0, 2.0 / 16.0, 4.0 / 16.0),
            Self::Sharpen => (0.0, -1.0, 5.0),
            Self::Edges => (-1.0, -1.0, 8.0),
        };
        let outer = Vec3::new(corner, side, corner);
        Mat3::from_cols(outer, Vec3::new(side, centre, side), outer)
    }
}

#[kernel(workgroup_size = [16, 16])]
fn convolve(
    #[comptime] filter: Filter,
    image: &SampledTexture<Rgba8Unorm>,
    filtered: &mut StorageTexture<Rgba8Unorm>,
) {
    let (at, size) = (global_id().truncate(), image.size());
    if at.cmpge(size).any() {
        return;
    }
    let (weights, mut sum) = (filter.weights(), Vec3::ZERO);
    #[unroll]
    for k in 0..9 {
        // The sampler extends the edges of the image.
        let centre = at.cast::<f32>() + Vec2::new((k % 3) as f32, (k / 3) as f32) - 0.5;
        sum += image.sample(centre / size.cast::<f32>()).truncate() * weights.col(k % 3)[k / 3];
    }
    filtered.store(at, sum.abs().extend(image.load(at).w));
}

/// Rings on a chessboard.
fn test_pattern() -> SampledTexture<Rgba8Unorm> {
    SampledTexture::from_fn([384, 256], |x, y| {
        let ring = (x as f32 - 192.0).hypot(y as f32 - 128.0) as u32 / 24;
        [(ring % 3 * 110) as u8, ((x / 64 + y / 64) % 2 * 160) as u8, (ring % 2 * 200) as u8, 255]
    })
}

fn read_png(path: &Path) -> Result<SampledTexture<Rgba8Unorm>, Box<dyn Error>> {
    let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
    decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let frame = reader.next_frame(&mut bytes)?;
    let mut pixels = bytes.chunks(frame.color_type.samples());
    Ok(SampledTexture::from_fn([frame.width, frame.height], |_, _| match pixels.next() {
        Some(&[grey, alpha]) => [grey, grey, grey, alpha],
        Some(&[red, green, blue, alpha]) => [red, green, blue, alpha],
        _ => unreachable!("the decoder adds alpha to every pixel"),
    }))
}

fn run(Options { input, output, filter }: Options) -> Result<(), Box<dyn Error>> {
    let source = match &input {
        Some(path) => {
            read_png(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?
        }
        None => test_pattern(),
    };
    let (device, size) = (Device::auto()?, source.size().to_array());
    let (image, mut filtered) =
        (device.texture(size, source.pixels())?, device.blank_texture(size)?);
    convolve::launch(&device, Grid::threads(size), filter, &image, &mut filtered)?;
    let pixels = filtered.to_vec()?;

    if input.is_none() {
        // The kernel is also plain Rust, which checks the GPU's result.
        let mut expected = StorageTexture::from_fn(size, |_, _| [0; 4]);
        wgweave::run_on_host(&convolve::kernel(filter), Grid::threads(size), || {
            convolve(filter, &source, &mut expected)
        })?;
        let mut channels = pixels.as_flattened().iter().zip(expected.pixels().as_flattened());
        assert!(channels.all(|(found, expected)| found.abs_diff(*expected) <= 2));
    }
    picture::write_png(&output, size, &pixels)?;
    println!("wrote {}, {}×{}, filtered on {}", output.display(), size[0], size[1], device.info());
    Ok(())
}

fn main() -> std::process::ExitCode {
    let outcome = run(Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    u8::from(outcome.is_err()).into()
}
