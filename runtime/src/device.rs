//! Where tensors live and kernels run.

use std::fmt;
use std::sync::Arc;

use crate::gpu::{Gpu, Worker};
use crate::lang::{Format, KernelValue};
use crate::launch::Launch;
use crate::reports::Reports;
use crate::{Args, Error, Feature, Kernel, LaunchGrid, Message, Result, Shape, Tensor, Texture};

/// Makes tensors and launches kernels. Clones are cheap, and share everything.
///
/// Uploads, launches and reads take effect in the order in which their calls returned, on any
/// number of threads. A launch returns once it is recorded; recorded work starts by itself.
#[derive(Clone)]
pub struct Device {
    shared: Arc<Shared>,
}

struct Shared {
    gpu: Arc<Gpu>,
    reports: Reports,
    /// Stops with the last handle.
    _worker: Worker,
}

impl Drop for Shared {
    /// What kernels print is not lost because nothing waited for them.
    fn drop(&mut self) {
        if self.reports.is_pending() && self.gpu.synchronize().is_ok() {
            self.reports.settle(&self.gpu);
        }
    }
}

impl Device {
    /// The best device of this machine.
    pub fn auto() -> Result<Self> {
        Self::gpu()
    }

    /// The best adapter that wgpu finds. With no GPU this may be a software driver, as
    /// [`DeviceInfo::is_software`] tells. `WGPU_BACKEND` limits the search.
    pub fn gpu() -> Result<Self> {
        let gpu = Arc::new(Gpu::open()?);
        let _worker = Worker::start(&gpu)?;
        Ok(Self { shared: Arc::new(Shared { gpu, reports: Reports::default(), _worker }) })
    }

    /// The adapter behind this device.
    pub fn info(&self) -> &DeviceInfo {
        &self.backend().info
    }

    /// Whether kernels that need `feature` can run here. [`Kernel::features`] lists what one needs.
    pub fn supports(&self, feature: Feature) -> bool {
        self.backend().features.contains(&feature)
    }

    /// Counts of the costly things that this device has done.
    pub fn stats(&self) -> DeviceStats {
        self.backend().stats()
    }

    /// A one-dimensional tensor holding a copy of `values`.
    pub fn tensor<T: KernelValue>(&self, values: &[T]) -> Result<Tensor<T>> {
        self.tensor_with_shape(values.len(), values)
    }

    /// A tensor holding a copy of `values`, in row-major order.
    pub fn tensor_with_shape<T: KernelValue>(
        &self,
        shape: impl Into<Shape>,
        values: &[T],
    ) -> Result<Tensor<T>> {
        let shape = shape.into();
        if shape.element_count() != values.len() as u128 {
            return Err(Error::ShapeMismatch { shape, len: values.len() });
        }
        let mut tensor = self.zeros(shape)?;
        tensor.write(values)?;
        Ok(tensor)
    }

    /// A tensor of zeros, given a length or a shape such as `[2, 3]`.
    ///
    /// This is also the way to make an output: the zeros are never written if the first kernel to
    /// use the tensor is seen to overwrite it.
    pub fn zeros<T: KernelValue>(&self, shape: impl Into<Shape>) -> Result<Tensor<T>> {
        Tensor::zeros(self, shape.into())
    }

    /// A texture of this width and height, holding a copy of `pixels`, row by row.
    pub fn texture<F: Format>(&self, size: [u32; 2], pixels: &[F::Pixel]) -> Result<Texture<F>> {
        let mut texture = self.blank_texture(size)?;
        texture.write(pixels)?;
        Ok(texture)
    }

    /// A texture of this width and height, whose pixels are zeros.
    pub fn blank_texture<F: Format>(&self, size: [u32; 2]) -> Result<Texture<F>> {
        Texture::blank(self, size)
    }

    /// Launches a kernel with its arguments bound by name, and returns without waiting for it.
    ///
    /// Every argument is checked first. After an error, nothing has run and no tensor has changed.
    pub fn execute_named(
        &self,
        kernel: &Kernel,
        grid: impl LaunchGrid,
        args: Args<'_>,
    ) -> Result<()> {
        Launch::by_name(self, kernel, grid.source(), &args)?.record().map(drop)
    }

    /// Blocks until everything recorded so far has run. Reading a tensor needs no such call.
    ///
    /// It also gives the first assertion that has failed in a kernel since it was last called.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()?;
        self.settle_reports();
        self.reports().take_failure()
    }

    /// Runs `work`, and gives what this device's kernels print meanwhile instead of printing it.
    /// It waits for the device before and after.
    pub fn capture_prints(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<Message>> {
        let drain = || self.backend().synchronize().map(|()| self.settle_reports());
        drain()?;
        let capture = self.reports().capture();
        work().and(drain())?;
        Ok(capture.finish())
    }

    pub(crate) fn reports(&self) -> &Reports {
        &self.shared.reports
    }

    pub(crate) fn settle_reports(&self) {
        self.reports().settle(self.backend());
    }

    pub(crate) fn backend(&self) -> &Arc<Gpu> {
        &self.shared.gpu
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

/// The adapter behind a [`Device`]. It displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Such as `NVIDIA H100 80GB HBM3`.
    pub name: String,
    /// The graphics API, such as `Vulkan`.
    pub backend: String,
    /// The driver's name and version.
    pub driver: String,
    /// A driver that runs on the CPU, such as lavapipe. Its timings say nothing about a GPU.
    pub is_software: bool,
    /// The size of the largest tensor.
    pub max_tensor_bytes: u64,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let software = if self.is_software { ", software" } else { "" };
        write!(f, "{} [{}, {}{software}]", self.name, self.backend, self.driver)
    }
}

/// Counts since a [`Device`] was opened. In a steady loop only `batches` grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceStats {
    /// Submissions to the GPU, each with at most one compute pass.
    pub batches: u64,
    /// Kernels compiled by the driver.
    pub kernels_compiled: u64,
    /// Tensors that the pool could not supply.
    pub buffers_created: u64,
    /// Sets of tensors that a kernel had not been bound to before.
    pub bind_groups_created: u64,
}
