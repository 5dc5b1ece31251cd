//! The wgpu back end.
//!
//! Calls are recorded into an open *batch*. A batch is submitted when it is full, when someone
//! needs its results, or when the GPU would otherwise go idle. Batches are numbered, and finish in
//! order, so a number is all that a waiter needs.
//!
//! - `adapter`: finding and opening a device.
//! - `program`: a kernel, as this device runs it.
//! - `memory`: buffers and textures.
//! - `commands`: launches and copies.
//! - `batch`: putting them in a batch, and encoding it.
//! - `queue`: sending batches, and learning that they have finished.
//! - `timing`: their timestamps.
//! - `scopes`: wgpu's errors, as values.

mod adapter;
mod batch;
mod commands;
mod memory;
mod program;
mod queue;
mod scopes;
#[cfg(test)]
mod tests;
mod timing;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use adapter::find::{Choice, list as adapters};
pub(crate) use commands::readback::{Readback, View};
pub(crate) use memory::allocation::Allocation;
pub(crate) use memory::blocks::Purpose;
pub(crate) use memory::texture;
use parking_lot::Mutex;
pub(crate) use program::cache::LaunchShape;
pub(crate) use program::pipeline::LateOutcome;
pub(crate) use program::stage::StageProgram;
pub(crate) use queue::worker::{Hold, Worker};

use scopes::one_line;
use wgweave_dsl::__private::Driver;

use crate::backend::Stopwatch;
use crate::backend::{self, BatchId};
use crate::{DeviceInfo, DeviceStats};

type Span<'a> = backend::Span<'a, Allocation>;
type BufferUse<'a> = backend::BufferUse<'a, Allocation>;
type Dispatched<'a> = backend::Dispatched<'a, Allocation>;

pub(crate) struct Gpu {
    pub info: DeviceInfo,
    driver: Driver,
    /// The driver ends an invocation's loops early, once they have run for long.
    cuts_loops: bool,
    /// Present if the driver may report a batch that failed as finished.
    receipts: Option<queue::receipt::Receipts>,
    /// Kernels go through the optimiser.
    optimises: bool,
    /// Of an application's device, only if it is needed.
    adapter: Option<wgpu::Adapter>,
    /// An application has wgpu's handles too.
    is_shared: AtomicBool,
    device: wgpu::Device,
    queue: wgpu::Queue,
    limits: wgpu::Limits,
    programs: program::cache::Programs,
    recording: Mutex<batch::record::Recording>,
    /// Never held while taking `recording`.
    recent_passes: Mutex<batch::ahead::RecentPasses>,
    /// Held from taking a batch until it is submitted, which keeps batches in order.
    /// Never taken while holding `recording`.
    submitting: Mutex<()>,
    /// Of several waiters one polls, since all of them would starve the threads that submit.
    polling: Mutex<()>,
    /// The parameters that do not travel as immediates, rewritten before each batch.
    uniforms: wgpu::Buffer,
    for_reads: Arc<memory::staging::StagingPool>,
    for_writes: Arc<memory::staging::StagingPool>,
    timeline: Arc<queue::timeline::Timeline>,
    alarm: queue::worker::Alarm,
    pub stopwatch: Stopwatch,
    timings: Mutex<timing::timings::Timings>,
}

impl Gpu {
    pub fn stats(&self) -> DeviceStats {
        let recording = self.recording.lock();
        DeviceStats {
            batches: self.timeline.submitted(),
            batches_encoded_ahead: self.recent_passes.lock().hits,
            kernels_compiled: self.programs.compiled.load(Relaxed),
            buffers_created: recording.blocks.pool.created,
            bind_groups_created: recording.bind_groups.created,
        }
    }
}
