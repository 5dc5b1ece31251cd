use wgweave::prelude::*;

#[kernel(threads = 64)]
fn unknown_option(out: &mut [f32]) {
    out[0] = 1.0;
}

#[kernel(workgroup_size = [8, 0])]
fn empty_workgroup(out: &mut [f32]) {
    out[0] = 1.0;
}

#[kernel]
fn gives_a_value(x: &[f32]) -> f32 {
    x[0]
}

#[kernel]
fn by_reference(total: &mut f32) {
    *total = 1.0;
}

#[kernel]
struct NotAFunction;

#[kernel]
fn unwritable_texture(image: &mut SampledTexture<wgweave::lang::R32Float>) {
    let _ = image.size();
}

#[kernel]
fn constant_buffer(#[comptime] weights: &[f32], out: &mut [f32]) {
    out[0] = weights[0];
}

fn main() {}
