//! Where tensors live and kernels run.
//!
//! - `storage`: the memory that it gives to tensors.
//! - `shared`: that of it which an application also holds.
//!
//! The modules above this one add the methods of `Device` that make tensors and launch kernels.

mod shared;
mod storage;

use std::fmt;
use std::sync::Arc;
use std::task::Wake;

use shared::SharedBuffers;
pub(crate) use storage::{Follower, Storage};

use crate::backend::cpu::{Cpu, DEFAULT_STEP_BUDGET};
use crate::backend::gpu::{self, Choice, Gpu};
use crate::backend::{Backend, BatchId, LaunchShape};
use crate::platform::{self, variable};
use crate::reports::{Evidence, Reports, Verdict};
use crate::{DeviceInfo, DeviceStats, Error, Feature, Grid, Kernel, MemoryStats, Result};

/// Makes tensors and launches kernels. Clones are cheap, and share everything.
///
/// Uploads, launches and reads take effect in the order in which their calls returned, on any
/// number of threads. A launch returns once it is recorded; recorded work starts by itself.
#[derive(Clone)]
pub struct Device {
    shared: Arc<Shared>,
}

struct Shared {
    reports: Reports,
    buffers: SharedBuffers,
    backend: Backend,
}

impl Drop for Shared {
    /// What kernels print is not lost because nothing waited for them.
    fn drop(&mut self) {
        if self.reports.is_pending() && self.backend.synchronize().is_ok() {
            self.reports.settle(&self.backend);
        }
    }
}

struct Settler(Device);

impl Wake for Settler {
    fn wake(self: Arc<Self>) {
        self.0.settle_reports();
    }
}

impl Device {
    /// The best GPU of this machine, or else [the CPU](Self::cpu), which is faster than a software
    /// driver. The environment variable `WGWEAVE_DEVICE` overrides that with `gpu`, `cpu` or `checked`.
    pub fn auto() -> Result<Self> {
        Error::unless_blocking("`Device::auto`", "`Device::auto_async().await`")?;
        let Some(wanted) = variable("WGWEAVE_DEVICE") else {
            return Self::real_gpu()?.map_or_else(Self::cpu, Ok);
        };
        match wanted.to_lowercase().as_str() {
            "gpu" => Self::gpu(),
            "cpu" => Self::cpu(),
            "checked" => Self::checked(),
            _ => {
                let expected = "`gpu`, `cpu` or `checked`";
                Err(Error::Environment { name: "WGWEAVE_DEVICE", value: wanted, expected })
            }
        }
    }

    /// As [`auto`](Self::auto), on every platform. A browser gives WebGPU if it has that, even in
    /// software, since the CPU has only the page's thread there.
    pub async fn auto_async() -> Result<Self> {
        if !platform::IN_BROWSER {
            return Self::auto();
        }
        match Self::gpu_async().await {
            Err(Error::NoAdapter { .. }) => Self::cpu(),
            opened => opened,
        }
    }

    /// A software driver counts only if `WGPU_ADAPTER_NAME` asks for it. A GPU that is there and
    /// does not open is an error, since running elsewhere would hide that.
    pub(crate) fn real_gpu() -> Result<Option<Self>> {
        if platform::IN_BROWSER {
            return match Self::gpu() {
                Err(Error::NoAdapter { .. }) => Ok(None),
                opened => opened.map(Some),
            };
        }
        let is_asked_for = variable("WGPU_ADAPTER_NAME").is_some();
        (is_asked_for || Self::adapters().iter().any(|it| !it.is_software()))
            .then(Self::gpu)
            .transpose()
    }

    /// This machine's cores and vector instructions. It needs no driver, and runs kernels
    /// [from WGSL](Kernel::from_wgsl) too. A command has run when its call returns.
    pub fn cpu() -> Result<Self> {
        Ok(Self::new(Backend::Cpu(Cpu::new(None)?)))
    }

    /// The CPU, watching every kernel for races and for what would panic in Rust. A launch that has
    /// such a mistake gives [`Error::Checked`], which lists the [`Finding`](crate::check::Finding)s.
    ///
    /// Loops may run ten million iterations, or as many as `WGWEAVE_STEP_BUDGET` says. Up to 1024
    /// invocations run in step, and share that count.
    pub fn checked() -> Result<Self> {
        let name = "WGWEAVE_STEP_BUDGET";
        let budget = variable(name).map_or(Ok(DEFAULT_STEP_BUDGET), |value| {
            let budget = value.replace('_', "").parse();
            budget.map_err(|_| Error::Environment { name, value, expected: "a whole number" })
        });
        Self::checked_with_step_budget(budget?)
    }

    /// As [`checked`](Self::checked), and loops may run this many iterations.
    pub fn checked_with_step_budget(iterations: u64) -> Result<Self> {
        Ok(Self::new(Backend::Cpu(Cpu::new(Some(iterations))?)))
    }

    /// The best adapter that wgpu finds. With no GPU this may be a software driver, as
    /// [`DeviceInfo::is_software`] tells. `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and `WGPU_POWER_PREF`
    /// steer the choice, as in other wgpu programs.
    pub fn gpu() -> Result<Self> {
        Self::open(Choice::Best)
    }

    /// As [`gpu`](Self::gpu), on every platform.
    pub async fn gpu_async() -> Result<Self> {
        match platform::IN_BROWSER {
            true => Backend::on_gpu(Gpu::open_async().await?).map(Self::new),
            false => Self::gpu(),
        }
    }

    /// Every adapter, of the backends that `WGPU_BACKEND` allows, as first found by this process.
    /// Several can be open at once. A browser lists none.
    pub fn adapters() -> Vec<DeviceInfo> {
        gpu::adapters()
    }

    /// The adapter at this position in [`adapters`](Self::adapters).
    pub fn by_index(index: usize) -> Result<Self> {
        Self::open(Choice::Index(index))
    }

    /// The adapter of this name, or else the first whose name contains it, in any case.
    pub fn by_name(name: &str) -> Result<Self> {
        Self::open(Choice::Name(name))
    }

    fn open(choice: Choice<'_>) -> Result<Self> {
        Backend::on_gpu(Gpu::open(choice)?).map(Self::new)
    }

    pub(crate) fn new(backend: Backend) -> Self {
        let (reports, buffers) = Default::default();
        Self { shared: Arc::new(Shared { reports, buffers, backend }) }
    }

    /// The adapter behind this device.
    pub fn info(&self) -> &DeviceInfo {
        self.backend().info()
    }

    /// Whether kernels that need `feature` can run here. [`Kernel::features`] lists what one needs.
    pub fn supports(&self, feature: Feature) -> bool {
        self.info().features.contains(&feature)
    }

    /// The WGSL that this device runs for a kernel: optimised, and fitted to its driver. It can change
    /// in any release, so snapshot [`Kernel::wgsl`] instead.
    ///
    /// The CPU runs no WGSL. It gives the text for a GPU of which nothing is known, and the checked
    /// device gives the kernel as written.
    pub fn wgsl(&self, kernel: &Kernel) -> Result<String> {
        self.backend().wgsl(kernel, LaunchShape::default())
    }

    /// As [`wgsl`](Self::wgsl), for a launch on this grid. On a large one, each invocation of an
    /// elementwise kernel handles several elements.
    pub fn wgsl_on(&self, kernel: &Kernel, grid: Grid) -> Result<String> {
        let groups = grid.workgroups(kernel.workgroup_size());
        let groups =
            groups.map_err(|fault| Error::Grid { kernel: kernel.name().to_owned(), fault })?;
        self.backend().wgsl(kernel, LaunchShape { groups: Some(groups), ..LaunchShape::default() })
    }

    /// Counts of the costly things that this device has done.
    pub fn stats(&self) -> DeviceStats {
        self.backend().stats()
    }

    /// How much memory it holds, and for what.
    pub fn memory(&self) -> MemoryStats {
        self.backend().memory()
    }

    /// Keeps at most this much of dropped tensors' memory for new ones. Until this is called, the
    /// limit is 256 MiB, or as much as tensors have held at once if that is more.
    pub fn set_pool_limit(&self, bytes: u64) {
        self.backend().limit_pool(bytes);
    }

    /// Waits for the work so far, and frees the pool, the staging buffers, and what was compiled
    /// for kernels that have been dropped.
    pub fn release_memory(&self) -> Result<()> {
        self.backend().release_memory()
    }

    /// Whether calls may wait for it by blocking, which is so everywhere but on a browser's GPU.
    /// There they give [`Error::WouldBlock`], which names what to await instead.
    pub fn can_block(&self) -> bool {
        platform::can_block() || self.is_cpu()
    }

    pub(crate) fn check_can_block(&self, call: &'static str, twin: &'static str) -> Result<()> {
        if self.can_block() { Ok(()) } else { Err(Error::WouldBlock { call, twin }) }
    }

    /// Gives a launch a verdict, once its batch has finished.
    pub(crate) fn expect(
        &self,
        kernel: &Kernel,
        batch: BatchId,
        evidence: Evidence,
    ) -> Arc<Verdict> {
        // A browser cannot wait for prints when the device is dropped, so they keep it alive.
        if platform::IN_BROWSER && !self.is_cpu() {
            self.backend().wake_after(batch, &Arc::new(Settler(self.clone())).into());
        }
        self.reports().expect(kernel, batch, evidence)
    }

    pub(crate) fn shared_buffers(&self) -> &SharedBuffers {
        &self.shared.buffers
    }

    pub(crate) fn reports(&self) -> &Reports {
        &self.shared.reports
    }

    pub(crate) fn settle_reports(&self) {
        self.reports().settle(self.backend());
    }

    pub(crate) fn backend(&self) -> &Backend {
        &self.shared.backend
    }

    pub(crate) fn is_cpu(&self) -> bool {
        self.backend().gpu().is_none()
    }
}

/// Devices are equal if they can use each other's tensors, which is so for clones.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.info())
    }
}
