//! The kinds of entry point, and what those of a render pipeline take and give.

use crate::{NodeId, ScalarType, Type};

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

/// The interface of a vertex or a fragment function.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Graphics {
    pub stage: Stage,
    /// An [`Op::Bound`](crate::Op::Bound) for each location, in order.
    pub inputs: Vec<NodeId>,
    /// The vertex buffers, whose attributes are those locations.
    pub streams: Vec<Stream>,
    /// What a vertex function gives a fragment function, as the user declared it.
    pub between: Option<Type>,
    /// What the body returns: its one output, or else a record of them.
    pub result: Type,
    pub outputs: Vec<Outlet>,
}

/// A vertex buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    pub name: String,
    pub element: Type,
    pub is_per_instance: bool,
    /// The offset of each in an element, and the type and count of its numbers.
    pub attributes: Vec<(usize, ScalarType, usize)>,
}

/// Where an output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outlet {
    Position,
    Depth,
    Location(usize),
}

/// What only a fragment function can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FragmentOp {
    Dpdx,
    Dpdy,
    Fwidth,
    /// The pixel is not drawn. The function goes on, since its neighbours may need its values.
    Discard,
}
