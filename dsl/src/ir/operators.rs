//! The small closed sets of operations.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Neg,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinaryOp {
    /// The same in Rust and WGSL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
        }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::BitAnd | Self::BitOr | Self::BitXor)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Load,
    Store,
    Swap,
    CompareAndSwap,
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl AtomicOp {
    /// The operation that a method of `Atomic` performs.
    pub fn named(method: &str) -> Option<Self> {
        Some(match method {
            "load" => Self::Load,
            "store" => Self::Store,
            "swap" => Self::Swap,
            "compare_and_swap" => Self::CompareAndSwap,
            "fetch_add" => Self::Add,
            "fetch_sub" => Self::Sub,
            "fetch_min" => Self::Min,
            "fetch_max" => Self::Max,
            "fetch_and" => Self::And,
            "fetch_or" => Self::Or,
            "fetch_xor" => Self::Xor,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    Workgroup,
    Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Builtin {
    GlobalId,
    LocalId,
    LocalIndex,
    WorkgroupId,
    NumWorkgroups,
    SubgroupSize,
    SubgroupLane,
    SubgroupId,
    NumSubgroups,
}

/// What the invocations of a subgroup compute together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubgroupOp {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
    All,
    Any,
    InclusiveAdd,
    InclusiveMul,
    ExclusiveAdd,
    ExclusiveMul,
    Ballot,
    BroadcastFirst,
    Shuffle,
    ShuffleUp,
    ShuffleDown,
    ShuffleXor,
}

impl SubgroupOp {
    /// The operation of the function `subgroup_{name}`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "add" => Self::Add,
            "mul" => Self::Mul,
            "min" => Self::Min,
            "max" => Self::Max,
            "and" => Self::And,
            "or" => Self::Or,
            "xor" => Self::Xor,
            "all" => Self::All,
            "any" => Self::Any,
            "inclusive_add" => Self::InclusiveAdd,
            "inclusive_mul" => Self::InclusiveMul,
            "exclusive_add" => Self::ExclusiveAdd,
            "exclusive_mul" => Self::ExclusiveMul,
            "ballot" => Self::Ballot,
            "broadcast_first" => Self::BroadcastFirst,
            "shuffle" => Self::Shuffle,
            "shuffle_up" => Self::ShuffleUp,
            "shuffle_down" => Self::ShuffleDown,
            "shuffle_xor" => Self::ShuffleXor,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureOp {
    Size,
    Load,
    Store,
    Sample(Edge),
}

/// What sampling finds beyond the edge of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Edge {
    Clamp,
    Repeat,
}
