//! The CPU back end. A command runs on the calling thread and the engine's, and holds a lock on
//! each allocation that it uses.
//!
//! - `memory`: allocations, and their pool.
//! - `transfer`, `launch`: the commands.
//! - `imported`: the memory of a launch, as a kernel from WGSL takes it.
//! - `notice`: what a debug build says.

mod imported;
mod launch;
mod memory;
mod notice;
mod transfer;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use memory::{Allocation, Snapshot};
use parking_lot::Mutex;
use wgweave_cpu::__private::{LANES, MAX_INVOCATIONS, Mode, Program, Simd, cores};

use crate::backend::{self, KernelCache, Pool};
use crate::backend::{Activity, Log, Stopwatch};
use crate::lang::ScalarType::{F16, F32};
use crate::platform::Instant;
use crate::{DeviceInfo, DeviceKind, DeviceLimits, DeviceStats, Feature, Result};

type Span<'a> = backend::Span<'a, Allocation>;

/// A few seconds of a small loop.
pub(crate) const DEFAULT_STEP_BUDGET: u64 = 10_000_000;

pub(crate) struct Cpu {
    pub info: DeviceInfo,
    /// `None` unless it is the checked device.
    step_budget: Option<u64>,
    mode: Mode,
    programs: KernelCache<Arc<Program>>,
    compiled: AtomicU64,
    pool: Mutex<Pool<memory::Block>>,
    pub stopwatch: Stopwatch,
    opened: Instant,
}

impl Cpu {
    pub fn new(step_budget: Option<u64>) -> Result<Arc<Self>> {
        let mode = match step_budget {
            Some(_) => Mode::Checked,
            None if backend::optimises()? => Mode::Optimised,
            None => Mode::AsWritten,
        };
        let (programs, compiled, pool, stopwatch) = Default::default();
        let (info, opened) = (describe(step_budget.is_some()), Instant::now());
        Ok(Arc::new(Self { info, step_budget, mode, programs, compiled, pool, stopwatch, opened }))
    }

    pub fn optimises(&self) -> bool {
        self.mode == Mode::Optimised
    }

    pub fn stats(&self) -> DeviceStats {
        let (kernels_compiled, buffers_created) =
            (self.compiled.load(Relaxed), self.pool.lock().created);
        DeviceStats {
            batches: 0,
            batches_encoded_ahead: 0,
            kernels_compiled,
            buffers_created,
            bind_groups_created: 0,
        }
    }

    pub fn start_profile(&self) -> Result<()> {
        self.stopwatch.start(Log::new(self.info.to_string(), 1.0))
    }

    /// Runs a command, and adds it to any profile.
    fn timed<T>(&self, activity: impl FnOnce() -> Activity, command: impl FnOnce() -> T) -> T {
        let start = self.stopwatch.is_running().then(Instant::now);
        let outcome = command();
        if let Some(start) = start {
            let ticks = [start, Instant::now()].map(|it| (it - self.opened).as_nanos() as u64);
            self.stopwatch.note(|log| log.on_gpu(0, start, vec![(activity(), ticks)]));
        }
        outcome
    }
}

fn describe(is_checked: bool) -> DeviceInfo {
    let matrices = [8, 16].into_iter().flat_map(|size| {
        [(F16, F16), (F16, F32), (F32, F16), (F32, F32)]
            .map(|(input, sum)| Feature::CooperativeMatrix { size, input, sum })
    });
    let features = [
        Feature::F16,
        Feature::F64,
        Feature::Int64,
        Feature::Subgroups,
        Feature::SampleF32,
        Feature::AtomicInt64,
        Feature::ReadWriteTextures,
    ];
    let kind = if is_checked { DeviceKind::Checked } else { DeviceKind::Cpu };
    DeviceInfo {
        index: None,
        name: kind.to_string(),
        backend: Simd::detect().name().to_owned(),
        driver: format!("{} thread{}", cores(), if cores() == 1 { "" } else { "s" }),
        kind,
        features: features.into_iter().chain(matrices).collect(),
        has_timestamps: true,
        limits: DeviceLimits {
            // The engine counts a buffer's halves in 31 bits.
            tensor_bytes: (isize::MAX as u64 / 2).min(4 << 30),
            workgroup_invocations: MAX_INVOCATIONS as u32,
            workgroup_size: [MAX_INVOCATIONS as u32; 3],
            workgroup_memory_bytes: 256 << 10,
            // Only an indirect grid is bound by it. A GPU's limit keeps a wild one from running for years.
            workgroups: u16::MAX.into(),
            buffers: u32::MAX,
            texture_side: 32 << 10,
            view_alignment: 1,
            subgroup_sizes: [LANES as u32; 2],
        },
    }
}
