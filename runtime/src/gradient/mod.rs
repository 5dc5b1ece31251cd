//! Gradients across launches: the [`Tape`], a [`Rule`] for an operation of your own, and a
//! [`GradientCheck`] for your tests. [`Kernel::backward`](crate::Kernel::backward) and
//! [`Kernel::tangent`](crate::Kernel::tangent) give the derivatives of one kernel.

// - `ranges`, `memory`: parts of a tensor, and commands on memory of the tape's own.
// - `tracker`: a tensor that a tape follows, and keeps the old values of.
// - `template`, `log`, `segment`: launches that run again, for a gradient or to recompute a tensor.
// - `twins`: the gradients of tensors, during a backward pass.
// - `entry`, `history`, `launches`: what a tape records.
// - `tape`, `gradients`, `rule`, `check`: what users call.

mod check;
mod entry;
mod gradients;
mod history;
mod launches;
mod log;
mod memory;
mod ranges;
mod rule;
mod segment;
mod tape;
mod template;
mod tracker;
mod twins;

pub use check::GradientCheck;
pub use gradients::Gradients;
pub use rule::{Input, Kept, Pass, Rule};
pub use tape::Tape;
