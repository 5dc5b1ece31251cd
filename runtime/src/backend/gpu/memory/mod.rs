//! The device's memory.
//!
//! - `allocation`, `span`: a tensor's hold on memory, and parts of that.
//! - `blocks`, `slabs`: the memory itself, in use or kept for reuse.
//! - `budget`: taking memory from the driver, and giving it back.
//! - `texture`: textures and samplers.
//! - `staging`: buffers that the host can map.
//! - `shared`: buffers that an application also holds.

pub(crate) mod allocation;
pub(crate) mod blocks;
mod budget;
mod shared;
mod slabs;
mod span;
pub(crate) mod staging;
pub(crate) mod texture;
