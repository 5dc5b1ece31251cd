//! What the checked device needs to know of the lines that it watches.

use std::panic::Location;

use wgweave_ir::{Precondition, Type};

use super::layout::Packing;

/// A line of the kernel that is checked.
pub struct Site {
    pub location: &'static Location<'static>,
    pub wgsl_line: Option<u32>,
    pub subject: Subject,
}

pub enum Subject {
    /// A barrier or a loop.
    Line,
    Precondition(Precondition),
    Access(Watched),
}

/// An access to a buffer, or to a variable in workgroup memory.
pub struct Watched {
    pub name: String,
    pub ty: Type,
    pub packing: Packing,
    /// The bytes from the start of its memory.
    pub start: u32,
    pub reads: bool,
    pub writes: bool,
    pub is_atomic: bool,
    /// The user sees no index before its one element.
    pub is_single: bool,
    /// It is workgroup memory that the kernel may expect to hold zeros.
    pub is_zeroed: bool,
}
