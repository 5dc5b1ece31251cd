//! Particles in a grid of cells.

use std::f32::consts::PI;
use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

#[derive(Clone, Copy, Debug, KernelValue)]
struct Particle {
    x: Vec3,
    v: Vec3,
}

#[derive(Clone, Copy, KernelValue)]
struct Sim {
    dims: IVec3,
    h: f32,
    mass: f32,
}

#[function]
impl Sim {
    fn cell(&self, x: Vec3) -> IVec3 {
        (x / self.h).floor().as_ivec3().clamp(IVec3::ZERO, self.dims - 1)
    }
    fn key(&self, c: IVec3) -> usize {
        ((c.z * self.dims.y + c.y) * self.dims.x + c.x) as usize
    }
}

#[function]
fn for_neighbours(sim: &Sim, start: &[u32], x: Vec3, mut f: impl FnMut(usize)) {
    let c = sim.cell(x);
    for dz in -1..=1 {
        for dy in -1..=1 {
            for dx in -1..=1 {
                let n = c + IVec3::new(dx, dy, dz);
                if n.cmplt(IVec3::ZERO).any() || n.cmpge(sim.dims).any() {
                    continue;
                }
                for j in start[sim.key(n)]..start[sim.key(n) + 1] {
                    f(j as usize);
                }
            }
        }
    }
}

#[kernel]
fn count(sim: Sim, p: &[Particle], keys: &mut [u32], counts: &[Atomic<u32>]) {
    let i = global_id().x as usize;
    let Some(q) = p.get(i) else { return };
    keys[i] = sim.key(sim.cell(q.x)) as u32;
    counts[keys[i] as usize].fetch_add(1);
}

#[kernel]
fn density(sim: Sim, p: &[Particle], start: &[u32], rho: &mut [f32]) {
    let i = global_id().x as usize;
    if i >= p.len() {
        return;
    }
    let mut sum = 0.0;
    for_neighbours(&sim, start, p[i].x, |j| {
        sum += (sim.h * sim.h - p[i].x.distance_squared(p[j].x)).max(0.0).powi(3)
    });
    rho[i] = sum * sim.mass * 315.0 / (64.0 * PI * sim.h.powi(9));
}

#[kernel]
fn p2g(sim: Sim, p: &[Particle], momentum: &[Atomic<Vec3>]) {
    let i = global_id().x as usize;
    if i >= p.len() {
        return;
    }
    momentum[sim.key(sim.cell(p[i].x))].fetch_add(p[i].v * sim.mass);
}

#[function]
fn polar(f: Mat3) -> Mat3 {
    let mut r = f;
    for _ in 0..5 {
        r = (r + r.inverse().transpose()) * 0.5;
    }
    r * Mat3::from_rotation_z(0.1)
}

#[test]
fn a_step_agrees_with_a_search_of_all_pairs() {
    let sim = Sim { dims: IVec3::new(4, 3, 2), h: 0.5, mass: 2.0 };
    let mut random = wgweave::lang::random::Philox::new(1, 0);
    let mut point = || Vec3::new(random.uniform() * 2.0, random.uniform() * 1.5, random.uniform());
    let mut all: Vec<_> = (0..200).map(|_| Particle { x: point(), v: point() }).collect();
    let key = |it: &Particle| sim.key(sim.cell(it.x));
    all.sort_by_key(key);
    let starts: Vec<u32> =
        (0..=24).map(|cell| all.partition_point(|it| key(it) < cell) as u32).collect();

    let (grid, particles) = (Grid::threads(200), tensor(&all));
    let (mut keys, mut counts, mut rho, mut momentum) =
        (zeros(200), zeros(24), zeros(200), zeros(24));
    count::launch(device(), grid, sim, &particles, &mut keys, &mut counts).unwrap();
    density::launch(device(), grid, sim, &particles, &tensor(&starts), &mut rho).unwrap();
    p2g::launch(device(), grid, sim, &particles, &mut momentum).unwrap();

    assert_eq!(read(&counts), starts.windows(2).map(|it| it[1] - it[0]).collect::<Vec<_>>());
    for (found, own) in read(&rho).into_iter().zip(&all) {
        let near =
            all.iter().map(|it| f64::from(0.25 - own.x.distance_squared(it.x)).max(0.0).powi(3));
        let expected = near.sum::<f64>() * 630.0 * 8.0 / std::f64::consts::PI;
        assert!((f64::from(found) / expected - 1.0).abs() < 1e-4, "{found} {expected}");
    }
    for (cell, found) in read(&momentum).into_iter().enumerate() {
        let expected = all.iter().filter(|it| key(it) == cell).map(|it| it.v * 2.0).sum();
        assert!(found.abs_diff_eq(expected, 1e-4), "{found:?} {expected:?}");
    }
}

same_as_rust! {
    the_polar_decomposition(x: f32 = [0.5, -2.0]) -> [f32; 9], within 1e-4 => {
        polar(Mat3::from_rotation_x(x) + Mat3::from_diagonal(Vec3::new(2.0, 3.0, 4.0))).to_cols_array()
    }
}
