//! The derivatives of a kernel, as other kernels. These passes are not the optimiser's, because
//! users snapshot their results.
//!
//! - `flatten`: a form with no calls and no jumps, from which both modes start.
//! - `order`, `activity`: which accesses can follow a write, and which values have a gradient.
//! - `types`, `arithmetic`, `term`: the type of a gradient, and arithmetic on it.
//! - `slopes`, `rules`, `given`: the derivative of one operation.
//! - `tangent`, `reverse`: the two modes.
//! - `transfer`: the kernels that add and convert whole gradients.

mod activity;
mod arithmetic;
mod flatten;
mod given;
mod guard;
mod order;
mod reverse;
mod rules;
mod slopes;
mod tangent;
mod term;
mod transfer;
mod types;

pub use activity::{Refusal, Request};
pub use order::is_repeatable;
pub use reverse::{Backward, Role, backward, log_words_per_invocation};
pub use tangent::tangent;
pub use transfer::transfer;
pub use types::{gradient_type, has_floats};

/// How deep the blocks of a kernel may be, once its early exits are branches.
pub const MAX_DEPTH: usize = flatten::MAX_DEPTH;
