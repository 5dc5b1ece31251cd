//! A grid whose size is on the device.

use std::fmt;

use smallvec::smallvec;
use wgweave_dsl::__private::ir::ScalarType;

use super::{Bound, Groups, Launch, Region};
use crate::lang::{UVec3, global_id};
use crate::{Kernel, Result, kernel};

/// A grid whose size an earlier kernel left in a tensor, so that the host need not wait for it.
///
/// The tensor has one, two or three elements, one for each axis. Unlike a [`Grid`](crate::Grid),
/// this cannot be split: past the device's limit, commonly 65,535 workgroups along an axis, nothing
/// runs, and reading the launch's outputs gives [`Error::IndirectGrid`](crate::Error::IndirectGrid).
#[derive(Clone, Copy)]
pub struct IndirectGrid<'a> {
    pub(crate) size: &'a Region,
    pub(crate) counts_threads: bool,
}

impl IndirectGrid<'_> {
    /// The three counts that the dispatch of `kernel` reads. wgpu would turn one that is too large
    /// into an empty dispatch, and tell no one.
    pub(super) fn prepare(&self, kernel: &Kernel) -> Result<Region> {
        let (device, counter) = (self.size.device(), count_workgroups::kernel());
        let groups = Region::zeros(device, ScalarType::U32.into(), 3)?;
        let [x, y, z] = if self.counts_threads { kernel.workgroup_size() } else { [1; 3] };
        let launch = Launch {
            device,
            kernel: std::borrow::Cow::Borrowed(&counter),
            groups: Groups::Known([1; 3]),
            words: smallvec![x, y, z, device.info().limits.workgroups],
            buffers: smallvec![
                Bound {
                    name: "grid",
                    region: self.size,
                    shape: &[],
                    writable: false,
                    overwritten: false
                },
                Bound {
                    name: "groups",
                    region: &groups,
                    shape: &[],
                    writable: true,
                    overwritten: true
                },
            ],
        };
        launch.record_for(Some(kernel.name()))?;
        drop(launch);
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
fn count_workgroups(unit: UVec3, limit: u32, grid: &[u32], groups: &mut [u32]) {
    let axis = global_id().x as usize;
    let count = if axis < grid.len() { grid[axis].div_ceil(unit[axis]) } else { 1 };
    groups[axis] = if count <= limit { count } else { 0 };
    assert!(
        count <= limit,
        "its indirect grid has {count} workgroups along one axis, and this device allows {limit}"
    );
}
