use wgweave::prelude::*;

const SEED: u8 = 7;

#[derive(Clone, Copy)]
struct Point;

#[kernel]
fn text(out: &mut [f32]) {
    let _name = String::new();
    out[0] = 1.0;
}

#[kernel]
fn bytes(x: &[u8], out: &mut [f32]) {
    out[0] = x[0] as f32;
}

#[kernel]
fn narrow_cast(out: &mut [f32]) {
    out[0] = (out[0] as i16) as f32;
}

#[kernel]
fn narrow_constant(out: &mut [f32]) {
    out[0] = SEED as f32;
}

#[kernel]
fn struct_parameter(_point: Point, out: &mut [f32]) {
    out[0] = 1.0;
}

#[kernel]
fn struct_buffer(_points: &[Point]) {
    workgroup_barrier();
}

#[kernel]
fn wide_atomic(count: &[Atomic<u64>]) {
    let _ = count;
}

#[derive(Clone, Copy, KernelValue)]
enum Shape {
    Circle(f32),
}

#[derive(Clone, Copy, KernelValue)]
struct Pixel {
    red: u8,
}

#[derive(Clone, Copy, KernelValue)]
struct Line {
    start: Point,
}

fn main() {}
