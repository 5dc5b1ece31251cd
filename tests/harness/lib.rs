//! What the test suites need in order to reach other platforms.

mod adapter;
#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod translate;

pub use adapter::request_device;
#[cfg(target_family = "wasm")]
pub use browser::*;
#[cfg(not(target_family = "wasm"))]
pub use {pollster::block_on, translate::*};
