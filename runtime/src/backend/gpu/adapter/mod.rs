//! Finding and opening a device.
//!
//! - `find`: the adapters, and what each can do.
//! - `open`: a device of one, or an application's own.
//! - `driver`: what it is known to get right.

pub(crate) mod driver;
pub(crate) mod find;
pub(crate) mod open;
