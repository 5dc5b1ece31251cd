//! `match`, destructuring, and the tuples, arrays and options that they take apart.

// Some of these are written oddly on purpose.
#![allow(
    clippy::needless_late_init,
    clippy::manual_unwrap_or,
    clippy::toplevel_ref_arg,
    clippy::match_overlapping_arm,
    clippy::manual_range_patterns,
    clippy::blocks_in_conditions,
    clippy::redundant_pattern_matching
)]

use wgweave::prelude::*;

const I: [i32; 12] = [i32::MIN, -9, -1, 0, 1, 2, 3, 4, 7, 10, 11, i32::MAX];
const SMALL: [u32; 6] = [0, 1, 2, 3, 5, 9];
const LIMIT: i32 = 10;

#[function]
fn sum_and_difference((a, b): (u32, u32)) -> (u32, [u32; 2]) {
    (a + b, [a - b, b - a])
}

same_as_rust! {
    literals_ranges_and_alternatives(x: i32 = I) -> i32 => {
        match x {
            i32::MIN => 1,
            ..-1 => 2,
            -1 | 1 => 3,
            LIMIT => 4,
            near @ (2..=3 | 7) => near * 100,
            0..5 => 5,
            11.. => 6,
            _ => 7,
        }
    }
    float_patterns(x: f32 = [-1.0, -0.0, 0.5, 1.0, f32::NAN]) -> u32 => {
        match x { 0.0 => 1, 0.0..1.0 => 2, ..0.0 => 3, _ => 4 }
    }
    guards_run_in_order_and_only_when_reached(x: u32 = SMALL) -> (u32, u32) => {
        let mut tried = 0;
        let taken = match x {
            0 | 1 if { tried += 1; x == 1 } => 10,
            n if { tried += 10; n % 3 == 0 } => n,
            5 => 50,
            _ => 99,
        };
        (taken, tried)
    }
    the_scrutinee_is_read_once(x: u32 = SMALL) -> (u32, u32) => {
        let mut n = x;
        let seen = match n { 0 => { n = 1; 7 } 1 => 8, before => { n += 5; before } };
        (seen, match { n += 1; n } { 2 => 0, _ => n })
    }
    continue_and_break_in_an_arm(x: u32 = SMALL) -> u32 => {
        let mut sum = 0;
        for i in 0..12 {
            match (i + x) % 7 { 0 => continue, 6 => break, rest => sum += rest }
            sum *= 2;
        }
        sum
    }
    tuples_and_arrays_as_values_of_if(x: u32 = SMALL) -> ((u32, bool), [f32; 2]) => {
        if x > 2 { ((x * 3, true), [1.0, x as f32]) } else { ((x + 3, false), [0.5; 2]) }
    }
    options(x: u32 = SMALL) -> (Option<u32>, u32, bool) => {
        let mut left = x.checked_sub(2);
        let Some(first) = left else { return (None, 0, left.is_none()) };
        let mut turns = 0;
        while let Some(more @ 1..) = left {
            left = more.checked_sub(3);
            turns += 1;
        }
        let rest = if let Some(rest) = left { rest } else { 40 };
        (Some(first + rest), turns + left.unwrap_or(100), left == Some(0) || matches!(left, None if x == 9))
    }
    a_name_is_declared_and_assigned_later(x: u32 = SMALL) -> u32 => {
        let chosen;
        if x > 2 { chosen = 1 } else { chosen = x * 10 }
        chosen
    }
    references_in_patterns_alias_their_place(x: u32 = SMALL) -> ((u32, u32), u32) => {
        let mut pair = (x, 1);
        let (first, _) = &mut pair;
        *first += 10;
        match pair { (10, ref mut second) => *second = 5, (_, mut copy) => { copy += 1; pair.0 += copy; } }
        let &(sum, _) = &pair;
        (pair, sum)
    }
    constant_slices(x: u32 = SMALL) -> u32 => {
        const PRIMES: &[u32] = &[2, 3, 5, 7];
        PRIMES[x as usize % PRIMES.len()] + (2..5).contains(&x) as u32 * 100 + const { 6 * 7 }
    }
}

same_as_rust! {
    tuple_patterns(a: u32 = SMALL, b: u32 = SMALL) -> u32 => {
        match (a, b, a > b) {
            (0, 0, _) => 1,
            (0, ..) | (_, 0, _) => 2,
            (x, y, true) if x % y == 0 => x / y * 10,
            (.., false) => 3,
            (x, ..) => x,
        }
    }
    destructuring(a: u32 = SMALL, b: u32 = SMALL) -> [u32; 5] => {
        let (sum, [forward, mut back]) = sum_and_difference((a, b));
        let [first, .., last] = [a, 7, 8, b];
        back += 1;
        [sum, forward, back, first, last]
    }
    destructuring_assignment_goes_left_to_right(a: u32 = SMALL, b: u32 = SMALL) -> (u32, u32, [u32; 3]) => {
        let (mut x, mut y, mut cells) = (a, b, [0; 3]);
        (x, y) = (y, x + y);
        [x, cells[x as usize % 3], _] = [x + 1, y, 0];
        (x, y, cells)
    }
    equality_of_tuples_and_arrays(a: f32 = [0.0, -0.0, 1.0, f32::NAN], b: f32 = [0.0, 1.0, f32::NAN]) -> [bool; 3] => {
        [(a, 1u32) == (b, 1), [a, b] != [b, a], Some(a) == if b > 0.0 { Some(b) } else { None }]
    }
}

same_as_rust! {
    a_guard_runs_again_for_each_alternative_that_matches(a: u32 = SMALL, b: u32 = SMALL) -> (u32, u32, bool) => {
        let mut runs = 0;
        let arm = match (a, b) {
            (0..=3, _) | (_, 1..) if { runs += 1; runs == 2 } => 1,
            (1 | 2, 0..=5 | 2..=9) if { runs += 10; false } => 2,
            _ => 3,
        };
        let found = matches!(a, 0..=4 | 2.. if { runs += 100; b == 1 });
        (arm, runs, found)
    }
}
