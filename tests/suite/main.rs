//! Every test of the public API, in one binary. Those that launch kernels fail without an adapter.

#[cfg(target_family = "wasm")]
#[macro_use]
extern crate wgweave_harness;
#[cfg(target_family = "wasm")]
extern crate wgweave_harness as pollster;

mod builder;
mod builder_language;
#[cfg(not(target_family = "wasm"))]
mod compile_errors;
#[cfg(not(target_family = "wasm"))]
mod cpu;
mod gradients;
mod graphics;
mod language;
mod optimiser;
#[cfg(not(target_family = "wasm"))]
mod released;
mod runtime;
#[cfg(not(target_family = "wasm"))]
mod snapshots;
mod support;
mod wgsl;
