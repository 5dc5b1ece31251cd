//! Compiles straight runs of instructions over lanes to machine code, for AVX2 and AVX-512.
//!
//! Such a run is a *region*. It becomes one step of the interpreter: a loop over the active chunks
//! that keeps its values in vector registers. Branches, what is the same for a whole chunk, and
//! whatever is rare stay with the interpreter, whose cost a batch's chunks share.
//!
//! - `rotate`, `regions`: which instructions go together.
//! - `nodes`, `graph`, `translate`, `floats`, `integers`: a region, as operations that x86 has.
//! - `allocate`, `emit`, `operations`, `registers`, `assembler`: those, as machine code.
//! - `memory`, `fields`, `sites`, `detours`: its loads and stores, and their bounds.

mod allocate;
mod assembler;
mod detours;
mod emit;
mod fields;
mod floats;
mod graph;
mod integers;
mod memory;
mod nodes;
mod operations;
mod regions;
mod registers;
mod rotate;
mod sites;
#[cfg(test)]
mod tests;
mod translate;

use crate::code::Code;
use crate::lower::Needs;
use crate::machine::executable::Executable;
use crate::machine::native::Native;
use crate::machine::{Linked, Placement, Simd};

/// `None` if the interpreter must run all of it.
pub fn compile(code: &Code, needs: &Needs, invocations: usize, simd: Simd) -> Option<Linked> {
    let width = simd.compiled_lanes().filter(|_| Executable::is_allowed())?;
    let (code, regions) = regions::split(rotate::rotate_loops(code));
    if regions.is_empty() {
        return None;
    }
    let placement = Placement::new(&code, needs, invocations)?;
    let assembly = emit::assemble(&regions, &placement, width);
    // SAFETY: `assemble` made it for this placement, which the steps below get too, and for vectors
    // that `simd` has detected.
    let native = unsafe { Native::new(assembly) }?;
    Some(Linked::new(&code, needs, &placement, simd, false).with_native(native))
}
