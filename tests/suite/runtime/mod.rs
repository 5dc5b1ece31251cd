//! Devices, tensors, launches and pipelines.

mod arguments;
mod failures;
mod files;
mod grids;
mod indirect;
mod interop;
mod memory;
pub mod messages;
mod model;
mod ordering;
mod pipeline;
mod profile;
mod reuse;
mod sequences;
mod tensors;
pub mod textures;
mod transfers;
mod views;
mod wgsl;
