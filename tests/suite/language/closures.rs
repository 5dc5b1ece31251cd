//! Closures, functions as values, and nested functions.

use wgweave::prelude::*;

const SMALL: [u32; 5] = [0, 1, 2, 3, 7];

#[function]
fn twice(f: impl Fn(u32) -> u32, x: u32) -> u32 {
    f(f(x))
}

#[function]
fn repeat<F>(times: u32, mut f: F)
where
    F: FnMut(u32),
{
    for turn in 0..times {
        f(turn);
    }
}

#[function]
fn once<T, F: FnOnce() -> T>(f: F) -> T {
    f()
}

#[function]
fn adder(amount: u32) -> impl Fn(u32) -> u32 {
    move |x| x + amount
}

#[function]
fn triple(x: u32) -> u32 {
    3 * x
}

#[function]
fn through_a_pointer(f: &dyn Fn(u32) -> u32, g: fn(u32) -> u32, x: u32) -> u32 {
    f(g(x))
}

#[function]
fn first_above(limit: u32, f: impl Fn(u32) -> u32) -> Option<u32> {
    for k in 0..6 {
        if f(k) > limit {
            return Some(k);
        }
    }
    None
}

same_as_rust! {
    a_capture_by_reference(a: u32 = SMALL, b: u32 = SMALL) -> u32 => {
        let scaled = |x: u32| x * a + 1;
        scaled(b) + twice(scaled, 2) + twice(|x| x + b, a)
    }
    a_capture_by_mutation(a: u32 = SMALL, b: u32 = SMALL) -> (u32, u32, [u32; 3]) => {
        let (mut total, mut seen) = (b, [0; 3]);
        let mut add = |x: u32| {
            total += x;
            total
        };
        let difference = add(a) * 100 - add(1);
        repeat(a, |turn| seen[turn as usize % 3] += turn + total);
        (difference, total, seen)
    }
    a_moved_capture_is_a_copy(a: u32 = SMALL, b: u32 = SMALL) -> (u32, u32, u32) => {
        let mut count = a;
        let mut next = move || {
            count += 1;
            count
        };
        count += b;
        next();
        (next(), count, once(move || count * 2))
    }
    a_copied_closure_has_its_own_state(a: u32 = SMALL, b: u32 = SMALL) -> (u32, u32) => {
        let mut count = a;
        let mut first = move || {
            count += b;
            count
        };
        first();
        let mut second = first;
        first();
        (first(), second())
    }
    return_leaves_only_the_closure(a: u32 = SMALL, b: u32 = SMALL) -> u32 => {
        let limited = |x: u32| {
            for k in 0..4 {
                if x + k == b {
                    return k;
                }
            }
            9
        };
        limited(a) * 10 + limited(0)
    }
    closures_nest_and_are_returned(a: u32 = SMALL, b: u32 = SMALL) -> (u32, Option<u32>) => {
        let times = |x: u32| move |y: u32| x * y;
        let add = adder(b);
        (times(a)(b) + add(a) + twice(adder(a), 1), first_above(b, times(a)))
    }
    functions_are_values(a: u32 = SMALL, b: u32 = SMALL) -> (u32, u32, u32, [f32; 2]) => {
        let f = triple;
        let roots = [a as f32, -4.0].map(f32::abs);
        (f(a), twice(triple, b), through_a_pointer(&|x| x + b, triple, a), roots)
    }
    functions_nest(a: u32 = SMALL, b: u32 = SMALL) -> u32 => {
        fn square(x: u32) -> u32 {
            x * x
        }
        fn norm(x: u32, y: u32) -> u32 {
            square(x) + square(y)
        }
        norm(a, b) + twice(square, a)
    }
    parameters_are_patterns(a: u32 = SMALL, b: u32 = SMALL) -> (u32, u32) => {
        let weigh = |(x, y): (u32, u32), [p, _]: [u32; 2], &z: &u32| x * 100 + y * 10 + p + z;
        let bump = |cell: &mut u32, mut by: u32| {
            by += 1;
            *cell += by;
        };
        let mut c = a;
        bump(&mut c, b);
        (weigh((a, b), [1, 2], &a), c + b)
    }
    a_later_shadow_is_not_captured(a: u32 = SMALL, b: u32 = SMALL) -> u32 => {
        let f = || a + 1;
        let a = b * 10;
        f() + a
    }
}
