//! What a device is, what it allows, and what it has done.

use std::fmt;

use crate::Feature;

/// An adapter, or the one behind a [`Device`](crate::Device). It displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its position in [`Device::adapters`](crate::Device::adapters). An application's own device
    /// may have none.
    pub index: Option<usize>,
    /// Such as `NVIDIA H100 80GB HBM3`.
    pub name: String,
    /// The graphics API, such as `Vulkan`.
    pub backend: String,
    /// The driver's name and version.
    pub driver: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// A driver that runs on the CPU, such as lavapipe. Its timings say nothing about a GPU.
    pub is_software: bool,
    /// The size of the largest tensor.
    pub max_tensor_bytes: u64,
    /// What its kernels can use.
    pub features: Vec<Feature>,
    /// It can be [profiled](crate::Device::profiler).
    pub has_timestamps: bool,
    /// How large its kernels and grids can be.
    pub limits: DeviceLimits,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let software = if self.is_software { ", software" } else { "" };
        write!(f, "{} [{}, {}{software}]", self.name, self.backend, self.driver)
    }
}

/// What sort of hardware a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A graphics driver that runs on the CPU.
    Software,
    /// A virtual GPU, or one whose driver does not say.
    Other,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Discrete => "discrete GPU",
            Self::Integrated => "integrated GPU",
            Self::Software => "software driver",
            Self::Other => "other GPU",
        })
    }
}

/// The most that a device allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceLimits {
    /// Invocations in a workgroup.
    pub workgroup_invocations: u32,
    /// Invocations along each axis of a workgroup.
    pub workgroup_size: [u32; 3],
    /// A kernel's workgroup memory.
    pub workgroup_memory_bytes: u32,
    /// Workgroups along an axis of one dispatch. A larger [`Grid`](crate::Grid) is split.
    pub workgroups: u32,
    /// A kernel's buffers.
    pub buffers: u32,
    /// The width and height of a texture.
    pub texture_side: u32,
    /// A [view](crate::Tensor::view) is bound in place if it starts at a multiple of these bytes.
    pub view_alignment: u32,
    /// The smallest and the largest subgroup.
    pub subgroup_sizes: [u32; 2],
}

/// Counts since a [`Device`](crate::Device) was opened. In a steady loop only `batches` grows.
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

/// What a [`Device`](crate::Device) holds. A buffer is up to an eighth larger than its tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// For tensors and textures that are alive, or that a view or a sequence keeps so.
    pub used_bytes: u64,
    /// The most that `used_bytes` has been.
    pub peak_bytes: u64,
    /// Kept for new tensors.
    pub pooled_bytes: u64,
    /// The most that `pooled_bytes` may be.
    pub pool_limit: u64,
    /// Kept for transfers: at most 512 MiB for each direction.
    pub staging_bytes: u64,
    /// All that wgpu has taken from the driver, if the graphics API tells.
    pub driver_bytes: Option<u64>,
}
