//! A kernel, as this device runs it.
//!
//! - `cache`: the variant that a launch needs, compiled once.
//! - `interface`: where its arguments go, within the device's limits.
//! - `pipeline`, `shader`: one variant as a wgpu pipeline.
//! - `tiles`, `tiled_shader`: grids that are past the device's limit.
//! - `stage`: a vertex or a fragment function, for an application's render pipeline.
//! - `loop_alarm`: noticing that the driver has cut a loop short.

pub(crate) mod cache;
mod interface;
mod loop_alarm;
pub(crate) mod pipeline;
pub(crate) mod shader;
pub(crate) mod stage;
pub(crate) mod tiled_shader;
pub(crate) mod tiles;
