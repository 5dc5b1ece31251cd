use wgweave::prelude::*;

const SEED: u128 = 7;

#[derive(Clone, Copy)]
struct Point;

#[kernel]
fn text(out: &mut [f32]) {
    let _name = String::new();
    out[0] = 1.0;
}

#[kernel]
fn wide_constant(out: &mut [f32]) {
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
fn narrow_atomic(count: &[Atomic<u8>]) {
    let _ = count;
}

#[derive(Clone, Copy, KernelValue)]
struct Pixel {
    name: char,
}

#[derive(Clone, Copy, KernelValue)]
struct Line {
    start: Point,
}

#[kernel]
fn wide_cast(out: &mut [f32]) {
    out[0] = (out[0] as i128) as f32;
}

#[derive(Clone, Copy, KernelValue)]
enum Shape {
    Dot(Point),
}

#[derive(Clone, Copy, KernelValue)]
struct View<'a> {
    values: &'a [f32],
}

fn main() {}
