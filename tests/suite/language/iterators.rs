//! Iterators, with Rust's laziness and order.

use wgweave::prelude::*;

const SMALL: [u32; 6] = [0, 1, 2, 3, 5, 9];
const COUNTS: [usize; 5] = [1, 2, 3, 6, 7];
const ROWS: [[i32; 6]; 4] =
    [[3, -1, 4, 1, -5, 9], [0; 6], [2, 7, 7, -8, 2, -8], [-6, -5, -4, -3, -2, -1]];

/// Notes that something happened, so that the order shows.
#[function]
fn note(log: &mut u32, event: u32) {
    *log = log.wrapping_mul(31).wrapping_add(event + 1);
}

#[function]
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    items.fold(7, |digest, item| digest.wrapping_mul(31).wrapping_add(item))
}

#[function]
fn evens(values: &[i32]) -> impl Iterator<Item = i32> {
    values.iter().copied().filter(|x| x % 2 == 0)
}

#[function]
fn dot<T: Numeric + std::iter::Sum>(a: &[T], b: &[T]) -> T {
    a.iter().zip(b).map(|(&a, &b)| a * b).sum()
}

same_as_rust! {
    ranges_and_adapters(a: u32 = SMALL, b: u32 = SMALL) -> [u32; 10] => {
        [
            digest((a..b).map(|x| x * x)),
            digest((a..=b).rev()),
            digest((0..b).filter(|x| x % 2 == a % 2).rev()),
            digest((0..20).skip(a as usize).step_by(b as usize + 1)),
            digest((0..20).step_by(b as usize + 1).take(a as usize).rev()),
            digest((a..).take(b as usize)),
            digest((0..a).chain(10..10 + b)),
            digest((0..a).zip((0..b).rev()).map(|(x, y)| x * 10 + y)),
            digest((a..9).enumerate().rev().map(|(i, x)| i as u32 * 10 + x)),
            digest((0..a).flat_map(|x| (x..b).map(move |y| x * 10 + y))),
        ]
    }
    adapters_after_a_filter(a: u32 = SMALL, b: u32 = SMALL) -> [u32; 9] => {
        let odd = |x: &u32| x % 2 == 1;
        [
            digest((0..20).filter(odd).skip(a as usize).take(b as usize)),
            digest((0..20).filter(odd).step_by(a as usize + 1)),
            digest((a..20).filter(odd).enumerate().map(|(i, x)| i as u32 * x)),
            digest((a..20).filter(odd).zip(0..b).map(|(x, y)| x * y)),
            digest((0..20).take_while(|&x| x < a + b).skip_while(|&x| x < a)),
            digest((0..9u32).filter_map(|x| x.checked_sub(a))),
            digest((0..9).map_while(|x| b.checked_sub(x))),
            digest((1..6).scan(a, |sum, x| {
                *sum += x;
                (*sum < 10 + b).then_some(*sum)
            })),
            digest((0..a).filter(odd).chain((0..b).filter(odd))),
        ]
    }
    consumers_of_numbers(row: [i32; 6] = ROWS, n: usize = [0, 1, 4, 6])
        -> (i32, i32, usize, bool, bool, Option<i32>, Option<usize>, Option<i32>, Option<i32>, Option<i32>, Option<i32>) => {
        let part = &row[..n];
        (
            part.iter().sum(),
            part.iter().product::<i32>(),
            part.iter().filter(|&&x| x > 0).count(),
            part.iter().any(|&x| x < 0),
            part.iter().all(|x| *x < 4),
            part.iter().find(|x| **x > 3).copied(),
            part.iter().position(|&x| x < -4),
            part.iter().copied().min(),
            part.iter().max().cloned(),
            part.iter().scan(0, |_, x| Some(x * 2)).last(),
            part.iter().copied().reduce(|a, b| a * 3 - b),
        )
    }
    ties_go_as_in_rust(row: [i32; 6] = ROWS, n: usize = [0, 3, 6]) -> [Option<usize>; 4] => {
        let numbered = || row[..n].iter().enumerate();
        [
            numbered().max_by_key(|(_, x)| x.abs()).map(|(i, _)| i),
            numbered().min_by_key(|&(_, &x)| x).map(|it| it.0),
            numbered().max_by(|a, b| a.1.cmp(b.1)).map(|(i, _)| i),
            numbered().min_by(|a, b| (*a.1 as f32).total_cmp(&(*b.1 as f32))).map(|(i, _)| i),
        ]
    }
    chunks_and_windows(row: [i32; 6] = ROWS, n: usize = COUNTS) -> [u32; 5] => {
        let weigh = |part: &[i32]| part.iter().sum::<i32>().unsigned_abs() + 100 * part.len() as u32;
        [
            digest(row.chunks(n).map(weigh)),
            digest(row.chunks(n).rev().map(weigh)),
            digest(row.chunks_exact(n).map(weigh)),
            digest(row.windows(n).map(weigh)),
            row.windows(2).skip(n).filter(|w| w[0] < w[1]).count() as u32,
        ]
    }
    iterators_write(row: [i32; 6] = ROWS, n: usize = COUNTS) -> [[i32; 6]; 3] => {
        let (mut a, mut b, mut c) = (row, row, row);
        a.iter_mut().skip(n / 2).for_each(|x| *x *= 2);
        for (to, from) in b.iter_mut().zip(row.iter().rev()) {
            *to -= from;
        }
        for (i, part) in c.chunks_mut(n).enumerate() {
            part[0] = i as i32;
        }
        [a, b, c]
    }
    adapters_are_lazy_and_take_turns(a: u32 = SMALL, b: u32 = SMALL) -> [u32; 6] => {
        let mut logs = [0; 6];
        let [taken, skipped, zipped, found, stepped, reversed] = &mut logs;
        (0..a).inspect(|&x| note(taken, x)).take(b as usize).for_each(|_| {});
        (0..a).inspect(|&x| note(skipped, x)).skip(b as usize).for_each(|_| {});
        (0..a).filter(|&x| { note(zipped, x); x != 1 }).zip(0..b).for_each(|_| {});
        (0..a).map(|x| { note(found, x); x * 2 }).any(|x| x > b);
        (0..a).inspect(|&x| note(stepped, x)).step_by(b as usize + 1).for_each(|_| {});
        (0..a).map(|x| x + 1).take(4).inspect(|&x| note(reversed, x)).rev().take(b as usize).for_each(|_| {});
        logs
    }
    an_iterator_is_resumed(row: [i32; 6] = ROWS, n: usize = COUNTS) -> (Option<i32>, Option<i32>, i32, i32) => {
        let mut items = row.iter().copied().filter(|&x| x != 7);
        let first = items.next();
        let later = items.nth(n / 3);
        let some: i32 = items.by_ref().take(n / 2).sum();
        let mut rest = 0;
        #[allow(clippy::while_let_on_iterator)]
        while let Some(x) = items.next() {
            rest = rest * 10 + x;
        }
        (first, later, some, rest)
    }
    loops_over_iterators_jump(row: [i32; 6] = ROWS, n: usize = COUNTS) -> i32 => {
        let mut total = 0;
        'outer: for (i, x) in evens(&row).enumerate() {
            for y in (0..3).chain(5..7).flat_map(|k| [k, -k]) {
                if y == x {
                    continue 'outer;
                } else if i + 1 == n && y > 1 {
                    break 'outer;
                } else if y == -1 {
                    continue;
                } else if y == 6 {
                    break;
                }
                total = (total * 3 + x + y) % 1000;
            }
        }
        total + dot(&row, &row[n / 2..])
    }
    sums_of_floats_and_vectors(x: f32 = [0.0, -0.0, 1.5], n: u32 = [0, 1, 3]) -> (f32, Vec2, f32) => {
        let sum = (0..n).map(|_| x).sum::<f32>();
        (sum, (0..n).map(|k| Vec2::new(x, k as f32)).sum(), [x, 2.0].into_iter().fold(f32::MIN, f32::max))
    }
    ranges_reach_the_ends_of_their_types(a: u8 = [0, 250, 255], b: i32 = [i32::MIN, -2, i32::MAX - 2]) -> (usize, u32, u32) => {
        ((a..=255).count(), digest((b..=b + 2).map(|x| x as u32)), digest((a..=255).step_by(100).map(u32::from)))
    }
}
