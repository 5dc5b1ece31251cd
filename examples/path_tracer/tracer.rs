//! The scene, and the kernel that traces it. It is ordinary Rust: enums with fields, `Option` and
//! `?`, iterators and closures.

use std::f32::consts::PI;

use wgweave::lang::random::Philox;
use wgweave::prelude::*;

const BOUNCES: u32 = 10;

#[derive(Clone, Copy, KernelValue)]
enum Material {
    Clay(Vec3),
    Metal { colour: Vec3, roughness: f32 },
    Glass { index: f32 },
    Lamp(Vec3),
}

#[derive(Clone, Copy, KernelValue)]
pub struct Sphere {
    centre: Vec3,
    radius: f32,
    material: Material,
}

#[derive(Clone, Copy, KernelValue)]
pub struct Ray {
    pub origin: Vec3,
    pub direction: Vec3,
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
pub fn radiance(spheres: &[Sphere], mut ray: Ray, random: &mut Philox) -> Vec3 {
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
pub fn trace(seed: u32, samples: u32, spheres: &[Sphere], light: &mut NdSlice<Vec3, 2>) {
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

pub fn scene() -> Vec<Sphere> {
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
