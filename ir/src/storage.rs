//! Where the bytes of a value lie in a buffer: WGSL's rules, with two of our own.
//!
//! A `bool` is a `u32`, since WGSL cannot store one. The 3-vectors of a buffer have no padding
//! between them, so that a tensor of scalars can be bound as one. Small numbers, which WGSL lacks,
//! take only their own bytes.

use std::borrow::Cow;
use std::sync::Arc;

use crate::{Field, Literal, Record, RecordKind, ScalarType, TextureFormat, Type};

impl Type {
    /// A record whose fields lie in order, each as early as its alignment allows.
    pub fn record(
        kind: RecordKind,
        fields: impl IntoIterator<Item = (impl Into<Cow<'static, str>>, Self)>,
    ) -> Self {
        let mut end = 0;
        let fields = fields.into_iter().map(|(name, ty)| Field {
            name: name.into(),
            offset: ty.place_after(&mut end),
            ty,
        });
        let fields: Vec<_> = fields.collect();
        let alignment = fields.iter().map(|field| field.ty.alignment()).max().unwrap_or(4);
        // WGSL has no empty struct, so one is printed with a `u32` in it.
        let size = end.max(1).checked_next_multiple_of(alignment).unwrap_or(usize::MAX);
        Self::Record(Arc::new(Record { kind, fields, size, alignment }))
    }

    /// The offset of a field of this type after one that ends at `end`, which then moves past it.
    pub(crate) fn place_after(&self, end: &mut usize) -> usize {
        let offset = end.checked_next_multiple_of(self.alignment()).unwrap_or(usize::MAX);
        *end = offset.saturating_add(self.size());
        offset
    }

    /// It has a small number, so a GPU's buffer of it is words, which kernels take apart.
    pub fn is_packed(&self) -> bool {
        self.contains(&mut |part| part.innermost().is_some_and(ScalarType::is_small))
    }

    /// The type that holds it outside a buffer.
    pub fn widened(&self) -> Self {
        match self {
            _ if !self.is_packed() => self.clone(),
            Self::Scalar(scalar) => scalar.sized().into(),
            Self::Vector(scalar, len) => Self::Vector(scalar.sized(), *len),
            Self::Matrix(scalar, size) => Self::Matrix(scalar.sized(), *size),
            Self::Array(element, len) => Self::array(element.widened(), *len),
            Self::Record(record) => {
                let fields = record.fields.iter().map(|it| (it.name.clone(), it.ty.widened()));
                Self::record(record.kind.clone(), fields)
            }
            _ => self.clone(),
        }
    }

    /// The type that a buffer of this element is declared with.
    pub fn as_buffer_element(&self) -> Self {
        match self {
            Self::Vector(scalar, 3) => Self::array((*scalar).into(), 3),
            other => other.clone(),
        }
    }

    /// The bytes from one element of a buffer to the next.
    pub fn stride(&self) -> usize {
        match self {
            Self::Vector(scalar, 3) => 3 * scalar.bytes(),
            other => other.padded_size(),
        }
    }

    /// The offset and type of each scalar of a value, in the order in which they are declared.
    pub fn scalar_offsets(&self) -> Vec<(usize, ScalarType)> {
        let mut offsets = Vec::new();
        self.place_scalars(0, &mut offsets);
        offsets
    }

    /// Whether an element of a buffer has bytes that belong to no scalar, and that no store writes.
    pub fn has_padding(&self) -> bool {
        fn filled(ty: &Type) -> usize {
            match ty {
                Type::Matrix(scalar, size) => scalar.bytes() * size * size,
                Type::Array(element, len) => len.saturating_mul(filled(element)),
                Type::Record(record) => record.fields.iter().map(|field| filled(&field.ty)).sum(),
                _ => ty.size(),
            }
        }
        filled(self) != self.stride()
    }

    /// The bytes from its start to one of its fields or elements.
    pub fn part_offset(&self, position: usize) -> usize {
        match self {
            Self::Record(record) => record.fields.get(position).map_or(record.size, |it| it.offset),
            _ => position * self.part(0).map_or(0, |part| part.padded_size()),
        }
    }

    fn place_scalars(&self, start: usize, offsets: &mut Vec<(usize, ScalarType)>) {
        if let Some(scalar) = self.scalar() {
            return offsets.push((start, scalar));
        }
        for (position, part) in self.parts().enumerate() {
            part.place_scalars(start + self.part_offset(position), offsets);
        }
    }

    pub(crate) fn alignment(&self) -> usize {
        match self {
            Self::Vector(scalar, len) | Self::Matrix(scalar, len) => {
                scalar.bytes() * len.next_power_of_two()
            }
            Self::Array(element, _) => element.alignment(),
            Self::Record(record) => record.alignment,
            _ => self.innermost().map_or(4, ScalarType::bytes),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Vector(scalar, len) => scalar.bytes() * len,
            Self::Matrix(_, size) => size * self.alignment(),
            Self::Array(element, len) => len.saturating_mul(element.padded_size()),
            Self::Record(record) => record.size,
            _ => self.alignment(),
        }
    }

    fn padded_size(&self) -> usize {
        self.size().checked_next_multiple_of(self.alignment()).unwrap_or(usize::MAX)
    }
}

impl Literal {
    /// Writes it at the start of `bytes`, as a buffer holds it.
    #[inline]
    pub fn write_to(self, bytes: &mut [u8]) {
        let len = self.ty().bytes();
        bytes[..len].copy_from_slice(&self.to_bits().to_le_bytes()[..len]);
    }
}

impl TextureFormat {
    fn channels_of(self, scalar: ScalarType) -> Type {
        if self.channels() == 1 { scalar.into() } else { Type::Vector(scalar, self.channels()) }
    }

    /// How a buffer would declare a pixel.
    pub fn pixel(self) -> Type {
        self.channels_of(self.stored())
    }

    /// What a kernel loads and stores.
    pub fn texel(self) -> Type {
        self.channels_of(self.read_as())
    }
}
