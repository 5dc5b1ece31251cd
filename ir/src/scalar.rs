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
        }
    }

    /// The type that has the same bits, and its width in its name.
    pub fn sized(self) -> Self {
        if self == Self::Usize { Self::U32 } else { self }
    }

    /// The type whose methods stand for its own.
    pub fn computed_as(self) -> Self {
        if self == Self::F16 { Self::F32 } else { self.sized() }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        self != Self::Bool && !self.is_float()
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// Its size in a buffer, where a `bool` is a `u32`.
    pub fn bytes(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::Bool | Self::I32 | Self::U32 | Self::Usize | Self::F32 => 4,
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
            Self::Usize => self,
            Self::I64 | Self::U64 | Self::F64 => Self::U64,
            Self::Bool | Self::I32 | Self::U32 | Self::F16 | Self::F32 => Self::U32,
        }
    }

    /// The signed integer that is as wide.
    pub fn signed(self) -> Self {
        if self.bytes() == 8 { Self::I64 } else { Self::I32 }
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
