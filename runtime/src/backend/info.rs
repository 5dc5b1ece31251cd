//! What a device is, what it allows, and what it has done.

use std::fmt;

use wgweave_dsl::__private::{TextureShape, Type};

use crate::{Error, Feature, Kernel, Result};

/// An adapter, or the one behind a [`Device`](crate::Device). It displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its position in [`Device::adapters`](crate::Device::adapters). The CPU has none, and
    /// an application's own device may not.
    pub index: Option<usize>,
    /// Such as `NVIDIA H100 80GB HBM3`.
    pub name: String,
    /// The graphics API, such as `Vulkan`, or the vector instructions, such as `AVX2`.
    pub backend: String,
    /// The driver's name and version, or how many threads the CPU uses.
    pub driver: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// What its kernels can use.
    pub features: Vec<Feature>,
    /// It can be [profiled](crate::Device::profiler).
    pub has_timestamps: bool,
    /// How large its tensors, kernels and grids can be.
    pub limits: DeviceLimits,
}

impl DeviceInfo {
    /// A driver that runs on the CPU, such as lavapipe. Its timings say nothing about a GPU.
    pub fn is_software(&self) -> bool {
        self.kind == DeviceKind::Software
    }

    /// Whether it has these features of a kernel, and the room in a workgroup that the kernel needs.
    pub(crate) fn check_fits(&self, kernel: &Kernel, features: &[Feature]) -> Result<()> {
        // The most particular is the last.
        if let Some(&feature) = features.iter().rfind(|it| !self.features.contains(it)) {
            let (kernel, adapter) = (kernel.name().to_owned(), self.name.clone());
            return Err(Error::MissingFeature { kernel, feature, adapter });
        }
        let (limits, [x, y, z]) = (&self.limits, kernel.workgroup_size().map(u64::from));
        for (needed, what, limit) in [
            (x * y * z, "invocations in a workgroup", limits.workgroup_invocations),
            (x, "invocations along a workgroup's x axis", limits.workgroup_size[0]),
            (y, "invocations along a workgroup's y axis", limits.workgroup_size[1]),
            (z, "invocations along a workgroup's z axis", limits.workgroup_size[2]),
        ] {
            Error::within(kernel, needed, what, limit.into(), "use a smaller `workgroup_size`")?;
        }
        let (what, limit) = ("bytes of workgroup memory", limits.workgroup_memory_bytes.into());
        Error::within(kernel, kernel.layout()?.workgroup_memory, what, limit, "use smaller arrays")
    }

    /// The most bytes that a tensor of these elements may have.
    pub(crate) fn max_tensor_bytes(&self, element: &Type) -> u64 {
        // Kernels count the bytes of small numbers in 32 bits. An index that is out of range counts as
        // the element after the last, so that one's bytes must not wrap around either.
        let counted = (1u64 << 32).saturating_sub(element.stride() as u64);
        self.limits.tensor_bytes.min(if element.is_packed() { counted } else { u64::MAX })
    }

    /// The size of a texture whose rows are this far apart, if the device can hold it. `sides` are
    /// the longest that it may have.
    pub(crate) fn texture_bytes(
        &self,
        (shape, size): (TextureShape, [u32; 3]),
        sides: [u32; 3],
        row_bytes: u64,
    ) -> Result<u64> {
        let (max_bytes, [width, height, depth]) = (self.limits.tensor_bytes, size);
        let bytes = row_bytes.saturating_mul(u64::from(height) * u64::from(depth));
        match size.into_iter().zip(sides).find(|&(side, limit)| !(1..=limit).contains(&side)) {
            None if bytes <= max_bytes => Ok(bytes),
            wrong => {
                let (limit, depth) = (
                    wrong.map_or(sides[0], |it| it.1),
                    (shape != TextureShape::D2).then_some(depth),
                );
                Err(Error::TextureSize { size: [width, height], depth, limit, max_bytes })
            }
        }
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let software = if self.is_software() { ", software" } else { "" };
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
    /// wgweave's own engine, from [`Device::cpu`](crate::Device::cpu).
    Cpu,
    /// The CPU with its checks, from [`Device::checked`](crate::Device::checked).
    Checked,
    /// A virtual GPU, or one whose driver does not say.
    Other,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Discrete => "discrete GPU",
            Self::Integrated => "integrated GPU",
            Self::Software => "software driver",
            Self::Cpu => "CPU",
            Self::Checked => "checked CPU",
            Self::Other => "other GPU",
        })
    }
}

/// The most that a device allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceLimits {
    /// The size of the largest tensor.
    pub tensor_bytes: u64,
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

/// Counts since a [`Device`](crate::Device) was opened. In a steady loop only those of batches grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceStats {
    /// Submissions to the GPU, each with at most one compute pass.
    pub batches: u64,
    /// Those of them that repeated a recent pass, and found it encoded already.
    pub batches_encoded_ahead: u64,
    /// Kernels compiled.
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
