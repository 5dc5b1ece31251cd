//! Where a Rust type lies in a buffer, worked out while the program compiles. The rules are those
//! of the IR's `storage`, and a test holds the two together.

#![allow(missing_docs)]

use std::marker::PhantomData;

/// The room that a value takes in a buffer.
#[derive(Clone, Copy)]
pub struct Extent {
    pub(super) size: usize,
    pub(super) alignment: usize,
    /// The value is numbers alone, with no padding, and the host holds it in the same bytes.
    is_plain: bool,
}

/// The `Extent` of `T`. It names its type, so that no type can borrow another's claim to be plain.
pub struct Placed<T> {
    extent: Extent,
    /// The bytes from one element of a buffer to the next.
    stride: usize,
    of: PhantomData<fn(T) -> T>,
}

impl Extent {
    const fn padded_size(self) -> usize {
        self.size.next_multiple_of(self.alignment)
    }
}

impl<T> Placed<T> {
    const fn new(size: usize, alignment: usize, is_plain: bool) -> Self {
        let extent = Extent { size, alignment, is_plain: is_plain && size == size_of::<T>() };
        Self { extent, stride: extent.padded_size(), of: PhantomData }
    }

    /// A number that has the same bytes on both sides.
    pub(super) const fn number() -> Self
    where
        T: bytemuck::Pod,
    {
        Self::new(size_of::<T>(), size_of::<T>(), true)
    }

    /// A `bool`, a `usize` or an enum, which a buffer holds as 32 bits.
    pub const fn word() -> Self {
        Self::new(4, 4, false)
    }

    /// A tuple or an enum with fields, for which Rust promises no layout.
    pub const fn tuple(fields: &[Extent]) -> Self {
        Self::fields(fields, &[])
    }

    /// # Safety
    ///
    /// `T` must be a struct, and these must be the extents and `offset_of!` of all its fields.
    pub const unsafe fn of_struct(fields: &[Extent], host_offsets: &[usize]) -> Self {
        Self::fields(fields, host_offsets)
    }

    const fn fields(fields: &[Extent], host_offsets: &[usize]) -> Self {
        let mut is_plain = fields.len() == host_offsets.len();
        let (mut end, mut alignment, mut k) = (0usize, if fields.is_empty() { 4 } else { 1 }, 0);
        while k < fields.len() {
            let (field, offset) = (fields[k], end.next_multiple_of(fields[k].alignment));
            is_plain = is_plain && field.is_plain && offset == end && offset == host_offsets[k];
            if field.alignment > alignment {
                alignment = field.alignment;
            }
            (end, k) = (offset + field.size, k + 1);
        }
        let size = if end == 0 { alignment } else { end.next_multiple_of(alignment) };
        Self::new(size, alignment, is_plain && size == end)
    }

    /// # Safety
    ///
    /// `T` must be `len` values of the scalar's type, in order.
    pub(super) const unsafe fn vector(scalar: Extent, len: usize) -> Self {
        let size = scalar.size * len;
        let alignment = scalar.size * len.next_power_of_two();
        Self { stride: size, ..Self::new(size, alignment, scalar.is_plain) }
    }

    /// # Safety
    ///
    /// `T` must be `len` values of the element's type, in order.
    pub(super) const unsafe fn array(element: Extent, len: usize) -> Self {
        let is_plain = element.is_plain && element.size == element.padded_size();
        Self::new(element.padded_size() * len, element.alignment, is_plain)
    }

    /// # Safety
    ///
    /// If `T` is as large as `U`, it must have the same numbers at the same offsets.
    #[cfg(feature = "glam")]
    pub(super) const unsafe fn like<U>(other: Placed<U>) -> Self {
        let Extent { size, alignment, is_plain } = other.extent;
        Self { stride: other.stride, ..Self::new(size, alignment, is_plain) }
    }

    pub const fn extent(&self) -> Extent {
        self.extent
    }

    pub const fn stride(&self) -> usize {
        self.stride
    }

    /// A slice of `T` is the bytes of a buffer, and any such bytes are a slice of `T`.
    pub const fn is_plain(&self) -> bool {
        self.extent.is_plain && self.stride > 0
    }
}
