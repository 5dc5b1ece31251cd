//! What `name::launch` and `name::submit` call, with the arguments in the kernel's order.

use super::{Arg, Launch};
use crate::{AsyncPipeline, Device, Kernel, LaunchGrid, Result, Ticket};

/// Records a launch.
pub fn launch(
    device: &Device,
    kernel: &Kernel,
    grid: impl LaunchGrid,
    args: &[Arg<'_>],
) -> Result<()> {
    Launch::in_order(device, kernel, grid.source(), args)?.run()
}

/// Submits a launch to a pipeline.
pub fn submit(
    pipeline: &AsyncPipeline,
    kernel: &Kernel,
    grid: impl LaunchGrid,
    args: &[Arg<'_>],
) -> Result<Ticket> {
    pipeline.launch(&Launch::in_order(pipeline.device(), kernel, grid.source(), args)?)
}
