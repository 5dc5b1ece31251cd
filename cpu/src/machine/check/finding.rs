//! What the checked device reports.

use std::fmt;
use std::panic::Location;

/// A mistake that the checked device found in a kernel. It displays as a report, with a remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finding {
    /// Two invocations use one element, at least one writes it, and no barrier orders them.
    #[non_exhaustive]
    Race {
        /// What they use.
        element: Element,
        /// The access that ran first here. On a GPU either may.
        first: Invocation,
        /// Whether it writes.
        first_writes: bool,
        /// The other access.
        second: Invocation,
        /// Whether it writes.
        second_writes: bool,
    },
    /// An index, or a texture's coordinate, is out of range.
    #[non_exhaustive]
    OutOfRange {
        /// The buffer, array or texture. For a slice, what it is a part of.
        name: String,
        /// The index.
        index: u32,
        /// The length that it must be below.
        len: u32,
        /// Where, and who.
        at: Invocation,
    },
    /// `&x[start..end]` ends after `x` does, or before it starts.
    #[non_exhaustive]
    SliceOutOfRange {
        /// The buffer or array.
        name: String,
        /// The start or the end.
        bound: u32,
        /// The most that it may be.
        limit: u32,
        /// Where, and who.
        at: Invocation,
    },
    /// A cooperative matrix is out of range, or misaligned.
    #[non_exhaustive]
    MatrixOutOfRange {
        /// The buffer or array.
        name: String,
        /// Where, and who.
        at: Invocation,
    },
    /// An integer is divided by zero.
    #[non_exhaustive]
    DivisionByZero {
        /// Where, and who.
        at: Invocation,
    },
    /// Only some of a workgroup reach a barrier.
    #[non_exhaustive]
    DivergentBarrier {
        /// One that does.
        reached: Invocation,
        /// One that does not.
        missed: Invocation,
    },
    /// Workgroup memory, or a tensor from `Device::uninit`, is read where nothing wrote it.
    #[non_exhaustive]
    Uninitialised {
        /// What is read.
        element: Element,
        /// Where, and who.
        at: Invocation,
    },
    /// Loops have run more iterations than the device allows.
    #[non_exhaustive]
    StepBudget {
        /// The iterations allowed.
        budget: u64,
        /// The loop that has made the most, and an invocation in it.
        at: Invocation,
    },
    /// One of the indices into an `NdSlice` is past its axis.
    #[non_exhaustive]
    AxisOutOfRange {
        /// The buffer.
        name: String,
        /// The axis, where 0 is the outermost.
        axis: usize,
        /// The index along it.
        index: u32,
        /// The size of the axis.
        len: u32,
        /// Where, and who.
        at: Invocation,
    },
    /// `copy_from_slice` is given a slice of another length.
    #[non_exhaustive]
    LengthMismatch {
        /// The buffer or array that is written.
        name: String,
        /// The length of the slice that is written.
        len: u32,
        /// The length of the slice that is read.
        source_len: u32,
        /// Where, and who.
        at: Invocation,
    },
}

/// One invocation, at one line of its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invocation {
    /// The file, line and column. For a kernel from WGSL, those of the call that made it.
    pub location: &'static Location<'static>,
    /// For a kernel from WGSL, the line of that text, counted from 1.
    pub wgsl_line: Option<u32>,
    /// Its `global_id()`.
    pub global_id: [u32; 3],
    /// Its `workgroup_id()`.
    pub workgroup_id: [u32; 3],
    /// Its `local_id()`.
    pub local_id: [u32; 3],
}

/// One number in memory. It displays as Rust, such as `particles[7].position.x`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    pub(super) name: String,
    pub(super) index: u32,
    pub(super) path: String,
    pub(super) is_workgroup_memory: bool,
}

impl Element {
    /// The name of its buffer, or of its variable in workgroup memory.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its outermost index. A texture's pixels are counted row by row.
    pub fn index(&self) -> u32 {
        self.index
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [global, group] = [self.global_id, self.workgroup_id].map(<(u32, u32, u32)>::from);
        write!(f, "invocation {global:?} of workgroup {group:?}, at ")?;
        match self.wgsl_line {
            Some(line) => write!(f, "line {line} of the WGSL"),
            None => self.location.fmt(f),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const TEST_IT: &str =
            "compare it with the length first; `Grid::threads` rounds up to whole workgroups";
        let remedy = match self {
            Self::Race { element, first, first_writes, second, second_writes } => {
                let verb = |writes: &bool| if *writes { "written" } else { "read" };
                write!(f, "a data race on `{element}`\n  {} by {first}", verb(first_writes))?;
                write!(f, "\n  {} by {second}", verb(second_writes))?;
                let is_wgsl = first.wgsl_line.is_some();
                let is_one_write = (first.location, first.wgsl_line)
                    == (second.location, second.wgsl_line)
                    && *first_writes
                    && *second_writes;
                match (first.workgroup_id == second.workgroup_id, element.is_workgroup_memory) {
                    _ if is_one_write && is_wgsl => {
                        "give each invocation an element of its own, or use an `atomic`"
                    }
                    _ if is_one_write => {
                        "give each invocation an element of its own, or use an `Atomic`"
                    }
                    (true, true) if is_wgsl => "put a `workgroupBarrier()` between the two",
                    (true, false) if is_wgsl => {
                        "put a `storageBarrier()` between the two, or for a texture a `textureBarrier()`"
                    }
                    (true, true) => "put a `workgroup_barrier()` between the two",
                    (true, false) => "put a `storage_barrier()` between the two",
                    (false, _) => {
                        "nothing orders workgroups, so write to another buffer, or launch twice"
                    }
                }
            }
            Self::OutOfRange { name, index, len, at } => {
                write!(
                    f,
                    "the index {index} is out of range for `{name}`, whose length is {len}\n  in {at}"
                )?;
                TEST_IT
            }
            Self::AxisOutOfRange { name, axis, index, len, at } => {
                write!(
                    f,
                    "the index {index} is out of range for axis {axis} of `{name}`, whose size is {len}\n  in {at}"
                )?;
                "compare it with `shape()` first; the first index is that of the outermost axis"
            }
            Self::LengthMismatch { name, len, source_len, at } => {
                write!(
                    f,
                    "a slice of {source_len} elements is copied to one of {len}, in `{name}`\n  in {at}"
                )?;
                "cut both to the same length"
            }
            Self::SliceOutOfRange { name, bound, limit, at } => {
                write!(
                    f,
                    "a slice of `{name}` has the bound {bound}, where at most {limit} fits\n  in {at}"
                )?;
                TEST_IT
            }
            Self::MatrixOutOfRange { name, at } => {
                write!(f, "a cooperative matrix does not fit `{name}`\n  in {at}")?;
                "keep its last row inside, with an offset and a stride that are multiples of 16 bytes"
            }
            Self::DivisionByZero { at } => {
                write!(f, "a division by zero\n  in {at}")?;
                "test the divisor first, or use `checked_div`"
            }
            Self::DivergentBarrier { reached, missed } => {
                write!(f, "a barrier that not all of a workgroup reaches\n  reached by {reached}")?;
                write!(
                    f,
                    "\n  missed by invocation {:?}",
                    <(u32, u32, u32)>::from(missed.global_id)
                )?;
                "move it out of the branch or loop, and before any early `return`"
            }
            Self::Uninitialised { element, at } => {
                write!(f, "a read of `{element}`, which nothing has written\n  by {at}")?;
                match element.is_workgroup_memory {
                    true => "write it first, with a `workgroup_barrier()` between",
                    false => "write it first, or make the tensor with `Device::zeros`",
                }
            }
            Self::StepBudget { budget, at } => {
                write!(f, "a loop is still running after {budget} iterations\n  in {at}")?;
                "make it end, or raise the budget with `WGWEAVE_STEP_BUDGET`"
            }
        };
        write!(f, "\n  help: {remedy}")
    }
}
