//! The commands of one submission.
//!
//! - `contents`: what a batch holds.
//! - `record`: putting commands into the open one.
//! - `encode`: making wgpu's commands of it.
//! - `ahead`: doing so early, for a pass that repeats.

pub(crate) mod ahead;
pub(crate) mod contents;
pub(crate) mod encode;
pub(crate) mod record;
