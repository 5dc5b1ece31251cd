//! From the IR to WGSL, and back. This depends on the IR alone.
//!
//! - `driver`: what a device has, and what its driver is known to get right.
//! - `legalise`: rewrites what WGSL, or a driver, would refuse or get wrong.
//! - `saturation`: where a driver may merge `min` and `max`, which changes them.
//! - `print`: the text.
//! - `validate`: naga's verdict on it.
//! - `write`: the text of one of naga's modules.
//! - `import`: existing WGSL, as IR.

mod driver;
pub(crate) mod import;
mod legalise;
mod print;
mod saturation;
mod validate;
mod write;

pub use driver::Driver;
pub(crate) use legalise::legalise;
pub(crate) use print::{MAX_BRACES, Printed, Style, print};
pub use validate::with_stack_for;
pub(crate) use validate::{brace_depth, validate, without_subgroups_directive};
pub(crate) use write::write;
