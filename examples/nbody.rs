//! Steps of an n-body simulation, on a tensor of structs, in tiles of workgroup memory.

use wgweave::prelude::*;

const TILE: usize = 64;

#[derive(Clone, Copy, Debug, KernelValue)]
struct Body {
    position: Vec3,
    mass: f32,
    velocity: Vec3,
}

#[derive(Clone, Copy, KernelValue)]
struct Physics {
    time_step: f32,
    /// Keeps the force between close bodies finite.
    softening: f32,
}

#[function]
impl Body {
    /// The acceleration towards a mass at a point, which is zero for the body's own position.
    fn pull(&self, towards: Vec3, mass: f32, physics: Physics) -> Vec3 {
        let offset = towards - self.position;
        let squared = offset.length_squared() + physics.softening * physics.softening;
        offset * (mass / (squared * squared.sqrt()))
    }

    fn advance(&mut self, acceleration: Vec3, physics: Physics) {
        self.velocity += acceleration * physics.time_step;
        self.position += self.velocity * physics.time_step;
    }
}

#[kernel(workgroup_size = TILE)]
fn step(physics: Physics, bodies: &[Body], moved: &mut [Body]) {
    let mut tile = workgroup_memory::<[(Vec3, f32); TILE]>();
    let (i, lane) = (global_id().x as usize, local_index() as usize);
    // Spare invocations go on to the end, since every one must reach the barriers.
    let mut body = bodies[i.min(bodies.len() - 1)];
    let mut acceleration = Vec3::ZERO;

    for first in (0..bodies.len()).step_by(TILE) {
        let other = first + lane;
        tile[lane] = match other < bodies.len() {
            true => (bodies[other].position, bodies[other].mass),
            false => (Vec3::ZERO, 0.0),
        };
        workgroup_barrier();
        for &(position, mass) in &tile {
            acceleration += body.pull(position, mass, physics);
        }
        workgroup_barrier();
    }

    body.advance(acceleration, physics);
    if i < moved.len() {
        moved[i] = body;
    }
}

/// The same step on the host, through the same methods.
fn step_on_host(physics: Physics, bodies: &[Body]) -> Vec<Body> {
    let advanced = bodies.iter().map(|&(mut body)| {
        let pulls = bodies.iter().map(|other| body.pull(other.position, other.mass, physics));
        body.advance(pulls.fold(Vec3::ZERO, |sum, pull| sum + pull), physics);
        body
    });
    advanced.collect()
}

/// A turning disc.
fn galaxy(count: usize) -> Vec<Body> {
    let body = |k: usize| {
        let (radius, angle) = (((k + 1) as f32 / count as f32).sqrt(), k as f32 * 2.4);
        let outwards = Vec3::new(angle.cos(), angle.sin(), 0.0);
        let velocity = Vec3::Z.cross(outwards) * radius.sqrt();
        Body { position: outwards * radius, mass: 1.0 / count as f32, velocity }
    };
    (0..count).map(body).collect()
}

fn main() -> wgweave::Result<()> {
    let device = Device::auto()?;
    let (start, physics) = (galaxy(1000), Physics { time_step: 0.01, softening: 0.05 });
    let (mut bodies, mut moved) = (device.tensor(&start)?, device.zeros::<Body>(start.len())?);
    let grid = Grid::threads(start.len());

    step::launch(&device, grid, physics, &bodies, &mut moved)?;
    let pairs = moved.to_vec()?.into_iter().zip(step_on_host(physics, &start));
    let errors: Vec<f32> =
        pairs.map(|(found, expected)| found.velocity.distance(expected.velocity)).collect();
    assert!(errors.iter().all(|&error| error < 1e-5));
    println!("{} bodies on {}", start.len(), device.info());
    println!("one step is within {:.1e} of the host's", errors.into_iter().fold(0.0, f32::max));

    let spin = |bodies: &[Body]| -> f32 {
        bodies.iter().map(|body| body.position.cross(body.velocity).z * body.mass).sum()
    };
    for _ in 0..100 {
        step::launch(&device, grid, physics, &bodies, &mut moved)?;
        std::mem::swap(&mut bodies, &mut moved);
    }
    println!(
        "angular momentum: {:.5} at first, {:.5} after 100 steps",
        spin(&start),
        spin(&bodies.to_vec()?)
    );
    Ok(())
}
