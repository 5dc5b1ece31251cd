//! On a large grid, each invocation of an elementwise kernel does the work of several.

use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

const LARGE: usize = 1 << 21;

/// The text for a large grid has the kernel's one write several times.
#[track_caller]
fn assert_coarsened(kernel: &Kernel, grid: Grid, is_expected: bool) {
    let gpu = Device::gpu().unwrap();
    let writes = gpu.wgsl_on(kernel, grid).unwrap().matches("] = ").count();
    assert_eq!((gpu.wgsl(kernel).unwrap().matches("] = ").count(), writes > 1), (1, is_expected));
}

#[test]
fn every_element_is_updated_once_at_any_length() {
    #[kernel]
    fn update(x: &[u32], y: &mut [u32]) {
        let i = global_id().x as usize;
        if i < y.len() {
            y[i] += 2 * x[i] + workgroup_id().x + 3 * num_workgroups().x + local_index();
        }
    }
    assert_coarsened(&update::kernel(), Grid::threads(LARGE), true);
    let x = tensor(&Vec::from_iter(0..LARGE as u32 + 1024));
    // The grid may end before the tensor does, or after it.
    for (len, threads) in [(0, 0), (1, 1), (257, 257), (1000, 256), (3, 1024)] {
        let (len, threads) = (LARGE + len, LARGE + threads);
        let (mut y, groups) = (zeros::<u32>(len), threads.div_ceil(256) as u32);
        update::launch(device(), Grid::threads(threads), &x, &mut y).unwrap();
        let expected =
            |i: u32| if i / 256 < groups { 2 * i + i / 256 + 3 * groups + i % 256 } else { 0 };
        assert_eq!(read(&y).into_iter().zip(0..).find(|&(found, i)| found != expected(i)), None);
    }
}

#[test]
fn a_stencil_covers_an_uneven_image() {
    #[kernel(workgroup_size = [16, 4])]
    fn differences(width: usize, height: usize, x: &[u32], out: &mut [u32]) {
        let (column, row) = (global_id().x as usize, global_id().y as usize);
        if row == 0 || row >= height || column >= width {
            return;
        }
        let at = row * width + column;
        out[at] = x[at] - x[at - width] + row as u32;
    }
    let (width, height) = (1031, 2051);
    let grid = Grid::threads([width, height]);
    assert_coarsened(&differences::kernel(), grid, true);
    let (x, mut out) = (tensor(&Vec::from_iter(0..(width * height) as u32)), zeros(width * height));
    differences::launch(device(), grid, width, height, &x, &mut out).unwrap();
    let expected = |at: usize| if at < width { 0 } else { (width + at / width) as u32 };
    assert_eq!(read(&out).into_iter().zip(0..).find(|&(found, at)| found != expected(at)), None);
}

#[test]
fn a_transpose_is_left_alone() {
    #[kernel(workgroup_size = [16, 16])]
    fn transpose(n: usize, x: &[f32], out: &mut [f32]) {
        let (column, row) = (global_id().x as usize, global_id().y as usize);
        out[column * n + row] = x[row * n + column];
    }
    assert_coarsened(&transpose::kernel(), Grid::threads([2048, 2048]), false);
}
