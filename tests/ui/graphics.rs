use wgweave::graphics::*;
use wgweave::prelude::*;

#[vertex]
fn no_position(#[per_vertex] at: Vec3) -> Vec3 {
    at
}

#[vertex]
fn nothing() {}

#[vertex]
fn wrong_stage(#[interpolated] at: Vec4) -> Vec4 {
    at
}

#[vertex]
fn whole_buffer(#[per_vertex] at: &[Vec4]) -> Vec4 {
    at[0]
}

#[fragment]
fn two_values(#[interpolated] uv: Vec2, #[interpolated] shade: f32) -> Vec2 {
    uv * shade
}

#[fragment(workgroup_size = 64)]
fn sized() {}

#[fragment]
fn slope_of_an_integer() -> u32 {
    dpdx(1u32)
}

#[kernel]
fn no_vertices(#[per_vertex] _at: Vec4) {}

fn main() {}
