//! All that differs between a native program and a browser, and what the runtime asks of either.
//!
//! - `native`, `web`: the same items, for each of the two.
//! - `threads`: a browser's never start, and their callers do the work.
//! - `files`: a browser's give errors.

pub(crate) mod files;
#[cfg(not(target_family = "wasm"))]
mod native;
mod threads;
#[cfg(target_family = "wasm")]
mod web;

#[cfg(not(target_family = "wasm"))]
pub(crate) use native::*;
pub(crate) use threads::*;
#[cfg(target_family = "wasm")]
pub use web::*;

/// The event loop then takes the worker thread's place, and WebGPU answers only once the code that
/// asked has returned to it.
pub(crate) const IN_BROWSER: bool = cfg!(target_family = "wasm");

/// An environment variable. An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}
