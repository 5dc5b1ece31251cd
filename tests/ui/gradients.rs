use wgweave::prelude::*;

#[function(gradients = twice)]
fn misspelt(x: f32) -> f32 {
    x
}

#[function(gradient = twice)]
fn takes_a_slice(x: &[f32]) -> f32 {
    x[0]
}

#[function(gradient = twice)]
fn gives_nothing(_x: f32) {}

#[function(gradient = twice)]
fn lacks_an_argument(x: f32) -> f32 {
    x
}

#[function]
fn twice(x: f32) -> f32 {
    2.0 * x
}

fn main() {}
