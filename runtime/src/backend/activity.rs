//! What a device spends its time on, as a profile reports it.

use std::time::Duration;

/// All calls of one kernel, or all transfers of one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileRow {
    /// The kernel's name, or the transfer's in brackets.
    pub name: String,
    /// In [`rows_by_shape`](crate::Profile::rows_by_shape), a launch's workgroups and the shapes of
    /// its tensors, as text. Otherwise it is empty.
    pub shape: String,
    /// Which of those it is.
    pub kind: ActivityKind,
    /// Launches, or chunks that were moved.
    pub calls: u64,
    /// Their time on the GPU.
    pub time: Duration,
    /// What they moved. For a kernel, each call counts a tensor's size, or the most that its
    /// invocations can load and store of it, if that is less.
    pub bytes: u64,
}

impl ProfileRow {
    /// `bytes` over `time`, unless that was too short for the GPU's clock.
    pub fn gigabytes_per_second(&self) -> Option<f64> {
        (!self.time.is_zero()).then(|| self.bytes as f64 / self.time.as_nanos() as f64)
    }
}

/// What a GPU spends time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ActivityKind {
    /// A launch, or a copy within the device.
    Kernel,
    /// Zeros for a new tensor.
    Clear,
    /// The copy out of a staging buffer. That may be in the GPU's memory already, so this need not
    /// cross the bus.
    Upload,
    /// The copy into a staging buffer.
    Download,
}
