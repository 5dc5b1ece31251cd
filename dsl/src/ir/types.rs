//! The types of kernel values.

use std::fmt;

/// The type of a parameter or of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ScalarType {
    /// `bool`
    Bool,
    /// `i32`
    I32,
    /// `u32`
    U32,
    /// `usize`, which is 32 bits wide in a kernel.
    Usize,
    /// `f16`
    F16,
    /// `f32`
    F32,
}

impl ScalarType {
    pub(crate) fn wgsl(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I32 => "i32",
            Self::U32 | Self::Usize => "u32",
            Self::F16 => "f16",
            Self::F32 => "f32",
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::U32 | Self::Usize)
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Usize { "usize" } else { self.wgsl() })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Unit,
    Scalar(ScalarType),
    Atomic(ScalarType),
    UVec3,
    Array(Box<Type>, usize),
    /// A buffer.
    Slice(Box<Type>),
}

impl Type {
    pub(crate) fn scalar(&self) -> Option<ScalarType> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            _ => None,
        }
    }

    /// The type that indexing gives.
    pub(crate) fn element(&self) -> Option<&Type> {
        match self {
            Self::Array(element, _) | Self::Slice(element) => Some(element),
            Self::UVec3 => Some(&Self::Scalar(ScalarType::U32)),
            _ => None,
        }
    }

    /// The scalar that this type is made of.
    pub(crate) fn innermost(&self) -> Option<ScalarType> {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => Some(*scalar),
            _ => self.element()?.innermost(),
        }
    }

    /// How many elements nested arrays hold in all.
    pub(crate) fn scalar_count(&self) -> usize {
        match self {
            Self::Array(element, len) => len.saturating_mul(element.scalar_count()),
            _ => 1,
        }
    }

    /// False for buffers and atomics, which exist only as places.
    pub(crate) fn is_value(&self) -> bool {
        match self {
            Self::Atomic(_) | Self::Slice(_) => false,
            _ => self.element().is_none_or(Self::is_value),
        }
    }
}

impl From<ScalarType> for Type {
    fn from(scalar: ScalarType) -> Self {
        Self::Scalar(scalar)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("()"),
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Atomic(scalar) => write!(f, "Atomic<{scalar}>"),
            Self::UVec3 => f.write_str("UVec3"),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Slice(element) => write!(f, "&[{element}]"),
        }
    }
}
