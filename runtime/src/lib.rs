//! Write a GPU kernel as a Rust function, read the WGSL it becomes, and run it through wgpu or on
//! the CPU.
//!
//! ```
//! use wgweave::prelude::*;
//!
//! #[kernel(workgroup_size = 256)]
//! fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
//!     let i = global_id().x as usize;
//!     if i < y.len() {
//!         y[i] = scale(a, x[i]) + y[i];
//!     }
//! }
//!
//! #[function]
//! fn scale(a: f32, x: f32) -> f32 {
//!     a * x
//! }
//!
//! fn main() -> wgweave::Result<()> {
//!     let device = Device::auto()?;
//!     let x = device.tensor(&[1.0f32, 2.0, 3.0])?;
//!     let mut y = device.zeros::<f32>(3)?;
//!
//!     // Checked by rustc.
//!     saxpy::launch(&device, Grid::threads(3), 2.0, &x, &mut y)?;
//!
//!     // Bound by name, in any order, and checked before anything runs.
//!     let args = named! { "y" => &mut y, "x" => &x, "a" => 2.0f32 };
//!     device.execute_named(&saxpy::kernel(), Grid::threads(3), args)?;
//!
//!     assert_eq!(y.to_vec()?, [4.0, 8.0, 12.0]); // the only line that waits
//!     println!("{}", saxpy::kernel().wgsl());
//!     Ok(())
//! }
//! ```
//!
//! - Write kernels with [`#[kernel]`](macro@kernel) and the items of [`lang`], with the
//!   [`builder`], or in WGSL with [`Kernel::from_wgsl`].
//! - A [`Device`] makes [`Tensor`]s and launches kernels on them, in program order.
//! - An [`AsyncPipeline`] gives each command a [`Ticket`], and bounds the work in flight.
//! - A [`Sequence`] is recorded once, and evaluated many times.
//! - A [`Tape`] gives the [`gradient`] of any result, through your own kernels.
//! - [`Device::cpu`] needs no driver, [`Device::checked`] finds races, and [`select`] chooses between
//!   the CPU and the GPU.
//! - [`graphics`] has vertex and fragment functions, for your own render pipeline.
//! - A [`Profiler`] tells where the GPU's time goes.
//! - In a browser, open the device with [`Device::auto_async`], and await what you would wait for.
//!
//! The optional features `glam`, `ndarray` and `safetensors` add conversions to those crates' types
//! and files, and `static-dxc` a newer compiler for DirectX 12. Diagnostics go through `tracing`.

// This crate's own kernels name it as users do.
extern crate self as wgweave;

// From the bottom up. Each module uses only those before it, which `scripts/check-modules` checks.
mod platform;
mod shape;

mod error;

mod backend;

mod reports;

mod device;

mod command;

mod ticket;

mod tensor;

mod launch;

mod sequence;

pub mod gradient;
mod interop;
mod pipeline;
mod profile;

mod render;
pub mod select;

pub use backend::{
    ActivityKind, DeviceInfo, DeviceKind, DeviceLimits, DeviceStats, MemoryStats, ProfileRow,
};
pub use command::IndirectGrid;
pub use device::Device;
pub use error::{ArgumentError, Error, GradientError, Result, SequenceError};
pub use gradient::{Gradients, Tape};
#[cfg(feature = "safetensors")]
pub use interop::TensorFile;
pub use launch::{Arg, Args, LaunchGrid};
pub use pipeline::{AsyncPipeline, PipelineStats};
pub use profile::{Profile, Profiler};
pub use sequence::{Outputs, Recorder, Sequence};
pub use shape::Shape;
pub use tensor::{ForeignTexture, Mapped, Sampler, Tensor, Texture};
pub use ticket::Ticket;
/// The version of wgpu that [`Device::from_wgpu`] takes.
pub use wgpu;
pub use wgweave_dsl::{
    Binding, BindingKind, BuildError, BuildErrorKind, CpuCall, CpuCallError, CpuFunction, Feature,
    Grid, GridError, GridSize, HostRunError, Kernel, Message, Stage, Target, WgslType, bf16,
    builder, f16, lang, run_on_host,
};
pub use wgweave_macros::{function, kernel};

/// What [`Device::checked`] reports, in [`Error::Checked`].
pub mod check {
    pub use wgweave_cpu::{Element, Finding, Invocation};
}

/// Vertex and fragment functions, for a render pipeline of your own: `use wgweave::graphics::*;`
pub mod graphics {
    pub use wgweave_dsl::graphics::*;
    pub use wgweave_macros::{fragment, vertex};

    pub use crate::render::{RenderBindings, RenderLayout};
}

/// `#[function]`s as plain WGSL, with the functions, structs and constants that they use, for a shader
/// that you write by hand. It gives a `Result<String, BuildError>`.
///
/// ```
/// # use wgweave::prelude::*;
/// #[function]
/// fn square<T: Numeric>(x: T) -> T {
///     x * x
/// }
///
/// let library = wgweave::export_wgsl!(square::<f32>)?;
/// assert!(library.starts_with("fn square(x: f32) -> f32 {"));
/// # Ok::<(), wgweave::BuildError>(())
/// ```
///
/// The text goes first in a shader, since it may begin with an `enable`. List all that one shader
/// needs in one call, so that what they share is declared once.
#[macro_export]
macro_rules! export_wgsl {
    ($($function:ty),+ $(,)?) => {
        $crate::__private::export(::core::stringify!($($function),+), &[$(<$function>::__describe()),+])
    };
}

/// What most programs need: `use wgweave::prelude::*;`
pub mod prelude {
    pub use crate::builder::{KernelBuilder, expr};
    pub use crate::lang::{
        Atomic, Float, IVec2, IVec3, IVec4, Integer, KernelValue, Mat2, Mat3, Mat4, NdSlice,
        Numeric, Quat, SampledTexture, SampledTexture3d, Signed, StorageTexture, StorageTexture3d,
        UVec2, UVec3, UVec4, Vec2, Vec3, Vec4, Vector2, Vector3, Vector4, global_id, local_id,
        local_index, num_workgroups, storage_barrier, workgroup_array, workgroup_barrier,
        workgroup_id, workgroup_memory, workgroup_size,
    };
    pub use crate::{
        Args, AsyncPipeline, Device, Grid, IndirectGrid, Kernel, Sequence, Tape, Tensor, Texture,
        Ticket, bf16, f16, function, kernel, named,
    };
}

/// What generated code needs. Not a public API: any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use wgweave_dsl::__private::*;

    pub use crate::launch::{launch, value_arg};
    pub use crate::pipeline::submit;
    #[cfg(target_family = "wasm")]
    pub use crate::platform::block_with;
}
