//! Programs that are valid Rust, and that a direct translation would make invalid WGSL.

// Some of these are written oddly on purpose.
#![allow(clippy::never_loop, clippy::unnecessary_literal_unwrap)]

use wgweave::lang::math::{convert, smoothstep};
use wgweave::lang::{subgroup_add, subgroup_lane, subgroup_max, subgroup_size};
use wgweave::prelude::*;

use crate::support::{device, message, own_device, read, tensor, zeros};

/// A `match` of 200 arms, each with a binding and a guard.
macro_rules! long_match {
    ($($tens:literal)*) => { long_match!(@arms $($tens 0 $tens 1 $tens 2 $tens 3 $tens 4 $tens 5 $tens 6 $tens 7 $tens 8 $tens 9)*); };
    (@arms $($tens:literal $units:literal)*) => {
        #[function]
        fn table(x: u32) -> u32 {
            let mut sum = 0;
            for turn in 0..3 {
                sum += match x + turn {
                    7 => continue,
                    150 => break,
                    $(n if n == $tens * 10 + $units => n * $units + $tens,)*
                    _ => return sum + 1,
                };
            }
            sum
        }
    };
}
long_match!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);

#[function]
fn every_method<T: Float>(x: T) -> [f32; 7] {
    let all = [
        x.cbrt(),
        x.exp_m1(),
        x.hypot(T::ONE),
        x.round_ties_even(),
        x.midpoint(T::ONE),
        x.abs().ln_1p(),
        smoothstep(T::ZERO, T::MAX, x),
    ];
    let mut wide = [0.0; 7];
    for (k, value) in all.iter().enumerate() {
        wide[k] = convert(*value);
    }
    wide
}

#[function]
fn scale_all(points: &mut [Vec3], by: &f32) {
    for point in points {
        *point *= *by;
        point.y += by;
    }
}

same_as_rust! {
    a_very_long_match(x: u32 = [0, 6, 42, 149, 198, 500]) -> u32 => { table(x) }
    halves_have_the_float_methods(x: f32 = [0.0, -1.5, 2.5, 8.0]) -> [f32; 7], within 2e-3 => { every_method(f16::from_f32(x)) }
    constant_vectors_that_overflow_or_are_not_numbers(x: f32 = [1.0]) -> ([Vec2; 4], [IVec2; 3], Mat2) => {
        let floats = [Vec2::splat(f32::MAX) * 2.0, Vec2::ZERO / Vec2::ZERO, Vec2::new(-1.0, 4.0).sqrt(), Vec2::splat(x) / Vec2::X];
        let whole = [-IVec2::splat(i32::MIN), IVec2::splat(i32::MAX) * 3, Vec2::splat(1e20).cast::<i32>() << 40];
        (floats, whole, Mat2::from_diagonal(Vec2::splat(f32::MAX)) * 4.0 + Mat2::IDENTITY * f32::MAX)
    }
    division_by_a_constant_zero(x: f32 = [1.0, -2.0, 0.0]) -> [f32; 3] => {
        let (zero, mut y) = (0.0, x);
        y /= -0.0;
        [x / zero, y, x % 0.0]
    }
    code_that_would_panic_and_never_runs(x: u32 = [0, 1]) -> u32 => {
        let (zero, far) = (UVec2::ZERO, 9);
        let cells = [x, 1];
        if x > 5 { (UVec2::splat(x) / zero).x + zero[far] + cells[far.min(7)] % zero.y } else { x }
    }
    blocks_that_never_end(x: u32 = [0, 1, 2]) -> (u32, u32) => {
        let first = 'a: { 'b: loop { loop { if x == 0 { break 'a 5; } else if x == 1 { break 'b; } return (9, 9); } } 6 };
        let second = loop { match x { 0 => break 1, _ => break 2 } };
        if first == 5 { (first, second) } else { loop { if x == 1 { return (second, first); } } }
    }
    flags_inside_other_values(x: u32 = [0, 1, 2]) -> ([bool; 20], (bool, [bool; 2])) => {
        let (mut many, mut few) = ([x == 1; 20], (x == 0, [false; 2]));
        many[x as usize] ^= few.0;
        few.1[1] |= many[2] && !few.0;
        (many, few)
    }
}

#[test]
fn references_to_the_packed_vectors_of_a_buffer() {
    #[kernel(workgroup_size = 1)]
    fn scale(points: &mut [Vec3]) {
        scale_all(&mut points[1..], &2.0);
        let axis = points[0].x as usize;
        points[0][axis] = 7.0;
    }
    let mut expected = [Vec3::new(2.0, 0.0, 1.0), Vec3::ONE, Vec3::Z];
    let mut points = tensor(&expected);
    scale::launch(device(), Grid::groups(1), &mut points).unwrap();
    scale(&mut expected);
    assert_eq!(read(&points), expected);
}

#[test]
fn atomics_beside_plain_values_in_workgroup_memory() {
    #[kernel(workgroup_size = 8)]
    fn mixed(out: &mut [f32]) {
        let mut both = workgroup_memory::<(u32, [Atomic<f32>; 2])>();
        both.1[1].fetch_add(0.5);
        if local_index() == 0 {
            both.0 = 3;
        }
        workgroup_barrier();
        if local_index() == 7 {
            out[0] = both.1[1].load() + both.0 as f32;
        }
    }
    let mut out = zeros(1);
    mixed::launch(device(), Grid::groups(1), &mut out).unwrap();
    assert_eq!(read(&out), [7.0]);
}

#[test]
fn lanes_are_numbered_only_in_a_flat_workgroup() {
    #[kernel(workgroup_size = [16, 8])]
    fn square(out: &mut [u32]) {
        out[0] = subgroup_lane();
    }
    assert_eq!(
        square::kernel().error().unwrap().kind().to_string(),
        "wgpu has `subgroup_lane` only in one-dimensional workgroups; give `workgroup_size` one \
         number, and work out x and y from `local_index`"
    );
}

#[test]
fn subgroups_of_every_type() {
    #[kernel(workgroup_size = 128)]
    fn count<T: Numeric>(one: T, out: &mut [[u32; 3]]) {
        let (sum, last) = (subgroup_add(one), subgroup_max(one * convert(subgroup_lane())));
        out[local_index() as usize] = [subgroup_size(), convert(sum), convert::<T, u32>(last) + 1];
    }
    fn check<T: Numeric>() {
        let mut out = zeros::<[u32; 3]>(128);
        count::<T>::launch(device(), Grid::groups(1), T::ONE, &mut out).unwrap();
        assert!(read(&out).iter().all(|all| all[0] >= 4 && *all == [all[0]; 3]), "{:?}", T::TYPE);
    }
    check::<usize>();
    check::<f16>();
    check::<i64>();
    check::<f64>();
}

#[test]
fn an_assertion_that_always_fails_and_code_after_it() {
    #[kernel(workgroup_size = 1)]
    fn sized<const N: usize>(out: &mut [u32]) {
        assert!(N.is_power_of_two(), "{N} is no power of two");
        out[0] = Some(N as u32).unwrap();
    }
    let device = own_device();
    let mut out = device.zeros(1).unwrap();
    sized::<4>::launch(&device, Grid::groups(1), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [4]);
    assert_eq!(sized::<4>::kernel().wgsl().matches("@binding").count(), 1);
    sized::<6>::launch(&device, Grid::groups(1), &mut out).unwrap();
    assert!(message(out.to_vec()).ends_with("6 is no power of two"));
}

const WIDE: [f32; 9] =
    [0.5, 3.9, -7.0, 4294967296.0, 2.091433e13, -9.45e10, 1.8e19, 3e19, f32::NAN];

// A driver may merge two casts into one, if nothing else uses the first.
same_as_rust! {
    an_f32_narrowed_through_u64(x: f32 = WIDE) -> u32 => { x as u64 as u32 }
    an_f32_narrowed_through_i64(x: f32 = WIDE) -> i32 => { x as i64 as i32 }
    an_f32_narrowed_to_the_other_sign(x: f32 = WIDE) -> u32 => { x.abs() as i64 as u32 }
    an_f64_narrowed_through_u64(x: f32 = WIDE) -> u32 => { (x as f64 + 1.5) as u64 as u32 }
    an_f64_narrowed_through_i64(x: f32 = WIDE) -> i32 => { (x as f64 + 1.5) as i64 as i32 }
}

// A driver may reason about these as if they could not wrap.
same_as_rust! {
    the_minimum_stays_negative(x: i32 = [i32::MIN, -3, 0, i32::MAX]) -> (bool, bool, f32, bool) => {
        let wide = (x as i64) << 32;
        (x.wrapping_abs() < 0, wide.wrapping_abs() < 0, x.wrapping_abs() as f32, (x.wrapping_abs() >> 4) < 0)
    }
}

same_as_rust! {
    a_doubled_i64_keeps_its_sign(x: i64 = [i64::MIN, -1 << 40, -1, 0, 7, 1 << 31, 1 << 62], y: u32 = [0, 1]) -> (i32, i64, u32) => {
        let (mut kind, mut turns) = (3, 0);
        if x + x <= 0 { kind = if y & 1 == 0 { 1 } else { 2 }; }
        if x * 4 < -2 { kind += 10; }
        for _ in 1..(x % 8) * 2 { turns += 1; }
        (kind, x / 5 + x % 8, turns)
    }
}
