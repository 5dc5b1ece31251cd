//! The transfers that users ask for. Each runs now, or becomes a step of the sequence that is being
//! recorded, and a tape sees it either way.

use super::observe::{self, Change};
use super::{Region, Step, capture};
use crate::Result;
use crate::backend::HostBytes;
use crate::reports::Suspects;

impl Region {
    pub fn write(&self, bytes: HostBytes<'_>) -> Result<()> {
        let step = || {
            let mut kept = Vec::new();
            bytes.append_to(&mut kept);
            Ok(Step::Write(self.clone(), kept))
        };
        observe::change(Change::Upload(self), || {
            if capture::take(self.device(), step)? { Ok(()) } else { self.upload(bytes).map(drop) }
        })
    }

    /// `from` is as long, and on any device.
    pub fn copy(&self, from: &Self) -> Result<()> {
        if from.device() != self.device() {
            for device in [from.device(), self.device()] {
                capture::forbid(device, "copy between devices")?;
            }
            from.device()
                .check_can_block("a copy from a GPU to another device", "`tensor.read().await`")?;
        }
        let step = || Ok(Step::Copy { from: from.clone(), to: self.clone() });
        observe::change(Change::Copy { from, to: self }, || {
            match capture::take(self.device(), step)? {
                true => Ok(()),
                false => self.copy_from(from, &mut Suspects::default()).map(drop),
            }
        })
    }

    /// `other` is as long, and on the same device.
    pub fn swap(&self, other: &Self) -> Result<()> {
        let step = || Ok(Step::Swap(self.clone(), other.clone()));
        observe::change(Change::Swap(self, other), || match capture::take(self.device(), step)? {
            true => Ok(()),
            false => self.swap_with(other, &mut Suspects::default()).map(drop),
        })
    }
}
