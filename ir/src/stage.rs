//! The kinds of entry point.

/// What an entry point is run for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Each invocation of a grid.
    Compute,
    /// Each vertex of a draw.
    Vertex,
    /// Each pixel that a triangle covers.
    Fragment,
}
