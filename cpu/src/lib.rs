//! The CPU engine of wgweave. Use it through `Device::cpu()` and `Device::checked()` of the
//! `wgweave` crate: nothing here but [`Finding`] and its parts is a public API.
//!
//! It interprets a *batch* of up to 1024 invocations in step, so each instruction is a loop over
//! vectors, and a barrier costs nothing. A batch is made of *chunks* of 16 *lanes*. A chunk is a
//! subgroup, and those that take no part in a branch are skipped.
//!
//! - `code`: the instructions.
//! - `lower`: the IR, as instructions.
//! - `optimise`, `registers`: fewer of them, in less memory.
//! - `program`, `threads`: a launch, cut into batches and spread over the cores.
//! - `machine`: one thread's interpreter.
//! - `check`: what the checked device adds.

mod check;
mod code;
mod lower;
mod machine;
mod optimise;
mod program;
mod registers;
mod threads;

pub use check::{Element, Finding, Invocation};

/// What the runtime needs. Not a public API: any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use crate::check::Written;
    pub use crate::code::{LANES, MAX_INVOCATIONS};
    pub use crate::machine::Simd;
    pub use crate::program::{Buffer, Launch, Mode, Program, Refusal};
    pub use crate::threads::{cores, on_threads};
}
