//! What generated code needs besides the tracer's operations.
//!
//! - `slot`: carries a type that rustc inferred out of code that never runs.
//! - `calls`: finds what a call means, or says why kernels cannot make it.
//! - `operands`: which types have operators, and which can be named.
//! - `host_data`: what can be passed by name.

mod calls;
mod host_data;
mod operands;
mod slot;

pub use calls::*;
pub use host_data::{HostData, HostSlice};
pub use operands::*;
pub use slot::*;
