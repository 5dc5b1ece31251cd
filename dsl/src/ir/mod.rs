//! The typed, structured form of a kernel, as plain data.
//!
//! A [`Block`] lists nodes in the order in which Rust would evaluate them, and each node is
//! evaluated once, at its position. Leaves (see [`Op::is_leaf`]) are in no block, and usable
//! anywhere in their function.
//!
//! - `literal`: constants, and arithmetic on them.
//! - `method`: the numeric methods and their signatures.
//! - `bounds`: which writes are in range, and which buffers a kernel overwrites.

pub(crate) mod bounds;
mod literal;
mod method;
mod operators;
mod types;

use std::ops::Index;
use std::panic::Location;

pub use literal::Literal;
pub(crate) use method::Method;
pub(crate) use operators::{AtomicOp, Barrier, Builtin};
pub use operators::{BinaryOp, UnaryOp};
pub use types::{ScalarType, Type};

/// A whole kernel.
#[derive(Debug)]
pub(crate) struct Module {
    pub name: String,
    pub workgroup_size: [u32; 3],
    pub location: &'static Location<'static>,
    /// Buffers and parameters, in the order declared.
    pub arguments: Vec<Argument>,
    pub shared: Vec<Shared>,
    /// Callees come before their callers.
    pub functions: Vec<Function>,
    pub body: Block,
    pub nodes: Vec<Node>,
}

#[derive(Debug)]
pub(crate) struct Argument {
    pub name: String,
    /// A slice for a buffer, a scalar for a parameter.
    pub ty: Type,
    pub writable: bool,
}

/// A variable in workgroup memory.
#[derive(Debug)]
pub(crate) struct Shared {
    pub name: String,
    pub ty: Type,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: String,
    pub parameters: Vec<NodeId>,
    pub result: Type,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub ty: Type,
    /// The user's name for the value or variable.
    pub name: Option<String>,
    pub location: &'static Location<'static>,
}

#[derive(Debug, Default)]
pub(crate) struct Block {
    pub nodes: Vec<NodeId>,
    /// The value of an `if` arm or a loop condition.
    pub result: Option<NodeId>,
    /// Control never reaches the end.
    pub diverges: bool,
}

#[derive(Debug)]
pub(crate) enum Op {
    Constant(Literal),
    /// The launch parameter with this argument index.
    Parameter(usize),
    /// The length of the buffer with this argument index.
    Length(usize),
    Builtin(Builtin),
    /// A function's parameter or a loop's counter.
    Bound,

    /// The same value, never treated as a constant.
    Copy(NodeId),
    Unary(UnaryOp, NodeId),
    Binary(BinaryOp, NodeId, NodeId),
    /// Rust's `as`, to the node's type.
    Cast(NodeId),
    Method(Method, Vec<NodeId>),
    /// An array or vector of these values.
    Compose(Vec<NodeId>),
    /// An array of copies of one value.
    Repeat(NodeId),
    Element {
        base: NodeId,
        index: NodeId,
    },
    Call {
        function: usize,
        arguments: Vec<NodeId>,
    },

    /// Declares a mutable local with this first value.
    Variable(NodeId),
    Load(Place),
    /// `place = value`, or `place op= value`.
    Store {
        place: Place,
        op: Option<BinaryOp>,
        value: NodeId,
    },
    Atomic {
        op: AtomicOp,
        place: Place,
        operands: Vec<NodeId>,
    },
    Barrier(Barrier),

    /// Also `&&` and `||`, whose right side is an arm.
    If {
        condition: NodeId,
        then: Block,
        otherwise: Block,
    },
    For {
        range: Range,
        body: Block,
    },
    While {
        condition: Block,
        body: Block,
    },
    Loop(Block),
    Break,
    Continue,
    Return(Option<NodeId>),
}

/// `start..end` or `start..=end`, then perhaps `.rev()`, then `.step_by(step)`.
#[derive(Debug)]
pub(crate) struct Range {
    pub counter: NodeId,
    pub start: NodeId,
    pub end: NodeId,
    pub step: NodeId,
    pub inclusive: bool,
    pub reverse: bool,
}

/// Somewhere that can be read or written: a root, indexed zero or more times.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub root: Root,
    pub indices: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    Variable(NodeId),
    /// The buffer with this argument index.
    Buffer(usize),
    Shared(usize),
}

impl Op {
    pub fn is_leaf(&self) -> bool {
        use Op::*;
        matches!(self, Constant(_) | Parameter(_) | Length(_) | Builtin(_) | Bound)
    }

    pub fn place(&self) -> Option<&Place> {
        match self {
            Op::Load(place) | Op::Store { place, .. } | Op::Atomic { place, .. } => Some(place),
            _ => None,
        }
    }

    /// Visits the values that this operation uses, apart from those used inside its blocks.
    pub fn for_each_operand(&self, mut visit: impl FnMut(NodeId)) {
        use Op::*;
        if let Some(place) = self.place() {
            place.indices.iter().copied().for_each(&mut visit);
        }
        match self {
            Copy(value) | Unary(_, value) | Cast(value) | Repeat(value) | Variable(value) => {
                visit(*value);
            }
            Store { value, .. } | If { condition: value, .. } | Return(Some(value)) => {
                visit(*value);
            }
            Binary(_, first, second) | Element { base: first, index: second } => {
                [*first, *second].into_iter().for_each(visit);
            }
            Method(_, operands)
            | Compose(operands)
            | Call { arguments: operands, .. }
            | Atomic { operands, .. } => operands.iter().copied().for_each(visit),
            For { range, .. } => [range.start, range.end, range.step].into_iter().for_each(visit),
            Constant(_) | Parameter(_) | Length(_) | Builtin(_) | Bound | Load(_) | Barrier(_) => {}
            While { .. } | Loop(_) | Break | Continue | Return(None) => {}
        }
    }

    /// The blocks directly inside this operation.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> {
        match self {
            Op::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Op::While { condition, body } => [Some(condition), Some(body)],
            Op::For { body, .. } | Op::Loop(body) => [Some(body), None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

impl Index<NodeId> for Module {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Module {
    pub fn constant(&self, id: NodeId) -> Option<Literal> {
        match self[id].op {
            Op::Constant(literal) => Some(literal),
            _ => None,
        }
    }

    pub fn root_type(&self, root: Root) -> &Type {
        match root {
            Root::Variable(id) => &self[id].ty,
            Root::Buffer(index) => &self.arguments[index].ty,
            Root::Shared(index) => &self.shared[index].ty,
        }
    }

    /// Looks through copies, and casts between `u32` and `usize`.
    pub fn origin(&self, mut id: NodeId) -> NodeId {
        loop {
            match (&self[id].op, self.through_free_cast(id)) {
                (&Op::Copy(inner), _) | (_, Some(inner)) => id = inner,
                _ => return id,
            }
        }
    }

    /// The value of an integer constant, also behind a `let`, where naga's checks still see it.
    pub fn known_integer(&self, id: NodeId) -> Option<i64> {
        self.constant(self.origin(id))?.integer()
    }

    /// The operand of a cast that changes no bits, such as `u32` to `usize`.
    pub fn through_free_cast(&self, id: NodeId) -> Option<NodeId> {
        let Op::Cast(operand) = self[id].op else { return None };
        let (from, to) = (self[operand].ty.scalar()?, self[id].ty.scalar()?);
        (from.wgsl() == to.wgsl()).then_some(operand)
    }
}
