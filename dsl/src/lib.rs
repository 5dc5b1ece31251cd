//! The kernel language of wgweave, with no GPU dependency. Use it through the `wgweave` crate.
//!
//! Data flows one way. The typed [`builder`] and the code that `#[kernel]` generates both drive
//! one tracer, which records the IR; the printer turns that into WGSL, which naga validates. The
//! result is a [`Kernel`].

// `lang` is written with the macros, whose code names the crate that users depend on.
extern crate self as wgweave;

pub mod builder;
mod error;
mod glue;
mod grid;
mod ir;
mod kernel;
pub mod lang;
mod trace;
mod wgsl;

pub use error::{BuildError, BuildErrorKind};
pub use grid::{Grid, GridError, GridSize};
pub use half::f16;
pub use kernel::{
    Binding, BindingKind, CpuCall, CpuCallError, CpuFunction, Feature, Kernel, Message,
};
pub use lang::host::{HostRunError, run_on_host};

/// What generated code and the runtime need. Not a public API: any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use crate::builder::capture::{Capture, tracer_for};
    pub use crate::glue::*;
    pub use crate::ir::{BinaryOp, Edge, TextureFormat, TextureType, Type, UnaryOp};
    pub use crate::kernel::layout::{
        BufferLayout, Layout, ParameterBlock, Placement, Slot as BindingSlot, TextureLayout,
    };
    pub use crate::kernel::messages::{self, Messages};
    pub use crate::kernel::on_cpu::Lent;
    pub use crate::lang::encoding::{bits_of, decode, encode, parameter_words};
    pub use crate::trace::{Callee, Passing, RangeShape, Tracer, Value};
    pub use crate::wgsl::Variant;

    /// For the CPU engine, and the estimate of a launch's cost.
    pub mod ir {
        pub use crate::ir::*;
    }
}
