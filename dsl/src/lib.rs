//! The kernel language of wgweave, with no GPU dependency. Use it through the `wgweave` crate.
//!
//! Data flows one way. The typed [`builder`] and the code that `#[kernel]` generates both drive
//! one tracer, which records the IR of `wgweave-ir`. The result is a [`Kernel`], which the printer
//! turns into WGSL: as written for a reader, and optimised for a device.

// `lang` is written with the macros, whose code names the crate that users depend on.
extern crate self as wgweave;

pub mod builder;
mod error;
mod glue;
mod grid;
mod host;
mod kernel;
pub mod lang;
mod trace;
mod wgsl;

pub use error::{BuildError, BuildErrorKind};
pub use grid::{Grid, GridError, GridSize};
pub use half::{bf16, f16};
pub use host::{HostRunError, run_on_host};
pub use kernel::{
    Binding, BindingKind, CpuCall, CpuCallError, CpuFunction, Feature, Kernel, Message, Target,
    WgslType,
};
pub use wgweave_ir::Stage;

/// What `#[vertex]` and `#[fragment]` functions are written with, and what they become.
pub mod graphics {
    pub use crate::kernel::render::RenderShader;
    pub use crate::lang::graphics::*;
}

/// What generated code and the runtime need. Not a public API: any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use wgweave_ir::{
        self as ir, BinaryOp, Edge, TextureFormat, TextureShape, TextureType, TooWide, Type,
        UnaryOp,
    };
    pub use wgweave_macros::nested_function;

    pub use crate::builder::capture::{Capture, tracer_for};
    pub use crate::glue::*;
    pub use crate::kernel::Identity;
    pub use crate::kernel::cache::{append_bits, cached_kernel, specialised_kernel};
    pub use crate::kernel::derivative::{Backward, record_rule, transfer_kernel};
    pub use crate::kernel::existing::{NotOnCpu, OnCpu};
    pub use crate::kernel::export::export;
    pub use crate::kernel::fit::Misfit;
    pub use crate::kernel::layout::{
        BufferLayout, Layout, Placement, Sampling, Slot as BindingSlot, TextureLayout,
    };
    pub use crate::kernel::messages::Messages;
    pub use crate::kernel::on_cpu::Lent;
    pub use crate::kernel::settings::{Setting, Settings};
    pub use crate::kernel::shader::{Prepared, Shader, Variant};
    pub use crate::lang::encoding::{
        Sink, Source, check_encodable, decode_into, encode, encode_into, from_plain_bytes,
        has_pointer_sized, parameter_words, plain_bytes, words_of_elements,
    };
    pub use crate::lang::placement::Placed;
    pub use crate::trace::{Callee, OwnOperator, Passing, RangeShape, Rate, Tracer, Value};
    pub use crate::wgsl::import::{Unimportable, storage_format};
    pub use crate::wgsl::{Driver, with_stack_for};
}
