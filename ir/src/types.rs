//! The types of kernel values.

use std::any::TypeId;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::{ScalarType, TextureType};

/// Any type that a kernel can name. It displays as Rust.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Unit,
    Scalar(ScalarType),
    /// An atomic vector is an array of these.
    Atomic(ScalarType),
    Vector(ScalarType, usize),
    /// Square, as columns.
    Matrix(ScalarType, usize),
    Array(Arc<Type>, usize),
    /// A buffer, or a part of one or of an array.
    Slice(Arc<Type>),
    Record(Arc<Record>),
    /// Held as its discriminant, an `i32`.
    Enum(Arc<Enumeration>),
    Cooperative(CooperativeType),
    Texture(TextureType),
}

/// A value with fields.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub kind: RecordKind,
    pub fields: Vec<Field>,
    /// Its bytes in a buffer, padding included.
    pub size: usize,
    pub alignment: usize,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Those of a tuple are named by their numbers.
    pub name: Cow<'static, str>,
    pub ty: Type,
    /// The bytes from the start of the record.
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RecordKind {
    Struct(TypeId, Cow<'static, str>),
    Tuple,
    /// The fields are `is_some` and `value`.
    Option,
    /// The fields are `is_ok`, `value` and `error`.
    Result,
    /// An enum with fields. The first tells the variant, and the variants share the others.
    Enum(&'static [Variant]),
    /// A shared reference, held as a copy of what it refers to.
    Reference,
    /// What else only the tracer understands, by its number there and a name.
    Traced(usize, Cow<'static, str>),
}

/// A variant's name, and the name of each of its fields with its position in the record.
pub type Variant = (&'static str, &'static [(&'static str, usize)]);

/// An enum with no fields.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Enumeration {
    id: TypeId,
    pub name: &'static str,
    pub variants: Vec<(&'static str, i32)>,
    /// Its `==`, if it has one, compares variants.
    pub has_plain_equality: bool,
}

/// A square matrix that a subgroup holds between its invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CooperativeType {
    pub scalar: ScalarType,
    pub size: usize,
    /// `A`, `B` or `C`, as in `A * B + C`.
    pub role: char,
}

/// Rust's traits stop at this many fields too.
pub const TUPLE_FIELDS: [&str; 12] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11"];

pub const AXES: [&str; 4] = ["x", "y", "z", "w"];
const COLUMNS: [&str; 4] = ["x_axis", "y_axis", "z_axis", "w_axis"];

impl Type {
    /// The Rust struct `T`.
    pub fn of_struct<T: 'static>(name: &'static str, fields: Vec<(&'static str, Self)>) -> Self {
        Self::record(RecordKind::Struct(TypeId::of::<T>(), name.into()), fields)
    }

    /// The Rust enum `T`.
    pub fn of_enum<T: 'static>(
        name: &'static str,
        variants: Vec<(&'static str, i32)>,
        has_plain_equality: bool,
    ) -> Self {
        let id = TypeId::of::<T>();
        Self::Enum(Arc::new(Enumeration { id, name, variants, has_plain_equality }))
    }

    /// The Rust enum `T`, whose variants keep their fields in `slots`, counted from 1.
    pub fn of_enum_with_fields<T: 'static>(
        name: &'static str,
        variants: &'static [Variant],
        slots: Vec<(&'static str, Self)>,
    ) -> Self {
        let names = variants.iter().map(|&(name, _)| name);
        let tag = Self::of_enum::<T>(name, names.zip(0..).collect(), true);
        Self::record(RecordKind::Enum(variants), [("variant", tag)].into_iter().chain(slots))
    }

    pub fn ordering() -> Self {
        let variants = vec![("Less", -1), ("Equal", 0), ("Greater", 1)];
        Self::of_enum::<std::cmp::Ordering>("Ordering", variants, true)
    }

    pub fn result(value: Self, error: Self) -> Self {
        let fields = [("is_ok", ScalarType::Bool.into()), ("value", value), ("error", error)];
        Self::record(RecordKind::Result, fields)
    }

    pub fn reference(to: Self) -> Self {
        Self::record(RecordKind::Reference, [("value", to)])
    }

    pub fn tuple(fields: impl IntoIterator<Item = Self>) -> Self {
        Self::record(RecordKind::Tuple, TUPLE_FIELDS.into_iter().zip(fields))
    }

    pub fn option(value: Self) -> Self {
        Self::record(RecordKind::Option, [("is_some", ScalarType::Bool.into()), ("value", value)])
    }

    pub fn array(element: Self, len: usize) -> Self {
        Self::Array(Arc::new(element), len)
    }

    pub fn scalar(&self) -> Option<ScalarType> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            Self::Enum(_) => Some(ScalarType::I32),
            _ => None,
        }
    }

    pub fn record_kind(&self) -> Option<&RecordKind> {
        if let Self::Record(record) = self { Some(&record.kind) } else { None }
    }

    /// How many fields or elements it has, unless that is only known when it runs.
    pub fn part_count(&self) -> Option<usize> {
        match self {
            Self::Vector(_, len) | Self::Matrix(_, len) | Self::Array(_, len) => Some(*len),
            Self::Record(record) => Some(record.fields.len()),
            _ => None,
        }
    }

    /// The type of a field or element. The position matters only for a record.
    pub fn part(&self, position: usize) -> Option<Self> {
        match self {
            Self::Vector(scalar, _) => Some((*scalar).into()),
            Self::Matrix(scalar, size) => Some(Self::Vector(*scalar, *size)),
            Self::Array(element, _) | Self::Slice(element) => Some((**element).clone()),
            Self::Record(record) => Some(record.fields.get(position)?.ty.clone()),
            _ => None,
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = Self> {
        (0..self.part_count().unwrap_or(0)).filter_map(|position| self.part(position))
    }

    /// What Rust calls the part at this position, if it is a field.
    pub fn field_name(&self, position: usize) -> Option<&str> {
        match self {
            Self::Vector(_, len) => AXES[..*len].get(position).copied(),
            Self::Matrix(_, len) => COLUMNS[..*len].get(position).copied(),
            Self::Record(record) => Some(&record.fields.get(position)?.name),
            _ => None,
        }
    }

    pub fn field_position(&self, name: &str) -> Option<usize> {
        (0..).map_while(|position| self.field_name(position)).position(|field| field == name)
    }

    /// The one scalar type that it is made of. A record has none.
    pub fn innermost(&self) -> Option<ScalarType> {
        match self {
            Self::Atomic(scalar) | Self::Vector(scalar, _) | Self::Matrix(scalar, _) => {
                Some(*scalar)
            }
            Self::Cooperative(matrix) => Some(matrix.scalar),
            Self::Array(element, _) | Self::Slice(element) => element.innermost(),
            _ => self.scalar(),
        }
    }

    /// Whether this type, or one that it is made of, passes the test.
    pub fn contains(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element, _) | Self::Slice(element) => element.contains(test),
                Self::Record(record) => record.fields.iter().any(|field| field.ty.contains(test)),
                _ => false,
            }
    }

    pub fn scalar_count(&self) -> usize {
        match self {
            Self::Array(element, len) => len.saturating_mul(element.scalar_count()),
            _ if self.part_count().is_none() => 1,
            _ => self.parts().map(|part| part.scalar_count()).fold(0, usize::saturating_add),
        }
    }

    /// Where a field or element is among the scalars of a value.
    pub fn scalars_of_part(&self, position: usize) -> Range<usize> {
        let len = self.part(position).map_or(0, |part| part.scalar_count());
        let start = match self {
            Self::Record(_) => self.parts().take(position).map(|part| part.scalar_count()).sum(),
            _ => position * len,
        };
        start..start + len
    }

    /// Visits the scalars of a value, in the order in which they are declared.
    pub fn for_each_scalar(&self, visit: &mut impl FnMut(ScalarType)) {
        match self.scalar() {
            Some(scalar) => visit(scalar),
            None => self.parts().for_each(|part| part.for_each_scalar(visit)),
        }
    }

    /// What a tensor holds if a kernel sees this element in it.
    pub fn without_atomics(&self) -> Self {
        match self {
            Self::Atomic(scalar) => (*scalar).into(),
            Self::Array(element, len) if let Self::Atomic(scalar) = **element => {
                Self::Vector(scalar, *len)
            }
            other => other.clone(),
        }
    }

    /// False for what exists only as a place.
    pub fn is_value(&self) -> bool {
        !self.contains(&mut |ty| matches!(ty, Self::Atomic(_) | Self::Slice(_) | Self::Texture(_)))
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
            Self::Vector(scalar, len) => write!(f, "Vector{len}<{scalar}>"),
            Self::Matrix(scalar, size) => write!(f, "Matrix{size}<{scalar}>"),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Slice(element) => write!(f, "[{element}]"),
            Self::Record(record) => match &record.kind {
                RecordKind::Struct(_, name) | RecordKind::Traced(_, name) => f.write_str(name),
                RecordKind::Enum(_) => record.fields[0].ty.fmt(f),
                RecordKind::Reference => write!(f, "&{}", record.fields[0].ty),
                RecordKind::Result => {
                    write!(f, "Result<{}, {}>", record.fields[1].ty, record.fields[2].ty)
                }
                RecordKind::Option => write!(f, "Option<{}>", record.fields[1].ty),
                RecordKind::Tuple => {
                    let parts: Vec<_> = self.parts().map(|part| part.to_string()).collect();
                    write!(f, "({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
                }
            },
            Self::Enum(enumeration) => f.write_str(enumeration.name),
            Self::Cooperative(CooperativeType { scalar, size, role }) => {
                write!(f, "Coop{role}<{scalar}, {size}>")
            }
            Self::Texture(texture) => texture.fmt(f),
        }
    }
}
