//! Devices, tensors, launches and pipelines.

mod arguments;
mod grids;
mod ordering;
mod pipeline;
mod reuse;
mod tensors;
mod wgsl;
