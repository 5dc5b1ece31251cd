//! The one interface to the GPU and the CPU. On the CPU every command runs at once, and is in
//! batch 0.
//!
//! - `gpu`, `cpu`: the back ends.
//! - `info`: what each says of itself.
//! - `span`: memory, as commands name it.
//! - `host_bytes`: what an upload copies.
//! - `pool`, `kernel_cache`: memory and programs that are kept for reuse.
//! - `activity`, `log`, `stopwatch`: what they gather for a profile.

mod activity;
pub(crate) mod cpu;
pub(crate) mod gpu;
mod host_bytes;
mod info;
mod kernel_cache;
mod log;
mod pool;
mod span;
mod stopwatch;

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

pub use activity::{ActivityKind, ProfileRow};
use cpu::Cpu;
use gpu::{Gpu, Hold, Worker};
pub(crate) use gpu::{LateOutcome, LaunchShape, Purpose};
pub(crate) use host_bytes::HostBytes;
pub use info::{DeviceInfo, DeviceKind, DeviceLimits, DeviceStats, MemoryStats};
use kernel_cache::KernelCache;
pub(crate) use log::{Activity, Log, Traffic};
pub(crate) use pool::{Pool, size_class};
pub(crate) use span::{BufferUse, ByteSize, Dispatched, Span};
pub(crate) use stopwatch::{HostSpan, Stopwatch};
use wgweave_dsl::__private::{Driver, Prepared, TextureType, Variant, with_stack_for};

use crate::{Error, Kernel, Result, platform};

/// Batches are numbered from 1. Batch 0 is always finished.
pub(crate) type BatchId = u64;

/// Whether a device that opens now sends its kernels through the optimiser.
pub(crate) fn optimises() -> Result<bool> {
    let name = "WGWEAVE_OPTIMISE";
    match platform::variable(name) {
        None => Ok(true),
        Some(value) if value == "0" || value == "1" => Ok(value == "1"),
        Some(value) => Err(Error::Environment { name, value, expected: "`0` or `1`" }),
    }
}

pub(crate) enum Backend {
    /// The worker stops when this is dropped.
    Gpu {
        gpu: Arc<Gpu>,
        _worker: Worker,
    },
    Cpu(Arc<Cpu>),
}

pub(crate) enum Allocation {
    Gpu(gpu::Allocation),
    Cpu(cpu::Allocation),
}

/// A copy for the host, which can be seen once its batch has finished.
pub(crate) enum Readback {
    Gpu(gpu::Readback),
    Cpu(Arc<cpu::Snapshot>),
}

/// The bytes of a finished readback, which stay where they are while this lives.
pub(crate) enum Loan {
    /// The view is dropped first, since a buffer that has one cannot be unmapped.
    Gpu {
        view: gpu::View,
        _owner: Arc<Readback>,
    },
    Cpu(Arc<cpu::Snapshot>),
}

/// The same call on either back end, which gets its own view of any span.
macro_rules! either {
    ($backend:expr, |$it:ident| $call:expr $(, into $kind:ident)?) => {
        match $backend {
            Backend::Gpu { gpu: $it, .. } => $call$(.map($kind::Gpu))?,
            Backend::Cpu($it) => $call$(.map($kind::Cpu))?,
        }
    };
}

impl Backend {
    pub fn on_gpu(gpu: Gpu) -> Result<Self> {
        let gpu = Arc::new(gpu);
        Ok(Self::Gpu { _worker: Worker::start(&gpu)?, gpu })
    }

    pub fn gpu(&self) -> Option<&Arc<Gpu>> {
        match self {
            Self::Gpu { gpu, .. } => Some(gpu),
            Self::Cpu(_) => None,
        }
    }

    pub fn info(&self) -> &DeviceInfo {
        either!(self, |it| &it.info)
    }

    pub fn stats(&self) -> DeviceStats {
        either!(self, |it| it.stats())
    }

    pub fn memory(&self) -> MemoryStats {
        either!(self, |it| it.memory())
    }

    pub fn limit_pool(&self, bytes: u64) {
        either!(self, |it| it.limit_pool(bytes));
    }

    pub fn release_memory(&self) -> Result<()> {
        either!(self, |it| it.release_memory())
    }

    /// Memory that reads as zeros, for elements that are `stride` bytes apart.
    pub fn allocate(&self, bytes: u64, stride: u64, purpose: Purpose) -> Result<Allocation> {
        match self {
            Self::Gpu { gpu, .. } => gpu.allocate(bytes, stride, purpose).map(Allocation::Gpu),
            Self::Cpu(cpu) => cpu.allocate(bytes).map(Allocation::Cpu),
        }
    }

    pub fn allocate_texture(&self, ty: TextureType, size: [u32; 3]) -> Result<Allocation> {
        either!(self, |it| it.allocate_texture(ty, size), into Allocation)
    }

    /// The CPU runs no WGSL, so it shows what a GPU of which nothing is known would.
    pub fn wgsl(&self, kernel: &Kernel, shape: LaunchShape) -> Result<String> {
        with_stack_for(kernel.depth(), || match self {
            Self::Gpu { gpu, .. } => gpu.wgsl(kernel, shape),
            Self::Cpu(cpu) => Ok(Prepared::new(kernel, cpu.optimises())
                .text(&Driver::default(), Variant::default())?),
        })
    }

    /// Compiles the kernel as a launch of this shape would.
    pub fn prepare(&self, kernel: &Kernel, shape: LaunchShape) -> Result<()> {
        match self {
            Self::Gpu { gpu, .. } => gpu.prepare(kernel, shape),
            Self::Cpu(cpu) => cpu.prepare(kernel),
        }
    }

    pub fn launch(
        &self,
        kernel: &Kernel,
        groups: Dispatched<'_>,
        words: &[u32],
        buffers: &[BufferUse<'_>],
        traffic: Traffic,
    ) -> Result<BatchId> {
        either!(self, |it| it.launch(
            kernel,
            groups.own(),
            words,
            &BufferUse::all_own(buffers),
            traffic
        ))
    }

    /// `bytes` are as many as `target` has. They are copied before this returns.
    pub fn upload(&self, target: Span<'_>, bytes: HostBytes<'_>) -> Result<BatchId> {
        either!(self, |it| it.upload(target.own(), bytes))
    }

    pub fn read(&self, source: Span<'_>) -> Result<Readback> {
        either!(self, |it| it.read(source.own()), into Readback)
    }

    /// Waits for the bytes, and lends them.
    pub fn peek<T>(&self, source: Span<'_>, look: impl FnOnce(&[u8]) -> T) -> Result<T> {
        if let Self::Cpu(cpu) = self {
            return Ok(cpu.peek(source.own(), look));
        }
        let readback = self.read(source)?;
        self.wait(readback.batch())?;
        readback.with_bytes(look)
    }

    /// The spans are equally long, and may overlap.
    pub fn copy(&self, from: Span<'_>, to: Span<'_>) -> Result<BatchId> {
        either!(self, |it| it.copy(from.own(), to.own()))
    }

    /// Has two equally long allocations trade memory, unless one must keep its own.
    pub fn exchange(&self, a: &Allocation, b: &Allocation) -> Result<bool> {
        either!(self, |it| it.exchange(a.as_ref(), b.as_ref()))
    }

    /// On a driver that cuts long loops short, memory for a launch to bind last. Its first word
    /// is not zero afterwards if that happened.
    pub fn loop_alarm(&self, kernel: &Kernel) -> Result<Option<Allocation>> {
        let alarm = self.gpu().map_or(Ok(None), |gpu| gpu.allocate_loop_alarm(kernel))?;
        Ok(alarm.map(Allocation::Gpu))
    }

    /// What a browser has yet to say of the kernel's shaders.
    pub fn late_outcomes(&self, kernel: &Kernel) -> Vec<LateOutcome> {
        let gpu = self.gpu().filter(|_| platform::IN_BROWSER);
        gpu.map_or(Vec::new(), |gpu| gpu.late_outcomes(kernel))
    }

    /// As `synchronize`, without blocking.
    pub async fn finished(&self) -> Result<()> {
        let batch = self.newest_batch();
        std::future::poll_fn(|context| self.poll_batch(batch, context.waker())).await?;
        self.check()
    }

    /// From here on it is as it was when it was made.
    pub fn zero(&self, allocation: &Allocation) -> Result<()> {
        either!(self, |it| it.zero(allocation.as_ref()))
    }

    pub fn host_span<'a>(&'a self, name: &'a str) -> Option<HostSpan<'a>> {
        either!(self, |it| it.stopwatch.host_span(name))
    }

    pub fn is_profiled(&self) -> bool {
        either!(self, |it| it.stopwatch.is_running())
    }

    pub fn start_profile(&self) -> Result<()> {
        either!(self, |it| it.start_profile())
    }

    pub fn stop_profile(&self) -> Option<Log> {
        match self {
            Self::Gpu { gpu, .. } => gpu.stop_profile(),
            Self::Cpu(cpu) => cpu.stopwatch.stop(),
        }
    }

    /// Has `waker` called once the batch has an outcome, even if it has one now.
    pub fn wake_after(&self, batch: BatchId, waker: &Waker) {
        self.gpu().map_or_else(|| waker.wake_by_ref(), |gpu| gpu.wake_after(batch, waker));
    }

    pub fn hold_batch(&self) -> Option<Hold<'_>> {
        self.gpu().map(|gpu| gpu.hold_batch())
    }
}

/// Calls that only a GPU needs, each with its result on the CPU.
macro_rules! on_gpu {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty = $done:expr;)*) => {
        impl Backend {$(
            pub fn $name(&self $(, $argument: $ty)*) -> $result {
                self.gpu().map_or($done, |gpu| gpu.$name($($argument),*))
            }
        )*}
    };
}

on_gpu! {
    newest_batch() -> BatchId = 0;
    is_idle() -> bool = true;
    submit_through(batch: BatchId) -> () = ();
    submit_with_backpressure(batch: BatchId) -> Result<()> = Ok(());
    flush() -> Result<()> = Ok(());
    check() -> Result<()> = Ok(());
    poll() -> () = ();
    outcome(batch: BatchId) -> Option<Result<()>> = Some(Ok(()));
    poll_batch(batch: BatchId, waker: &Waker) -> Poll<Result<()>> = Poll::Ready(Ok(()));
    wait(batch: BatchId) -> Result<()> = Ok(());
    wait_at_most(batch: BatchId, timeout: Duration) -> Option<Result<()>> = Some(Ok(()));
    synchronize() -> Result<()> = Ok(());
}

impl Allocation {
    /// The checked device then takes it for uninitialised.
    pub fn forget_writes(&self) {
        if let Self::Cpu(allocation) = self {
            allocation.forget_writes();
        }
    }

    /// Lets new memory keep what a former owner left.
    ///
    /// # Safety
    ///
    /// Every byte must be written, or zeroed again, before anything reads it.
    pub unsafe fn forgo_zeros(&self) {
        // SAFETY: the caller sees to it that the memory is written before it is read.
        unsafe {
            match self {
                Self::Gpu(allocation) => allocation.forgo_zeros(),
                Self::Cpu(allocation) => allocation.forgo_zeros(),
            }
        }
    }
}

impl ByteSize for Allocation {
    fn bytes(&self) -> u64 {
        match self {
            Self::Gpu(allocation) => allocation.bytes(),
            Self::Cpu(allocation) => allocation.bytes(),
        }
    }
}

macro_rules! own_allocations {
    ($($variant:ident $ty:ty),*) => {$(
        impl AsRef<$ty> for Allocation {
            fn as_ref(&self) -> &$ty {
                let Self::$variant(own) = self else { unreachable!("another device's tensor is refused") };
                own
            }
        }
    )*};
}
own_allocations!(Gpu gpu::Allocation, Cpu cpu::Allocation);

impl Readback {
    pub fn batch(&self) -> BatchId {
        match self {
            Self::Gpu(readback) => readback.batch(),
            Self::Cpu(_) => 0,
        }
    }

    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        match self {
            Self::Gpu(readback) => readback.with_bytes(read),
            Self::Cpu(copy) => Ok(read(copy.bytes())),
        }
    }

    /// Only once its batch has finished. `None` if the bytes must be copied out.
    pub fn lend(self: &Arc<Self>) -> Result<Option<Loan>> {
        Ok(match &**self {
            Self::Gpu(readback) => {
                readback.view()?.map(|view| Loan::Gpu { view, _owner: Arc::clone(self) })
            }
            Self::Cpu(copy) => Some(Loan::Cpu(Arc::clone(copy))),
        })
    }
}

impl Loan {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Gpu { view, .. } => view.bytes(),
            Self::Cpu(copy) => copy.bytes(),
        }
    }
}
