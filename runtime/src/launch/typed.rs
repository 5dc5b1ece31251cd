//! What `name::launch` and `name::submit` call, with the arguments in the kernel's order.

use wgweave_dsl::__private::Type;

use super::{Arg, Launch};
use crate::{AsyncPipeline, Device, Kernel, LaunchGrid, Result, Ticket};

/// A parameter of this type, whose scalars `flatten` visits.
pub fn value_arg(ty: Type, flatten: impl FnOnce(&mut dyn FnMut(u64))) -> Arg<'static> {
    Arg::of_value(ty, flatten)
}

/// Records a launch.
pub fn launch(
    device: &Device,
    kernel: &Kernel,
    grid: impl LaunchGrid,
    args: &[Arg<'_>],
) -> Result<()> {
    Launch::in_order(device, kernel, grid.source(), args)?.record().map(drop)
}

/// Submits a launch to a pipeline.
pub fn submit(
    pipeline: &AsyncPipeline,
    kernel: &Kernel,
    grid: impl LaunchGrid,
    args: &[Arg<'_>],
) -> Result<Ticket> {
    Ok(pipeline.launch(&Launch::in_order(pipeline.device(), kernel, grid.source(), args)?))
}
