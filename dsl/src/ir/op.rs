//! What a node does.

use super::{
    AtomicOp, Barrier, BinaryOp, Block, Builtin, Literal, Method, NodeId, SubgroupOp, TextureOp,
    UnaryOp,
};

#[derive(Debug)]
pub enum Op {
    Constant(Literal),
    /// The value of the node's type whose bits are all zero.
    Zero,
    /// The scalar of a launch parameter that starts at this word of it.
    Parameter {
        argument: usize,
        word: usize,
    },
    /// The length of the buffer with this argument index.
    Length(usize),
    Builtin(Builtin),
    /// A function's parameter or a loop's counter.
    Bound,
    /// A function's parameter that stands for a variable of its caller.
    Pointer,
    /// A variable, or a pointer, as the argument for a pointer.
    Address(NodeId),

    /// The same value, never treated as a constant.
    Copy(NodeId),
    Unary(UnaryOp, NodeId),
    /// On scalars, vectors or matrices, as WGSL combines them.
    Binary(BinaryOp, NodeId, NodeId),
    /// Rust's `as`, to the node's type.
    Cast(NodeId),
    Method(Method, Vec<NodeId>),
    /// A value with these fields or elements.
    Compose(Vec<NodeId>),
    /// An array or vector of copies of one value.
    Repeat(NodeId),
    /// An element, or the field whose position is the constant `index`.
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
    Texture {
        op: TextureOp,
        argument: usize,
        operands: Vec<NodeId>,
    },

    Barrier(Barrier),
    Subgroup(SubgroupOp, Vec<NodeId>),
    /// Loads the cooperative matrix that starts at `place`, or stores `value` there. The tracer
    /// keeps every element in range.
    CooperativeAccess {
        place: Place,
        stride: NodeId,
        row_major: bool,
        value: Option<NodeId>,
    },
    /// `a * b + c`
    CooperativeMulAdd([NodeId; 3]),

    /// Sends the host a message: the invocation's global id, then the scalars of the site.
    Report {
        site: usize,
        operands: Vec<NodeId>,
    },
    /// Leaves the function after a failed assertion, unless the module is cooperative.
    Abort,
    /// Where Rust would panic, and the other nodes no longer show it. Only the checked device
    /// evaluates this.
    Check(Demand, [NodeId; 2]),

    /// Also `&&` and `||`, whose right side is an arm.
    If {
        condition: NodeId,
        then: Block,
        otherwise: Block,
    },
    For {
        label: Label,
        range: Range,
        body: Block,
    },
    /// The body can use the condition's nodes.
    While {
        label: Label,
        condition: Block,
        body: Block,
    },
    Loop {
        label: Label,
        body: Block,
    },
    /// Runs once. It has a label only if something breaks out of it.
    Block {
        label: Option<Label>,
        body: Block,
    },
    Break(Label),
    Continue(Label),
    Return(Option<NodeId>),
}

/// What must hold of the two operands of an [`Op::Check`].
#[derive(Clone, Debug)]
pub enum Demand {
    /// No component of the first is zero.
    Divisor,
    /// The first is an index of what has this name, and below the second.
    Index(String),
    /// The first is a bound of a slice of what has this name, and at most the second.
    Bound(String),
    /// Both are true: a cooperative matrix lies within what has this name, and is aligned.
    Matrix(String),
}

/// A loop or block that can be jumped out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub usize);

/// `start..end` or `start..=end`, then perhaps `.rev()`, then `.step_by(step)`.
#[derive(Debug)]
pub struct Range {
    pub counter: NodeId,
    pub start: NodeId,
    pub end: NodeId,
    /// Unsigned, and as wide as the counter.
    pub step: NodeId,
    pub inclusive: bool,
    pub reverse: bool,
}

/// Somewhere that can be read or written: a root, then fields and elements as in [`Op::Element`].
#[derive(Clone, Debug)]
pub struct Place {
    pub root: Root,
    pub indices: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// An [`Op::Variable`] or an [`Op::Pointer`].
    Variable(NodeId),
    /// The buffer or texture with this argument index.
    Buffer(usize),
    Shared(usize),
}

impl Op {
    pub fn is_leaf(&self) -> bool {
        use Op::*;
        matches!(self, Constant(_) | Zero | Parameter { .. } | Length(_) | Builtin(_))
            || matches!(self, Bound | Pointer | Address(_))
    }

    /// Several invocations do it together.
    pub fn is_collective(&self) -> bool {
        use Op::*;
        matches!(self, Barrier(_) | Subgroup(..) | CooperativeAccess { .. } | CooperativeMulAdd(_))
    }

    pub fn place(&self) -> Option<&Place> {
        use Op::*;
        match self {
            Load(place) | Store { place, .. } | Atomic { place, .. } => Some(place),
            CooperativeAccess { place, .. } => Some(place),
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
            | Atomic { operands, .. }
            | Texture { operands, .. }
            | Subgroup(_, operands)
            | Report { operands, .. } => operands.iter().copied().for_each(visit),
            CooperativeAccess { stride, value, .. } => {
                value.iter().chain([stride]).copied().for_each(visit);
            }
            Check(_, operands) => operands.iter().copied().for_each(visit),
            CooperativeMulAdd(operands) => operands.iter().copied().for_each(visit),
            For { range, .. } => [range.start, range.end, range.step].into_iter().for_each(visit),
            Constant(_) | Zero | Parameter { .. } | Length(_) | Builtin(_) => {}
            Bound | Pointer | Address(_) | Load(_) | Barrier(_) | Abort => {}
            While { .. } | Loop { .. } | Block { .. } | Break(_) | Continue(_) | Return(None) => {}
        }
    }

    /// The blocks directly inside this operation.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> {
        match self {
            Op::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Op::While { condition, body, .. } => [Some(condition), Some(body)],
            Op::For { body, .. } | Op::Loop { body, .. } | Op::Block { body, .. } => {
                [Some(body), None]
            }
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }
}
