use wgweave::prelude::*;

fn plain(x: f32) -> f32 {
    x
}

#[kernel]
fn unmarked(out: &mut [f32]) {
    out[0] = plain(out[0]);
}

#[function]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[kernel]
fn wrong_argument(out: &mut [f32]) {
    out[0] = factorial(out[0]) as f32;
}

#[kernel]
fn unmarked_as_a_value(out: &mut [f32]) {
    out[0] = out.iter().copied().map(plain).sum();
}

#[kernel]
fn mistake_in_a_closure(out: &mut [f32]) {
    out[0] = (0..4).map(|i| out[i] + 1).sum();
}

fn main() {}
