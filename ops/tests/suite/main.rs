//! Every operation against plain Rust in `f64`, on awkward shapes.

#[cfg(target_family = "wasm")]
#[macro_use]
extern crate wgweave_harness;

mod asynchronous;
mod attention;
mod elementwise;
mod gradients;
mod language_models;
mod logits;
mod matmul;
mod mistakes;
mod movement;
mod networks;
mod random;
mod recording;
mod reductions;
mod slices;
mod sorting;
mod support;
mod tuning;
