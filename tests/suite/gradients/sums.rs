//! The optimiser moves and regroups the adds of a backward kernel, and each must still be made once.

use wgweave::__private::{Driver, Prepared, Variant};
use wgweave::Result;
use wgweave::prelude::*;

use super::{assert_near, varied};
use crate::support::{device, read, tensor, zeros};

fn optimised(backward: &Kernel) -> String {
    let driver = Driver { subgroup_size: Some(32), max_buffers: 64, ..Driver::default() };
    Prepared::new(backward, true).text(&driver, Variant::default()).unwrap()
}

/// The gradient of `x`, for a kernel of `n`, `x` and `out`.
fn gradient_of_x(
    backward: &Kernel,
    grid: Grid,
    n: usize,
    x: &[f32],
    seed: &[f32],
) -> Result<Vec<f32>> {
    let (x, seed, mut found) = (tensor(x), tensor(seed), zeros::<f32>(x.len()));
    device().execute_named(
        backward,
        grid,
        named! { "n" => n, "x" => &x, "grad_out" => &seed, "grad_x" => &mut found },
    )?;
    found.to_vec()
}

#[test]
fn a_stencil_gathers_up_to_the_edges_of_any_grid() -> Result<()> {
    #[kernel(workgroup_size = [8, 4])]
    fn lopsided(n: usize, x: &[f32], out: &mut [f32]) {
        let (i, j) = (global_id().x as usize, global_id().y as usize);
        if i < n - 3 && j < n - 3 {
            let c = j * n + i;
            let near = if i > 0 { x[c - 1] } else { 0.0 };
            out[c] = near + 2.0 * x[c] * x[c + 3] + 3.0 * x[c + 2 * n + 1] + 4.0 * x[(i * j) % n];
        }
    }
    let backward = lopsided::kernel().backward(&["x"])?;
    assert!(optimised(&backward).contains("gathered"));
    // The grids end before the cells that are read, at them, and past the end of a row.
    for (n, threads) in [(19, [16, 16]), (19, [8, 4]), (21, [24, 24]), (5, [32, 8])] {
        let (x, seed, mut expected) =
            (varied(n * n), varied(n * n + 7).split_off(7), vec![0.0; n * n]);
        for (i, j) in
            (0..threads[0].min(n - 3)).flat_map(|i| (0..threads[1].min(n - 3)).map(move |j| (i, j)))
        {
            let c = j * n + i;
            let slopes =
                [(c, 2.0 * x[c + 3]), (c + 3, 2.0 * x[c]), (c + 2 * n + 1, 3.0), (i * j % n, 4.0)];
            for (at, slope) in slopes.into_iter().chain((i > 0).then(|| (c - 1, 1.0))) {
                expected[at] += f64::from(slope) * f64::from(seed[c]);
            }
        }
        assert_near(&gradient_of_x(&backward, Grid::threads(threads), n, &x, &seed)?, &expected);
    }
    Ok(())
}

#[test]
fn a_subgroup_adds_up_what_all_its_lanes_have_read() -> Result<()> {
    #[kernel]
    fn all_pairs(n: usize, x: &[Vec3], out: &mut [f32]) {
        let i = global_id().x as usize;
        if i < out.len() {
            let mut sum = 0.0;
            for j in 0..n {
                sum += x[j].dot(Vec3::new(1.0, 2.0, i as f32 * 0.1));
                if i >= 40 || i.is_multiple_of(3) {
                    sum += x[j + 1].y;
                }
            }
            out[i] = sum;
        }
    }
    let backward = all_pairs::kernel().backward(&["x"])?;
    assert!(optimised(&backward).contains("subgroupShuffleXor"));
    for (n, count) in [(11, 128), (2, 101), (9, 3)] {
        let (seed, mut expected) = (varied(count), vec![0.0; 3 * (n + 1)]);
        for (i, j) in (0..count).flat_map(|i| (0..n).map(move |j| (i, j))) {
            let slopes = [1.0, 2.0, i as f64 * 0.1, 0.0, f64::from(i >= 40 || i % 3 == 0)];
            (3 * j..)
                .zip(slopes)
                .for_each(|(at, slope)| expected[at] += slope * f64::from(seed[i]));
        }
        let x = vec![1.0; expected.len()];
        assert_near(&gradient_of_x(&backward, Grid::threads(count), n, &x, &seed)?, &expected);
    }
    Ok(())
}

#[test]
fn a_loop_that_meets_an_infinite_slope_is_done_again_with_its_guards() -> Result<()> {
    #[function]
    fn pull(x: f32, y: f32) -> f32 {
        let distance = ((x - y) * (x - y)).sqrt();
        let ratio = x * y / distance;
        if distance > 0.0 { ratio } else { 0.0 }
    }
    #[kernel]
    fn others(n: usize, x: &[f32], out: &mut [f32]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = (0..n).map(|j| pull(x[i], x[j])).sum();
        }
    }
    #[kernel]
    fn whole_numbers(n: usize, x: &[f32], out: &mut [f32]) {
        let i = global_id().x as usize;
        if i < out.len() {
            let own = x[i];
            out[i] = (0..n).map(|j| pull(own, j as f32)).sum();
        }
    }
    let x = Vec::from_iter((0..64).map(|it| it as f32 * 0.5));
    // By its first argument.
    let slope = |x: f64, y: f64| if x == y { 0.0 } else { -y * y / (x - y) / (x - y).abs() };
    let own = |at: usize| f64::from(x[at]);
    let among_others = (0..64).map(|i| (0..64).map(|j| 2.0 * slope(own(i), own(j))).sum());
    let among_numbers = (0..64).map(|i| (0..64).map(|j| slope(own(i), j.into())).sum());
    for (kernel, expected) in [
        (others::kernel(), Vec::<f64>::from_iter(among_others)),
        (whole_numbers::kernel(), among_numbers.collect()),
    ] {
        let backward = kernel.backward(&["x"])?;
        assert!(optimised(&backward).contains("is_nan"));
        let found = gradient_of_x(&backward, Grid::threads(64), 64, &x, &[1.0; 64])?;
        assert!(
            found.iter().zip(&expected).all(|(&a, b)| (f64::from(a) - b).abs() < 0.05),
            "{found:?} is not {expected:?}"
        );
    }
    Ok(())
}

#[test]
fn a_parameter_has_the_sum_of_a_grid_that_is_coarsened() -> Result<()> {
    #[kernel]
    fn scale(a: f32, x: &[f32], out: &mut [f32]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = a * x[i];
        }
    }
    let (backward, len) = (scale::kernel().backward(&["a"])?, (1usize << 20) + 777);
    let values = Vec::from_iter((0..len).map(|it| (it % 5) as f32));
    let (x, mut found) = (tensor(&values), zeros::<f32>(1));
    let args = named! { "a" => 3.0f32, "x" => &x, "grad_out" => &x, "grad_a" => &mut found };
    device().execute_named(&backward, Grid::threads(len), args)?;
    assert_eq!(read(&found), [(0..len).map(|it| (it % 5).pow(2)).sum::<usize>() as f32]);
    Ok(())
}
