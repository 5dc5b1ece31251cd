//! Every test of the public API, in one binary. Those that launch kernels fail without an adapter.

mod builder;
mod builder_language;
mod compile_errors;
mod cpu;
mod graphics;
mod language;
mod optimiser;
mod released;
mod runtime;
mod snapshots;
mod support;
mod wgsl;
