//! What machine code does in a way of its own: arithmetic with constants, and each path to memory.

use wgweave::lang::*;
use wgweave::prelude::*;

/// Powers of two and their neighbours, of either sign, and then numbers with no pattern.
fn words() -> Vec<u32> {
    let near = (0..32).flat_map(|bit| [(1u32 << bit) - 1, 1 << bit, (1 << bit) + 1]);
    let edges = near.flat_map(|it| [it, it.wrapping_neg()]);
    edges.chain((1..300u32).map(|k| k.wrapping_pow(5).wrapping_mul(0x9e37_79b9))).collect()
}

/// Tests a function of two neighbours among some words against the same Rust.
macro_rules! same_as_rust {
    ($name:ident, $words:expr, |$a:ident, $b:ident| -> $result:ty $body:block) => {
        #[test]
        fn $name() {
            #[function]
            fn subject($a: u32, $b: u32) -> $result $body

            #[kernel]
            fn apply(words: &[u32], out: &mut [$result]) {
                let i = global_id().x as usize;
                if i < out.len() {
                    out[i] = subject(words[i], words[i + 1]);
                }
            }

            let (device, words) = (Device::cpu().unwrap(), $words);
            let (input, len) = (device.tensor(&words).unwrap(), words.len() - 1);
            let mut out = device.zeros(len).unwrap();
            apply::launch(&device, Grid::threads(len), &input, &mut out).unwrap();
            for (pair, found) in words.windows(2).zip(out.to_vec().unwrap()) {
                let expected = subject(pair[0], pair[1]);
                assert_eq!(format!("{found:?}"), format!("{expected:?}"), "of {pair:x?}");
            }
        }
    };
}

same_as_rust!(division_by_constants, words(), |a, b| -> ([u32; 8], [i32; 8]) {
    let (large, x) = (0x8000_0001, b as i32);
    (
        [a / 3, a % 7, a / 10, a % 641, a / 6_700_417, a / large, a % u32::MAX, a / 0x7fff_ffff],
        [x / 2, x % 8, x / 3, x % 7, x / 1000, x / i32::MAX, x / -5, x % i32::MIN],
    )
});

same_as_rust!(long_integers_carry_between_their_words, words(), |a, b| -> ([u64; 9], [i64; 4]) {
    let (x, y) = ((a as u64) << 32 | b as u64, (b as u64) << 32 | a.rotate_right(9) as u64);
    let sums = [x.wrapping_add(y), x.wrapping_sub(y), x.wrapping_mul(y), a as u64 * b as u64];
    let signed = x as i64;
    (
        [sums[0], sums[1], sums[2], sums[3], x << 1, x << 45, x >> 31, x >> 32, x >> 63],
        [signed >> 5, signed >> 32, signed >> 50, signed << 31],
    )
});

fn floats() -> Vec<u32> {
    let edges = [0.0, 0.5, 1.5, 2.5, 8_388_607.5, 2_147_483_648.0, 4_294_967_296.0, f32::INFINITY];
    let near = edges.into_iter().flat_map(|it: f32| [it.next_down(), it, f32::NAN, it.next_up()]);
    near.flat_map(|it| [it.to_bits(), (-it * 1.0001).to_bits(), (-it).to_bits()])
        .chain(words().into_iter().filter(|&it| !f32::from_bits(it).is_nan()))
        .collect()
}

same_as_rust!(floats_round_and_saturate, floats(), |a, b| -> ([f32; 12], u32, i32, [bool; 2]) {
    let (x, y) = (f32::from_bits(a), f32::from_bits(b));
    // Either zero may be the least of two.
    let (least, most) = (x.min(y) + 0.0, 2.0f32.max(y));
    let whole = [x.round(), x.round_ties_even(), x.fract(), a as f32, (a >> 1) as f32];
    (
        [
            least,
            most,
            whole[0],
            whole[1],
            whole[2],
            whole[3],
            whole[4],
            x / 1024.0,
            x / 1.7014118e38,
            x.powi(5),
            x.powi(-2),
            x.clamp(-1.0, 2.0),
        ],
        x as u32,
        x as i32,
        [x.is_finite(), x.is_infinite()],
    )
});

/// Every way to choose an element: in order, backwards, at a stride, as data says, and the same.
#[function]
fn position(way: u32, i: u32, start: u32, shuffled: u32) -> usize {
    let along = match way {
        0 => i,
        1 => 200u32.wrapping_sub(i),
        2 => 3 * i,
        3 => shuffled,
        _ => shuffled * 7 % 256,
    };
    start.wrapping_add(along) as usize
}

#[kernel(workgroup_size = 64)]
fn copy<T: KernelValue>(
    #[comptime] ways: [u32; 2],
    start: u32,
    gap: u32,
    order: &[u32],
    from: &[T],
    to: &mut [T],
) {
    let i = global_id().x;
    let shuffled = order[i as usize];
    if i % 64 != gap {
        to[position(ways[1], i, start, shuffled)] = from[position(ways[0], i, start, shuffled)];
    }
}

/// Each view ends before its tensor does, so a stray read or write would show.
fn copies<T: KernelValue + Default + PartialEq + std::fmt::Debug>(make: fn(u32) -> T) {
    let (device, order) = (Device::cpu().unwrap(), Vec::from_iter(0..256u32));
    let (source, before): (Vec<_>, Vec<_>) = (0..300).map(|k| (make(k + 1), make(999 - k))).unzip();
    let (indices, from) = (device.tensor(&order).unwrap(), device.tensor(&source).unwrap());
    let shapes = [(0, 99, 256), (5, 13, 203), (u32::MAX - 20, 99, 131), (1 << 30, 7, 9), (0, 1, 3)];
    for ways in (0..5).map(|way| [way, (way + 2) % 5]).chain([[0, 0]]) {
        for (start, gap, len) in shapes {
            let (whole, mut expected) = (device.tensor(&before).unwrap(), before.clone());
            let (from, mut to) = (from.view(..len).unwrap(), whole.view(..len).unwrap());
            copy::<T>::launch(
                &device,
                Grid::threads(256),
                ways,
                start,
                gap,
                &indices,
                &from,
                &mut to,
            )
            .unwrap();
            for i in (0..256).filter(|i| i % 64 != gap) {
                let [read, written] = ways.map(|way| position(way, i, start, i));
                if let Some(element) = expected[..len].get_mut(written) {
                    *element = source[..len].get(read).copied().unwrap_or_default();
                }
            }
            assert_eq!(whole.to_vec().unwrap(), expected, "{ways:?} from {start} of {len}");
        }
    }
}

#[test]
fn each_kind_of_element_moves_within_its_bounds() {
    copies(|k| k);
    copies(|k| k as u8);
    copies(|k| -(k as i16));
    copies(|k| f16::from_f32(k as f32 / 4.0));
    copies(|k| Vec3::new(k as f32, -1.0, 0.5 * k as f32));
    copies(|k| [k as u8, 7, (k >> 2) as u8]);
    copies(|k| [k as u8, 7, (k >> 2) as u8, !k as u8]);
    copies(|k| [k as i16, -(k as i16)]);
    copies(|k| [k, !k]);
    copies(|k| [k, k + 1000, k + 2000, k + 3000, k + 4000, k + 5000, k + 6000]);
}

#[test]
fn atomics_on_one_element_each_see_the_one_before() {
    #[kernel]
    fn count(counts: &[Atomic<u32>], sums: &[Atomic<f32>], tickets: &mut [u32]) {
        let i = global_id().x as usize;
        if !i.is_multiple_of(11) {
            tickets[i] = counts[i / 5 % 3].fetch_add(2);
            sums[i / 7 % 3].fetch_add(0.5);
        }
    }
    let device = Device::cpu().unwrap();
    // The first runs on one thread.
    for len in [256, 1 << 18] {
        let (mut counts, mut sums) = (device.zeros(3).unwrap(), device.zeros(3).unwrap());
        let mut tickets = device.zeros(len).unwrap();
        count::launch(&device, Grid::threads(len), &mut counts, &mut sums, &mut tickets).unwrap();
        let (tickets, counts) = (tickets.to_vec().unwrap(), counts.to_vec().unwrap());
        for (k, sum) in sums.to_vec().unwrap().into_iter().enumerate() {
            let own = |by: usize| (0..len).filter(move |i| i % 11 != 0 && i / by % 3 == k);
            let mut found = Vec::from_iter(own(5).map(|i| tickets[i]));
            found.sort_unstable();
            assert!(found.into_iter().eq((0..counts[k]).step_by(2)));
            assert_eq!(sum, own(7).count() as f32 / 2.0);
        }
    }
}

#[test]
fn small_workgroups_share_a_chunk_and_nothing_else() {
    #[kernel(workgroup_size = [X, Y])]
    fn mirror<const X: u32, const Y: u32>(iterations: &[u32], out: &mut [u32]) {
        let mut shared = workgroup_memory::<[u32; 8]>();
        let (group, own) =
            (workgroup_id().y * num_workgroups().x + workgroup_id().x, local_index());
        let mut value = 1000 * global_id().y + global_id().x;
        for _ in 0..iterations[group as usize] {
            shared[own as usize] = value;
            workgroup_barrier();
            value = shared[(X * Y - 1 - own) as usize] + shared[0] % 2 * 100_000;
            workgroup_barrier();
        }
        out[(group * X * Y + own) as usize] += value;
    }
    fn check<const X: u32, const Y: u32>() {
        let (device, size) = (Device::cpu().unwrap(), X * Y);
        let iterations = Vec::from_iter((0..37 * 3).map(|group| group % 4));
        let (counts, mut expected) = (device.tensor(&iterations).unwrap(), Vec::new());
        let mut out = device.zeros(iterations.len() * size as usize).unwrap();
        mirror::<X, Y>::launch(&device, Grid::groups([37, 3]), &counts, &mut out).unwrap();
        for (group, &count) in (0..).zip(&iterations) {
            let first = |own| 1000 * (group / 37 * Y + own / X) + group % 37 * X + own % X;
            let mut values = Vec::from_iter((0..size).map(first));
            for _ in 0..count {
                values = values.iter().rev().map(|it| it + values[0] % 2 * 100_000).collect();
            }
            expected.extend(values);
        }
        assert_eq!(out.to_vec().unwrap(), expected, "{X}×{Y}");
    }
    check::<1, 1>();
    check::<3, 1>();
    check::<2, 2>();
    check::<1, 7>();
    check::<8, 1>();
}
