//! What generated code needs besides the tracer's operations.
//!
//! - `slot`: carries a type that rustc inferred out of code that never runs.
//! - `calls`, `methods`: find what a call means, or say why kernels cannot make it.
//! - `operators`: the same, for an operator.
//! - `operands`: which types can be named.
//! - `host_data`: what can be passed by name.

mod calls;
mod host_data;
mod methods;
mod operands;
mod operators;
mod slot;

pub use calls::*;
pub use host_data::{HostData, HostSlice, OfSlice};
pub use methods::*;
pub use operands::*;
pub use operators::*;
pub use slot::*;
