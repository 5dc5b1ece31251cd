//! The instructions, on registers of 32-bit words.
//!
//! A 64-bit value takes two registers, and one of under 32 bits is widened. A `bool` is one word for
//! each chunk, with a bit for each lane.

use smallvec::SmallVec;
pub use wgweave_ir::analysis::uniformity::Uniformity;
use wgweave_ir::{AtomicOp, Barrier, BinaryOp, Method, Packing, ScalarType, UnaryOp};

/// The invocations of a chunk, which is a subgroup.
pub const LANES: usize = 16;
/// So that a `u64` can list those that are active.
pub const MAX_CHUNKS: usize = 64;
/// The largest workgroup, which must fit in one batch.
pub const MAX_INVOCATIONS: usize = LANES * MAX_CHUNKS;
/// True in every lane.
pub const ALL: u32 = (1 << LANES) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u32);

impl Register {
    /// The `bool` that tells which lanes are running.
    pub const ACTIVE: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Somewhere to jump to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mark(pub usize);

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// It is done once, for every chunk, or for the lanes of each active chunk.
    pub over: Uniformity,
    pub inputs: SmallVec<[Register; 4]>,
    pub outputs: SmallVec<[Register; 2]>,
    pub target: Option<Mark>,
}

/// What the IR does to scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Cast(ScalarType),
    Method(Method),
    /// Takes each component of a vector.
    Pack {
        packing: Packing,
        clamps: bool,
    },
    /// Gives the component that a second operand names.
    Unpack(Packing),
}

/// What the launch and the batch supply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Word(usize),
    Length { buffer: usize, stride: usize },
    TextureSize { buffer: usize, axis: usize },
    Groups(usize),
    GroupId(usize),
    ChunkInGroup,
}

/// Two operations on `f32`s in one pass, each rounded as Rust rounds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fused {
    /// `a * b + c`
    ProductPlus,
    /// `a * b - c`
    ProductMinus,
    /// `c - a * b`
    MinusProduct,
    /// `a * b + c * d`
    SumOfProducts,
    /// `a * b - c * d`
    DifferenceOfProducts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// The launch's buffer at this position.
    Buffer {
        position: usize,
        is_writable: bool,
    },
    /// The program's constant arrays.
    Tables,
    Workgroup,
    /// The arrays of each invocation that are indexed at run time.
    Private,
}

/// The unit `index * scale + offset`. Beyond a buffer it is zero, and cannot be written. Elsewhere
/// the index stops at `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// The bytes of a unit: 1, 2 or 4.
    pub unit: u8,
    pub scale: u32,
    pub offset: u32,
    pub last: u32,
    /// The index is one word for each chunk, and grows by this from lane to lane.
    pub stride: Option<u32>,
}

impl Access {
    /// Indices of this stride make a chunk's lanes reach neighbouring units.
    pub fn is_row(self, stride: u32) -> bool {
        match self.space {
            // It has a row for each word and chunk.
            Space::Private => stride == 0,
            _ => stride == 1 && self.scale == 1,
        }
    }
}

/// Where one of these has a target, it jumps there if it leaves no lane running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flow {
    /// The lanes for which the first input is false wait in the output, with those of any second.
    Split,
    /// The running lanes and the waiting ones change places.
    Swap,
    /// The waiting lanes run again.
    Join,
    /// The running lanes wait in the output, or end if there is none.
    Park,
    /// Jumps if a uniform input is false.
    Branch,
    Jump,
    Mark(Mark),
}

/// Each names one of the program's sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    /// The first input is true. The others are for the report.
    Require(usize),
    /// Gives back its input, the index of this access.
    Watch(usize, Access),
    Barrier(usize, Barrier),
    EnterLoop(usize),
    Iteration(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u32),
    Input(Input),
    Copy,
    /// The lanes that are running now.
    Active,
    /// From a word for each chunk to one for each lane, growing by this stride.
    Widen(u32),
    /// On operands of this type. Each is two inputs, the low and the high word.
    Scalar(Operation, ScalarType),
    Fused(Fused),
    /// `&`, `|` or `^` of two `bool`s, whose inputs are laid out as those of `Scalar`.
    Logic(BinaryOp),
    /// Compares lanes, and gives a `bool`.
    Test(BinaryOp, ScalarType),
    /// The `bool` of lanes that are not zero.
    Pack,
    /// The `bool` of the lanes for which `first + lane < second`,
    LanesBelow,
    /// and for which `first + lane == second`.
    LaneAt,
    /// `if first { second } else { third }` for lanes, for whole chunks, and for `bool`s.
    Select,
    Choose,
    Merge,
    FromHalf,
    ToHalf,
    /// The first input moves up by this many lanes, and the second fills the gap.
    ShiftUp(usize),
    /// This lane of the first input, times the second, plus the third.
    AddScaled(usize),
    /// The first input, at the lane that the second names.
    Shuffle,
    /// As `Shuffle`, with one result for the chunk.
    Pick,
    /// The first input is the index. Over chunks, it gives one word for each.
    Load(Access),
    /// As `Load` over lanes, and adds that `f32` to the second input.
    AddLoaded(Access),
    Store(Access),
    Atomic(Access, AtomicOp, ScalarType),
    Flow(Flow),
    Check(Check),
    /// Calls this function of the program's machine code.
    #[cfg(target_arch = "x86_64")]
    Region(usize),
}

impl Op {
    /// It may still read an input after it has written an output.
    pub fn writes_early(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if let Self::Region(_) = self {
            return true;
        }
        false
    }

    /// It must run even if nothing uses its outputs.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Check(check) => !matches!(check, Check::Watch(..)),
            _ => matches!(self, Self::Store(_) | Self::Atomic(..) | Self::Flow(_)),
        }
    }
}

/// A kernel, as instructions.
#[derive(Default)]
pub struct Code {
    /// What is the same in every batch. It runs once for each thread.
    pub prologue: Vec<Instruction>,
    pub body: Vec<Instruction>,
    /// How many words each register holds.
    pub storage: Vec<Uniformity>,
    pub marks: usize,
}
