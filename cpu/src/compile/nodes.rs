//! Operations on vectors that x86 has, which each give one value and never change it.
//!
//! A `bool` is a *mask* here: a vector whose lanes are all ones or all zeros.

use smallvec::{SmallVec, smallvec};

use crate::code::{Access, Register, Space};

/// The result of the node at this position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Sqrt,
    /// Of an `i32`.
    Abs,
    /// From an `i32`.
    ToFloat,
    /// To an `i32`, which is `i32::MIN` for whatever is out of range.
    Truncate,
    FromHalf,
    ToHalf,
}

/// Those with a number in the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Immediate {
    Shl,
    Shr,
    ShrSigned,
    /// Of each pair of lanes, as a `u64`.
    ShrPairs,
    RotateLeft,
    /// To the nearest even number, down, up or towards zero, for 0 to 3.
    Round,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    AddFloats,
    SubFloats,
    MulFloats,
    DivFloats,
    /// `if a < b { a } else { b }`
    MinFloats,
    /// `if a > b { a } else { b }`
    MaxFloats,
    Add,
    Sub,
    Mul,
    /// The `u64` product of the even lanes, in each pair of lanes.
    MulPairs,
    And,
    /// `!a & b`
    AndNot,
    Or,
    Xor,
    /// A count above 31 shifts everything out, in this and the next two.
    Shl,
    Shr,
    ShrSigned,
    Min,
    Max,
    MinSigned,
    MaxSigned,
}

impl Binary {
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, AddFloats | MulFloats | Add | Mul | MulPairs | And | Or | Xor)
            || matches!(self, Min | Max | MinSigned | MaxSigned)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    GreaterSigned,
    Floats(Predicate),
}

/// Each has the number that x86 gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Equal = 0,
    Less = 1,
    LessOrEqual = 2,
    EitherIsNan = 3,
    NotEqual = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    /// The register has the first lane's, and the others follow at this stride.
    Strided(Register, u32),
    Lanes(Value),
}

/// An access whose lanes lie a constant distance apart, and are no neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    pub access: Access,
    /// It has the first lane's index.
    pub index: Register,
    pub stride: u32,
}

impl Strided {
    /// `None` unless the distance is small enough to be part of an instruction.
    pub fn new(access: Access, index: Register, stride: u32) -> Option<Self> {
        let is_near = stride.max(access.scale) < 1 << 11 && access.offset < u32::MAX - 4;
        (is_near && access.space != Space::Private && !access.is_row(stride)).then_some(Self {
            access,
            index,
            stride,
        })
    }

    /// From one lane to the next.
    pub fn bytes(self) -> usize {
        (self.stride * self.access.scale * u32::from(self.access.unit)) as usize
    }

    /// How many units after this one another lies, if it is of the same elements.
    pub fn distance_to(self, other: Self) -> Option<usize> {
        let moved = Self { access: Access { offset: other.access.offset, ..self.access }, ..self };
        let distance = other.access.offset.checked_sub(self.access.offset);
        distance.filter(|_| moved == other).map(|it| it as usize)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The words at this position of the graph's constants.
    Constant(usize),
    /// What a register held when the region began: its lanes, its word for the chunk, or its `bool`.
    Row(Register),
    Word(Register),
    Mask(Register),
    Unary(Unary, Value),
    Immediate(Immediate, Value, u8),
    Binary(Binary, Value, Value),
    Compare(Comparison, Value, Value),
    /// `if first { second } else { third }`
    Select(Value, Value, Value),
    MulAdd(Value, Value, Value),
    /// Neighbouring units from the index in a register, or one row of private memory.
    LoadRow(Access, Register, u32),
    /// At these indices, for the lanes of this mask.
    Gather(Access, Value, Value),
    /// A word, or a part of an element that is one word.
    LoadField(Strided),
    Store(Access, Index, Value),
    /// One to four neighbouring units.
    StoreFields(Strided, [Option<Value>; 4]),
    /// What a later node does in its place.
    Removed,
    SetRow(Register, Value),
    SetMask(Register, Value),
}

impl Node {
    pub fn access(self) -> Option<Access> {
        match self {
            Self::LoadRow(access, ..) | Self::Gather(access, ..) | Self::Store(access, ..) => {
                Some(access)
            }
            Self::LoadField(at) | Self::StoreFields(at, _) => Some(at.access),
            _ => None,
        }
    }

    pub fn is_store(self) -> bool {
        matches!(self, Self::Store(..) | Self::StoreFields(..))
    }

    pub fn operands(self) -> SmallVec<[Value; 4]> {
        use Node::*;
        match self {
            Constant(_) | Row(_) | Word(_) | Mask(_) | LoadRow(..) | LoadField(_) | Removed => {
                smallvec![]
            }
            StoreFields(_, fields) => fields.into_iter().flatten().collect(),
            Unary(_, a) | Immediate(_, a, _) | SetRow(_, a) | SetMask(_, a) => smallvec![a],
            Store(_, Index::Strided(..), a) => smallvec![a],
            Binary(_, a, b) | Compare(_, a, b) | Gather(_, a, b) => smallvec![a, b],
            Store(_, Index::Lanes(a), b) => smallvec![a, b],
            Select(a, b, c) | MulAdd(a, b, c) => smallvec![a, b, c],
        }
    }
}

/// A load of one word for each chunk, from a register to a register.
#[derive(Clone, Copy)]
pub struct WordLoad {
    pub access: Access,
    pub index: Register,
    pub output: Register,
}
