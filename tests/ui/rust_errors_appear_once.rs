use wgweave::prelude::*;

#[kernel]
fn mixed(x: &[f32], n: u32, out: &mut [f32]) {
    out[0] = x[0] + n;
}

#[kernel]
fn integer_for_float(x: &[f32], out: &mut [f32]) {
    out[0] = x[0] * 2;
    let y: f32 = 1;
    out[1] = y;
}

#[kernel]
fn read_only(x: &[f32]) {
    let k = 0;
    x[k] = 1.0;
}

#[kernel]
fn index_type(out: &mut [f32]) {
    let i = global_id().x;
    out[i] = 1.0;
}

#[kernel]
fn typo(out: &mut [f32]) {
    let scale = 2.0f32;
    out[0] = sclae;
}

fn main() {}
