//! The wgpu back end.
//!
//! Calls are recorded into an open *batch*. A batch is submitted when it is full, when someone
//! needs its results, or when the GPU would otherwise go idle. Batches are numbered, and finish in
//! order, so a number is all that a waiter needs.
//!
//! - `adapters`, `open`: finding and opening a device.
//! - `program`, `shader`, `tiles`, `tiled_shader`: a kernel, as this device runs it.
//! - `pool`, `span`, `staging`, `texture`, `shared`: memory.
//! - `launch`, `bind_groups`, `copy`, `upload`, `readback`: the commands.
//! - `record`, `batch`, `encode`: putting them in a batch, and encoding it.
//! - `submit`, `wait`, `timeline`, `worker`: sending batches, and learning that they have finished.
//! - `stamps`, `timings`: timing them.

pub(crate) mod adapters;
mod batch;
mod bind_groups;
mod copy;
mod encode;
mod launch;
mod open;
mod pool;
mod program;
mod programs;
mod readback;
mod record;
mod shader;
mod shared;
mod span;
mod staging;
mod stamps;
mod submit;
mod target;
#[cfg(test)]
mod tests;
mod texture;
mod tiled_shader;
mod tiles;
mod timeline;
mod timings;
mod upload;
mod wait;
mod worker;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
pub(crate) use pool::Allocation;
pub(crate) use programs::LaunchShape;
pub(crate) use readback::Readback;
pub(crate) use worker::{Hold, Worker};

use wgweave_dsl::__private::Target;

use crate::backend::{self, BatchId};
use crate::panics::catch_panic;
use crate::profile::Stopwatch;
use crate::{DeviceInfo, DeviceStats};

type Span<'a> = backend::Span<'a, Allocation>;
type BufferUse<'a> = backend::BufferUse<'a, Allocation>;
type Dispatched<'a> = backend::Dispatched<'a, Allocation>;

pub(crate) struct Gpu {
    pub info: DeviceInfo,
    target: Target,
    /// Kernels go through the optimiser.
    optimises: bool,
    device: wgpu::Device,
    queue: wgpu::Queue,
    limits: wgpu::Limits,
    programs: programs::Programs,
    recorder: Mutex<record::Recorder>,
    /// Held from taking a batch until it is submitted, which keeps batches in order.
    /// Never taken while holding `recorder`.
    submitting: Mutex<()>,
    /// Of several waiters one polls, since all of them would starve the threads that submit.
    polling: Mutex<()>,
    /// The parameters that do not travel as immediates, rewritten before each batch.
    uniforms: wgpu::Buffer,
    for_reads: staging::StagingPool,
    for_writes: Arc<staging::StagingPool>,
    timeline: Arc<timeline::Timeline>,
    alarm: worker::Alarm,
    pub stopwatch: Stopwatch,
    timings: Mutex<timings::Timings>,
}

impl Gpu {
    pub fn stats(&self) -> DeviceStats {
        let recorder = self.recorder.lock();
        DeviceStats {
            batches: self.timeline.submitted(),
            kernels_compiled: self.programs.compiled.load(Relaxed),
            buffers_created: recorder.pool.created,
            bind_groups_created: recorder.bind_groups.created,
        }
    }

    fn catching<T>(&self, calls: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
        catching(&self.device, calls)
    }
}

/// Runs wgpu calls, and gives their first error in place of wgpu's panic. A shader's compiler may
/// panic all the same, and so may an application's callback, which wgpu runs in any call.
fn catching<T>(device: &wgpu::Device, calls: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
    use wgpu::ErrorFilter::*;
    let scopes = [Validation, Internal, OutOfMemory].map(|kind| device.push_error_scope(kind));
    let value = catch_panic(calls).map_err(|message| {
        let description = format!("a panic inside wgpu: {message}");
        wgpu::Error::Internal { source: message.into(), description }
    });
    let errors = scopes.into_iter().rev().map(|scope| pollster::block_on(scope.pop()));
    errors.fold(None, Option::or).map_or(value, Err)
}
