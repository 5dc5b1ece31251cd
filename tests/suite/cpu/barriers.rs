//! The checked device finds each barrier that a tiled or reducing kernel leaves out.

use wgweave::Error;
use wgweave::check::Finding;
use wgweave::prelude::*;

const SIDE: usize = 32;
const TILE: usize = 8;

#[kernel(workgroup_size = [TILE, TILE])]
fn matmul(#[comptime] without: u32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let mut left = workgroup_memory::<[[f32; TILE]; TILE]>();
    let mut right = workgroup_memory::<[[f32; TILE]; TILE]>();
    let (x, y) = (local_id().x as usize, local_id().y as usize);
    let (column, row) = (global_id().x as usize, global_id().y as usize);
    let mut sum = 0.0;
    for start in (0..SIDE).step_by(TILE) {
        left[y][x] = a[row * SIDE + start + x];
        right[y][x] = b[(start + y) * SIDE + column];
        if without != 1 {
            workgroup_barrier();
        }
        for k in 0..TILE {
            sum += left[y][k] * right[k][x];
        }
        if without != 2 {
            workgroup_barrier();
        }
    }
    c[row * SIDE + column] = sum;
}

#[kernel(workgroup_size = SIDE)]
fn row_sums(#[comptime] without: u32, values: &[f32], sums: &mut [f32]) {
    let mut partial = workgroup_memory::<[f32; SIDE]>();
    let lane = local_index() as usize;
    partial[lane] = values[global_id().x as usize];
    if without != 1 {
        workgroup_barrier();
    }
    let mut stride = SIDE / 2;
    while stride > 0 {
        if lane < stride {
            partial[lane] += partial[lane + stride];
        }
        if without != 2 {
            workgroup_barrier();
        }
        stride /= 2;
    }
    sums[global_id().x as usize] = partial[0];
}

/// In the buffer itself.
#[kernel(workgroup_size = SIDE)]
fn row_scans(#[comptime] without: u32, values: &mut [f32]) {
    let (i, lane) = (global_id().x as usize, local_index() as usize);
    for level in 0..SIDE.ilog2() {
        let earlier = if lane >= 1 << level { values[i - (1 << level)] } else { 0.0 };
        if without != 1 {
            storage_barrier();
        }
        values[i] += earlier;
        // The other kind of barrier orders no buffer.
        if without != 2 { storage_barrier() } else { workgroup_barrier() }
    }
}

fn input() -> Vec<f32> {
    (0..SIDE * SIDE).map(|i| (i * 7 % 11) as f32).collect()
}

/// With both barriers it gives `expected`, and without either a race on `name`.
#[track_caller]
fn assert_needs_both(
    name: &str,
    launch: impl Fn(u32, &Tensor<f32>, &mut Tensor<f32>) -> wgweave::Result<()>,
    expected: impl Fn(usize, usize) -> f32,
) {
    let device = Device::checked().unwrap();
    let run = |without| {
        let mut out = device.tensor(&input())?;
        launch(without, &device.tensor(&input())?, &mut out)?;
        out.to_vec()
    };
    assert_eq!(
        run(0).unwrap(),
        (0..SIDE * SIDE).map(|i| expected(i / SIDE, i % SIDE)).collect::<Vec<_>>()
    );
    for without in [1, 2] {
        let error = run(without).unwrap_err();
        let is_race = matches!(&error, Error::Checked { finding, .. }
            if matches!(&**finding, Finding::Race { element, .. } if element.name() == name));
        assert!(is_race && error.to_string().ends_with("_barrier()` between the two"), "{error}");
    }
}

#[test]
fn in_a_tiled_product() {
    let x = input();
    assert_needs_both(
        "left",
        |without, a, c| matmul::launch(a.device(), Grid::threads([SIDE, SIDE]), without, a, a, c),
        |row, column| (0..SIDE).map(|k| x[row * SIDE + k] * x[k * SIDE + column]).sum(),
    );
}

#[test]
fn in_a_reduction() {
    assert_needs_both(
        "partial",
        |without, values, sums| {
            row_sums::launch(values.device(), Grid::groups(SIDE), without, values, sums)
        },
        |row, _| input()[row * SIDE..][..SIDE].iter().sum(),
    );
}

#[test]
fn in_a_scan_through_a_buffer() {
    assert_needs_both(
        "values",
        |without, on, values| row_scans::launch(on.device(), Grid::groups(SIDE), without, values),
        |row, column| input()[row * SIDE..][..=column].iter().sum(),
    );
}
