//! Devices, tensors, launches and pipelines.

mod arguments;
mod asynchronous;
mod failures;
mod files;
mod grids;
mod indirect;
mod interop;
mod layout;
mod loops;
mod many;
#[cfg(not(target_family = "wasm"))]
mod memory;
pub mod messages;
mod model;
mod ordering;
mod ownership;
mod pipeline;
mod printing;
mod profile;
#[cfg(not(target_family = "wasm"))]
mod repeats;
mod reuse;
mod sequences;
#[cfg(not(target_family = "wasm"))]
mod stored;
mod swaps;
mod tensors;
pub mod textures;
mod transfers;
mod views;
