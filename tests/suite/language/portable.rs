//! What some platform cannot take as it is written, and gets in another form.

use std::fmt::Debug;

use wgweave::Target;
use wgweave::lang::math::convert;
use wgweave::lang::*;
use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

/// Only two of each three invocations take part.
#[kernel(workgroup_size = 64)]
fn fold_lanes<T: Numeric>(values: &[T], factors: &[T], teams: &mut [u32], folds: &mut [[T; 9]]) {
    let i = local_index() as usize;
    let (x, factor) = (values[i], factors[i]);
    teams[i] = subgroup_id();
    if i % 3 != 1 {
        folds[i] = [
            subgroup_add(x),
            subgroup_inclusive_add(x),
            subgroup_exclusive_add(x),
            subgroup_mul(factor),
            subgroup_inclusive_mul(factor),
            subgroup_exclusive_mul(factor),
            subgroup_min(x),
            subgroup_max(x),
            subgroup_broadcast_first(x),
        ];
    }
}

fn check_folds<T: Numeric + Debug>(
    value: impl Fn(u64) -> T,
    factor: impl Fn(u64) -> T,
    ops: [fn(T, T) -> T; 2],
) {
    let bits = (1..=64u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let (values, factors): (Vec<T>, Vec<T>) = bits.map(|it| (value(it), factor(it))).unzip();
    let (mut teams, mut folds) = (zeros(64), zeros(64));
    fold_lanes::<T>::launch(
        device(),
        Grid::groups(1),
        &tensor(&values),
        &tensor(&factors),
        &mut teams,
        &mut folds,
    )
    .unwrap();
    let (teams, [add, mul]) = (read(&teams), ops);
    for (i, found) in read(&folds).into_iter().enumerate().filter(|(i, _)| i % 3 != 1) {
        let team = |end| (0..end).filter(|&k| k % 3 != 1 && teams[k] == teams[i]);
        let sums = [64, i + 1, i].map(|end| team(end).map(|k| values[k]).fold(T::ZERO, add));
        let products = [64, i + 1, i].map(|end| team(end).map(|k| factors[k]).fold(T::ONE, mul));
        let picks: [fn(T, T) -> T; 3] = [|a, b| a.min(b), |a, b| a.max(b), |first, _| first];
        let picked = picks.map(|pick| team(64).map(|k| values[k]).reduce(pick).unwrap());
        assert_eq!(found[..], [sums, products, picked].concat(), "invocation {i}");
    }
    let text = device().wgsl(&fold_lanes::<T>::kernel()).unwrap();
    assert!(text.contains("subgroupAdd(f32(") || text.contains("subgroupOr("), "{text}");
}

#[test]
fn subgroups_fold_64_bits() {
    // With few values in the high half, the low half decides too.
    let tied = |bits: u64| bits & 0x8000_0001_ffff_ffff;
    check_folds(tied, |bits| bits | 1, [u64::wrapping_add, u64::wrapping_mul]);
    check_folds(
        |bits| tied(bits) as i64,
        |bits| (bits | 1) as i64,
        [i64::wrapping_add, i64::wrapping_mul],
    );
}

#[test]
fn subgroups_fold_halves() {
    let (value, factor) = (
        |bits| convert::<u64, f16>(bits >> 60),
        |bits: u64| if bits >> 63 == 0 { f16::ONE } else { -f16::ONE },
    );
    check_folds(value, factor, [|a, b| a + b, |a, b| a * b]);
}

#[kernel(workgroup_size = 4)]
fn set_components(indices: &[usize], out: &mut [(Vec4, Mat2, UVec4)]) {
    let mut shared = workgroup_memory::<[UVec4; 1]>();
    let i = local_index() as usize;
    let (k, mut vector, mut columns) = (indices[i], Vec4::ONE, [Vec2::ZERO; 2]);
    vector[k] += 5.0;
    columns[k / 2][k % 2] = 7.0;
    for turn in 0..4 {
        if turn == i {
            shared[0][k] = 10 + i as u32;
        }
        workgroup_barrier();
    }
    out[i] = (vector, Mat2::from_cols(columns[0], columns[1]), shared[0]);
}

#[test]
fn a_component_is_stored_by_its_index() {
    let (indices, mut out) = ([2, 0, 3, 1], zeros(4));
    set_components::launch(device(), Grid::groups(1), &tensor(&indices), &mut out).unwrap();
    for (k, found) in indices.into_iter().zip(read(&out)) {
        let one_hot = Vec4::from_array(std::array::from_fn(|at| f32::from(at == k)));
        let [a, b, c, d] = (one_hot * 7.0).to_array();
        let matrix = Mat2::from_cols(Vec2::new(a, b), Vec2::new(c, d));
        assert_eq!(found, (one_hot * 5.0 + 1.0, matrix, UVec4::new(11, 13, 10, 12)));
    }
    // FXC, DirectX's older compiler, takes only a constant there.
    let text = set_components::kernel().wgsl_for(&Target::webgpu()).unwrap();
    assert!(!text.contains("vector[") && text.contains("vector.w += "), "{text}");
}

/// Halves every value until none is above 1, in three ways that each ask the whole workgroup.
#[kernel(workgroup_size = 32)]
fn halve_together(values: &[u32], rounds: &mut [[u32; 3]]) {
    let mut is_done = workgroup_memory::<[bool; 1]>();
    let left = workgroup_memory::<Atomic<u32>>();
    let (i, mut counts) = (local_index() as usize, [0; 3]);

    let mut x = values[i];
    while workgroup_max(x) > 1 {
        (x, counts[0]) = (x / 2, counts[0] + 1);
    }

    x = values[i];
    if i == 0 {
        is_done[0] = false;
    }
    workgroup_barrier();
    while !is_done[0] {
        workgroup_barrier();
        (x, counts[1]) = (x / 2, counts[1] + 1);
        if i == 31 && x <= 1 {
            is_done[0] = true;
        }
        workgroup_barrier();
    }

    left.fetch_max(values[i].ilog2());
    workgroup_barrier();
    for _ in 0..left.load() {
        counts[2] += 1;
        workgroup_barrier();
    }
    rounds[i] = counts;
}

#[test]
fn a_loop_with_barriers_can_depend_on_workgroup_memory() {
    let (values, mut rounds) = (Vec::from_iter((1..=32).map(|it| it * 3)), zeros(32));
    halve_together::launch(device(), Grid::groups(1), &tensor(&values), &mut rounds).unwrap();
    assert_eq!(read(&rounds), [[96u32.ilog2(); 3]; 32]);
    let text = halve_together::kernel().wgsl_for(&Target::webgpu()).unwrap();
    assert!(text.contains("workgroupUniformLoad(&is_done["), "{text}");
}
