//! Two galaxies that pass each other. The kernels move their stars, and the vertex and fragment
//! functions draw the same tensor.

use std::f32::consts::TAU;

use wgweave::graphics::*;
use wgweave::lang::random::Philox;
use wgweave::prelude::*;

#[derive(Clone, Copy, Debug, KernelValue)]
pub struct Body {
    pub at: Vec2,
    pub velocity: Vec2,
}

pub const TIME_STEP: f32 = 0.02;

/// Scales a position to a picture that is twice as wide as it is high.
pub const VIEW: Vec2 = Vec2::new(0.5 / 2.8, 1.0 / 2.8);

pub const COLOURS: [Vec3; 2] = [Vec3::new(1.0, 0.55, 0.25), Vec3::new(0.3, 0.55, 1.0)];

/// The centres, which have all the mass.
pub const CORES: [Body; 2] = [
    Body { at: Vec2::new(-2.6, -1.1), velocity: Vec2::new(0.42, 0.0) },
    Body { at: Vec2::new(2.6, 1.1), velocity: Vec2::new(-0.42, 0.0) },
];

#[function]
impl Body {
    fn pull_at(self, at: Vec2) -> Vec2 {
        let towards = self.at - at;
        let softened = towards.length_squared() + 0.02;
        towards / (softened * softened.sqrt())
    }

    /// The same body a little later. A core does not pull itself.
    pub fn advanced(self, cores: [Body; 2], time: f32) -> Self {
        let velocity =
            self.velocity + (cores[0].pull_at(self.at) + cores[1].pull_at(self.at)) * time;
        Self { at: self.at + velocity * time, velocity }
    }
}

/// Puts each star in a circular orbit around one of the cores.
#[kernel]
pub fn scatter(stars: &mut [Body]) {
    let i = global_id().x as usize;
    if i < stars.len() {
        let (mut rng, core) = (Philox::new(7, i as u32), CORES[i % 2]);
        let (radius, angle) = (1.25 * rng.uniform().powf(1.2), TAU * rng.uniform());
        let outwards = Vec2::new(angle.cos(), angle.sin());
        let at = core.at + outwards * radius;
        let speed = (core.pull_at(at).length() * radius).sqrt();
        stars[i] = Body { at, velocity: core.velocity + outwards.perp() * speed };
    }
}

#[kernel]
pub fn advance(cores: [Body; 2], time: f32, stars: &mut [Body]) {
    let i = global_id().x as usize;
    if i < stars.len() {
        stars[i] = stars[i].advanced(cores, time);
    }
}

#[derive(Clone, Copy, KernelValue)]
pub struct Glow {
    /// From the star's centre, where its edge is at 1.
    offset: Vec2,
    colour: Vec3,
}

/// Each star is a square of four vertices.
#[vertex]
pub fn place(#[per_instance] star: Body, zoom: Vec2, radius: f32) -> (Vec4, Glow) {
    let offset = UVec2::new(vertex_index() % 2, vertex_index() / 2).cast::<f32>() * 2.0 - 1.0;
    let position = (star.at + offset * radius) * zoom;
    let colour = COLOURS[instance_index() as usize % 2];
    (position.extend(0.0).extend(1.0), Glow { offset, colour })
}

#[fragment]
pub fn shine(#[interpolated] glow: Glow, brightness: f32) -> Vec4 {
    let left = 1.0 - glow.offset.length_squared();
    if left <= 0.0 {
        discard();
    }
    (glow.colour * (brightness * left * left)).extend(1.0)
}

/// Turns the light that was added up into the bytes of a picture.
#[kernel(workgroup_size = [16, 16])]
pub fn develop(
    light: &SampledTexture<wgweave::lang::Rgba16Float>,
    pixels: &mut NdSlice<[u8; 3], 2>,
) {
    let at = global_id().truncate();
    if at.cmplt(light.size()).all() {
        let exposed = (1.0 - (-light.load(at).truncate()).exp()).powf(1.0 / 2.2);
        pixels[[at.y as usize, at.x as usize]] =
            exposed.to_array().map(|it| (it * 255.0).round() as u8);
    }
}
