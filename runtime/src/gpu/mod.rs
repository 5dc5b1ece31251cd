//! The wgpu back end.
//!
//! Calls are recorded into an open *batch*. A batch is submitted when it is full, when someone
//! needs its results, or when the GPU would otherwise go idle. Batches are numbered, and finish in
//! order, so a number is all that a waiter needs.
//!
//! - `open`: choosing the adapter.
//! - `program`, `shader`, `tiles`, `tiled_shader`: a kernel, as this device runs it.
//! - `pool`, `texture`, `readback`: memory.
//! - `record`, `batch`: putting calls in a batch, and encoding it.
//! - `submit`, `timeline`, `worker`: sending batches, and learning that they have finished.

mod batch;
mod open;
mod pool;
mod program;
mod readback;
mod record;
mod shader;
mod submit;
#[cfg(test)]
mod tests;
mod texture;
mod tiled_shader;
mod tiles;
mod timeline;
mod worker;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
pub(crate) use pool::Allocation;
pub(crate) use readback::Readback;
pub(crate) use record::{BufferUse, Dispatched};
pub(crate) use worker::Worker;

use crate::{DeviceInfo, DeviceStats, Feature};

/// Batches are numbered from 1. Batch 0 is always finished.
pub(crate) type BatchId = u64;

pub(crate) struct Gpu {
    pub info: DeviceInfo,
    pub features: Vec<Feature>,
    /// It has an instruction for atomic float addition.
    pub adds_floats: bool,
    device: wgpu::Device,
    queue: wgpu::Queue,
    limits: wgpu::Limits,
    programs: program::Programs,
    recorder: Mutex<record::Recorder>,
    /// Held from taking a batch until it is submitted, which keeps batches in order.
    /// Never taken while holding `recorder`.
    submitting: Mutex<()>,
    /// The parameters that do not travel as immediates, rewritten before each batch.
    uniforms: wgpu::Buffer,
    staging: Mutex<readback::StagingPool>,
    timeline: Arc<timeline::Timeline>,
    alarm: worker::Alarm,
}

impl Gpu {
    /// The most workgroups along one axis of a dispatch.
    pub fn max_workgroups(&self) -> u32 {
        self.limits.max_compute_workgroups_per_dimension
    }

    pub fn stats(&self) -> DeviceStats {
        let recorder = self.recorder.lock();
        DeviceStats {
            batches: self.timeline.submitted(),
            kernels_compiled: self.programs.compiled.load(Relaxed),
            buffers_created: recorder.pool.created,
            bind_groups_created: recorder.bind_groups_created,
        }
    }

    /// Runs wgpu calls, and gives their first error in place of wgpu's panic.
    fn catching<T>(&self, calls: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
        use wgpu::ErrorFilter::*;
        let scopes =
            [Validation, Internal, OutOfMemory].map(|kind| self.device.push_error_scope(kind));
        let value = calls();
        let errors = scopes.into_iter().rev().map(|scope| pollster::block_on(scope.pop()));
        errors.fold(None, Option::or).map_or(Ok(value), Err)
    }
}
