//! What can be known about a module without running it. Each takes time in proportion to the
//! module's size, times the depth of its blocks at worst.
//!
//! - `effects`: what a node reads and writes, and whether it can move.
//! - `interval`, `floats`, `ranges`: the values that a number can have.
//! - `indices`: those that the ranges do not prove.
//! - `conditions`, `guards`: what a kernel's own comparisons prove.
//! - `evaluate`: a value, given some of its inputs.
//! - `loops`: how a loop's variables move, and whether it ends.
//! - `iteration`: the indices that a loop's iteration decides.
//! - `linear`: an index as a sum, which tells its alignment.
//! - `uniformity`: how values differ between invocations that run together.
//! - `matrices`: what a cooperative access reaches.
//! - `cost`: how much code there is, and how much work.

mod conditions;
pub mod cost;
mod effects;
mod evaluate;
mod floats;
pub mod guards;
mod indices;
mod interval;
pub(crate) mod iteration;
pub(crate) mod linear;
pub(crate) mod loops;
pub(crate) mod matrices;
mod ranges;
pub mod uniformity;

pub(crate) use conditions::for_each_implied;
pub use effects::{Effect, Effects};
pub(crate) use effects::{Writes, is_speculable, own_effect};
pub(crate) use evaluate::evaluate;
pub(crate) use indices::{are_indices_plain, unproved_indices};
pub use interval::Interval;
pub(crate) use ranges::{Ranges, walk_with_ranges};
