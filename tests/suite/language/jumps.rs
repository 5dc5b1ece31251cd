//! Labels, the values of loops and blocks, unrolling, and loops over elements.

use wgweave::prelude::*;

const SMALL: [u32; 7] = [0, 1, 2, 3, 5, 8, 13];
const ENDS: [i32; 7] = [i32::MIN, i32::MIN + 4, -3, 0, 7, i32::MAX - 5, i32::MAX];

#[function]
fn power(x: u32, #[comptime] exponent: u32) -> u32 {
    let mut product = 1;
    #[unroll]
    for _ in 0..exponent {
        product *= x;
    }
    product
}

same_as_rust! {
    labelled_jumps_cross_several_loops(x: u32 = SMALL) -> u32 => {
        let mut trail = 0;
        'rows: for row in 0..5 {
            'columns: for column in 0..4 {
                let mut depth = 0;
                while depth < 3 {
                    depth += 1;
                    match (row * 5 + column * 3 + depth + x) % 11 {
                        0 if row > 1 => break 'rows,
                        1 => continue 'rows,
                        2 => continue 'columns,
                        3 => break 'columns,
                        _ => trail = trail * 3 + depth,
                    }
                }
                trail += 7;
            }
            trail ^= 0x55;
        }
        trail
    }
    loops_and_blocks_have_values(x: u32 = SMALL) -> (u32, (f32, bool)) => {
        let mut n = x;
        let found = 'search: loop {
            n += 1;
            for divisor in 2..4 {
                if n * n % 7 == divisor { break 'search n * 10 + divisor; }
            }
            if n > 12 { break 0; }
        };
        let class = 'classify: {
            if x == 0 { break 'classify (0.0, false); }
            for k in 0..x { if k == 4 { break 'classify (4.0, true); } }
            (x as f32, true)
        };
        (found, class)
    }
    a_labelled_block_inside_a_loop(x: u32 = SMALL) -> u32 => {
        let mut sum = 0;
        'outer: for i in 0..6 {
            sum += 'block: {
                if i == x { continue 'outer; }
                if i + x == 7 { break 'outer; }
                if i % 2 == 0 { break 'block 100; }
                i
            };
        }
        sum
    }
    jumps_in_an_unrolled_loop(x: u32 = SMALL) -> u32 => {
        let mut sum = 0;
        #[unroll]
        'outer: for i in 0..6u32 {
            if i == 1 || i + x == 5 { continue; }
            #[unroll]
            for j in (0..=i).rev().step_by(2) {
                if j * x == 6 { continue 'outer; }
                if j + x == 12 { break 'outer; }
                if j == 1 { break; }
                sum = sum * 3 + j + 1;
            }
            if i == 4 && x < 2 { return sum + 1000; }
        }
        sum
    }
    unrolled_bounds_may_be_computed(x: u32 = SMALL) -> u32 => {
        let (side, mut sum) = (10usize.div_ceil(4), 0);
        let cells = [x, 2, 3, 4, 5, 6];
        #[unroll]
        for k in 1..side * 2 { sum = sum * 2 + cells[k - 1]; }
        sum + power(x, 3) + power(x + 1, side as u32 - 1)
    }
    loops_over_elements(x: u32 = SMALL) -> ([u32; 4], u32) => {
        let mut cells = [x, 2, 3, 4];
        let mut trail = 0;
        for cell in cells { cells[3] += cell; trail += cell; }
        for (k, cell) in cells.iter_mut().enumerate() { *cell += k as u32; }
        for cell in cells[1..].iter().rev() { trail = trail * 2 + cell; }
        for &cell in &cells { trail ^= cell; }
        for (a, b) in [(1, x), (x, 3)] { trail += a * b; }
        (cells, trail)
    }
    wide_counters_reach_the_end_of_their_type(x: u32 = SMALL) -> (u64, i64) => {
        let (mut up, mut down) = (0u64, 0i64);
        for i in u64::MAX - x as u64..=u64::MAX { up += i % 100; }
        for i in (i64::MIN..i64::MIN + x as i64).rev().step_by(3) { down += i % 100; }
        (up, down)
    }
}

same_as_rust! {
    steps_then_reversal(start: i32 = ENDS, end: i32 = ENDS) -> (i32, u32) => {
        let (mut trail, step) = (0, (end.abs_diff(start) / 3 + 2) as usize);
        for i in (start..end).step_by(step).rev() { trail = trail * 31 + i; }
        let mut count = 0;
        for i in (start as u32 % 16..end as u32 % 32).step_by(3).rev() { count = count * 31 + i; }
        (trail, count)
    }
}
