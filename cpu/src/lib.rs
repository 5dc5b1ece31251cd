//! The CPU engine of wgweave. Use it through `Device::cpu()` and `Device::checked()` of the
//! `wgweave` crate: nothing here but [`Finding`] and its parts is a public API.
//!
//! It interprets a *batch* of up to 1024 invocations in step, so each instruction is a loop over
//! vectors, and a barrier costs nothing. A batch is made of *chunks* of 16 *lanes*. A chunk is a
//! subgroup, and those that take no part in a branch are skipped. On x86-64, one instruction can be
//! machine code that does the work of many.
//!
//! - `code`: the instructions.
//! - `lower`: the IR, as instructions.
//! - `optimise`, `registers`: fewer of them, in less memory.
//! - `compile`: straight runs of them, as machine code for x86-64.
//! - `program`, `threads`: a launch, cut into batches and spread over the cores.
//! - `machine`: one thread's interpreter, and its checks.
//! - `math`: float functions that compile to vector instructions.
//! - `dense`: the inner loops of the operations that are plain Rust on the CPU.

mod code;
#[cfg(target_arch = "x86_64")]
mod compile;
mod dense;
mod lower;
mod machine;
mod math;
mod optimise;
mod program;
mod registers;
mod threads;

pub use machine::check::{Element, Finding, Invocation};

/// What the runtime and the operations need. Not a public API: any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use crate::code::{LANES, MAX_INVOCATIONS};
    pub use crate::lower::Refusal;
    pub use crate::machine::Simd;
    pub use crate::machine::check::Written;
    pub use crate::machine::run::{Buffer, Launch, Program};
    pub use crate::program::Mode;
    pub use crate::threads::{cores, on_threads, share_out};

    pub mod dense {
        pub use crate::dense::*;
    }

    /// Whether the compiler optimised this crate. Without Cargo, it is taken to have.
    pub const IS_OPTIMISED: bool = !matches!(option_env!("WGWEAVE_CPU_OPT_LEVEL"), Some(level) if matches!(level.as_bytes(), b"0"));
}
