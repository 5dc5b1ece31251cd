//! The numbers, and `bool`.

use std::fmt;

/// A type that is not made of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ScalarType {
    Bool,
    I32,
    U32,
    /// It is 32 bits wide in a kernel.
    Usize,
    I64,
    U64,
    F16,
    F32,
    F64,
    I8,
    U8,
    I16,
    U16,
    /// It is 32 bits wide in a kernel.
    Isize,
    BF16,
}

impl ScalarType {
    /// As Rust spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::Usize => "usize",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::Isize => "isize",
            Self::BF16 => "bf16",
        }
    }

    /// The type of WGSL that holds it, outside a buffer.
    pub fn sized(self) -> Self {
        match self {
            Self::U8 | Self::U16 | Self::Usize => Self::U32,
            Self::I8 | Self::I16 | Self::Isize => Self::I32,
            Self::BF16 => Self::F32,
            Self::Bool | Self::I32 | Self::U32 | Self::I64 | Self::U64 => self,
            Self::F16 | Self::F32 | Self::F64 => self,
        }
    }

    /// It is held in a wider type, and only a buffer packs it.
    pub fn is_small(self) -> bool {
        self.bytes() < self.sized().bytes()
    }

    /// Its width on the host is not its width in a kernel.
    pub fn is_pointer_sized(self) -> bool {
        matches!(self, Self::Usize | Self::Isize)
    }

    /// The type whose methods stand for its own.
    pub fn computed_as(self) -> Self {
        if self == Self::F16 { Self::F32 } else { self.sized() }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        self != Self::Bool && !self.is_float()
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::Isize | Self::I64)
    }

    /// Its size in a buffer, where a `bool` is a `u32`.
    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::Bool | Self::I32 | Self::U32 | Self::Usize | Self::Isize | Self::F32 => 4,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    /// How many four-byte words it takes in a launch's parameters, or in a message.
    pub fn words(self) -> usize {
        self.bytes().div_ceil(4)
    }

    /// The unsigned integer that is as wide.
    pub fn unsigned(self) -> Self {
        match self {
            Self::Usize | Self::Isize => Self::Usize,
            Self::I8 | Self::U8 => Self::U8,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => Self::U16,
            Self::I64 | Self::U64 | Self::F64 => Self::U64,
            Self::Bool | Self::I32 | Self::U32 | Self::F32 => Self::U32,
        }
    }

    /// The signed integer that is as wide.
    pub fn signed(self) -> Self {
        match self.bytes() {
            _ if self.is_pointer_sized() => Self::Isize,
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            _ => Self::I64,
        }
    }

    /// The smallest and the largest value of an integer.
    pub fn limits(self) -> (i128, i128) {
        let least = if self.is_signed_integer() { -1 << (self.bits() - 1) } else { 0 };
        (least, least + (1 << self.bits()) - 1)
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
