//! What a node does.

use smallvec::SmallVec;

use crate::{
    AtomicOp, Barrier, BinaryOp, Block, Builtin, FragmentOp, Intrinsic, Literal, Method, NodeId,
    SubgroupOp, TextureOp, UnaryOp,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(Literal),
    /// The value of the node's type whose bits are all zero.
    Zero,
    /// The scalar that starts at this word of a launch parameter, or an axis of a buffer.
    Parameter {
        argument: usize,
        word: usize,
    },
    /// The length of the buffer with this argument index.
    Length(usize),
    Builtin(Builtin),
    /// A function's parameter, a loop's counter, or an input of a vertex or a fragment function.
    Bound,
    /// A function's parameter that stands for a variable of its caller.
    Pointer,
    /// A variable, or a pointer, as the argument for a pointer.
    Address(NodeId),

    /// The same value, never treated as a constant.
    Copy(NodeId),
    Unary(UnaryOp, NodeId),
    /// On scalars, vectors or matrices. A scalar operand serves for every component.
    Binary(BinaryOp, NodeId, NodeId),
    /// Rust's `as`, to the node's type.
    Cast(NodeId),
    Method(Method, Vec<NodeId>),
    Intrinsic(Intrinsic, Vec<NodeId>),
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
    Fragment(FragmentOp, Vec<NodeId>),
    CooperativeAccess(Box<MatrixAccess>),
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
    Check(Precondition, [NodeId; 2]),

    /// Also `&&` and `||`, whose right side is an arm.
    If {
        condition: NodeId,
        then: Block,
        otherwise: Block,
    },
    /// It always ends: its counter never wraps, and a step of zero counts as one.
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
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Precondition {
    /// No component of the first is zero.
    Divisor,
    /// The first is an index of what has this name, and below the second.
    Index(String),
    /// The first is an index along this axis of what has this name, and below the second.
    Axis(String, usize),
    /// The first is a bound of a slice of what has this name, and at most the second.
    Bound(String),
    /// The first two are equal: the lengths of the slice of what has this name, and of its source.
    SameLength(String),
    /// Both are true: a cooperative matrix lies within what has this name, and is aligned.
    Matrix(String),
}

/// Loads the cooperative matrix that starts at `place`, or stores `value` there. No driver checks
/// this, so the pass `clamp_matrices` must run before any back end sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MatrixAccess {
    /// A buffer or a flat array, and one index.
    pub place: Place,
    pub stride: NodeId,
    /// Where the slice that was given ends.
    pub end: NodeId,
    pub row_major: bool,
    pub value: Option<NodeId>,
}

/// A loop or block that can be jumped out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub usize);

/// `start..end` or `start..=end`, then perhaps `.rev()`, then `.step_by(step)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub counter: NodeId,
    pub start: NodeId,
    pub end: NodeId,
    /// Unsigned, and as wide as the counter.
    pub step: NodeId,
    pub inclusive: bool,
    pub reverse: bool,
}

impl Range {
    /// The first value, what each iteration adds, and their count, for these values of its nodes.
    pub fn iterations(&self, [start, end, step]: [i128; 3]) -> [i128; 3] {
        let (last, step) = (end - i128::from(!self.inclusive), step.max(1));
        let count = if last < start { 0 } else { (last - start) / step + 1 };
        if self.reverse { [last, -step, count] } else { [start, step, count] }
    }
}

/// Somewhere that can be read or written: a root, then fields and elements as in [`Op::Element`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub root: Root,
    pub indices: SmallVec<[NodeId; 4]>,
    /// The first index into a buffer, or every index into a table, is proved to be in range.
    pub is_in_range: bool,
}

impl Place {
    /// One of its parts.
    pub(crate) fn at(&self, index: NodeId) -> Self {
        let mut part = self.clone();
        part.indices.push(index);
        part
    }
}

impl From<Root> for Place {
    fn from(root: Root) -> Self {
        Self { root, indices: SmallVec::new(), is_in_range: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// An [`Op::Variable`] or an [`Op::Pointer`].
    Variable(NodeId),
    /// The buffer or texture with this argument index.
    Buffer(usize),
    Shared(usize),
    Table(usize),
}

/// Each of these serves for a shared and for an exclusive reference to an operation.
macro_rules! operands {
    ($op:expr, $visit:expr, $($mut:tt)?) => {{
        use Op::*;
        let mut visit = $visit;
        match $op {
            Copy(value) | Unary(_, value) | Cast(value) | Repeat(value) | Variable(value) => visit(value),
            If { condition: value, .. } | Return(Some(value)) => visit(value),
            Binary(_, first, second) | Element { base: first, index: second } => {
                [first, second].into_iter().for_each(visit);
            }
            Method(_, operands)
            | Intrinsic(_, operands)
            | Compose(operands)
            | Call { arguments: operands, .. }
            | Texture { operands, .. }
            | Subgroup(_, operands)
            | Fragment(_, operands)
            | Report { operands, .. } => operands.into_iter().for_each(visit),
            Load(Place { indices, .. }) => indices.into_iter().for_each(visit),
            Store { place: Place { indices, .. }, value, .. } => {
                indices.into_iter().chain([value]).for_each(visit);
            }
            Atomic { place: Place { indices, .. }, operands, .. } => {
                indices.into_iter().chain(operands).for_each(visit);
            }
            CooperativeAccess(access) => {
                let MatrixAccess { place: Place { indices, .. }, stride, end, value, .. } = &$($mut)? **access;
                indices.into_iter().chain(value).chain([stride, end]).for_each(visit);
            }
            Check(_, operands) => operands.into_iter().for_each(visit),
            CooperativeMulAdd(operands) => operands.into_iter().for_each(visit),
            For { range: Range { start, end, step, .. }, .. } => [start, end, step].into_iter().for_each(visit),
            Constant(_) | Zero | Parameter { .. } | Length(_) | Builtin(_) => {}
            Bound | Pointer | Address(_) | Barrier(_) | Abort => {}
            While { .. } | Loop { .. } | Block { .. } | Break(_) | Continue(_) | Return(None) => {}
        }
    }};
}

macro_rules! blocks {
    ($op:expr) => {
        match $op {
            Op::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Op::While { condition, body, .. } => [Some(condition), Some(body)],
            Op::For { body, .. } | Op::Loop { body, .. } | Op::Block { body, .. } => {
                [Some(body), None]
            }
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    };
}

macro_rules! place {
    ($op:expr, $($mut:tt)?) => {
        match $op {
            Op::Load(place) | Op::Store { place, .. } | Op::Atomic { place, .. } => Some(place),
            Op::CooperativeAccess(access) => Some(&$($mut)? access.place),
            _ => None,
        }
    };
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
        matches!(self, Barrier(_) | Subgroup(..) | CooperativeAccess(_) | CooperativeMulAdd(_))
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Op::For { .. } | Op::While { .. } | Op::Loop { .. })
    }

    pub fn is_jump(&self) -> bool {
        matches!(self, Op::Break(_) | Op::Continue(_) | Op::Return(_))
    }

    /// What jumps call this loop or block.
    pub fn label(&self) -> Option<Label> {
        match *self {
            Op::For { label, .. } | Op::While { label, .. } | Op::Loop { label, .. } => Some(label),
            Op::Block { label, .. } => label,
            _ => None,
        }
    }

    /// Its own label, or that of its target.
    pub fn label_mut(&mut self) -> Option<&mut Label> {
        match self {
            Op::For { label, .. } | Op::While { label, .. } | Op::Loop { label, .. } => Some(label),
            Op::Break(label) | Op::Continue(label) => Some(label),
            Op::Block { label, .. } => label.as_mut(),
            _ => None,
        }
    }

    pub fn place(&self) -> Option<&Place> {
        place!(self,)
    }

    pub fn place_mut(&mut self) -> Option<&mut Place> {
        place!(self, mut)
    }

    /// Visits the values that this operation uses, apart from those used inside its blocks.
    pub fn for_each_operand(&self, mut visit: impl FnMut(NodeId)) {
        operands!(self, |id: &NodeId| visit(*id),);
    }

    pub fn replace_operands(&mut self, mut replacement: impl FnMut(NodeId) -> NodeId) {
        operands!(self, |id: &mut NodeId| *id = replacement(*id), mut);
    }

    /// The blocks directly inside this operation.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> {
        blocks!(self)
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        blocks!(self)
    }
}
