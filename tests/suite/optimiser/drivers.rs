//! The edge cases that are left to a driver where it is known to get them right.

use wgweave::__private::{Driver, Prepared, Variant};
use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

const EDGES: [f32; 12] = {
    let (nan, signalling) = (f32::NAN, f32::from_bits(0x7f80_0001));
    let infinity = f32::INFINITY;
    [
        nan,
        -nan,
        signalling,
        infinity,
        -infinity,
        0.5,
        -0.5,
        2.0,
        -2.0,
        4294967040.0,
        4294967296.0,
        5e9,
    ]
};

fn text_for_nvidia(kernel: &Kernel) -> String {
    let driver = Driver {
        min_and_max_skip_nan: true,
        misses_narrow_overflow: true,
        keeps_special_floats: true,
        max_buffers: 64,
        ..Driver::default()
    };
    Prepared::new(kernel, true).text(&driver, Variant::default()).unwrap()
}

#[function]
#[allow(clippy::manual_clamp, reason = "`clamp` keeps a NaN, and these drop it")]
fn bounds(a: f32, b: f32, count: u32) -> [f32; 25] {
    // A driver may merge a bound of one with a bound of zero, wherever it finds them.
    let (mut one, mut least) = (0.0, 1.0f32);
    for _ in 0..300 {
        one = f32::min(one + 0.25, 1.0);
    }
    for _ in 0..count {
        least = least.min(a);
    }
    let vector = Vec2::new(a, b).min(Vec2::ONE * 1.0).max(Vec2::ZERO);
    let partly_constant = Vec3::new(b, 0.5, 0.0) * 2.0;
    [
        a.min(b),
        a.max(b),
        (-a).min(-b),
        a.min(a),
        a.min(f32::INFINITY),
        a.max(f32::NEG_INFINITY),
        a.min(1.0).max(0.0),
        a.max(0.0).min(1.0),
        a.max(-1.0).min(0.0),
        a.abs().min(1.0),
        a.min(2.0).max(0.0),
        (a * 0.5).min(0.5).max(0.0) * 2.0,
        b.min(one).max(0.0),
        least.max(0.0),
        vector.x,
        vector.y,
        a.min(partly_constant.x).max(0.0),
        a.min(partly_constant.y).max(partly_constant.z),
        a.min(partly_constant.cross(Vec3::Z).x).max(0.0),
        a.min(Vec2::new(0.0, one).length()).max(0.0),
        one.max(0.5).min(a).max(0.0),
        a.min(290.0).clamp(0.0, 1.0),
        a.min(290.0).max(0.0).min(1.0),
        a.max(0.5).clamp(0.0, one),
        (-a.max(-3.0)).clamp(0.0, 1.0),
    ]
}

#[test]
fn min_and_max_skip_a_nan_in_every_pattern() {
    #[kernel]
    fn apply(count: u32, x: &[f32], out: &mut [[f32; 25]]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = bounds(x[i / x.len()], x[i % x.len()], count);
        }
    }
    // Rust leaves the result for a signalling NaN open.
    let edges = Vec::from_iter(EDGES.into_iter().filter(|it| it.to_bits() != 0x7f80_0001));
    let mut out = zeros(edges.len().pow(2));
    apply::launch(device(), Grid::threads(out.len()), 1, &tensor(&edges), &mut out).unwrap();
    for (at, found) in read(&out).into_iter().enumerate() {
        let (a, b) = (edges[at / edges.len()], edges[at % edges.len()]);
        let shown = |values: [f32; 25]| format!("{:?}", values.map(|value| value + 0.0));
        assert_eq!(shown(found), shown(bounds(a, b, 1)), "for {a} and {b}");
    }
}

#[test]
fn a_trusted_driver_gets_the_builtins_unless_a_bound_may_be_one() {
    #[kernel]
    fn march(x: &[f32], out: &mut [f32]) {
        let (ray, mut t) = (Vec3::new(x[0], x[1], 1.0), 0.0);
        for _ in 0..x.len() {
            let q = (ray.normalize() * t).abs() - 0.5;
            t += q.max(Vec3::ZERO).length() + q.x.max(q.y).min(ray.x);
        }
        out[0] = t.min(ray.z);
    }
    let text = text_for_nvidia(&march::kernel());
    let (_, body) = text.split_once("fn march").unwrap();
    assert_eq!(["min_f32(", "max_f32("].map(|it| body.matches(it).count()), [1, 0], "{text}");
}

#[test]
fn casts_saturate_and_give_zero_for_a_nan() {
    #[kernel]
    fn cast(x: &[f32], out: &mut [(u32, i32, usize)]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = (x[i] as u32, x[i] as i32, (x[i] * 0.5) as usize);
        }
    }
    let mut out = zeros(EDGES.len());
    cast::launch(device(), Grid::threads(EDGES.len()), &tensor(&EDGES), &mut out).unwrap();
    assert_eq!(read(&out), EDGES.map(|x| (x as u32, x as i32, (x * 0.5) as usize)));
}

/// Four times some of these wraps to a small offset.
const STRAY: [u32; 8] = [4, 5, 64, 1 << 20, 1 << 30, (1 << 30) + 1, (1 << 31) + 70, u32::MAX];

#[test]
fn a_stray_index_reaches_nothing_outside_its_tensor_or_array() {
    #[kernel(workgroup_size = 8)]
    fn stray(at: &[u32], view: &mut [u32], out: &mut [[u32; 4]]) {
        let mut before = workgroup_memory::<[u32; 8]>();
        let mut tile = workgroup_memory::<[[u32; 2]; 8]>();
        let (i, k) = (local_index() as usize, at[local_index() as usize] as usize);
        let (mut own, vector) = ([7u32; 4], UVec4::new(7, 7, 7, at[0] + 3));
        (before[i], tile[i]) = (99, [7; 2]);
        own[i % 4] = at[0] + 3;
        workgroup_barrier();
        view[k] = 1;
        out[i] = [view[k], own[k], tile[k][k], vector[k] + before[i] - 99];
    }
    let cells = tensor(&Vec::from_iter((0..256).map(|at| if at / 4 == 16 { 7 } else { 99u32 })));
    let (before, mut out) = (read(&cells), zeros(8));
    let mut view = cells.view(64..68).unwrap();
    stray::launch(device(), Grid::threads(8), &tensor(&STRAY), &mut view, &mut out).unwrap();
    assert_eq!(read(&cells), before);
    for found in read(&out) {
        assert!(matches!(found, [0 | 7, 7, 7, 7]), "{found:?}");
    }
}

#[test]
fn overflow_is_found_against_every_constant() {
    #[function]
    fn outcomes(x: i32) -> [bool; 6] {
        let unsigned = x as u32;
        [
            x.checked_sub(-1).is_some(),
            x.checked_add(i32::MIN).is_some(),
            x.checked_add_unsigned(u32::MAX).is_some(),
            unsigned.checked_sub(0xf000_0000).is_some(),
            unsigned.overflowing_add(u32::MAX).1,
            unsigned.checked_add_signed(-1).is_some(),
        ]
    }
    #[kernel]
    fn apply(x: &[i32], out: &mut [[bool; 6]]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = outcomes(x[i]);
        }
    }
    let (x, mut out) = ([0, 1, -1, i32::MIN, i32::MAX], zeros(5));
    apply::launch(device(), Grid::threads(5), &tensor(&x), &mut out).unwrap();
    assert_eq!(read(&out), x.map(outcomes));
}

#[test]
fn the_magnitude_of_a_nan_is_above_nothing() {
    #[function]
    fn outcomes(x: f32) -> [bool; 7] {
        let size = x.abs();
        [size > -1.0, -8.0 < size, size >= 0.0, size > 0.0, -size <= 0.0, -size < 2.0, size < -1.0]
    }
    #[kernel]
    fn apply(x: &[f32], out: &mut [[bool; 7]]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = outcomes(x[i]);
        }
    }
    let (x, mut out) = ([f32::NAN, f32::NEG_INFINITY, 0.0, -0.0, -9.0, 3.0], zeros(6));
    apply::launch(device(), Grid::threads(6), &tensor(&x), &mut out).unwrap();
    assert_eq!(read(&out), x.map(outcomes));
    assert_eq!(text_for_nvidia(&apply::kernel()).matches("!is_nan_f32(").count(), 5);
}

#[test]
fn a_constant_bound_before_a_saturation_is_not_left_to_the_driver() {
    #[kernel]
    fn shade(x: &[f32], out: &mut [f32]) {
        out[0] = x[0].min(290.0).clamp(0.0, 1.0);
        out[1] = x[1].min(290.0).clamp(0.0, 255.0);
        out[2] = x[2].max(0.0).clamp(0.0, 1.0);
    }
    let text = text_for_nvidia(&shade::kernel());
    let (_, body) = text.split_once("fn shade").unwrap();
    assert_eq!(["min_f32(", "max_f32("].map(|it| body.matches(it).count()), [1, 0], "{text}");
}

#[test]
fn a_loop_after_one_that_always_returns_is_bounded_by_wgpu() {
    #[kernel(workgroup_size = 1)]
    fn stop(x: &[u32], out: &mut [u32]) {
        let (mut n, mut bits) = (0u32, x[0] & 1);
        out[0] = 7;
        loop {
            if n < 2 {
                return;
            }
            n ^= x[1];
            if n == 5 {
                break;
            }
        }
        while bits & 4 == 0 {
            bits = bits * 3 + x[1];
        }
        out[0] = bits;
    }
    let mut out = zeros(1);
    stop::launch(device(), Grid::threads(1), &tensor(&[1, 2]), &mut out).unwrap();
    assert_eq!(read(&out), [7]);
    let prepared = Prepared::new(&stop::kernel(), true);
    assert!(!prepared.shader(&Driver::default(), Variant::default()).unwrap().is_guarded);
}

#[test]
fn a_loop_that_returns_is_not_repeated() {
    #[kernel(workgroup_size = 1)]
    fn follow(next: &[u32], out: &mut [u32]) {
        while out[0] != 2 {
            if next[out[0] as usize] == 0 {
                return;
            }
            out[0] = next[out[0] as usize];
        }
        out[0] = 9;
    }
    let mut out = zeros(1);
    follow::launch(device(), Grid::threads(1), &tensor(&[3, 0, 0, 1]), &mut out).unwrap();
    assert_eq!(read(&out), [1]);
    let prepared = Prepared::new(&follow::kernel(), true);
    let shader = prepared.shader(&Driver::default(), Variant::default()).unwrap();
    assert!(shader.is_guarded && shader.text.matches("return;").count() == 1, "{}", shader.text);
}

#[test]
fn a_short_table_of_rows_of_wide_integers_stays_out_of_a_buffer() {
    const ROWS: [[i64; 3]; 2] = [[-2016833732557411285, 0, -80], [5, 0x76b4_cb92_44be_b177, 7]];
    #[function]
    fn chase(start: u32) -> i64 {
        let mut at = start as i64;
        for step in 0..13 {
            at = ROWS[at as u32 as usize % 2][step % 3];
        }
        at
    }
    #[kernel]
    fn apply(out: &mut [i64]) {
        let i = global_id().x;
        if (i as usize) < out.len() {
            out[i as usize] = chase(i);
        }
    }
    let mut out = zeros(2);
    apply::launch(device(), Grid::threads(2), &mut out).unwrap();
    assert_eq!(read(&out), [0, 1].map(chase));
    assert!(!text_for_nvidia(&apply::kernel()).contains("tables."));
}

#[function]
fn special(x: f32) -> [f32; 12] {
    let (sine, cosine) = x.sin_cos();
    let logarithms = (x.ln(), x.log2());
    [
        x.exp(),
        x.exp2(),
        logarithms.0,
        logarithms.1,
        x.sqrt(),
        x.asin(),
        x.acos(),
        sine,
        cosine,
        x.cosh(),
        x.atanh(),
        x.tanh(),
    ]
}

#[kernel]
fn apply_special(x: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = special(x[i / 12])[i % 12];
    }
}

#[test]
fn builtins_keep_nan_and_infinity_or_are_guarded() {
    let extremes = [0.0, -0.0, 1.0, -1.0, 88.72, 88.73, 127.9, 128.0, -200.0, f32::MAX, f32::MIN];
    let x = [&EDGES[..], &extremes].concat();
    let unknown_driver = Prepared::new(&apply_special::kernel(), true);
    let guarded = unknown_driver.text(&Driver::default(), Variant::default()).unwrap();
    assert!(
        guarded.contains("guarded_ln_f32(")
            && !text_for_nvidia(&apply_special::kernel()).contains("guarded")
    );

    let mut kernels = vec![apply_special::kernel(), apply_special::kernel().without_optimiser()];
    kernels.extend(device().as_wgpu().map(|_| Kernel::from_wgsl(&guarded).unwrap()));
    for kernel in kernels {
        let (input, mut out) = (tensor(&x), zeros::<f32>(12 * x.len()));
        device()
            .execute_named(
                &kernel,
                Grid::threads(out.len()),
                named! { "x" => &input, "out" => &mut out },
            )
            .unwrap();
        for (&x, &found) in x.iter().zip(read(&out).as_chunks::<12>().0) {
            let agrees = |(a, b): (f32, f32)| match b.is_finite() {
                true => (a - b).abs() <= 5e-4 * b.abs().max(1.0),
                false => a == b || a.is_nan() && b.is_nan(),
            };
            assert!(
                found.into_iter().zip(special(x)).all(agrees),
                "{x} gave {found:?}, not {:?}",
                special(x)
            );
        }
    }
}

#[test]
fn a_narrow_sum_leaves_its_range_with_and_without_the_optimiser() {
    #[function]
    fn overflows(a: i32, b: i32) -> [bool; 4] {
        let is_outside = |sum: i32| !(-128..128).contains(&sum);
        let (mut x, mut y) = (a, b);
        x >>= 24;
        y >>= 24;
        let pair = IVec2::new(a, b) >> 24u32;
        [
            (a as i8).overflowing_add(b as i8).1,
            is_outside((a >> 24) + (b >> 24)),
            is_outside(x + y),
            is_outside(pair.x + pair.y),
        ]
    }
    #[kernel(workgroup_size = 1)]
    fn sums(a: &[i32], b: &[i32], out: &mut [[bool; 4]]) {
        let i = global_id().x as usize;
        out[i] = overflows(a[i], b[i]);
    }
    let (a, b) = ([0x7f00_007f, -0x7fff_ff80, 0x0100_0001], [0x0100_0001, -1, 0x0100_0001]);
    for kernel in [sums::kernel(), sums::kernel().without_optimiser()] {
        let (a, b, mut out) = (tensor(&a), tensor(&b), zeros::<[bool; 4]>(3));
        let args = named! { "a" => &a, "b" => &b, "out" => &mut out };
        device().execute_named(&kernel, Grid::threads(3), args).unwrap();
        assert_eq!(read(&out), [[true; 4], [true; 4], [false; 4]]);
    }
}
