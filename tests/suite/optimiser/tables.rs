//! Constant tables.

use wgweave::prelude::*;

use super::{assert_valid, shapes};
use crate::support::{device, message, read, tensor, zeros};

const fn entry(at: usize) -> u32 {
    (at as u32).wrapping_mul(2_654_435_761) >> 3
}

const fn table<const N: usize>() -> [u32; N] {
    let (mut table, mut at) = ([0; N], 0);
    while at < N {
        table[at] = entry(at);
        at += 1;
    }
    table
}

fn check_once(kernel: &Kernel, x: &[u32], expected: impl Fn(u32) -> u32) {
    assert_valid(kernel);
    let (input, mut out) = (tensor(x), zeros::<u32>(x.len()));
    let args = named! { "x" => &input, "out" => &mut out };
    device().execute_named(kernel, Grid::threads(x.len()), args).unwrap();
    assert_eq!(read(&out), Vec::from_iter(x.iter().copied().map(expected)));
}

/// With the optimiser, and without it.
fn check(kernel: Kernel, x: &[u32], expected: impl Fn(u32) -> u32) {
    check_once(&kernel, x, &expected);
    check_once(&kernel.without_optimiser(), x, expected);
}

#[test]
fn tables_of_2048_and_65536_entries_are_looked_up() {
    const SHORT: [u32; 2048] = table();
    static LONG: [u32; 65_536] = table();
    #[kernel]
    fn look_up(x: &[u32], out: &mut [u32]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = SHORT[x[i] as usize % 2048] ^ LONG[x[i] as usize].rotate_left(1);
        }
    }
    check(look_up::kernel(), &[0, 1, 2047, 2048, 40_000, 65_535], |x| {
        entry(x as usize % 2048) ^ entry(x as usize).rotate_left(1)
    });
}

#[test]
fn a_table_that_is_used_160_times_is_printed_once_under_its_name() {
    const STEPS: [u32; 1024] = table();
    let kernel =
        shapes::kernel(|b, x| (0..160).fold(x, |x, _| expr!(b, |x| STEPS[x as usize % 1024])));
    let (text, last) = (kernel.wgsl(), format!("{}u", entry(1023)));
    assert_eq!((text.matches(&last).count(), text.matches("STEPS[").count()), (1, 160));
    // As written, the table is copied for each use, which takes lavapipe minutes to compile.
    check_once(&kernel, &[0, 3, 1023], |x| (0..160).fold(x, |x, _| entry(x as usize % 1024)));
}

#[test]
fn tables_hold_structs_infinities_and_rows() {
    #[derive(Clone, Copy, KernelValue)]
    struct Rule {
        is_on: bool,
        limit: f32,
        steps: [u32; 3],
    }
    const RULES: [Rule; 20] = {
        let (mut rules, mut at) =
            ([Rule { is_on: true, limit: f32::INFINITY, steps: [4, 5, 6] }; 20], 0);
        while at < 19 {
            rules[at] =
                Rule { is_on: at % 2 == 0, limit: 3.5 * at as f32, steps: [entry(at), 1, 2] };
            at += 1;
        }
        rules
    };
    #[function]
    fn apply(x: u32) -> u32 {
        let rule = RULES[x as usize % 20];
        let mut sum = RULES[3].steps[0];
        for step in rule.steps.iter() {
            sum += *step;
        }
        if rule.is_on && (x as f32) < rule.limit { sum } else { RULES[19].steps[x as usize % 3] }
    }
    check(shapes::kernel(|b, x| expr!(b, |x| apply(x))), &Vec::from_iter(0..64), apply);
}

#[test]
fn a_constant_past_the_limit_is_refused() {
    let build = || {
        let b = KernelBuilder::new("huge", 1);
        let entries = b.constant([[1u32; 1024]; 1025]);
        b.output("out").store(0, entries.at(0).at(0));
        message(b.finish())
    };
    // Rust itself copies the array on the stack.
    let error = std::thread::Builder::new().stack_size(64 << 20).spawn(build).unwrap().join();
    assert!(error.as_ref().unwrap().contains("1048576"), "{error:?}");
}
