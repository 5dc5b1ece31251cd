//! Parts of a sparse solver.

use std::ops::Add;
use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

#[derive(Clone, Copy, KernelValue)]
struct Complex {
    re: f32,
    im: f32,
}

#[function]
impl Add for Complex {
    type Output = Self;
    fn add(self, o: Self) -> Self {
        Self { re: self.re + o.re, im: self.im + o.im }
    }
}

#[kernel(workgroup_size = [8, 8, 4])]
fn jacobi(u: &NdSlice<f32, 3>, f: &NdSlice<f32, 3>, out: &mut NdSlice<f32, 3>) {
    let [x, y, z] = global_id().to_array().map(|v| v as usize);
    let [depth, height, width] = out.shape();
    if x == 0 || x + 1 >= width || y >= height || z >= depth {
        return;
    }
    out[[z, y, x]] = (u[[z, y, x - 1]] + u[[z, y, x + 1]] + f[[z, y, x]]) / 6.0;
}

#[kernel]
fn spmv(rows: &[u32], cols: &[u32], vals: &[f32], x: &[f32], y: &mut [f32]) {
    let i = global_id().x as usize;
    if i >= y.len() {
        return;
    }
    let r = rows[i] as usize..rows[i + 1] as usize;
    y[i] = cols[r.clone()].iter().zip(&vals[r]).map(|(&c, v)| v * x[c as usize]).sum();
}

#[kernel]
fn butterfly(x: &mut [Complex]) {
    let i = global_id().x as usize;
    x[i] = x[i] + x[i];
}

#[test]
fn a_sweep_reads_its_neighbours() {
    let cube = |values: &[f32]| device().tensor_with_shape([2, 3, 5], values).unwrap();
    let (u, mut out): (Vec<f32>, _) =
        ((0..30).map(|i| 3.0 * i as f32).collect(), cube(&[-1.0; 30]));
    jacobi::launch(device(), Grid::threads([5, 3, 2]), &cube(&u), &cube(&[6.0; 30]), &mut out)
        .unwrap();
    for (i, found) in read(&out).into_iter().enumerate() {
        let expected = if (1..4).contains(&(i % 5)) { i as f32 + 1.0 } else { -1.0 };
        assert!((found - expected).abs() < 1e-5, "{i}: {found}");
    }
}

#[test]
fn a_sparse_product_and_a_complex_sum() {
    let (rows, columns, mut y) = (tensor(&[0, 2, 2, 5]), tensor(&[0, 2, 2, 1, 0]), zeros(3));
    let (values, x) = (tensor(&[1.0, 2.0, 3.0, 4.0, 5.0]), tensor(&[1.0, 10.0, 100.0]));
    spmv::launch(device(), Grid::threads(3), &rows, &columns, &values, &x, &mut y).unwrap();
    assert_eq!(read(&y), [201.0, 0.0, 345.0]);

    let mut numbers = tensor(&[Complex { re: 1.0, im: -2.0 }; 256]);
    butterfly::launch(device(), Grid::threads(256), &mut numbers).unwrap();
    assert!(read(&numbers).iter().all(|it| (it.re, it.im) == (2.0, -4.0)));
}
