//! References and slices as arguments: to locals, to buffers and to workgroup memory.

use wgweave::prelude::*;

use crate::support::{device, message, read, tensor, zeros};

const SMALL: [u32; 5] = [0, 1, 2, 3, 7];

#[function]
fn bump(counter: &mut u32) -> bool {
    *counter += 1;
    true
}

#[function]
fn next(counter: &mut usize) -> usize {
    *counter += 1;
    *counter % 3
}

#[function]
fn exchange(a: &mut u32, b: &mut u32) {
    (*a, *b) = (*b, *a);
}

#[function]
fn total<T: Numeric>(values: &[T]) -> T {
    let mut sum = T::ZERO;
    for &value in values {
        sum += value;
    }
    sum
}

#[function]
fn sort(values: &mut [u32]) {
    for end in (1..values.len()).rev() {
        for k in 0..end {
            if values[k] > values[k + 1] {
                values.swap(k, k + 1);
            }
        }
    }
}

#[function]
fn sort_halves(values: &mut [u32]) {
    let middle = values.len() / 2;
    sort(&mut values[..middle]);
    sort(&mut values[middle..]);
}

/// With `T` generic, Rust evaluates the index before the value.
#[function]
fn add_at_next<T: Numeric>(cells: &mut [T; 3], at: &mut usize) {
    cells[next(at)] += T::from_f32(next(at) as f32 + 1.0);
}

same_as_rust! {
    a_lazy_call_leaves_its_argument_alone(i: u32 = SMALL) -> (u32, bool) => {
        let mut c = 0;
        let both = i < 2 && bump(&mut c);
        (c + c * (bump(&mut c) as u32 + c), both)
    }
    parts_of_one_variable(x: u32 = SMALL) -> ([u32; 3], (u32, u32)) => {
        let (mut cells, mut pair) = ([x, 10, 20], (1, 2));
        exchange(&mut pair.0, &mut pair.1);
        exchange(&mut cells[x as usize % 3], &mut pair.0);
        let mut k = 1;
        let kept = &mut cells[k];
        k += 1;
        bump(kept);
        *kept *= k as u32;
        bump(&mut 5);
        (cells, pair)
    }
    slices_of_local_arrays(x: u32 = SMALL) -> ([u32; 6], u32) => {
        let mut cells = [9, x, 4, 8, 1, 5 - x % 5];
        sort_halves(&mut cells[1..=5]);
        let fixed = [x, 1, 2];
        let sum = total(&cells) + total(&fixed) * 100 + total(&fixed[1..]) * 10_000;
        cells[4..].fill(x);
        (cells, sum)
    }
    compound_assignment_keeps_the_order_of_its_type(x: u32 = SMALL) -> ([u32; 3], [u32; 3], [UVec2; 3]) => {
        let mut at = x as usize;
        let (mut plain, mut generic, mut vectors) = ([0; 3], [0; 3], [UVec2::ZERO; 3]);
        plain[next(&mut at)] += next(&mut at) as u32 + 1;
        plain[at % 3] += { at += 1; 10 };
        add_at_next(&mut generic, &mut at);
        vectors[next(&mut at)] += UVec2::splat(next(&mut at) as u32 + 1);
        (plain, generic, vectors)
    }
}

#[function]
fn count(bins: &[Atomic<u32>], value: u32) {
    bins[value as usize % bins.len()].fetch_add(1);
}

#[kernel(workgroup_size = 4)]
pub fn sort_rows(input: &[u32], rows: &mut [u32], sums: &mut [u32], bins: &[Atomic<u32>]) {
    let mut tile = workgroup_memory::<[[u32; 6]; 4]>();
    let lane = local_index() as usize;
    let row = &input[lane * 6..lane * 6 + 6];
    for (k, value) in row.iter().enumerate() {
        tile[lane][k] = *value;
        count(bins, *value);
    }
    sort(&mut tile[lane]);
    workgroup_barrier();
    for k in 0..6 {
        rows[lane * 6 + k] = tile[3 - lane][5 - k];
    }
    sort_halves(&mut rows[lane * 6..][..6]);
    sums[lane] = total(row) * 1000 + total(input);
    bump(&mut sums[lane]);
}

#[test]
fn one_helper_serves_buffers_and_workgroup_memory() {
    let input: Vec<u32> = (0..24).map(|i| i * 17 % 23).collect();
    let (mut rows, mut sums, mut bins) = (zeros(24), zeros(4), zeros(2));
    sort_rows::launch(device(), Grid::groups(1), &tensor(&input), &mut rows, &mut sums, &mut bins)
        .unwrap();

    let expected = input.chunks(6).rev().flat_map(|row| {
        let mut row = row.to_vec();
        row.sort_unstable();
        row.rotate_left(3);
        row
    });
    assert_eq!(read(&rows), expected.collect::<Vec<_>>());
    let sum = |values: &[u32]| values.iter().sum::<u32>();
    assert_eq!(
        read(&sums),
        input.chunks(6).map(|row| sum(row) * 1000 + sum(&input) + 1).collect::<Vec<_>>()
    );
    let odd = input.iter().filter(|&value| value % 2 == 1).count() as u32;
    assert_eq!(read(&bins), [24 - odd, odd]);
}

#[test]
fn a_write_past_a_slice_changes_nothing() {
    #[kernel(workgroup_size = 1)]
    fn overrun(cells: &mut [u32], past: usize) {
        let middle = &mut cells[1..3];
        middle[past] = 9;
        bump(&mut middle[past]);
        cells[3..past + 50].fill(7);
    }
    let mut cells = tensor(&[1, 2, 3, 4, 5]);
    overrun::launch(device(), Grid::groups(1), &mut cells, 2).unwrap();
    assert_eq!(read(&cells), [1, 2, 3, 7, 7]);
}

#[test]
fn a_reference_that_is_chosen_as_it_runs_is_an_error() {
    #[kernel]
    fn either(flag: bool, a: &mut [u32], b: &mut [u32]) {
        let chosen = if flag { a } else { b };
        chosen[0] = 1;
    }
    let launched = either::launch(device(), Grid::groups(1), true, &mut zeros(1), &mut zeros(1));
    assert!(message(launched).ends_with(
        "a kernel cannot store a reference, or choose one as it runs; keep an index or a copy instead"
    ));
}
