//! Where the bytes of a value lie in a buffer: WGSL's rules, with two of our own.
//!
//! A `bool` is a `u32`, since WGSL cannot store one. The 3-vectors of a buffer have no padding
//! between them, so that a tensor of scalars can be bound as one.

use super::{ScalarType, Type};

impl Type {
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

    /// The bytes from its start to one of its fields or elements.
    pub fn part_offset(&self, position: usize) -> usize {
        match self {
            Self::Record(_) => {
                let mut parts = self.parts();
                let end = parts.by_ref().take(position).fold(0, Self::end_after);
                end.next_multiple_of(parts.next().map_or(1, |part| part.alignment()))
            }
            _ => position * self.part(0).map_or(0, |part| part.padded_size()),
        }
    }

    /// Where a field ends, if the one before it ends at `end`.
    fn end_after(end: usize, part: Self) -> usize {
        end.next_multiple_of(part.alignment()) + part.size()
    }

    fn place_scalars(&self, start: usize, offsets: &mut Vec<(usize, ScalarType)>) {
        if let Some(scalar) = self.scalar() {
            return offsets.push((start, scalar));
        }
        let mut end = 0usize;
        for part in self.parts() {
            let offset = end.next_multiple_of(part.alignment());
            part.place_scalars(start + offset, offsets);
            end = offset + part.size();
        }
    }

    fn alignment(&self) -> usize {
        match self {
            Self::Vector(scalar, len) | Self::Matrix(scalar, len) => {
                scalar.bytes() * len.next_power_of_two()
            }
            Self::Array(element, _) => element.alignment(),
            Self::Record(_) => self.parts().map(|part| part.alignment()).max().unwrap_or(4),
            _ => self.innermost().map_or(4, ScalarType::bytes),
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Vector(scalar, len) => scalar.bytes() * len,
            Self::Matrix(_, size) => size * self.alignment(),
            Self::Array(element, len) => len.saturating_mul(element.padded_size()),
            // WGSL has no empty struct, so one is printed with a `u32` in it.
            Self::Record(_) => {
                self.parts().fold(0, Self::end_after).max(1).next_multiple_of(self.alignment())
            }
            _ => self.alignment(),
        }
    }

    fn padded_size(&self) -> usize {
        self.size().next_multiple_of(self.alignment())
    }
}
