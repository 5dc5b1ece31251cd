//! Sending batches, and learning that they have finished.
//!
//! - `submit`, `wait`: the two calls.
//! - `timeline`: how far the device has come.
//! - `receipt`: proof that a batch has run.
//! - `worker`: the thread that makes those calls when no one else does.

pub(crate) mod receipt;
pub(crate) mod submit;
pub(crate) mod timeline;
pub(crate) mod wait;
pub(crate) mod worker;
