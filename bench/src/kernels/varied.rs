//! Twelve kernels of other kinds, as a user would first write them. `varied.cu` has the same in
//! CUDA C.

use wgweave::prelude::*;

use crate::case::{Case, Input::*, Output, Scale};

/// The assignment step of k-means.
#[kernel]
fn kmeans(dims: usize, points: &[f32], centres: &[f32], out: &mut [u32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let (mut best, mut least) = (0, f32::INFINITY);
        for c in 0..centres.len() / dims {
            let mut distance = 0.0;
            for d in 0..dims {
                distance += (points[i * dims + d] - centres[c * dims + d]).powi(2);
            }
            if distance < least {
                (best, least) = (c as u32, distance);
            }
        }
        out[i] = best;
    }
}

#[kernel(workgroup_size = [16, 16])]
fn bilateral(n: i32, radius: i32, x: &[f32], out: &mut [f32]) {
    let (c, r) = (global_id().x as i32, global_id().y as i32);
    if r >= n || c >= n {
        return;
    }
    let centre = x[(r * n + c) as usize];
    let (mut sum, mut total) = (0.0, 0.0);
    for dy in -radius..=radius {
        for dx in -radius..=radius {
            let (row, column) = (r + dy, c + dx);
            if row < 0 || row >= n || column < 0 || column >= n {
                continue;
            }
            let value = x[(row * n + column) as usize];
            let difference = value - centre;
            let weight = (-0.05 * (dx * dx + dy * dy) as f32 - 8.0 * difference * difference).exp();
            sum += weight * value;
            total += weight;
        }
    }
    out[(r * n + c) as usize] = sum / total;
}

/// The distance to a floor, a sphere and a rounded box.
#[function]
fn scene(p: Vec3) -> f32 {
    let sphere = (p - Vec3::new(-0.8, 0.0, 4.0)).length() - 1.0;
    let q = (p - Vec3::new(1.2, -0.3, 4.5)).abs() - Vec3::splat(0.6);
    let cube = q.max(Vec3::ZERO).length() + q.x.max(q.y).max(q.z).min(0.0) - 0.1;
    sphere.min(cube).min(p.y + 1.0)
}

#[kernel(workgroup_size = [16, 16])]
fn raymarch(n: usize, out: &mut [f32]) {
    let (c, r) = (global_id().x as usize, global_id().y as usize);
    if r < n && c < n {
        let ray = Vec3::new(c as f32 / n as f32 - 0.5, 0.5 - r as f32 / n as f32, 1.0).normalize();
        let (mut t, mut light) = (0.0, 0.0);
        for _ in 0..128 {
            let p = ray * t;
            let d = scene(p);
            if d < 0.001 {
                let slope = Vec3::new(
                    scene(p + Vec3::X * 0.01) - d,
                    scene(p + Vec3::Y * 0.01) - d,
                    scene(p + Vec3::Z * 0.01) - d,
                );
                light = slope.normalize().dot(Vec3::new(0.48, 0.64, -0.6)).max(0.0);
                break;
            }
            t += d;
            if t > 50.0 {
                break;
            }
        }
        out[r * n + c] = light;
    }
}

/// Levenshtein's distance from each text of 32 letters, of an alphabet of four, to a pattern.
#[kernel]
fn edit_distance(texts: &[u32], pattern: &[u32], out: &mut [u32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let mut row = [0u32; 33];
        for j in 0..33 {
            row[j] = j as u32;
        }
        for letter in pattern.iter() {
            let mut diagonal = row[0];
            row[0] += 1;
            for j in 1..33 {
                let cost = if texts[i * 32 + j - 1] % 4 == *letter % 4 { 0 } else { 1 };
                let best = (diagonal + cost).min(row[j] + 1).min(row[j - 1] + 1);
                diagonal = row[j];
                row[j] = best;
            }
        }
        out[i] = row[32];
    }
}

const SHA_START: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];
const SHA_ROUNDS: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

/// The first word of the digest of each block of 16 words.
#[kernel]
pub fn sha256(blocks: &[u32], out: &mut [u32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let mut w = [0u32; 64];
        for t in 0..16 {
            w[t] = blocks[i * 16 + t];
        }
        for t in 16..64 {
            let (p, q) = (w[t - 15], w[t - 2]);
            let s0 = p.rotate_right(7) ^ p.rotate_right(18) ^ (p >> 3);
            let s1 = q.rotate_right(17) ^ q.rotate_right(19) ^ (q >> 10);
            w[t] = w[t - 16].wrapping_add(s0).wrapping_add(w[t - 7]).wrapping_add(s1);
        }
        let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = SHA_START;
        for t in 0..64 {
            let s1 = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
            let first = h.wrapping_add(s1).wrapping_add((e & f) ^ (!e & g));
            let first = first.wrapping_add(SHA_ROUNDS[t]).wrapping_add(w[t]);
            let s0 = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
            let second = s0.wrapping_add((a & b) ^ (a & c) ^ (b & c));
            (h, g, f, e) = (g, f, e, d.wrapping_add(first));
            (d, c, b, a) = (c, b, a, first.wrapping_add(second));
        }
        out[i] = a.wrapping_add(SHA_START[0]);
    }
}

const CRC_TABLE: [u32; 256] = {
    let (mut table, mut at) = ([0; 256], 0);
    while at < 256 {
        let (mut crc, mut bit) = (at as u32, 0);
        while bit < 8 {
            crc = (crc >> 1) ^ (crc % 2 * 0xedb88320);
            bit += 1;
        }
        table[at] = crc;
        at += 1;
    }
    table
};

#[kernel]
fn crc32(width: usize, records: &[u32], out: &mut [u32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let mut crc = u32::MAX;
        for k in 0..width {
            let word = records[i * width + k];
            for byte in 0..4u32 {
                crc = CRC_TABLE[((crc ^ (word >> (8 * byte))) & 255) as usize] ^ (crc >> 8);
            }
        }
        out[i] = !crc;
    }
}

#[function]
fn mean(values: &[f32]) -> f32 {
    let mut sum = 0.0;
    for value in values.iter() {
        sum += *value;
    }
    sum / values.len() as f32
}

/// How many standard deviations the largest value of each row lies above its mean.
#[kernel]
fn row_scores(width: usize, x: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let row = &x[i * width..(i + 1) * width];
        let centre = mean(row);
        let (mut squares, mut largest) = (0.0, f32::MIN);
        for value in row.iter() {
            squares += (*value - centre) * (*value - centre);
            largest = largest.max(*value);
        }
        out[i] = (largest - centre) / (squares / width as f32).sqrt();
    }
}

/// The distance along each ray to the nearest box, by the slab test.
#[kernel]
fn boxes(rays: &[Vec4], cubes: &[Vec4], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let inverse = Vec3::ONE / (rays[i].truncate() + 0.01);
        let mut nearest = 100.0f32;
        for cube in cubes.iter() {
            let a = cube.truncate() * inverse;
            let b = (cube.truncate() + cube.w * 0.1) * inverse;
            let (enters, leaves) = (a.min(b).max_element(), a.max(b).min_element());
            if enters <= leaves {
                nearest = nearest.min(enters);
            }
        }
        out[i] = nearest;
    }
}

#[kernel]
fn binary_search(sorted: &[u32], keys: &[u32], out: &mut [u32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let key = keys[i] % sorted[sorted.len() - 1];
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = (low + high) / 2;
            if sorted[middle] < key {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        out[i] = low as u32;
    }
}

/// The squared distance to the eighth nearest neighbour, by insertion into a sorted array.
#[kernel]
fn neighbours(queries: &[Vec4], points: &[Vec4], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let mut best = [f32::MAX; 8];
        for j in 0..points.len() {
            let distance = (points[j] - queries[i]).length_squared();
            if distance < best[7] {
                let mut at = 7;
                while at > 0 && best[at - 1] > distance {
                    best[at] = best[at - 1];
                    at -= 1;
                }
                best[at] = distance;
            }
        }
        out[i] = best[7];
    }
}

/// A filter that adds up its result in the output.
#[kernel]
fn fir(taps: &[f32], x: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = 0.0;
        for k in 0..taps.len() {
            out[i] += taps[k] * x[i + k];
        }
    }
}

/// Nobody has proved that this loop ends.
#[kernel]
fn collatz(out: &mut [u32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let (mut n, mut steps) = (i as u32 % 100_000 + 1, 0);
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        out[i] = steps;
    }
}

pub fn cases(scale: Scale) -> Vec<Case> {
    let (len, side) = (scale.len(), scale.len().isqrt() / 2);
    let (x, words) = (Floats("x", len), Words("words", len));
    let counting = |kernel, threads, inputs: &[_]| {
        Case::new(kernel, [threads], inputs.to_vec()).giving(Output::Words(threads))
    };
    vec![
        counting(kmeans::kernel(), len / 64, &[Usize(12), x, Floats("y", 12 * 64)]).chaotic(),
        Case::new(bilateral::kernel(), [side; 2], [I32(side as i32), I32(5), x]),
        Case::new(raymarch::kernel(), [2 * side; 2], [Usize(2 * side)]).chaotic(),
        counting(edit_distance::kernel(), len / 32, &[words, Words("columns", 100)]),
        counting(sha256::kernel(), len / 16, &[words]),
        counting(crc32::kernel(), len / 20, &[Usize(20), words]),
        Case::new(row_scores::kernel(), [len / 50], [Usize(50), x]),
        Case::new(boxes::kernel(), [len / 32], [x, Floats("y", 4 * 1000)]).chaotic(),
        counting(binary_search::kernel(), len / 4, &[Words("starts", len / 64), words]),
        Case::new(neighbours::kernel(), [len / 64], [x, Floats("y", 4 * 2000)]),
        Case::new(fir::kernel(), [len / 4], [Floats("y", 127), x]),
        counting(collatz::kernel(), len / 4, &[]),
    ]
}
