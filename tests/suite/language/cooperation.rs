//! Ids, workgroup memory, barriers and atomics.

use wgweave::prelude::*;

use crate::support::{device, message, read, tensor, zeros};

#[kernel(workgroup_size = N)]
pub fn partial_sums<T: Numeric, const N: usize>(values: &[T], sums: &mut [T]) {
    let mut tile = workgroup_memory::<[T; N]>();
    let lane = local_index() as usize;
    let i = global_id().x as usize;
    tile[lane] = if i < values.len() { values[i] } else { T::ZERO };
    workgroup_barrier();

    let mut stride = N / 2;
    while stride > 0 {
        if lane < stride {
            tile[lane] += tile[lane + stride];
        }
        workgroup_barrier();
        stride /= 2;
    }
    if lane == 0 {
        sums[workgroup_id().x as usize] = tile[0];
    }
}

#[test]
fn a_generic_reduction_through_workgroup_memory() {
    let values: Vec<i32> = (0..1000).map(|i| i * 7 % 13 - 6).collect();
    let mut sums = zeros(16);
    partial_sums::<i32, 64>::launch(device(), Grid::threads(1000), &tensor(&values), &mut sums)
        .unwrap();
    assert_eq!(
        read(&sums),
        values.chunks(64).map(|chunk| chunk.iter().sum()).collect::<Vec<i32>>()
    );

    let mut sums = zeros(2);
    let values = tensor(&[0.5f32; 6]);
    partial_sums::<f32, 4>::launch(device(), Grid::threads(6), &values, &mut sums).unwrap();
    assert_eq!(read(&sums), [2.0, 1.0]);
}

#[test]
fn a_kernel_with_barriers_refuses_to_run_as_plain_rust() {
    assert_eq!(
        message(wgweave::run_on_host(&partial_sums::<f32, 4>::kernel(), Grid::groups(1), || {})),
        "kernel `partial_sums` uses barriers, workgroup memory or subgroups, so its invocations cannot run \
         one after another; launch it on a device"
    );
}

#[kernel(workgroup_size = [8, 8])]
pub fn transpose(side: usize, from: &[f32], to: &mut [f32]) {
    let mut tile: [[f32; 9]; 8] = workgroup_memory();
    let x = local_id().x as usize;
    let y = local_id().y as usize;
    let left = workgroup_id().x as usize * 8;
    let top = workgroup_id().y as usize * 8;
    tile[y][x] = from[(top + y) * side + left + x];
    workgroup_barrier();
    to[(left + y) * side + top + x] = tile[x][y];
}

#[test]
fn a_tiled_transpose() {
    let from: Vec<f32> = (0..24 * 24).map(|i| i as f32).collect();
    let mut to = device().zeros([24, 24]).unwrap();
    transpose::launch(device(), Grid::threads([24, 24]), 24, &tensor(&from), &mut to).unwrap();
    assert_eq!(read(&to), (0..24 * 24).map(|i| from[i % 24 * 24 + i / 24]).collect::<Vec<_>>());
}

#[kernel(workgroup_size = 64)]
pub fn histogram(values: &[u32], counts: &[Atomic<u32>]) {
    let bins = workgroup_memory::<[Atomic<u32>; 16]>();
    let threads = (num_workgroups().x * workgroup_size().x) as usize;
    for i in (global_id().x as usize..values.len()).step_by(threads) {
        bins[values[i] as usize % 16].fetch_add(1);
    }
    workgroup_barrier();
    let bin = local_index() as usize;
    if bin < counts.len() {
        counts[bin].fetch_add(bins[bin].load());
    }
}

#[test]
fn a_histogram_with_atomics_in_both_memories() {
    let values: Vec<u32> = (0..10_000u32).map(|i| i.wrapping_mul(2_654_435_761) >> 9).collect();
    let mut expected = vec![0; 16];
    values.iter().for_each(|&value| expected[value as usize % 16] += 1);
    let mut counts = zeros(16);
    histogram::launch(device(), Grid::groups(5), &tensor(&values), &mut counts).unwrap();
    assert_eq!(read(&counts), expected);
}

#[test]
fn every_atomic_operation() {
    #[kernel(workgroup_size = 32)]
    fn all(cells: &[Atomic<i32>]) {
        let id = global_id().x as i32;
        cells[0].fetch_add(id);
        cells[1].fetch_sub(id);
        cells[2].fetch_min(5 - id);
        cells[3].fetch_max(id - 5);
        cells[4].fetch_and(!(1 << (id % 7)));
        cells[5].fetch_or(1 << (id % 9));
        cells[6].fetch_xor(id * id);
        cells[7].store(42);
        cells[9].fetch_add(cells[8].swap(1));
        loop {
            let old = cells[10].load();
            if cells[10].compare_and_swap(old, old + 3) == old {
                break;
            }
        }
    }
    let first = [0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0];
    let mut cells = tensor(&first);
    all::launch(device(), Grid::groups(3), &mut cells).unwrap();

    let xor = (0..96).fold(0, |xor, id| xor ^ (id * id));
    let expected = [4560, -4560, -90, 90, !127, 511, xor, 42, 1, 95, 288];
    assert_eq!(read(&cells), expected);

    let on_host = first.map(Atomic::new);
    wgweave::run_on_host(&all::kernel(), Grid::groups(3), || all(&on_host)).unwrap();
    assert_eq!(on_host.map(|cell| cell.load()), expected);
}

#[test]
fn a_storage_barrier_in_a_function_orders_the_reads_around_it() {
    #[function]
    fn after_everyone(value: u32) -> u32 {
        storage_barrier();
        value
    }
    #[kernel(workgroup_size = 128)]
    fn reverse(cells: &mut [u32]) {
        let i = local_index() as usize;
        cells[i] = after_everyone(cells[127 - i]);
    }
    let mut cells = tensor(&(0..128).collect::<Vec<u32>>());
    reverse::launch(device(), Grid::groups(1), &mut cells).unwrap();
    assert_eq!(read(&cells), (0..128).rev().collect::<Vec<u32>>());
}

#[test]
fn every_id_in_three_dimensions() {
    #[function]
    fn digits(id: UVec3) -> u32 {
        id.x + 10 * id.y + 100 * id.z
    }
    #[function]
    fn position() -> usize {
        let id = global_id();
        (id.x + 8 * (id.y + 6 * id.z)) as usize
    }
    #[kernel(workgroup_size = [4, 2, 3])]
    fn ids(out: &mut [u32]) {
        let mut size = workgroup_size();
        size.z += 1;
        out[4 * position()] = digits(local_id()) + 1000 * local_index();
        out[4 * position() + 1] = digits(workgroup_id());
        out[4 * position() + 2] = digits(num_workgroups());
        out[4 * position() + 3] = digits(size);
    }
    let (grid, len) = (Grid::threads([7, 5, 4]), 4 * 8 * 6 * 6);
    let (mut out, mut on_host) = (zeros(len), vec![0; len]);
    ids::launch(device(), grid, &mut out).unwrap();
    wgweave::run_on_host(&ids::kernel(), grid, || ids(&mut on_host)).unwrap();
    assert_eq!(on_host[len - 4..], [23_213, 121, 232, 424]);
    assert_eq!(read(&out), on_host);
}
