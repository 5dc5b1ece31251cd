//! A path tracer.

use std::f32::consts::PI;
use std::ops::Mul;
use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

#[derive(Clone, Copy, Debug, KernelValue)]
enum Material {
    Diffuse { albedo: Vec3 },
    Metal { albedo: Vec3, fuzz: f32 },
    Glass(f32),
    Light(Vec3),
}

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Quat {
    v: Vec3,
    w: f32,
}

#[function]
impl Mul for Quat {
    type Output = Quat;
    fn mul(self, o: Quat) -> Quat {
        Quat {
            v: o.v * self.w + self.v * o.w + self.v.cross(o.v),
            w: self.w * o.w - self.v.dot(o.v),
        }
    }
}

#[function]
impl Quat {
    const IDENTITY: Quat = Quat { v: Vec3::ZERO, w: 1.0 };
    fn from_axis_angle(axis: Vec3, a: f32) -> Self {
        let (s, c) = (a * 0.5).sin_cos();
        Self { v: axis * s, w: c }
    }
    fn conj(self) -> Self {
        Self { v: -self.v, ..self }
    }
    fn rotate(self, p: Vec3) -> Vec3 {
        (self * Quat { v: p, w: 0.0 } * self.conj()).v
    }
}

#[derive(Clone, Copy, KernelValue)]
struct Pcg(u64);

#[function]
impl Pcg {
    fn new(seed: u64) -> Self {
        let mut r = Pcg(seed.wrapping_add(1442695040888963407));
        r.next();
        r
    }
    fn next(&mut self) -> u32 {
        let old = self.0;
        self.0 = old.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((((old >> 18) ^ old) >> 27) as u32).rotate_right((old >> 59) as u32)
    }
    fn f(&mut self) -> f32 {
        (self.next() >> 8) as f32 / (1 << 24) as f32
    }
    fn unit(&mut self) -> Vec3 {
        let z = 2.0 * self.f() - 1.0;
        let (s, c) = (2.0 * PI * self.f()).sin_cos();
        let r = (1.0 - z * z).sqrt();
        Vec3::new(r * c, r * s, z)
    }
}

#[derive(Clone, Copy, KernelValue)]
struct Ray {
    o: Vec3,
    d: Vec3,
}

#[derive(Clone, Copy, KernelValue)]
struct Sphere {
    c: Vec3,
    r: f32,
    m: Material,
}

#[derive(Clone, Copy, KernelValue)]
struct Node {
    lo: Vec3,
    hi: Vec3,
    first: u32,
    count: u16,
}

#[derive(Clone, Copy, KernelValue)]
struct Hit {
    t: f32,
    n: Vec3,
    m: Material,
}
struct Scene<'a> {
    nodes: &'a [Node],
    spheres: &'a [Sphere],
}

#[function]
impl Sphere {
    fn root(&self, r: &Ray) -> Option<f32> {
        let oc = r.o - self.c;
        let b = oc.dot(r.d);
        let d = b * b - oc.length_squared() + self.r.powi(2);
        if d < 0.0 {
            return None;
        }
        [-b - d.sqrt(), -b + d.sqrt()].into_iter().find(|&t| t > 1e-3)
    }
    fn hit(&self, r: &Ray, tmax: f32) -> Option<Hit> {
        let t = self.root(r)?;
        (t < tmax).then_some(Hit { t, n: (r.o + r.d * t - self.c) / self.r, m: self.m })
    }
}

#[function]
fn trace(scene: &Scene, r: &Ray) -> Option<Hit> {
    let mut stack = [0u32; 32];
    let mut sp = 1;
    let mut best: Option<Hit> = None;
    let inv = r.d.recip();
    while sp > 0 {
        sp -= 1;
        let n = &scene.nodes[stack[sp] as usize];
        let tmax = best.map_or(f32::INFINITY, |h| h.t);
        let (a, b) = ((n.lo - r.o) * inv, (n.hi - r.o) * inv);
        if a.min(b).max_element().max(0.0) > a.max(b).min_element().min(tmax) {
            continue;
        }
        if n.count == 0 {
            stack[sp] = n.first;
            stack[sp + 1] = n.first + 1;
            sp += 2;
            continue;
        }
        for s in &scene.spheres[n.first as usize..][..n.count as usize] {
            best = s.hit(r, best.map_or(tmax, |h| h.t)).or(best);
        }
    }
    best
}

#[kernel(workgroup_size = [8, 8])]
fn render(
    size: UVec2,
    spp: u32,
    eye: Vec3,
    look: Quat,
    nodes: &[Node],
    spheres: &[Sphere],
    out: &mut [[u8; 4]],
) {
    let p = global_id().xy();
    if p.cmpge(size).any() {
        return;
    }
    let i = p.y * size.x + p.x;
    let mut rng = Pcg::new(i.into());
    let scene = Scene { nodes, spheres };
    let mut sum = Vec3::ZERO;
    for _ in 0..spp {
        let uv = (p.as_vec2() + Vec2::new(rng.f(), rng.f()) - size.as_vec2() * 0.5) / size.y as f32;
        let mut ray = Ray { o: eye, d: look.rotate(Vec3::new(uv.x, -uv.y, -1.5).normalize()) };
        let mut weight = Vec3::ONE;
        for _ in 0..8 {
            let Some(h) = trace(&scene, &ray) else {
                sum += weight * Vec3::ONE.lerp(Vec3::new(0.5, 0.7, 1.0), 0.5 * (ray.d.y + 1.0));
                break;
            };
            let d = match h.m {
                Material::Diffuse { albedo } => {
                    weight *= albedo;
                    h.n + rng.unit()
                }
                Material::Metal { albedo, fuzz } => {
                    weight *= albedo;
                    ray.d.reflect(h.n) + fuzz * rng.unit()
                }
                Material::Glass(ior) => ray.d.refract(h.n, 1.0 / ior),
                Material::Light(e) => {
                    sum += weight * e;
                    break;
                }
            };
            ray = Ray { o: ray.o + ray.d * h.t, d: d.normalize() };
        }
    }
    let c = (sum / spp as f32).powf(1.0 / 2.2).clamp(Vec3::ZERO, Vec3::ONE) * 255.0;
    out[i as usize] = [c.x as u8, c.y as u8, c.z as u8, 255];
}

#[test]
fn a_picture_is_that_of_plain_rust() {
    let ball = |x, y, r, m| Sphere { c: Vec3::new(x, y, -4.0), r, m };
    let spheres = [
        ball(-1.1, 0.0, 0.5, Material::Diffuse { albedo: Vec3::new(0.8, 0.2, 0.2) }),
        ball(0.0, 0.0, 0.5, Material::Metal { albedo: Vec3::splat(0.9), fuzz: 0.1 }),
        ball(1.1, 0.0, 0.5, Material::Glass(1.5)),
        ball(1.1, 1.0, 0.3, Material::Light(Vec3::X)),
    ];
    let node = |left, right, first, count| Node {
        lo: Vec3::new(left, -1.0, -5.0),
        hi: Vec3::new(right, 2.0, -3.0),
        first,
        count,
    };
    let nodes = [node(-2.0, 2.0, 1, 0), node(-2.0, 0.5, 0, 2), node(0.5, 2.0, 2, 2)];
    let (size, look) = (UVec2::new(24, 16), Quat::from_axis_angle(Vec3::Y, 0.05) * Quat::IDENTITY);
    let (grid, mut out) = (Grid::threads([24, 16]), zeros(384));
    render::launch(
        device(),
        grid,
        size,
        2,
        Vec3::ZERO,
        look,
        &tensor(&nodes),
        &tensor(&spheres),
        &mut out,
    )
    .unwrap();

    let mut expected = [[0; 4]; 384];
    let on_host = || render(size, 2, Vec3::ZERO, look, &nodes, &spheres, &mut expected);
    wgweave::run_on_host(&render::kernel(), grid, on_host).unwrap();
    // A ray that grazes a sphere may go either way.
    let is_near = |(a, b): &([u8; 4], [u8; 4])| a.iter().zip(b).all(|(a, b)| a.abs_diff(*b) <= 1);
    assert!(read(&out).into_iter().zip(expected).filter(is_near).count() >= 380);
    assert!(expected.iter().any(|it| it[0] > it[2]), "the red sphere is out of sight");
}
