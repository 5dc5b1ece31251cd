//! The device's memory.
//!
//! - `pool`, `span`: buffers, and parts of them.
//! - `texture`: textures and samplers.
//! - `staging`: buffers that the host can map.
//! - `shared`: buffers that an application also holds.

pub(crate) mod pool;
pub(crate) mod shared;
pub(crate) mod span;
pub(crate) mod staging;
pub(crate) mod texture;
