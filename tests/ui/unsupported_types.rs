use wgweave::prelude::*;

#[kernel]
fn text(out: &mut [f32]) {
    let _name = String::new();
    out[0] = 1.0;
}

#[kernel]
fn double_cast(out: &mut [f32]) {
    out[0] = (out[0] as f64).sqrt() as f32;
}

#[kernel]
fn double_literal(out: &mut [f32]) {
    let a = 0.1;
    if a < 0.2 {
        out[0] = 1.0;
    }
}

#[kernel]
fn bytes(x: &[u8], out: &mut [f32]) {
    out[0] = x[0] as f32;
}

const SEED: u64 = 7;

#[kernel]
fn wide_constant(out: &mut [f32]) {
    out[0] = SEED as f32;
}

struct Point;

#[kernel]
fn struct_parameter(_point: Point, out: &mut [f32]) {
    out[0] = 1.0;
}

#[kernel]
fn bool_buffer(flags: &mut [bool]) {
    flags[0] = true;
}

fn main() {}
