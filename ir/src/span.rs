//! Where a node comes from.

use std::fmt;
use std::panic::Location;

/// A place in the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Span {
    Rust(&'static Location<'static>),
    /// Both count from 1.
    Wgsl {
        line: u32,
        column: u32,
    },
}

impl Span {
    pub fn in_rust(self) -> Option<&'static Location<'static>> {
        match self {
            Self::Rust(location) => Some(location),
            Self::Wgsl { .. } => None,
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rust(location) => location.fmt(f),
            Self::Wgsl { line, column } => write!(f, "line {line}, column {column} of the WGSL"),
        }
    }
}
