//! The size of a launch: known to the host, or held in a tensor.

use std::fmt;

use super::{Arg, ArgumentError, Given, Launch};
use crate::lang::{UVec3, global_id};
use crate::reports::Subject;
use crate::tensor::Region;
use crate::{Device, Grid, Kernel, Result, Tensor, kernel};

/// What a launch takes as its size: a [`Grid`] or an [`IndirectGrid`].
pub trait LaunchGrid: Sealed {}

pub trait Sealed {
    fn source(&self) -> Source<'_>;
}

pub enum Source<'a> {
    Known(Grid),
    Indirect(IndirectGrid<'a>),
}

impl LaunchGrid for Grid {}
impl Sealed for Grid {
    fn source(&self) -> Source<'_> {
        Source::Known(*self)
    }
}

impl LaunchGrid for IndirectGrid<'_> {}
impl Sealed for IndirectGrid<'_> {
    fn source(&self) -> Source<'_> {
        Source::Indirect(*self)
    }
}

/// A grid whose size an earlier kernel left in a tensor, so that the host need not wait for it.
///
/// The tensor has one, two or three elements, one for each axis. Unlike a [`Grid`], this cannot be
/// split: past the device's limit, commonly 65,535 workgroups along an axis, nothing runs, and
/// reading the launch's outputs gives [`Error::IndirectGrid`](crate::Error::IndirectGrid).
#[derive(Clone, Copy)]
pub struct IndirectGrid<'a> {
    pub(super) size: &'a Region,
    pub(super) counts_threads: bool,
}

impl<'a> IndirectGrid<'a> {
    /// At least this many invocations, rounded up to whole workgroups.
    pub fn threads(size: &'a Tensor<u32>) -> Self {
        Self { size: &size.region, counts_threads: true }
    }

    /// Exactly this many workgroups.
    pub fn groups(size: &'a Tensor<u32>) -> Self {
        Self { size: &size.region, counts_threads: false }
    }

    pub(super) fn check(self, device: &Device) -> Result<Self, ArgumentError> {
        match self.size.len {
            _ if self.size.device() != device => {
                Err(ArgumentError::OtherDevice { name: "grid".to_owned() })
            }
            1..=3 => Ok(self),
            axes => Err(ArgumentError::IndirectAxes(axes)),
        }
    }

    /// The three counts that the dispatch of `kernel` reads. wgpu would turn one that is too large
    /// into an empty dispatch, and tell no one.
    pub(super) fn prepare(&self, kernel: &Kernel) -> Result<Tensor<u32>> {
        let device = self.size.device();
        let unit = if self.counts_threads { kernel.workgroup_size().into() } else { UVec3::ONE };
        let (mut groups, counter) = (device.zeros::<u32>(3)?, count_workgroups::kernel());
        let args: [Arg<'_>; 4] = [
            Arg(Given::Resource { region: self.size, mutable: false }),
            unit.into(),
            device.info().limits.workgroups.into(),
            (&mut groups).into(),
        ];
        Launch::in_order(device, &counter, Source::Known(Grid::threads(3)), &args)?
            .record_as(Subject::GridOf(kernel.name()))?;
        Ok(groups)
    }
}

impl fmt::Debug for IndirectGrid<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = if self.counts_threads { "threads" } else { "groups" };
        write!(f, "IndirectGrid::{unit}({}[{}])", self.size, self.size.len)
    }
}

#[kernel(workgroup_size = 3)]
fn count_workgroups(grid: &[u32], unit: UVec3, limit: u32, groups: &mut [u32]) {
    let axis = global_id().x as usize;
    let count = if axis < grid.len() { grid[axis].div_ceil(unit[axis]) } else { 1 };
    groups[axis] = if count <= limit { count } else { 0 };
    assert!(
        count <= limit,
        "its indirect grid has {count} workgroups along one axis, and this device allows {limit}"
    );
}
