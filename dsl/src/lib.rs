//! The kernel language of wgweave, with no GPU dependency. Use it through the `wgweave` crate.
//!
//! Data flows one way. The typed [`builder`] and the code that `#[kernel]` generates both drive
//! one tracer, which records the IR; the printer turns that into WGSL, which naga validates. The
//! result is a [`Kernel`].

pub mod builder;
mod error;
mod grid;
mod ir;
mod kernel;
pub mod lang;
mod trace;
mod wgsl;

pub use error::{BuildError, BuildErrorKind};
pub use grid::{Grid, GridError, GridSize};
pub use half::f16;
pub use kernel::{Binding, BindingKind, Kernel};
pub use lang::host::{HostRunError, run_on_host};

/// What generated code and the runtime need. Not a public API: any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use crate::ir::{BinaryOp, Literal, UnaryOp};
    pub use crate::kernel::layout::{
        BufferLayout, Layout, ParameterBlock, Placement, Slot as BindingSlot,
    };
    pub use crate::trace::glue::{PlainFunction, Slot, generic_kernel};
    pub use crate::trace::{RangeShape, Tracer, Value};
}
