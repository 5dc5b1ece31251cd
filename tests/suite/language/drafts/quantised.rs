//! Products with quantised weights.

use wgweave::lang::workgroup_sum;
use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

#[derive(Clone, Copy, KernelValue)]
struct BlockQ4 {
    d: f16,
    qs: [u8; 16],
}

#[kernel(workgroup_size = 32)]
fn matvec_q8(k: usize, w: &[i8], scales: &[f16], x: &[f32], y: &mut [f32]) {
    let row = workgroup_id().x as usize;
    let mut sum = 0.0;
    for j in (local_index() as usize..k).step_by(32) {
        sum += w[row * k + j] as f32 * scales[(row * k + j) / 32].to_f32() * x[j];
    }
    let sum = workgroup_sum(sum);
    if local_index() == 0 {
        y[row] = sum;
    }
}

#[kernel(workgroup_size = 32)]
fn matvec_q4(k: usize, w: &[BlockQ4], x: &[f32], y: &mut [f32]) {
    let (row, nb) = (workgroup_id().x as usize, k / 32);
    let mut sum = 0.0;
    for b in (local_index() as usize..nb).step_by(32) {
        let block = &w[row * nb + b];
        let mut s = 0.0;
        for j in 0..16 {
            s += ((block.qs[j] & 15) as i32 - 8) as f32 * x[b * 32 + j]
                + ((block.qs[j] >> 4) as i32 - 8) as f32 * x[b * 32 + j + 16];
        }
        sum += s * block.d.to_f32();
    }
    let sum = workgroup_sum(sum);
    if local_index() == 0 {
        y[row] = sum;
    }
}

#[test]
fn the_products_are_exact() {
    let x: Vec<f32> = (0..1280).map(|i| (i % 7 - 3) as f32).collect();
    let scales: Vec<f16> = (0..120).map(|i| f16::from_f32(0.25 * (i % 5) as f32)).collect();
    let expected = |weight: &dyn Fn(usize) -> i32| {
        let term = |at: usize| weight(at) as f32 * scales[at / 32].to_f32() * x[at % 1280];
        [0, 1280, 2560].map(|start| (start..start + 1280).map(term).sum::<f32>())
    };
    let (bytes, mut y): (Vec<i8>, _) = ((0..3840).map(|i| (i * 37) as i8).collect(), zeros(3));
    matvec_q8::launch(
        device(),
        Grid::groups(3),
        1280,
        &tensor(&bytes),
        &tensor(&scales),
        &tensor(&x),
        &mut y,
    )
    .unwrap();
    assert_eq!(read(&y), expected(&|at| bytes[at].into()));

    let nibble = |at: usize| (at * 5 % 13) as u8;
    let block = |b: usize| BlockQ4 {
        d: scales[b],
        qs: std::array::from_fn(|j| nibble(32 * b + j) | nibble(32 * b + j + 16) << 4),
    };
    let blocks: Vec<_> = (0..120).map(block).collect();
    matvec_q4::launch(device(), Grid::groups(3), 1280, &tensor(&blocks), &tensor(&x), &mut y)
        .unwrap();
    assert_eq!(read(&y), expected(&|at| i32::from(nibble(at)) - 8));
}
