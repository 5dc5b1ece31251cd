//! Makes a launch of the user's arguments.
//!
//! - `args`, `grid`: what users pass.
//! - `order`, `check`: every fault that is the caller's, found before anything changes.

mod args;
mod check;
mod grid;
mod order;

pub(crate) use args::Given;
pub use args::{Arg, Args, value_arg};
pub(crate) use check::{explain, refuse};
pub use grid::LaunchGrid;
pub(crate) use grid::Source as GridSource;
pub(crate) use order::Ordered;

use crate::command::Launch;
use crate::{Device, Kernel, Result};

impl Device {
    /// Launches a kernel with its arguments bound by name, and returns without waiting for it.
    ///
    /// Every argument is checked first. After an error, nothing has run and no tensor has changed.
    pub fn execute_named(
        &self,
        kernel: &Kernel,
        grid: impl LaunchGrid,
        args: Args<'_>,
    ) -> Result<()> {
        Launch::by_name(self, kernel, grid.source(), &args)?.run()
    }
}

/// What `name::launch` calls, with the arguments in the kernel's order.
pub fn launch(
    device: &Device,
    kernel: &Kernel,
    grid: impl LaunchGrid,
    args: &[Arg<'_>],
) -> Result<()> {
    Launch::in_order(device, kernel, grid.source(), args)?.run()
}
