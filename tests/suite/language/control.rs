//! Branches, loops and scopes.

use wgweave::prelude::*;

const SMALL: [u32; 7] = [0, 1, 2, 3, 4, 7, 20];
const NEAR_THE_ENDS: [i32; 4] = [i32::MIN, i32::MIN + 3, i32::MAX - 9, -4];

same_as_rust! {
    shadowing(a: u32 = SMALL) -> u32 => {
        let x = a;
        { let x = x + 1; let _ = x; }
        let x = x * 10;
        let mut sum = 0;
        for x in 0..x { let x = x + 1; sum += x; }
        sum + x
    }
    while_halves(a: u32 = SMALL) -> u32 => {
        let mut w = 64 / 4 + a;
        let mut n = 0;
        while w > 0 { w /= 2; n += 1; }
        n
    }
    while_with_statements_in_its_condition(a: u32 = SMALL) -> u32 => {
        let mut n = 0;
        let mut sum = 0;
        while { n += 1; n < a } { if n == 3 { continue; } sum += n; }
        sum * 100 + n
    }
    if_as_a_value(x: u32 = SMALL) -> u32 => {
        let y = if x > 2 { x * 3 } else { x + 3 };
        let z = if x == 0 { [1, 2] } else if x < 4 { let t = y; [t, t + 1] } else { [y; 2] };
        y + z[0] * 100 + z[1] * 10_000
    }
    continue_and_break(n: u32 = SMALL) -> u32 => {
        let mut sum = 0;
        for i in 0..n {
            if i % 2 == 1 { continue; }
            for j in 0..10 { if j > i { break; } sum += j; }
            if sum > 60 { break; }
        }
        sum
    }
    early_returns(x: u32 = SMALL) -> u32 => {
        let y = if x == 1 { return 100; } else { x + 1 };
        let mut n = 0;
        loop {
            n += y;
            if n > 10 { return n; }
        }
    }
    the_bounds_are_read_once(a: u32 = SMALL) -> u32 => {
        let mut end = a;
        let mut turns = 0;
        #[allow(clippy::mut_range_bound)]
        for _ in 0..end { end += 1; turns += 1; }
        turns * 100 + end
    }
    changing_the_counter_does_not_change_the_loop(a: u32 = SMALL) -> u32 => {
        let mut sum = 0;
        for mut i in 0..a { i *= 5; sum += i; }
        sum
    }
    variables_start_again_on_each_turn(a: u32 = SMALL) -> u32 => {
        let mut sum = 0;
        for i in 0..a {
            let mut fresh = 0;
            let mut cells = [0; 3];
            let mut long = [i; 20];
            fresh += 1; cells[1] += i; long[19] += 1;
            sum += fresh + cells[1] + long[19] + long[0];
        }
        sum
    }
    constant_ranges(a: u32 = SMALL) -> u32 => {
        let mut hash = a;
        for i in u32::MAX - 2..=u32::MAX { hash = hash * 31 + i; }
        for i in (u32::MAX - 9..u32::MAX).step_by(4) { hash = hash * 31 + i; }
        for i in (-5..=5).step_by(5) { hash = hash * 31 + i as u32; }
        for i in (0..=3).rev() { hash = hash * 31 + i; }
        hash
    }
    code_that_never_runs_is_no_error(a: u32 = SMALL) -> u32 => {
        const LANES: u32 = 0;
        let cells = [a, 1];
        #[allow(unconditional_panic, clippy::out_of_bounds_indexing)]
        if a > 100 {
            let zero = 0;
            let past = 2u32;
            return a / LANES + a % LANES + cells[2] + a / zero + cells[past as usize];
        }
        if LANES == 1 { for _ in (0..a).step_by(LANES as usize) {} }
        a
    }
}

same_as_rust! {
    ranges_of_every_form(start: i32 = NEAR_THE_ENDS, len: i32 = [0, 1, 2, 9]) -> i32 => {
        let end = start + len;
        let mut hash = 0;
        for i in start..end { hash = hash * 31 + i; }
        for i in start..=end { if i == -3 { continue; } hash = hash * 31 + i; }
        for i in (start..end).rev() { if i == -3 { continue; } hash = hash * 31 + i; }
        for i in (start..=end).rev() { hash = hash * 31 + i; }
        for i in (start..end).step_by(4) { hash = hash * 31 + i; }
        for i in (start..=end).step_by(len as usize + 1) { hash = hash * 31 + i; }
        for i in (start..end).rev().step_by(2) { hash = hash * 31 + i; }
        for i in (start..=end).rev().step_by(3) { hash = hash * 31 + i; }
        for i in end..=start { hash = hash * 31 + i; }
        hash
    }
    steps_wider_than_half_the_type(start: i32 = NEAR_THE_ENDS, step: u32 = [1 << 30, 3_000_000_000]) -> i32 => {
        let mut hash = 0;
        for i in (start..i32::MAX).step_by(step as usize) { hash = hash * 31 + i; }
        for i in (start..=i32::MAX).rev().step_by(step as usize) { hash = hash * 31 + i; }
        hash
    }
}
