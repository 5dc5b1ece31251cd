//! Everyday functions of the standard library.

use std::{array, cmp, mem};

use wgweave::prelude::*;

const SMALL: [u32; 5] = [0, 1, 2, 3, 7];
const ROWS: [[i32; 5]; 3] = [[3, -1, 4, 1, -5], [0; 5], [2, 7, 7, -8, 2]];
const PRIMES: &[u32] = &[2, 3, 5, 7, 11];
static WEIGHTS: [f32; 3] = [0.25, 0.5, 0.25];

same_as_rust! {
    mem_and_cmp(a: u32 = SMALL, b: u32 = SMALL) -> [u32; 6] => {
        let (mut x, mut y, mut z) = (a, b, [a + b, 1]);
        mem::swap(&mut x, &mut y);
        let old = mem::replace(&mut z[1], x);
        [cmp::min(a, b), std::cmp::max(a, 2), x * 10 + y, old + z[1], mem::take(&mut z[0]), z[0]]
    }
    conversions(a: u32 = [0, 300, u32::MAX], b: i16 = [-4, 9]) -> (f32, i32, usize, u32, Option<u8>, Option<u32>, bool) => {
        let wide: i32 = b.into();
        (f32::from(b), wide, usize::from(b as u8), u32::from(a > 0), a.try_into().ok(), u32::try_from(b).ok(), i32::try_from(a).is_err())
    }
    elements_that_may_be_missing(row: [i32; 5] = ROWS, n: usize = [0, 1, 4, 5]) -> ([Option<i32>; 4], bool, Option<usize>) => {
        let part = &row[..n];
        let tail = part.split_first().map(|(first, rest)| first * 10 + rest.len() as i32);
        ([row.get(n).copied(), part.first().copied(), part.last().copied(), tail], part.contains(&7), row.get(2..n).map(|it| it.len()))
    }
    slices_are_changed(row: [i32; 5] = ROWS, n: usize = [0, 2, 5]) -> [[i32; 5]; 5] => {
        let mut rows = [row; 5];
        rows[0][..n].copy_from_slice(&row[5 - n..]);
        rows[1][n..].fill(9);
        rows[2][..n].reverse();
        rows[3].sort_unstable_by_key(|x| -x);
        let (left, right) = rows[4].split_at_mut(n);
        if let (Some(a), Some(b)) = (left.last_mut(), right.first_mut()) {
            mem::swap(a, b);
        }
        rows
    }
    arrays_are_built(a: u32 = SMALL, b: u32 = SMALL) -> ([u32; 4], [f32; 4], bool) => {
        let mut running = b;
        let sums: [u32; 4] = array::from_fn(|i| {
            running += a * i as u32;
            running
        });
        (sums, sums.map(|x| x as f32 * 0.5), sums == [b; 4])
    }
    constant_slices(a: u32 = SMALL, i: usize = [0, 2]) -> (u32, bool, f32, usize, Result<usize, usize>) => {
        let blurred = WEIGHTS.iter().zip(&PRIMES[i..]).map(|(w, &p)| w * p as f32).sum();
        (PRIMES[i] + PRIMES.len() as u32, PRIMES.contains(&a), blurred, PRIMES.partition_point(|&p| p < a), PRIMES.binary_search(&a))
    }
    ranges_are_values(a: u32 = SMALL, b: u32 = SMALL) -> (bool, bool, u32, usize) => {
        let range = a..b;
        (range.contains(&2), range.is_empty(), range.end + range.clone().sum::<u32>(), range.len())
    }
}
