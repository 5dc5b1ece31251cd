//! Runs a kernel's function as plain Rust, one invocation after another.

use crate::lang::invocation::{CURRENT, Invocation, current};
use crate::{BuildError, Grid, GridError, Kernel};

/// Why [`run_on_host`] did not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HostRunError {
    /// The kernel could not be built.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// The grid is not valid.
    #[error(transparent)]
    Grid(#[from] GridError),
    /// This kernel's invocations work together, which calls made one by one cannot do.
    #[error(
        "kernel `{0}` uses barriers, workgroup memory or subgroups, so its invocations cannot run \
         one after another; launch it on a device"
    )]
    Cooperative(String),
}

/// Calls `invocation` once for every invocation of `kernel` on `grid`, with `global_id()` and the
/// other ids set. Calling the kernel's own function there gives rustc's answer, to test against
/// or to step through in a debugger.
pub fn run_on_host(
    kernel: &Kernel,
    grid: Grid,
    mut invocation: impl FnMut(),
) -> Result<(), HostRunError> {
    /// Puts the ids back, also if the kernel panics.
    struct Restore(Invocation);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }

    if kernel.layout()?.needs_workgroups {
        return Err(HostRunError::Cooperative(kernel.name().to_owned()));
    }
    let size = kernel.workgroup_size();
    let groups = grid.workgroups(size)?;
    let _restore = Restore(current());
    for group in positions(groups) {
        for local in positions(size) {
            CURRENT.set(Invocation { groups, size, group, local });
            invocation();
        }
    }
    Ok(())
}

fn positions([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}
