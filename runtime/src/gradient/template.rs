//! A launch without its tensors, to run later on others.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::command::{Bound, Groups, Launch, Region, capture};
use crate::{BindingKind, Device, IndirectGrid, Kernel, Result};

#[derive(Clone)]
pub(super) struct Template {
    pub device: Device,
    pub kernel: Kernel,
    /// If it is `Err`, the grid is indirect, and this tells whether that counts invocations.
    groups: Result<[u32; 3], bool>,
    pub words: SmallVec<[u32; 16]>,
    /// The step of a sequence whose exposed parameters it shares.
    pub step: Option<usize>,
}

/// The tensor that holds an indirect grid.
pub(super) fn grid_of<'a>(launch: &Launch<'a>) -> Option<&'a Region> {
    if let Groups::Indirect(grid) = launch.groups { Some(grid.size) } else { None }
}

impl Template {
    pub fn of(launch: &Launch<'_>) -> Self {
        let groups = match launch.groups {
            Groups::Known(groups) => Ok(groups),
            Groups::Indirect(grid) => Err(grid.counts_threads),
        };
        let (device, kernel) = (launch.device.clone(), Kernel::clone(&launch.kernel));
        Self { device, kernel, groups, words: launch.words.clone(), step: None }
    }

    /// `regions` are its buffers and textures in order, and then its grid if that is indirect.
    pub fn with<'a>(&'a self, regions: &'a [Region]) -> Launch<'a> {
        let groups = self.groups.map_or_else(
            |counts_threads| {
                Groups::Indirect(IndirectGrid { size: &regions[regions.len() - 1], counts_threads })
            },
            Groups::Known,
        );
        let resources = self.kernel.bindings().iter().filter(|it| it.is_resource());
        let buffers = resources.zip(regions).map(|(binding, region)| {
            let writable = binding.kind() == BindingKind::ReadWrite;
            Bound { name: binding.name(), region, shape: &[], writable, overwritten: false }
        });
        let (kernel, words) = (Cow::Borrowed(&self.kernel), self.words.clone());
        Launch { device: &self.device, kernel, groups, words, buffers: buffers.collect() }
    }

    pub fn run(&self, regions: &[Region]) -> Result<()> {
        self.with(regions).run()?;
        self.step.into_iter().for_each(capture::share_exposed);
        Ok(())
    }
}
