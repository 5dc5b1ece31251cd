//! Gradients through memory that a kernel writes and reads again: buffers, large arrays, and what
//! invocations share.

use wgweave::Feature;
use wgweave::gradient::GradientCheck;
use wgweave::lang::*;

use super::*;

/// Both modes against finite differences of the launch itself, for a kernel of `x` and `out`.
#[track_caller]
fn check(kernel: Kernel, invocations: usize, len: usize) {
    let (at, grid) = (varied(len), Grid::threads(invocations));
    let args = |x, out| named! { "x" => x, "out" => out };
    GradientCheck::new()
        .floats(16)
        .kernel(device(), &kernel, grid, args(&tensor(&at), &mut zeros::<f32>(len)))
        .unwrap();
    let [reverse, forward] = both_modes(&kernel, invocations, &at);
    assert!(reverse.iter().any(|it| it.abs() > 0.01), "{reverse:?}");
    assert_near(&forward, &Vec::from_iter(reverse.into_iter().map(f64::from)));
}

/// Thomas's algorithm, which sweeps a buffer forwards and then backwards.
#[function]
fn solve<T: Float>(diagonal: &mut [T], values: &mut [T]) {
    for k in 1..values.len() {
        let factor = diagonal[k - 1].recip();
        diagonal[k] -= factor;
        values[k] -= factor * values[k - 1];
    }
    let last = values.len() - 1;
    values[last] /= diagonal[last];
    for k in (0..last).rev() {
        values[k] = (values[k] - values[k + 1]) / diagonal[k];
    }
}

#[test]
fn a_system_is_solved_in_place() -> Result<()> {
    #[kernel(workgroup_size = 2)]
    fn rows(len: usize, diagonals: &mut [f32], values: &mut [f32]) {
        let start = global_id().x as usize * len;
        if start < values.len() {
            solve(&mut diagonals[start..start + len], &mut values[start..start + len]);
        }
    }
    let at = Vec::from_iter(varied(20).iter().map(|it| it + 4.0));
    let expected = differences(&at, |x| {
        let (mut diagonals, mut values) = (x[..10].to_vec(), x[10..].to_vec());
        diagonals.chunks_mut(5).zip(values.chunks_mut(5)).for_each(|(a, b)| solve(a, b));
        values.iter().sum()
    });
    let found = gradient(&at, |x| {
        let (mut diagonals, mut values) = (x.view(..10)?, x.view(10..)?);
        rows::launch(device(), Grid::threads(2), 5, &mut diagonals, &mut values).map(|()| values)
    })?;
    assert_near(&found, &expected);
    Ok(())
}

#[kernel(workgroup_size = 1)]
pub fn insertion_sort(x: &mut [f32]) {
    for next in 1..x.len() {
        let mut at = next;
        while at > 0 && x[at - 1] > x[at] {
            x.swap(at - 1, at);
            at -= 1;
        }
    }
}

#[test]
fn a_log_whose_size_depends_on_the_data_is_measured() -> Result<()> {
    let at = varied(60);
    let found = gradient(&at, |x| {
        insertion_sort::launch(device(), Grid::threads(1), x)?;
        product(x, &tensor(&Vec::from_iter((0..60u8).map(f32::from))))
    })?;
    let ranks = at.iter().map(|own| at.iter().filter(|other| *other < own).count() as f32);
    assert_eq!(found, Vec::from_iter(ranks));
    Ok(())
}

#[test]
fn an_element_that_is_updated_many_times_needs_no_log() -> Result<()> {
    #[kernel(workgroup_size = 16)]
    fn swing(x: &[f32], out: &mut [f32]) {
        for i in (global_id().x as usize..out.len()).step_by(16) {
            out[i] = x[i];
            while out[i].abs() < 4.0 {
                out[i] *= 1.5 + x[0].abs();
            }
        }
    }
    assert_eq!(swing::kernel().logging(&["x", "out"])?, None);
    check(swing::kernel(), 16, 20);
    Ok(())
}

#[test]
fn a_large_array_is_logged_in_place_of_checkpoints() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn recurrence(x: &[f32], out: &mut [f32]) {
        let mut states = [Vec4::new(x[0], x[1], x[2], 0.5); 33];
        for k in 1..33 {
            states[k] = states[k - 1] * states[k / 2].yzwx() * x[k % 3] + 0.25;
        }
        out[0] = states.iter().map(|it| it.x).sum();
    }
    assert!(recurrence::kernel().logging(&["x"])?.is_some());
    check(recurrence::kernel(), 1, 3);
    Ok(())
}

#[test]
fn a_tile_that_each_round_overwrites_is_recomputed() -> Result<()> {
    #[kernel(workgroup_size = [2, 2])]
    fn tiled(x: &[f32], out: &mut [f32]) {
        let mut tile = workgroup_memory::<[[Vec2; 2]; 3]>();
        let own = local_index() as usize;
        let mut sum = 0.0;
        for start in (0..x.len()).step_by(4) {
            tile[own / 2][own % 2] = Vec2::new(x[start + own], 1.0);
            workgroup_barrier();
            for k in 0..4 {
                sum += (tile[k / 2][k % 2].x * x[own]).sin() * tile[0][k % 2].y;
            }
            workgroup_barrier();
        }
        out[own] = sum;
    }
    assert_eq!(tiled::kernel().logging(&["x"])?, None);
    check(tiled::kernel(), 2, 12);
    Ok(())
}

#[test]
fn a_tree_in_workgroup_memory_and_the_librarys_sums_have_gradients() {
    #[kernel(workgroup_size = 32)]
    fn together(x: &[f32], out: &mut [f32]) {
        let mut values = workgroup_array::<f32>(32);
        let i = local_index() as usize;
        values[i] = 1.0 + 0.3 * x[i];
        let mut half = 16;
        while half > 0 {
            workgroup_barrier();
            if i < half {
                values[i] *= values[i + half];
            }
            half /= 2;
        }
        workgroup_barrier();
        let softmax = x[i].exp() / workgroup_sum(x[i].exp());
        let others = workgroup_max(x[i] * i as f32) * 0.01
            + workgroup_inclusive_sum(x[i]).sin() * workgroup_broadcast(x[i], 3);
        out[i] = values[0] * softmax * i as f32 + 0.1 * others;
    }
    check(together::kernel(), 32, 32);
}

#[test]
fn atomics_in_workgroup_memory_and_a_storage_barrier_are_followed() {
    #[kernel(workgroup_size = 4)]
    fn shared(x: &[f32], out: &mut [f32]) {
        let total = workgroup_memory::<Atomic<f32>>();
        let i = local_index() as usize;
        total.fetch_add(x[i] * x[i]);
        out[i] = x[i].sin();
        workgroup_barrier();
        storage_barrier();
        out[4 + i] = total.load() * out[3 - i] * x[4 + i];
    }
    check(shared::kernel(), 4, 8);
}

#[test]
fn sums_and_shuffles_of_a_subgroup_have_gradients() {
    #[kernel(workgroup_size = 16)]
    fn lanes(x: &[f32], out: &mut [f32]) {
        let (i, lane) = (global_id().x as usize, subgroup_lane());
        let own = x[i];
        let sums = subgroup_add(own) * own
            + subgroup_inclusive_add(own).sin()
            + subgroup_exclusive_add(own).cos();
        let (up, down) = (subgroup_shuffle_up(own, 1), subgroup_shuffle_down(own, 2));
        let near =
            (if lane >= 1 { up * own } else { 0.0 }) + if lane < 2 { down.exp() } else { 0.0 };
        let chosen = subgroup_shuffle(own, lane % 3)
            * subgroup_shuffle_xor(own, 1)
            * subgroup_broadcast_first(own);
        out[i] = sums + near + chosen + subgroup_max(own + 0.2 * i as f32) * own;
    }
    match device().supports(Feature::Subgroups) {
        true => check(lanes::kernel(), 16, 16),
        false => assert!(
            lanes::kernel().backward(&["x"]).unwrap().features().contains(&Feature::Subgroups)
        ),
    }
}
