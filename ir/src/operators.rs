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

    /// The comparison of integers that holds whenever this one does not.
    pub fn negated(self) -> Option<Self> {
        let pairs = [(Self::Eq, Self::Ne), (Self::Lt, Self::Ge), (Self::Le, Self::Gt)];
        pairs.into_iter().find_map(|(a, b)| (self == a).then_some(b).or((self == b).then_some(a)))
    }

    /// `a op b` is `b op a`, for any two scalars.
    pub fn commutes(self) -> bool {
        self.is_bitwise() || matches!(self, Self::Add | Self::Mul | Self::Eq | Self::Ne)
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::BitAnd | Self::BitOr | Self::BitXor)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}

/// A pure operation that is no [`Method`](crate::Method) of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// Takes the value for false, the value for true, and the condition, which may be a vector.
    Select,
    Any,
    All,
    Dot,
    Cross,
    Length,
    Distance,
    Normalize,
    Transpose,
    /// The float that has the bits of an unsigned integer.
    FromBits,
    /// A float as an integer, where it is no NaN and is below the integer's maximum.
    CastInRange,
    /// A vector in a `u32`.
    Pack(Packing),
    /// As `Pack`, after clamping each integer to its byte's range.
    PackClamped(Packing),
    Unpack(Packing),
}

impl Intrinsic {
    /// The operation of the library's function of this name.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "any" => Self::Any,
            "all" => Self::All,
            "dot" => Self::Dot,
            "cross" => Self::Cross,
            "length" => Self::Length,
            "distance" => Self::Distance,
            "normalize" => Self::Normalize,
            "transpose" => Self::Transpose,
            _ if let Some(rest) = name.strip_prefix("unpack") => {
                Self::Unpack(Packing::named(rest)?)
            }
            _ => match name.strip_prefix("pack")? {
                rest if let Some(rest) = rest.strip_suffix("_clamp") => {
                    Self::PackClamped(Packing::named(rest)?)
                }
                rest => Self::Pack(Packing::named(rest)?),
            },
        })
    }
}

/// How the components of a vector share a `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    U8,
    I8,
    Unorm8,
    Snorm8,
    Unorm16,
    Snorm16,
    F16,
}

impl Packing {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "4x_u8" => Self::U8,
            "4x_i8" => Self::I8,
            "4x8_unorm" => Self::Unorm8,
            "4x8_snorm" => Self::Snorm8,
            "2x16_unorm" => Self::Unorm16,
            "2x16_snorm" => Self::Snorm16,
            "2x16_float" => Self::F16,
            _ => return None,
        })
    }

    pub fn components(self) -> usize {
        match self {
            Self::U8 | Self::I8 | Self::Unorm8 | Self::Snorm8 => 4,
            Self::Unorm16 | Self::Snorm16 | Self::F16 => 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Load,
    /// A load between two barriers, of any workgroup memory. Only legalising for WGSL makes one.
    UniformLoad,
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
    VertexIndex,
    InstanceIndex,
    FragCoord,
    FrontFacing,
}

impl Builtin {
    /// What kernels call it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::GlobalId => "global_id",
            Self::LocalId => "local_id",
            Self::LocalIndex => "local_index",
            Self::WorkgroupId => "workgroup_id",
            Self::NumWorkgroups => "num_workgroups",
            Self::SubgroupSize => "subgroup_size",
            Self::SubgroupLane => "subgroup_lane",
            Self::SubgroupId => "subgroup_id",
            Self::NumSubgroups => "num_subgroups",
            Self::VertexIndex => "vertex_index",
            Self::InstanceIndex => "instance_index",
            Self::FragCoord => "frag_coord",
            Self::FrontFacing => "front_facing",
        }
    }

    pub const GRAPHICS: [Self; 4] =
        [Self::VertexIndex, Self::InstanceIndex, Self::FragCoord, Self::FrontFacing];

    pub const COMPUTE: [Self; 9] = {
        use Builtin::*;
        [
            GlobalId,
            LocalId,
            LocalIndex,
            WorkgroupId,
            NumWorkgroups,
            SubgroupSize,
            SubgroupLane,
            SubgroupId,
            NumSubgroups,
        ]
    };

    pub fn is_about_subgroups(self) -> bool {
        (Self::SubgroupSize..=Self::NumSubgroups).contains(&self)
    }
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
    /// From a texture that nothing writes.
    Load,
    /// From a storage texture.
    Read,
    Store,
    Sample(Edge),
    /// The one texel under a point. Only imported WGSL has this.
    Nearest(Edge),
}

/// What sampling finds beyond the edge of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Edge {
    Clamp,
    Repeat,
    Mirror,
}
