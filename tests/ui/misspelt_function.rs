use wgweave::prelude::*;

#[function]
fn scale(x: f32) -> f32 {
    x
}

#[kernel]
fn typo(out: &mut [f32]) {
    out[0] = sclae(1.0);
}

fn main() {}
