//! The commands of one submission.
//!
//! - `contents`: what a batch holds.
//! - `record`: putting commands into the open one.
//! - `encode`: making wgpu's commands of it.
//! - `ahead`: doing so early, for a pass that repeats.
//! - `cuts`: ending batches so that their passes do repeat.

pub(crate) mod ahead;
pub(crate) mod contents;
pub(crate) mod cuts;
pub(crate) mod encode;
pub(crate) mod record;
