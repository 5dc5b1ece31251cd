//! Traces paths of light through some spheres, and writes the picture as a PNG.
//!
//! The kernel is ordinary Rust: enums with fields, `Option` and `?`, iterators and closures.

mod picture;

use std::error::Error;
use std::f32::consts::PI;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Parser, value_parser};
use wgweave::lang::random::Philox;
use wgweave::prelude::*;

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

const BOUNCES: u32 = 10;
/// Few enough that no launch is long, which a driver would stop.
const SAMPLES_IN_A_LAUNCH: u32 = 8;

#[derive(Clone, Copy, KernelValue)]
enum Material {
    Clay(Vec3),
    Metal { colour: Vec3, roughness: f32 },
    Glass { index: f32 },
    Lamp(Vec3),
}

#[derive(Clone, Copy, KernelValue)]
struct Sphere {
    centre: Vec3,
    radius: f32,
    material: Material,
}

#[derive(Clone, Copy, KernelValue)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

#[function]
impl Sphere {
    /// How far along the ray it is first met.
    fn distance(&self, ray: Ray) -> Option<f32> {
        let to_centre = self.centre - ray.origin;
        let nearest = to_centre.dot(ray.direction);
        let spare = self.radius.powi(2) - (to_centre - nearest * ray.direction).length_squared();
        let half_chord = (spare > 0.0).then(|| spare.sqrt())?;
        [nearest - half_chord, nearest + half_chord].into_iter().find(|&along| along > 2e-3)
    }
}

#[function]
fn any_direction(random: &mut Philox) -> Vec3 {
    let (z, angle) = (2.0 * random.uniform() - 1.0, PI * (2.0 * random.uniform() - 1.0));
    (Vec2::from_angle(angle) * (1.0 - z * z).sqrt()).extend(z)
}

#[function]
fn through_glass(direction: Vec3, outward: Vec3, index: f32, random: &mut Philox) -> Vec3 {
    let is_entering = direction.dot(outward) < 0.0;
    let (normal, ratio) = if is_entering { (outward, 1.0 / index) } else { (-outward, index) };
    // Schlick's estimate of the share that is mirrored.
    let head_on = ((1.0 - index) / (1.0 + index)).powi(2);
    let mirrored = head_on + (1.0 - head_on) * (1.0 + direction.dot(normal)).powi(5);
    let bent = direction.refract(normal, ratio);
    if bent == Vec3::ZERO || random.uniform() < mirrored { direction.reflect(normal) } else { bent }
}

/// The light that arrives against the ray.
#[function]
fn radiance(spheres: &[Sphere], mut ray: Ray, random: &mut Philox) -> Vec3 {
    let mut weight = Vec3::ONE;
    for _ in 0..BOUNCES {
        let hits = spheres.iter().filter_map(|sphere| Some((sphere.distance(ray)?, sphere)));
        let Some((distance, sphere)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            let height = ray.direction.y.max(0.0).sqrt();
            return weight * Vec3::new(0.9, 0.75, 0.6).lerp(Vec3::new(0.2, 0.35, 0.7), height);
        };
        let origin = ray.origin + distance * ray.direction;
        let normal = (origin - sphere.centre).normalize();
        let (colour, direction) = match sphere.material {
            Material::Clay(colour) => (colour, normal + any_direction(random)),
            Material::Metal { colour, roughness } => {
                (colour, ray.direction.reflect(normal) + roughness * any_direction(random))
            }
            Material::Glass { index } => {
                (Vec3::ONE, through_glass(ray.direction, normal, index, random))
            }
            Material::Lamp(light) => return weight * light,
        };
        weight *= colour;
        ray = Ray { origin, direction: direction.normalize_or(normal) };
    }
    Vec3::ZERO
}

/// Adds the light of some more paths to each pixel.
#[kernel(workgroup_size = [8, 8])]
fn trace(seed: u32, samples: u32, spheres: &[Sphere], light: &mut NdSlice<Vec3, 2>) {
    let (pixel, [height, width]) = (global_id().xy(), light.shape());
    let Some(sum) = light.get_mut([pixel.y as usize, pixel.x as usize]) else { return };
    let mut random = Philox::new(seed, pixel.y * width as u32 + pixel.x);
    let (size, tilt) = (Vec2::new(width as f32, height as f32), Quat::from_rotation_x(-0.17));
    for _ in 0..samples {
        let within = Vec2::new(random.uniform(), random.uniform());
        let at = (pixel.as_vec2() + within - size / 2.0) / size.y;
        let direction = tilt * Vec3::new(at.x, -at.y, -2.2).normalize();
        *sum += radiance(spheres, Ray { origin: Vec3::new(0.0, 2.2, 8.5), direction }, &mut random);
    }
}

#[kernel]
fn develop(samples: u32, light: &[Vec3], pixels: &mut [[u8; 3]]) {
    let i = global_id().x as usize;
    if i < pixels.len() {
        let colour = (light[i] / samples as f32).powf(1.0 / 2.2) * 255.0;
        pixels[i] = colour.round().to_array().map(|channel| channel as u8);
    }
}

fn scene() -> Vec<Sphere> {
    let on_ground =
        |x, z, radius, material| Sphere { centre: Vec3::new(x, radius, z), radius, material };
    let mut spheres = vec![
        Sphere {
            centre: Vec3::NEG_Y * 500.0,
            radius: 500.0,
            material: Material::Clay(Vec3::splat(0.55)),
        },
        Sphere {
            centre: Vec3::new(-9.0, 12.0, 5.0),
            radius: 5.0,
            material: Material::Lamp(Vec3::new(5.0, 4.5, 3.8)),
        },
        on_ground(-2.2, 0.0, 1.0, Material::Clay(Vec3::new(0.75, 0.2, 0.12))),
        on_ground(0.0, 0.0, 1.0, Material::Glass { index: 1.5 }),
        on_ground(
            2.2,
            0.0,
            1.0,
            Material::Metal { colour: Vec3::new(0.9, 0.75, 0.45), roughness: 0.03 },
        ),
    ];
    spheres.extend((0..14).map(|k| {
        let at = Vec2::from_angle(k as f32 * PI / 7.0 + 0.1) * Vec2::new(3.7, 2.2);
        let colour = Vec3::new(0.0, 2.1, 4.2).map(|phase| 0.45 + 0.38 * (k as f32 + phase).cos());
        let material = if k % 3 == 0 {
            Material::Metal { colour, roughness: 0.2 }
        } else {
            Material::Clay(colour)
        };
        on_ground(at.x, at.y, 0.25, material)
    }));
    spheres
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
