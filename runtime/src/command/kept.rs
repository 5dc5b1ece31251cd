//! A checked launch that owns what it uses, for a sequence to replay.

use std::borrow::Cow;

use smallvec::SmallVec;
use wgweave_dsl::__private::Type;

use super::Region;
use super::{Bound, Groups, IndirectGrid, Launch};
use crate::backend::LaunchShape;
use crate::{Device, Kernel, Result};

pub(crate) struct KeptLaunch {
    device: Device,
    kernel: Kernel,
    groups: KeptGroups,
    words: SmallVec<[u32; 16]>,
    buffers: Vec<KeptBuffer>,
}

enum KeptGroups {
    Known([u32; 3]),
    Indirect { size: Region, counts_threads: bool },
}

struct KeptBuffer {
    name: String,
    region: Region,
    shape: Vec<usize>,
    writable: bool,
    overwritten: bool,
}

impl Launch<'_> {
    /// It compiles the kernel, so that what would fail every evaluation fails here.
    pub fn keep(&self) -> Result<KeptLaunch> {
        let (groups, known) = match self.groups {
            Groups::Known(groups) => (KeptGroups::Known(groups), Some(groups)),
            Groups::Indirect(IndirectGrid { size, counts_threads }) => {
                (KeptGroups::Indirect { size: size.clone(), counts_threads }, None)
            }
        };
        let has_empty_buffer = self.buffers.iter().any(|buffer| buffer.region.len == 0);
        self.device.backend().prepare(
            &self.kernel,
            LaunchShape { groups: known, has_empty_buffer, ..LaunchShape::default() },
        )?;
        let buffers =
            self.buffers.iter().map(|&Bound { name, region, shape, writable, overwritten }| {
                KeptBuffer {
                    name: name.to_owned(),
                    region: region.clone(),
                    shape: shape.to_vec(),
                    writable,
                    overwritten,
                }
            });
        Ok(KeptLaunch {
            device: self.device.clone(),
            kernel: Kernel::clone(&self.kernel),
            groups,
            words: self.words.clone(),
            buffers: buffers.collect(),
        })
    }

    /// `given` is a `ty` that fits the parameter at this position among all the bindings.
    pub fn set_parameter(&mut self, binding: usize, ty: &Type, given: &[u32]) {
        self.kernel.all_bindings().nth(binding).inspect(|it| it.put(ty, given, &mut self.words));
    }
}

impl KeptLaunch {
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Each with whether it may be written.
    pub fn regions(&self) -> impl Iterator<Item = (&Region, bool)> {
        let grid = match &self.groups {
            KeptGroups::Indirect { size, .. } => Some((size, false)),
            KeptGroups::Known(_) => None,
        };
        self.buffers.iter().map(|buffer| (&buffer.region, buffer.writable)).chain(grid)
    }

    pub fn launch(&self) -> Launch<'_> {
        let Self { device, kernel, .. } = self;
        let groups = match self.groups {
            KeptGroups::Known(groups) => Groups::Known(groups),
            KeptGroups::Indirect { ref size, counts_threads } => {
                Groups::Indirect(IndirectGrid { size, counts_threads })
            }
        };
        let buffers = self.buffers.iter().map(
            |&KeptBuffer { ref name, ref region, ref shape, writable, overwritten }| Bound {
                name,
                region,
                shape,
                writable,
                overwritten,
            },
        );
        let words = SmallVec::from_slice(&self.words);
        Launch { device, kernel: Cow::Borrowed(kernel), groups, words, buffers: buffers.collect() }
    }
}
