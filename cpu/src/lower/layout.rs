//! Where the scalars of a value lie in memory.

use wgweave_ir::{ScalarType, Type};

/// The types of a value's scalars.
pub fn scalars(ty: &Type) -> Vec<ScalarType> {
    match ty {
        Type::Cooperative(matrix) => vec![matrix.scalar; matrix.size],
        Type::Array(element, len) => scalars(element).repeat(*len),
        _ if ty.part_count().is_some() => ty.parts().flat_map(|part| scalars(&part)).collect(),
        _ => ty.innermost().into_iter().collect(),
    }
}

fn measure(ty: &Type, of_scalar: fn(ScalarType) -> usize) -> usize {
    match ty {
        Type::Array(element, len) => len * measure(element, of_scalar),
        _ => scalars(ty).into_iter().map(of_scalar).sum(),
    }
}

pub fn scalar_count(ty: &Type) -> usize {
    measure(ty, |_| 1)
}

/// Its size with [`Packing::Words`].
pub fn words(ty: &Type) -> u32 {
    measure(ty, ScalarType::words) as u32
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// As on a GPU.
    Buffer,
    /// As in registers, one after the other.
    Words,
}

impl Packing {
    /// The bytes from the start of a `ty` to a field or an element.
    pub fn offset(self, ty: &Type, position: usize) -> u32 {
        match (self, ty) {
            (Self::Buffer, _) => ty.part_offset(position) as u32,
            (Self::Words, Type::Record(_)) => {
                ty.parts().take(position).map(|it| 4 * words(&it)).sum()
            }
            (Self::Words, _) => position as u32 * ty.part(0).map_or(0, |part| 4 * words(&part)),
        }
    }

    /// The offset and type of each scalar.
    pub fn scalars(self, ty: &Type) -> Vec<(u32, ScalarType)> {
        if self == Self::Buffer {
            let offsets = ty.without_atomics().scalar_offsets();
            return offsets.into_iter().map(|(at, scalar)| (at as u32, scalar)).collect();
        }
        let place = |next: &mut u32, scalar: ScalarType| {
            Some((std::mem::replace(next, *next + 4 * scalar.words() as u32), scalar))
        };
        scalars(ty).into_iter().scan(0, place).collect()
    }
}
