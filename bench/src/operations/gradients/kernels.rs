//! Four of the everyday kernels, each with the backward kernel that a careful person would write.
//! As the generated ones do, these add to the gradients, and store nothing from the forward launch.

use wgweave::lang::workgroup_sum;
use wgweave::prelude::*;

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = a * x[i] + y[i];
    }
}

#[kernel]
pub fn saxpy_by_hand(
    a: f32,
    x: &[Vec4],
    grad_out: &[Vec4],
    grad_a: &[Atomic<f32>],
    grad_x: &mut [Vec4],
    grad_y: &mut [Vec4],
) {
    let (i, mut own) = (global_id().x as usize, 0.0);
    if i < grad_out.len() {
        let g = grad_out[i];
        own = g.dot(x[i]);
        grad_x[i] += g * a;
        grad_y[i] += g;
    }
    let total = workgroup_sum(own);
    if local_index() == 0 {
        grad_a[0].fetch_add(total);
    }
}

#[kernel(workgroup_size = [32, 4, 2])]
pub fn stencil(n: usize, x: &[f32], out: &mut [f32]) {
    let (i, j) = (global_id().x as usize, global_id().y as usize);
    let k = global_id().z as usize;
    if i > 0 && j > 0 && k > 0 && i < n - 1 && j < n - 1 && k < n - 1 {
        let c = (k * n + j) * n + i;
        let sum = x[c - 1] + x[c + 1] + x[c - n] + x[c + n] + x[c - n * n] + x[c + n * n];
        out[c] = sum / 6.0;
    }
}

/// Each cell gathers from its neighbours, and so needs no atomics.
#[kernel(workgroup_size = [32, 4, 2])]
pub fn stencil_by_hand(n: usize, grad_out: &[f32], grad_x: &mut [f32]) {
    let (i, j) = (global_id().x as usize, global_id().y as usize);
    let k = global_id().z as usize;
    if i < n && j < n && k < n {
        let c = (k * n + j) * n + i;
        let inner = |at: usize| at.wrapping_sub(1) < n - 2;
        let along = |at: usize, stride: usize, others_are_inner: bool| {
            let before = if others_are_inner & inner(at.wrapping_sub(1)) {
                grad_out[c - stride]
            } else {
                0.0
            };
            before + if others_are_inner & inner(at + 1) { grad_out[c + stride] } else { 0.0 }
        };
        let sum = along(i, 1, inner(j) & inner(k))
            + along(j, n, inner(i) & inner(k))
            + along(k, n * n, inner(i) & inner(j));
        grad_x[c] += sum / 6.0;
    }
}

#[kernel]
pub fn nbody(x: &[Vec4], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let p = x[i];
        let (mut ax, mut ay, mut az) = (0.0f32, 0.0f32, 0.0f32);
        for j in 0..x.len() {
            let q = x[j];
            let (dx, dy, dz) = (q.x - p.x, q.y - p.y, q.z - p.z);
            let r = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
            let s = q.w * r * r * r;
            ax += dx * s;
            ay += dy * s;
            az += dz * s;
        }
        out[i] = ax.abs() + ay.abs() + az.abs();
    }
}

/// The first of two launches: the gradient of each body's acceleration.
#[kernel]
pub fn nbody_signs(x: &[Vec4], grad_out: &[f32], pulls: &mut [Vec4]) {
    let i = global_id().x as usize;
    if i < pulls.len() {
        let (p, mut sum) = (x[i].truncate(), Vec3::ZERO);
        for q in x {
            let d = q.truncate() - p;
            let r = 1.0 / (d.dot(d) + 0.01).sqrt();
            sum += d * (q.w * r * r * r);
        }
        pulls[i] = (sum.signum() * grad_out[i]).extend(0.0);
    }
}

/// A body takes both directions of each pair at once, and so needs no atomics.
#[kernel]
pub fn nbody_by_hand(x: &[Vec4], pulls: &[Vec4], grad_x: &mut [Vec4]) {
    let i = global_id().x as usize;
    if i < x.len() {
        let (p, own, mut position, mut mass) = (x[i], pulls[i].truncate(), Vec3::ZERO, 0.0);
        for j in 0..x.len() {
            let (q, theirs) = (x[j], pulls[j].truncate());
            let (d, w) = (q.truncate() - p.truncate(), theirs * p.w - own * q.w);
            let r = 1.0 / (d.dot(d) + 0.01).sqrt();
            let cube = r * r * r;
            position += (w - d * (3.0 * r * r * d.dot(w))) * cube;
            mass -= cube * d.dot(theirs);
        }
        grad_x[i] += position.extend(mass);
    }
}

const TAIL: [f32; 5] = [0.31938153, -0.35656378, 1.7814779, -1.8212559, 1.3302744];

#[function]
pub fn cdf<T: Float>(d: T) -> T {
    let [a, b, c, e, f] = TAIL.map(|it| T::from_f32(it));
    let k = T::ONE / (T::ONE + T::from_f32(0.2316419) * d.abs());
    let p = T::from_f32(0.3989423)
        * (T::from_f32(-0.5) * d * d).exp()
        * k
        * (a + k * (b + k * (c + k * (e + k * f))));
    if d > T::ZERO { T::ONE - p } else { p }
}

#[function]
pub fn prices<T: Float>(x: T, y: T) -> T {
    let number = |value: f32| T::from_f32(value);
    let (s, k) = (x * number(20.0) + number(10.0), y * number(20.0) + number(10.0));
    let mut sum = T::ZERO;
    for step in 1..33 {
        let t = number(step as f32 * 0.1);
        let d = ((s / (k + t)).ln() + number(0.065) * t) / (number(0.3) * t.sqrt());
        sum += s * cdf(d) - k * (number(-0.02) * t).exp() * cdf(d - number(0.3) * t.sqrt());
    }
    sum
}

#[kernel]
pub fn options(x: &[f32], y: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = prices(x[i], y[i]);
    }
}

/// The value of `cdf`, and the slope of its polynomial.
#[function]
fn cdf_and_slope(d: f32) -> (f32, f32) {
    let [a, b, c, e, f] = TAIL;
    let (k, density) = (1.0 / (1.0 + 0.2316419 * d.abs()), 0.3989423 * (-0.5 * d * d).exp());
    let p = density * k * (a + k * (b + k * (c + k * (e + k * f))));
    let by_k = a + k * (2.0 * b + k * (3.0 * c + k * (4.0 * e + k * (5.0 * f))));
    (if d > 0.0 { 1.0 - p } else { p }, d.abs() * p + 0.2316419 * k * k * density * by_k)
}

#[kernel]
pub fn options_by_hand(
    x: &[f32],
    y: &[f32],
    grad_out: &[f32],
    grad_x: &mut [f32],
    grad_y: &mut [f32],
) {
    let i = global_id().x as usize;
    if i < grad_out.len() {
        let (s, k) = (x[i] * 20.0 + 10.0, y[i] * 20.0 + 10.0);
        let (mut by_s, mut by_k, mut by_ratio) = (0.0, 0.0, 0.0);
        for step in 1..33 {
            let t = step as f32 * 0.1;
            let (spread, discount, inverse) = (0.3 * t.sqrt(), (-0.02 * t).exp(), 1.0 / (k + t));
            let d = ((s * inverse).ln() + 0.065 * t) / spread;
            let ((first, first_slope), (second, second_slope)) =
                (cdf_and_slope(d), cdf_and_slope(d - spread));
            let through_d = (s * first_slope - k * discount * second_slope) / spread;
            by_s += first;
            by_k -= discount * second + through_d * inverse;
            by_ratio += through_d;
        }
        grad_x[i] += 20.0 * grad_out[i] * (by_s + by_ratio / s);
        grad_y[i] += 20.0 * grad_out[i] * by_k;
    }
}
