//! Sums and scans of a workgroup, wide atomics, and random numbers.

use wgweave::Feature;
use wgweave::lang::random::{Philox, philox};
use wgweave::lang::*;
use wgweave::prelude::*;

use crate::support::{device, message, read, tensor, zeros};

/// A helper with memory of its own, which is called twice.
#[function]
fn from_next(value: i32) -> i32 {
    let size = (workgroup_size().x * workgroup_size().y) as usize;
    let mut ring = workgroup_array::<i32>(size);
    ring[local_index() as usize] = value;
    workgroup_barrier();
    let next = ring[(local_index() as usize + 1) % size];
    workgroup_barrier();
    next
}

#[kernel(workgroup_size = [X, Y])]
fn together<const X: u32, const Y: u32>(values: &[i32], out: &mut [[i32; 8]]) {
    let i = (workgroup_id().x * X * Y + local_index()) as usize;
    let x = values[i];
    let mut repeated = 0;
    for turn in 0..3 {
        repeated += workgroup_sum(x + turn) + workgroup_exclusive_sum(turn);
    }
    out[i] = [
        repeated,
        workgroup_min(x),
        workgroup_max(x as f32) as i32,
        workgroup_exclusive_sum(x),
        workgroup_inclusive_sum(x),
        workgroup_broadcast(x, X * Y - 1),
        workgroup_reduce((x, 1), |a, b| (a.0 ^ b.0, a.1 + b.1)).0,
        from_next(from_next(x)),
    ];
}

fn check_together<const X: u32, const Y: u32>() {
    let size = (X * Y) as usize;
    let values: Vec<i32> = (0..2 * size as i32).map(|i| i * 37 % 101 - 50).collect();
    let mut out = zeros(2 * size);
    together::<X, Y>::launch(device(), Grid::groups(2), &tensor(&values), &mut out).unwrap();
    let expected = values.chunks(size).flat_map(|all| {
        let sum = |end: usize| all[..end].iter().sum::<i32>();
        (0..size).map(move |i| {
            [
                3 * (sum(size) + (size + i) as i32),
                *all.iter().min().unwrap(),
                *all.iter().max().unwrap(),
                sum(i),
                sum(i + 1),
                all[size - 1],
                all.iter().fold(0, |a, b| a ^ b),
                all[(i + 2) % size],
            ]
        })
    });
    assert_eq!(read(&out), expected.collect::<Vec<_>>(), "{X} by {Y}");
}

#[test]
fn workgroups_of_any_size_compute_together() {
    check_together::<1, 1>();
    check_together::<7, 5>();
    check_together::<32, 1>();
    check_together::<256, 1>();
}

/// Random123's known answers for Philox4x32-10: a counter, a key and their block.
const KNOWN: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    ([0; 4], [0; 2], [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]),
    ([u32::MAX; 4], [u32::MAX; 2], [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]),
    (
        [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344],
        [0xa409_3822, 0x299f_31d0],
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
    ),
];

#[test]
fn philox_gives_its_published_answers() {
    for (counter, key, block) in KNOWN {
        assert_eq!(philox(counter, key), block);
    }
}

same_as_rust! {
    philox_blocks(counter: [u32; 4] = KNOWN.map(|it| it.0), key: [u32; 2] = KNOWN.map(|it| it.1)) -> [u32; 4] => {
        philox(counter, key)
    }
    philox_streams(seed: u32 = [0, 9], stream: u32 = [0, 1, u32::MAX]) -> ([u32; 6], u32, f32) => {
        let mut random = Philox::new(seed, stream);
        (std::array::from_fn(|_| random.next_u32()), random.below(10), random.uniform())
    }
}

#[test]
fn random_floats_have_their_distributions() {
    #[kernel]
    fn draw(out: &mut [[f32; 2]]) {
        let mut random = Philox::new(3, global_id().x);
        out[global_id().x as usize] = [random.uniform(), random.normal()];
    }
    let mut out = zeros(16384);
    draw::launch(device(), Grid::threads(16384), &mut out).unwrap();
    let drawn = read(&out);
    let moment = |of: usize, power| {
        drawn.iter().map(|it| f64::from(it[of]).powi(power)).sum::<f64>() / 16384.0
    };
    // Each margin is about four standard errors.
    let moments = [
        (0, 1, 0.5, 0.01),
        (0, 2, 1.0 / 3.0, 0.01),
        (1, 1, 0.0, 0.03),
        (1, 2, 1.0, 0.045),
        (1, 4, 3.0, 0.3),
    ];
    for (of, power, expected, margin) in moments {
        assert!(
            (moment(of, power) - expected).abs() < margin,
            "{of}, {power}: {}",
            moment(of, power)
        );
    }
}

#[test]
fn atomics_of_64_bits_carry() {
    #[kernel(workgroup_size = 64)]
    fn gather(sums: &[Atomic<u64>], least: &[Atomic<i64>]) {
        let i = u64::from(global_id().x);
        sums[0].fetch_add(i << 26);
        sums[1].fetch_max(i << 33);
        least[0].fetch_min(-(i as i64) << 32);
    }
    let (mut sums, mut least) = (zeros(2), zeros(1));
    let launched = gather::launch(device(), Grid::threads(256), &mut sums, &mut least);
    if device().supports(Feature::AtomicInt64) {
        launched.unwrap();
        assert_eq!((read(&sums), read(&least)), (vec![32640 << 26, 255 << 33], vec![-255 << 32]));
    } else {
        assert!(message(launched).contains("64-bit"));
    }
}

#[test]
fn vectors_add_atomically() {
    #[kernel(workgroup_size = 64)]
    fn gather(sums: &[Atomic<Vec3>], most: &[Atomic<IVec2>]) {
        let i = global_id().x;
        sums[i as usize % 2].fetch_add(Vec3::new(1.0, i as f32, -0.5));
        most[0].fetch_max(IVec2::new(i as i32, 9 - i as i32));
    }
    let (mut sums, mut most) = (zeros(2), zeros(1));
    gather::launch(device(), Grid::threads(128), &mut sums, &mut most).unwrap();
    assert_eq!(read(&sums), [Vec3::new(64.0, 4032.0, -32.0), Vec3::new(64.0, 4096.0, -32.0)]);
    assert_eq!(read(&most), [IVec2::new(127, 9)]);
}
