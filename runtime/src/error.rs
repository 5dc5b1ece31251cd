//! Everything that can go wrong at run time.

use std::fmt;
use std::sync::Arc;

use crate::{ArgumentError, BuildError, GridError, Shape};

/// A `Result` whose error is wgweave's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that returns one has changed no tensor.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// wgpu found no adapter.
    #[error("no GPU was found. {INSTALL_A_DRIVER}\n(wgpu reports: {detail})")]
    #[non_exhaustive]
    NoAdapter {
        /// wgpu's account of the search.
        detail: String,
    },
    /// The adapter would not open.
    #[error("`{adapter}` could not be opened: {detail}; check that its driver is working")]
    #[non_exhaustive]
    OpenDevice {
        /// The adapter's name.
        adapter: String,
        /// The cause.
        detail: String,
    },
    /// The kernel could not be built.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// No device could run this grid.
    #[error("kernel `{kernel}`: {fault}")]
    #[non_exhaustive]
    Grid {
        /// The kernel's name.
        kernel: String,
        /// What is wrong with the grid.
        fault: GridError,
    },
    /// The arguments do not fit the kernel.
    #[error("kernel `{kernel}`: {fault}")]
    #[non_exhaustive]
    Argument {
        /// The kernel's name.
        kernel: String,
        /// What is wrong, and with which argument.
        fault: ArgumentError,
    },
    /// The kernel needs more of something than this device has.
    #[error("kernel `{kernel}` needs {needed} {what}, and this device allows {limit}; {remedy}")]
    #[non_exhaustive]
    Limit {
        /// The kernel's name.
        kernel: String,
        /// What is counted.
        what: &'static str,
        /// The kernel's count.
        needed: u64,
        /// The device's limit.
        limit: u64,
        /// How to need less.
        remedy: &'static str,
    },
    /// The kernel needs a feature that this device lacks.
    #[error(
        "kernel `{kernel}` needs {feature}, which `{adapter}` lacks; do without, or use another device"
    )]
    #[non_exhaustive]
    MissingFeature {
        /// The kernel's name.
        kernel: String,
        /// The feature.
        feature: &'static str,
        /// The adapter's name.
        adapter: String,
    },
    /// wgpu or the driver rejected the kernel.
    #[error("kernel `{kernel}` did not compile for this device:\n{detail}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// The compiler's report.
        detail: String,
    },
    /// The number of values does not match a shape.
    #[error("the shape {shape} does not hold {len} elements; its sizes must multiply to that")]
    #[non_exhaustive]
    ShapeMismatch {
        /// The shape.
        shape: Shape,
        /// The number of values.
        len: usize,
    },
    /// A tensor would be larger than the device can bind.
    #[error(
        "a tensor of shape {shape} needs {bytes} bytes, and this device binds at most {limit}; \
         split it into several tensors"
    )]
    #[non_exhaustive]
    TensorTooLarge {
        /// The shape asked for.
        shape: Shape,
        /// Its size, or `u128::MAX` if even that overflows.
        bytes: u128,
        /// The most that one tensor can have.
        limit: u64,
    },
    /// An allocation failed.
    #[error(
        "there is no memory left for {bytes} more bytes; drop some tensors, or use smaller ones"
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the allocation.
        bytes: u64,
    },
    /// A tensor was read after the command that should have written it had failed.
    #[error(
        "{} holds no valid data until it is overwritten, because an earlier command failed: {cause}",
        name.as_ref().map_or("this tensor".to_owned(), |name| format!("the tensor passed as `{name}`"))
    )]
    #[non_exhaustive]
    Poisoned {
        /// The argument, if a launch was reading the tensor.
        name: Option<String>,
        /// The first failure.
        cause: Arc<Error>,
    },
    /// The device stopped working, and its tensors are gone.
    #[error("the device was lost ({detail}); open a new `Device`, and upload the data again")]
    #[non_exhaustive]
    DeviceLost {
        /// The cause.
        detail: String,
    },
    /// A pipeline was asked to read or write a tensor of another device.
    #[error("this tensor is on another device than the pipeline; use a pipeline of its own device")]
    OtherDevice,
    /// A pipeline was asked for with a depth of zero.
    #[error("a pipeline's depth is how many commands may be in flight, so it must be at least 1")]
    ZeroDepth,
}

const INSTALL_A_DRIVER: &str = if cfg!(target_os = "linux") {
    "Install your GPU's Vulkan driver and the Vulkan loader. With no GPU, install lavapipe: \
     `apt install mesa-vulkan-drivers libvulkan1` on Debian or Ubuntu, \
     `dnf install mesa-vulkan-drivers vulkan-loader` on Fedora, \
     `pacman -S vulkan-swrast` on Arch."
} else {
    "Install or update your GPU's driver, with Vulkan, Metal or DirectX 12."
};

// `main` and `unwrap` print errors with `Debug`, and should explain them too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
