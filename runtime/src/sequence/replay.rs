//! Records the steps of a sequence again, for one evaluation.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::inputs::Value;
use super::outputs::Download;
use crate::backend::{BatchId, HostBytes};
use crate::command::observe::{self, Change};
use crate::command::{Region, Step};
use crate::reports::Suspects;
use crate::{Error, Result};

/// What one evaluation has recorded so far.
#[derive(Default)]
pub(super) struct Replayed {
    pub batch: BatchId,
    pub suspects: Suspects,
    pub downloads: Vec<Download>,
    pub failure: Option<Error>,
    /// Copies of the inputs that a step overwrites before they are uploaded, by position.
    pub snapshots: FxHashMap<usize, Result<Region>>,
}

impl Step {
    /// A step that fails poisons what it should have written, and the later ones still run.
    pub(super) fn replay(&self, inputs: &[Option<Value<'_>>], replayed: &mut Replayed) {
        let recorded = match self.change(inputs) {
            Some(change) => observe::change(change, || self.record(inputs, replayed)),
            None => self.record(inputs, replayed),
        };
        match recorded {
            Ok(batch) => replayed.batch = replayed.batch.max(batch),
            Err(error) => {
                let written = self.regions().into_iter().filter(|&(_, writes)| writes);
                written.for_each(|(region, _)| region.storage.poison(&error));
                replayed.failure.get_or_insert(error);
            }
        }
    }

    /// What a tape sees of a step that writes and is no launch.
    fn change<'a>(&'a self, inputs: &[Option<Value<'a>>]) -> Option<Change<'a>> {
        Some(match self {
            Self::Launch(..) | Self::Download(..) => return None,
            Self::Zero(to) | Self::Uninit(to) | Self::Uncleared(to) => Change::Create(to),
            Self::Upload(to, input) if let Some(Value::Tensor(from)) = inputs[*input] => {
                Change::Copy { from, to }
            }
            Self::Write(to, _) | Self::Upload(to, _) => Change::Upload(to),
            Self::Copy { from, to } => Change::Copy { from, to },
            Self::Swap(a, b) => Change::Swap(a, b),
        })
    }

    fn record(&self, inputs: &[Option<Value<'_>>], replayed: &mut Replayed) -> Result<BatchId> {
        match self {
            Self::Launch(kept, exposed) => {
                let mut launch = kept.launch();
                for &(binding, input) in exposed {
                    if let Some(Value::Parameter(ty, words)) = inputs[input] {
                        launch.set_parameter(binding, ty, words);
                    }
                }
                let (batch, mut suspects) = launch.record()?;
                replayed.suspects.inherit(&mut suspects);
                Ok(batch)
            }
            Self::Zero(region) | Self::Uninit(region) => {
                if matches!(self, Self::Uninit(_)) {
                    region.storage.allocation.forget_writes();
                }
                region.backend().zero(&region.storage.allocation)?;
                region.written_by(&Suspects::default());
                Ok(0)
            }
            Self::Uncleared(region) => {
                region.storage.allocation.forget_writes();
                region.written_by(&Suspects::default());
                region.storage.mark_uncleared();
                Ok(0)
            }
            Self::Write(to, bytes) => to.upload(HostBytes::Plain(bytes)),
            Self::Copy { from, to } => to.copy_from(from, &mut replayed.suspects),
            Self::Swap(a, b) => a.swap_with(b, &mut replayed.suspects),
            Self::Upload(to, input) => match inputs[*input] {
                Some(Value::Bytes(bytes)) => to.upload(HostBytes::Plain(bytes)),
                Some(Value::Tensor(from)) => {
                    let snapshot = replayed.snapshots.remove(input).transpose()?;
                    to.copy_from(snapshot.as_ref().unwrap_or(from), &mut replayed.suspects)
                }
                _ => unreachable!("an evaluation is refused unless it gives every upload"),
            },
            Self::Download(from, name) => {
                let readback = Arc::new(from.read(&mut replayed.suspects)?);
                let (name, element, batch) =
                    (Arc::clone(name), from.element.clone(), readback.batch());
                replayed.downloads.push(Download { name, element, len: from.len, readback });
                Ok(batch)
            }
        }
    }
}
