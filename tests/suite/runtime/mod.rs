//! Devices, tensors, launches and pipelines.

mod arguments;
mod grids;
mod indirect;
pub mod messages;
mod ordering;
mod pipeline;
mod reuse;
mod tensors;
pub mod textures;
mod wgsl;
