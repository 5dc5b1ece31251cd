//! The compiler's middle: its passes, its limits, and what it assumes of each driver.

mod drivers;
mod grids;
mod large;
mod options;
#[cfg(not(target_family = "wasm"))]
mod passes;
mod shapes;
mod stages;
mod tables;
#[cfg(not(target_family = "wasm"))]
mod verifier;

use wgweave::__private::ir::Module;
use wgweave::prelude::*;

fn module_of(kernel: &Kernel) -> Module {
    kernel.module().unwrap_or_else(|| panic!("{kernel}")).clone()
}

/// naga accepts both the text that users read and the text that runs.
#[track_caller]
fn assert_valid(kernel: &Kernel) {
    for text in [kernel.wgsl(), &crate::support::device().wgsl(kernel).unwrap()] {
        Kernel::from_wgsl(text).unwrap_or_else(|error| panic!("{error}"));
    }
}
