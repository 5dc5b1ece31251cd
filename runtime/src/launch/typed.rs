//! What `name::launch` and `name::submit` call, with the arguments in the kernel's order.

use wgweave_dsl::__private::Literal;

use super::{Arg, Launch};
use crate::{AsyncPipeline, Device, Grid, Kernel, Result, Ticket};

/// A parameter's value, or a `usize` that does not fit.
pub fn scalar_arg(literal: Result<Literal, u64>) -> Arg<'static> {
    Arg::of_literals([literal])
}

/// Records a launch.
pub fn launch(device: &Device, kernel: &Kernel, grid: Grid, args: &[Arg<'_>]) -> Result<()> {
    Launch::in_order(device, kernel, grid, args)?.record().map(drop)
}

/// Submits a launch to a pipeline.
pub fn submit(
    pipeline: &AsyncPipeline,
    kernel: &Kernel,
    grid: Grid,
    args: &[Arg<'_>],
) -> Result<Ticket> {
    Ok(pipeline.launch(&Launch::in_order(pipeline.device(), kernel, grid, args)?))
}
