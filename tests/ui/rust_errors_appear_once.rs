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

#[kernel]
fn method_result(v: Vec3, out: &mut [u32]) {
    out[0] = v.length();
}

#[kernel]
fn method_argument(v: Vec3, out: &mut [f32]) {
    out[0] = v.dot(v.x);
}

#[kernel]
fn two_borrows(out: &mut [f32]) {
    let first = &mut out[0];
    out[1] = 1.0;
    *first = 2.0;
}

#[kernel]
fn missing_arm(n: u32, out: &mut [f32]) {
    match n {
        0 => out[0] = 1.0,
        1 => out[0] = 2.0,
    }
}

#[kernel]
fn missing_format_argument(n: u32) {
    println!("{} {}", n);
}

fn main() {}
