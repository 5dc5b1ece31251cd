//! The GPU's part of a profile.
//!
//! - `stamps`: the timestamps of one batch.
//! - `timings`: adding them to the log.

pub(crate) mod stamps;
pub(crate) mod timings;
