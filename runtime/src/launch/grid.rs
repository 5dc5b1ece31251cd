//! The size of a launch: known to the host, or held in a tensor.

use crate::{ArgumentError, Device, Grid, IndirectGrid, Tensor};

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
}
