//! Float atomics, subgroups and cooperative matrices, against references on the host.

use wgweave::lang::*;
use wgweave::prelude::*;
use wgweave::{Error, Feature};

use crate::support::{device, message, read, tensor, zeros};

#[kernel(workgroup_size = 64)]
pub fn float_totals(values: &[f32], sums: &[Atomic<f32>], extremes: &[Atomic<f32>]) {
    let local = workgroup_memory::<Atomic<f32>>();
    let x = values[global_id().x as usize];
    local.fetch_add(x);
    sums[0].fetch_sub(x);
    extremes[0].fetch_min(x);
    extremes[1].fetch_max(x);
    workgroup_barrier();
    if local_index() == 0 {
        sums[1].fetch_add(local.load());
    }
}

#[test]
fn floats_add_atomically_in_buffers_and_in_workgroup_memory() {
    // Quarters add exactly, in any order.
    let values: Vec<f32> = (0..1024).map(|i| (i * 29 % 97 - 40) as f32 / 4.0).collect();
    let (mut sums, mut extremes) = (zeros(2), zeros(2));
    float_totals::launch(device(), Grid::threads(1024), &tensor(&values), &mut sums, &mut extremes)
        .unwrap();
    let sum: f32 = values.iter().sum();
    assert_eq!((read(&sums), read(&extremes)), (vec![-sum, sum], vec![-10.0, 14.0]));
}

#[test]
fn each_float_atomic_gives_the_old_value() {
    #[kernel(workgroup_size = 1)]
    fn in_turn(plain: &[Atomic<f32>], compared: &[Atomic<f32>], out: &mut [[f32; 7]]) {
        plain[0].store(1.5);
        plain[plain.len() - 1].swap(2.0);
        let (a, b) = (&plain[0], &compared[0]);
        out[0] = [
            a.fetch_add(0.25),
            a.swap(8.0),
            a.load(),
            b.compare_and_swap(1.0, 2.0),
            b.compare_and_swap(0.0, 3.0),
            b.fetch_add(1.0),
            b.load(),
        ];
    }
    let mut out = zeros(1);
    in_turn::launch(device(), Grid::groups(1), &mut zeros(2), &mut zeros(1), &mut out).unwrap();
    assert_eq!(read(&out), [[1.5, 1.75, 8.0, 0.0, 0.0, 3.0, 4.0]]);
}

#[derive(Clone, Copy, Debug, KernelValue)]
pub struct Lane {
    /// Its subgroup, its lane, the subgroup's size, and their number.
    ids: [u32; 4],
    folds: [i32; 10],
    moved: [i32; 5],
    votes: (bool, bool, UVec4),
    float_sum: f32,
}

#[kernel(workgroup_size = 128)]
pub fn across_lanes(values: &[i32], lanes: &mut [Lane]) {
    let i = local_index() as usize;
    let x = values[i];
    lanes[i] = Lane {
        ids: [subgroup_id(), subgroup_lane(), subgroup_size(), num_subgroups()],
        folds: [
            subgroup_add(x),
            subgroup_mul(x | 1),
            subgroup_min(x),
            subgroup_max(x),
            subgroup_and(x),
            subgroup_or(x),
            subgroup_xor(x),
            subgroup_inclusive_add(x),
            subgroup_exclusive_add(x),
            subgroup_exclusive_mul(x | 1) - subgroup_inclusive_mul(x | 1),
        ],
        moved: [
            subgroup_broadcast_first(x),
            subgroup_shuffle(x, 2),
            subgroup_shuffle_xor(x, 1),
            subgroup_shuffle_up(x, 1),
            subgroup_shuffle_down(x, 1),
        ],
        votes: (subgroup_all(x > -20), subgroup_any(x == 5), subgroup_ballot(x < 0)),
        float_sum: if x > 0 { subgroup_add(x as f32) } else { 0.0 },
    };
}

#[test]
fn subgroup_operations() {
    let values: Vec<i32> = (0..128).map(|i| i * 37 % 53 - 21).collect();
    let mut lanes = zeros(128);
    across_lanes::launch(device(), Grid::groups(1), &tensor(&values), &mut lanes).unwrap();
    assert_eq!(across_lanes::kernel().features(), [Feature::Subgroups]);

    let mut all: Vec<_> = read(&lanes).into_iter().zip(values).collect();
    all.sort_by_key(|(lane, _)| lane.ids);
    let [.., size, count] = all[0].0.ids;
    assert!(size >= 4 && size * count == 128, "{count} subgroups of {size}");
    for (id, subgroup) in all.chunks(size as usize).enumerate() {
        let xs: Vec<i32> = subgroup.iter().map(|(_, x)| *x).collect();
        let fold =
            |end: usize, first, op: fn(i32, i32) -> i32| xs[..end].iter().copied().fold(first, op);
        let (n, add, mul) = (xs.len(), |a, b| a + b, |a, b| a * (b | 1));
        let ballot = xs.iter().rev().fold(0u128, |bits, &x| bits << 1 | u128::from(x < 0));
        for (k, (lane, x)) in subgroup.iter().enumerate() {
            assert_eq!(lane.ids, [id as u32, k as u32, size, count]);
            let whole = [
                fold(n, 0, add),
                fold(n, 1, mul),
                fold(n, i32::MAX, i32::min),
                fold(n, i32::MIN, i32::max),
            ];
            let bits =
                [fold(n, -1, |a, b| a & b), fold(n, 0, |a, b| a | b), fold(n, 0, |a, b| a ^ b)];
            let scans =
                [fold(k + 1, 0, add), fold(k, 0, add), fold(k, 1, mul) - fold(k + 1, 1, mul)];
            assert_eq!(lane.folds[..], [&whole[..], &bits, &scans].concat());
            let beside = |at: usize, found| xs.get(at).copied().unwrap_or(found);
            assert_eq!(
                lane.moved,
                [
                    xs[0],
                    xs[2],
                    xs[k ^ 1],
                    beside(k.wrapping_sub(1), lane.moved[3]),
                    beside(k + 1, lane.moved[4])
                ]
            );
            let words = [0, 32, 64, 96].map(|shift| (ballot >> shift) as u32);
            assert_eq!(lane.votes, (xs.iter().all(|&x| x > -20), xs.contains(&5), words.into()));
            assert_eq!(
                lane.float_sum,
                if *x > 0 { fold(n, 0, |a, b| a + b.max(0)) as f32 } else { 0.0 }
            );
        }
    }
}

#[function]
fn accumulate<const N: usize>(
    sum: &mut CoopC<f32, N>,
    a: &[f16],
    b: CoopB<f16, N>,
    offset: usize,
    stride: usize,
) {
    *sum = CoopC::mul_add(CoopA::load(a, offset, stride), b, *sum);
}

/// `c = 2 a bᵀ + c`, where `a` is 2N×2N, and `b` is N×2N and passes through workgroup memory.
#[kernel(workgroup_size = 32)]
pub fn product<const N: usize>(start: usize, a: &[f16], b: &[f16], c: &mut [f32]) {
    let mut staged = workgroup_memory::<[f16; 512]>();
    for i in (local_index() as usize..b.len()).step_by(32) {
        staged[i] = b[i];
    }
    workgroup_barrier();
    let mut sums = [CoopC::<f32, N>::zero(); 2];
    for k in 0..2 {
        let right = CoopB::load_transposed(&staged, k * N, 2 * N);
        #[unroll]
        for row in 0..2 {
            accumulate(&mut sums[row], a, right, row * N * 2 * N + k * N, 2 * N);
        }
    }
    for row in 0..2 {
        let offset = start + row * N * N;
        if subgroup_id() == 0 {
            (sums[row] * 2.0 + CoopC::load(c, offset, N)).store(c, offset, N);
        }
    }
}

/// A device has the matrices and gives the product, or lacks them and says so.
fn check_product<const N: usize>() {
    let numbers =
        |len: usize, seed: usize| (0..len).map(|i| (i * seed % 7) as f32 - 3.0).collect::<Vec<_>>();
    let halves = |values: &[f32]| values.iter().map(|&x| f16::from_f32(x)).collect::<Vec<_>>();
    let (a, b, before) = (numbers(4 * N * N, 3), numbers(2 * N * N, 5), numbers(2 * N * N, 2));
    let (left, right, mut c) = (tensor(&halves(&a)), tensor(&halves(&b)), tensor(&before));
    let launched = product::<N>::launch(device(), Grid::groups(1), 0, &left, &right, &mut c);

    let needed =
        Feature::CooperativeMatrix { size: N as u32, input: ScalarType::F16, sum: ScalarType::F32 };
    assert_eq!(product::<N>::kernel().features(), [Feature::F16, Feature::Subgroups, needed]);
    println!("{needed}: {}", if launched.is_ok() { "run" } else { "refused" });
    if !device().supports(needed) {
        assert!(
            matches!(launched, Err(Error::MissingFeature { feature, .. }) if feature == needed)
        );
        let expected = format!(
            "kernel `product` needs {N}×{N} cooperative matrices of `f16` with `f32` sums, which `{}` \
             lacks; do without, or use another device",
            device().info().name
        );
        return assert_eq!(message(launched), expected);
    }
    launched.unwrap();
    let dot =
        |i: usize| (0..2 * N).map(|k| a[i / N * 2 * N + k] * b[i % N * 2 * N + k]).sum::<f32>();
    let expected: Vec<_> = (0..2 * N * N).map(|i| 2.0 * dot(i) + before[i]).collect();
    assert_eq!(read(&c), expected);

    // Stores that are out of range or misaligned do nothing.
    for start in [N * N + 4, 2 * N * N, 1, 0x7fff_fff0] {
        product::<N>::launch(device(), Grid::groups(1), start, &left, &right, &mut c).unwrap();
        assert_eq!(read(&c), expected, "from {start}");
    }
}

#[test]
fn cooperative_matrices_multiply_or_name_what_the_device_lacks() {
    check_product::<16>();
    check_product::<8>();
}

#[test]
fn cooperative_matrices_multiply_on_the_host() {
    let ramp: Vec<f32> = (0..64).map(|i| i as f32).collect();
    let (a, b) =
        (CoopA::<f32, 8>::load(&ramp, 0, 8), CoopB::<f32, 8>::load_transposed(&ramp, 0, 8));
    let mut out = [0.0; 64];
    (CoopC::mul_add(a, b, CoopC::zero()) - CoopC::load(&ramp, 0, 8))
        .store_transposed(&mut out, 0, 8);
    let dot = |row: usize, column: usize| {
        (0..8).map(|k| ramp[row * 8 + k] * ramp[column * 8 + k]).sum::<f32>()
    };
    assert_eq!(out, std::array::from_fn(|i| dot(i % 8, i / 8) - ramp[i % 8 * 8 + i / 8]));
}

#[test]
fn a_kernel_knows_its_features() {
    #[kernel]
    fn wide(x: &mut [u32]) {
        x[0] = ((x[0] as u64 * 3) >> 32) as u32 + (x[1] as f64).sqrt() as u32;
    }
    #[kernel]
    fn untyped_literal(x: &mut [f32]) {
        let a = 0.1;
        x[0] = if a < 0.2 { (a * 3.0) as f32 } else { 0.0 };
    }
    assert_eq!(wide::kernel().features(), [Feature::F64, Feature::Int64]);
    assert_eq!(untyped_literal::kernel().features(), []);
    assert_eq!(float_totals::kernel().features(), []);
}
