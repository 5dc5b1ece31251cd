//! Devices, tensors, launches and pipelines.

mod arguments;
mod failures;
mod files;
mod grids;
mod indirect;
mod interop;
mod layout;
mod loops;
mod many;
mod memory;
pub mod messages;
mod model;
mod ordering;
mod ownership;
mod pipeline;
mod profile;
mod reuse;
mod sequences;
mod stored;
mod swaps;
mod tensors;
pub mod textures;
mod transfers;
mod views;
