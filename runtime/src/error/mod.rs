//! Everything that can go wrong at run time.
//!
//! - `argument`, `sequence`, `gradient`: the causes that have a type of their own.
//! - `suggest`: help with a misspelt name.
//! - `panics`: panics, as errors.

mod argument;
mod gradient;
mod panics;
mod sequence;
mod suggest;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use argument::ArgumentError;
pub use gradient::GradientError;
pub(crate) use panics::{catch_panic, run_callback};
pub use sequence::SequenceError;
pub(crate) use suggest::{advice, nearest};
use wgweave_dsl::__private::TooWide;

use crate::check::Finding;
use crate::platform::HOW_TO_GET_A_GPU;
use crate::{BuildError, Feature, GridError, Kernel, Message, Shape};

/// A `Result` whose error is wgweave's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that returns one has changed no tensor, or has left it poisoned.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// wgpu found no adapter.
    #[error("no GPU was found. {HOW_TO_GET_A_GPU}\n(wgpu reports: {detail})")]
    #[non_exhaustive]
    NoAdapter {
        /// wgpu's account of the search.
        detail: String,
    },
    /// No adapter is the one that was asked for.
    #[error("there is no adapter {wanted}; choose among {}", numbered(known))]
    #[non_exhaustive]
    UnknownAdapter {
        /// The number or name asked for.
        wanted: String,
        /// The adapters' names, in order.
        known: Vec<String>,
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
    /// A sequence was recorded or evaluated wrongly.
    #[error("sequence `{sequence}`: {fault}")]
    #[non_exhaustive]
    Sequence {
        /// The sequence's name.
        sequence: String,
        /// What is wrong.
        fault: SequenceError,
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
        "kernel `{kernel}` needs {feature}, which `{adapter}` lacks; {}", do_without(*feature)
    )]
    #[non_exhaustive]
    MissingFeature {
        /// The kernel's name.
        kernel: String,
        /// The feature.
        feature: Feature,
        /// The adapter's name.
        adapter: String,
    },
    /// An `assert!` or `panic!` failed in a kernel. Whatever reads its outputs gets this error,
    /// also through later kernels, until they are overwritten.
    #[error("kernel `{kernel}` failed {}: {first}", if *count == 1 { "once".to_owned() } else { format!("{count} times, first") })]
    #[non_exhaustive]
    Assertion {
        /// The kernel's name.
        kernel: String,
        /// The failure that was reported first.
        first: Message,
        /// How many there were in the launch.
        count: u32,
    },
    /// [`Device::checked`](crate::Device::checked) found a mistake. The launch stopped there, and
    /// its outputs are poisoned.
    #[error("kernel `{kernel}`: {finding}")]
    #[non_exhaustive]
    Checked {
        /// The kernel's name.
        kernel: String,
        /// The mistake.
        finding: Box<Finding>,
    },
    /// The CPU cannot run this kernel.
    #[error("kernel `{kernel}` cannot run on the CPU, since {}{detail}", uses.as_ref().map_or(String::new(), |it| format!("it uses {it}; ")))]
    #[non_exhaustive]
    NotOnCpu {
        /// The kernel's name.
        kernel: String,
        /// The cause, and the remedy.
        detail: &'static str,
        /// For a kernel from WGSL, what only a GPU has, and its line.
        uses: Option<String>,
    },
    /// The function of [`Kernel::with_cpu_function`] failed or panicked. Its outputs are poisoned.
    #[error("the CPU function of kernel `{kernel}` failed: {detail}")]
    #[non_exhaustive]
    CpuFunction {
        /// The kernel's name.
        kernel: String,
        /// Its error, or its panic's message.
        detail: String,
    },
    /// A wgpu buffer was asked of a device that has none.
    #[error(
        "this device runs on the CPU, and has no wgpu buffers; use `Device::gpu()`, or copy the elements"
    )]
    NotWgpu,
    /// An environment variable holds nothing that wgweave knows.
    #[error("the environment variable `{name}` is `{value}`; set it to {expected}, or unset it")]
    #[non_exhaustive]
    Environment {
        /// The variable.
        name: &'static str,
        /// What it holds.
        value: String,
        /// What it may hold.
        expected: &'static str,
    },
    /// An [`IndirectGrid`](crate::IndirectGrid) turned out too large, so nothing ran.
    #[error(
        "kernel `{kernel}` did not run, since {detail}; let each invocation loop over several elements"
    )]
    #[non_exhaustive]
    IndirectGrid {
        /// The kernel's name.
        kernel: String,
        /// The grid and the limit.
        detail: String,
    },
    /// The driver ended a loop before its time. Whatever reads the launch's outputs gets this error.
    #[error(
        "kernel `{kernel}` ran too many loop iterations for {adapter}, which cuts loops short after \
         about 65,000 in all; use `Device::cpu()` or a GPU, or spread the work over more invocations"
    )]
    #[non_exhaustive]
    LoopCutShort {
        /// The kernel's name.
        kernel: String,
        /// The adapter and its driver.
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
    /// A reshape cannot tell what [`Shape::INFER`] stands for.
    #[error("no size of the shape {shape} can be inferred from {len} elements; {rule}")]
    #[non_exhaustive]
    NotInferable {
        /// The shape that was asked for.
        shape: Shape,
        /// The number of elements.
        len: usize,
        /// What the shape must be.
        rule: &'static str,
    },
    /// An axis is out of range.
    #[error("axis {axis} is out of range for the shape {shape}; choose from -{choices} to {}", choices - 1)]
    #[non_exhaustive]
    Axis {
        /// The tensor's shape.
        shape: Shape,
        /// The axis asked for.
        axis: isize,
        /// How many there are to choose from.
        choices: usize,
    },
    /// [`Tensor::item`](crate::Tensor::item) was called on a tensor of several elements, or of none.
    #[error(
        "`item` needs exactly one element, and this tensor has the shape {shape}; use `to_vec`"
    )]
    #[non_exhaustive]
    NotOneElement {
        /// The tensor's shape.
        shape: Shape,
    },
    /// A view, or a read or write of a part, reaches outside its tensor.
    #[error(
        "the range {start}..{end} is not within this tensor's 0..{len}; keep it inside, with its start first"
    )]
    #[non_exhaustive]
    OutOfRange {
        /// The first position asked for.
        start: u128,
        /// The one after the last.
        end: u128,
        /// How many there are.
        len: usize,
    },
    /// A tensor does not fit the type of array that was asked for.
    #[error("this tensor has the shape {shape}, and the array {detail}")]
    #[non_exhaustive]
    ArrayShape {
        /// The tensor's shape.
        shape: Shape,
        /// Why it does not fit.
        detail: String,
    },
    /// A wgpu buffer cannot be a tensor.
    #[error("this wgpu buffer cannot be a tensor: {detail}")]
    #[non_exhaustive]
    ForeignBuffer {
        /// The cause.
        detail: String,
    },
    /// A wgpu texture cannot be used as it was asked to be.
    #[error("this wgpu texture cannot be used: {detail}")]
    #[non_exhaustive]
    ForeignTexture {
        /// The cause.
        detail: String,
    },
    /// A file could not be read, understood or written.
    #[error("`{}` {detail}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// The cause.
        detail: String,
    },
    /// A tensor could not be loaded from a file, or put in one.
    #[error("tensor `{name}`{} {detail}", path.as_ref().map(|it| format!(" of `{}`", it.display())).unwrap_or_default())]
    #[non_exhaustive]
    StoredTensor {
        /// The file, if it was read from one.
        path: Option<PathBuf>,
        /// The tensor's name.
        name: String,
        /// The cause.
        detail: String,
    },
    /// A tensor would be larger than the device can bind.
    #[error(
        "a tensor of shape {shape} needs {bytes} bytes, and this device binds at most {limit}; {remedy}"
    )]
    #[non_exhaustive]
    TensorTooLarge {
        /// The shape asked for.
        shape: Shape,
        /// Its size, or `u128::MAX` if even that overflows.
        bytes: u128,
        /// The most that one tensor can have.
        limit: u64,
        /// How to do with smaller ones.
        remedy: &'static str,
    },
    /// A texture would be empty, or larger than the device allows.
    #[error("a texture cannot be {}×{}{}; each side is from 1 to {limit}, with at most {max_bytes} bytes in all", size[0], size[1], depth.map_or(String::new(), |it| format!("×{it}")))]
    #[non_exhaustive]
    TextureSize {
        /// The width and height asked for.
        size: [u32; 2],
        /// The depth or the number of layers, if it has a third axis.
        depth: Option<u32>,
        /// The longest side.
        limit: u32,
        /// The most that one texture can hold.
        max_bytes: u64,
    },
    /// A `usize` among the values for a tensor needs more than 32 bits.
    #[error("{0} does not fit in a tensor's `usize`, which is 32 bits wide; use `u64`")]
    UsizeTooLarge(u64),
    /// An `isize` among the values for a tensor needs more than 32 bits.
    #[error("{0} does not fit in a tensor's `isize`, which is 32 bits wide; use `i64`")]
    IsizeTooLarge(i64),
    /// A tensor's bytes are not a whole number of another type's elements, or do not start where
    /// one could.
    #[error(
        "{bytes} bytes at offset {offset} cannot be seen as a tensor of `{element}`, whose elements \
         take {stride}; make the size a multiple of that, and copy a view that starts elsewhere"
    )]
    #[non_exhaustive]
    Reinterpret {
        /// The type that was asked for.
        element: String,
        /// The bytes from one of its elements to the next.
        stride: usize,
        /// The tensor's size.
        bytes: u64,
        /// Where it starts in the tensor that it is a view of.
        offset: u64,
    },
    /// An element of a tensor holds an enum that is none of its variants.
    #[error(
        "element {index} of this tensor is no valid `{element}`, since an enum in it holds none of \
         its variants; a new tensor holds zeros, so give each enum a variant that is 0"
    )]
    #[non_exhaustive]
    InvalidElement {
        /// The element's position.
        index: usize,
        /// Its type.
        element: String,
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
    /// A wait gave up.
    #[error(
        "the command had not finished after {waited:?}; it goes on, and its ticket can be waited for again"
    )]
    #[non_exhaustive]
    Timeout {
        /// The timeout.
        waited: Duration,
    },
    /// The call would have to wait for a browser's GPU, which answers only once it has returned.
    /// Nothing has changed.
    #[error("{call} would have to block, which a browser does not allow; use {twin}")]
    #[non_exhaustive]
    WouldBlock {
        /// The call.
        call: &'static str,
        /// What does the same without blocking.
        twin: &'static str,
    },
    /// A closure that was passed to wgweave panicked. The device is unharmed.
    #[error("your callback panicked: {message}")]
    #[non_exhaustive]
    Panicked {
        /// The panic's message.
        message: String,
    },
    /// The device has no clock to profile with.
    #[error(
        "`{adapter}` has no timestamps, so it cannot be profiled; if the wgpu device is your own, request `TIMESTAMP_QUERY`"
    )]
    #[non_exhaustive]
    NoTimestamps {
        /// The adapter's name.
        adapter: String,
    },
    /// A second profiler was asked for.
    #[error("this device is already being profiled; finish or drop that profiler first")]
    AlreadyProfiling,
    /// A pipeline was given a tensor or a sequence of another device.
    #[error(
        "this tensor or sequence is on another device than the pipeline; use a pipeline of its own device"
    )]
    OtherDevice,
    /// Two tensors of different devices were to be swapped.
    #[error("tensors of two devices cannot be swapped; bring them together with `copy_to`")]
    SwapBetweenDevices,
    /// A pipeline was asked for with a depth of zero.
    #[error("a pipeline's depth is how many commands may be in flight, so it must be at least 1")]
    ZeroDepth,
    /// Another crate's error, on its way out of a closure such as that of
    /// [`Device::record`](crate::Device::record).
    #[error(transparent)]
    External(Arc<dyn std::error::Error + Send + Sync>),
    /// A tape could not give a gradient, or a check found a wrong one.
    #[error(transparent)]
    Gradient(GradientError),
}

// From this size on, clippy warns users about each function that returns one.
const _: () = assert!(size_of::<Error>() < 128);

impl Error {
    /// [`Error::Limit`], unless what the kernel needs is within the limit.
    pub(crate) fn within(
        kernel: &Kernel,
        needed: u64,
        what: &'static str,
        limit: u64,
        remedy: &'static str,
    ) -> Result<()> {
        match needed <= limit {
            true => Ok(()),
            false => {
                Err(Self::Limit { kernel: kernel.name().to_owned(), what, needed, limit, remedy })
            }
        }
    }

    /// [`Error::WouldBlock`], unless the platform lets calls block.
    pub(crate) fn unless_blocking(call: &'static str, twin: &'static str) -> Result<()> {
        if crate::platform::can_block() { Ok(()) } else { Err(Self::WouldBlock { call, twin }) }
    }

    pub(crate) fn too_large(shape: Shape, bytes: u128, limit: u64) -> Self {
        Self::TensorTooLarge { shape, bytes, limit, remedy: "split it into several tensors" }
    }

    pub(crate) fn too_wide(value: TooWide) -> Self {
        match value {
            TooWide::Usize(value) => Self::UsizeTooLarge(value),
            TooWide::Isize(value) => Self::IsizeTooLarge(value),
        }
    }

    pub(crate) fn file(path: &Path, detail: String) -> Self {
        Self::File { path: path.to_owned(), detail }
    }
}

fn numbered(names: &[String]) -> String {
    let names = names.iter().enumerate().map(|(index, name)| format!("{index} (`{name}`)"));
    names.collect::<Vec<_>>().join(", ")
}

fn do_without(feature: Feature) -> &'static str {
    match feature {
        Feature::F64 => {
            "use `f32`, and note that a float literal which nothing gives a type is an `f64`"
        }
        Feature::SampleF32 => "use `load`, or a texture of `Rgba16Float`",
        Feature::ReadWriteTextures => {
            "read one texture and write another, or use `R32Float` or `R32Uint`"
        }
        Feature::AtomicInt64 => "use 32-bit atomics, or another device",
        _ => "do without, or use another device",
    }
}

// `main` and `unwrap` print errors with `Debug`, and should explain them too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
