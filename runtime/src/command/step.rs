//! A command that a sequence keeps.

use std::sync::Arc;

use super::{KeptLaunch, Region};

pub(crate) enum Step {
    /// With each exposed parameter's binding, and its position among the inputs.
    Launch(KeptLaunch, Vec<(usize, usize)>),
    Zero(Region),
    /// As `Zero`, and the checked device takes it for uninitialised.
    Uninit(Region),
    /// It keeps what it holds, as a tensor that is written before it is read.
    Uncleared(Region),
    Write(Region, Vec<u8>),
    Copy {
        from: Region,
        to: Region,
    },
    Swap(Region, Region),
    /// Of the input at this position.
    Upload(Region, usize),
    Download(Region, Arc<str>),
}

impl Step {
    /// Each region that it uses, and whether it may write it.
    pub fn regions(&self) -> Vec<(&Region, bool)> {
        match self {
            Self::Launch(launch, _) => launch.regions().collect(),
            Self::Zero(to)
            | Self::Uninit(to)
            | Self::Uncleared(to)
            | Self::Write(to, _)
            | Self::Upload(to, _) => {
                vec![(to, true)]
            }
            Self::Copy { from, to } => vec![(from, false), (to, true)],
            Self::Swap(a, b) => vec![(a, true), (b, true)],
            Self::Download(from, _) => vec![(from, false)],
        }
    }
}
