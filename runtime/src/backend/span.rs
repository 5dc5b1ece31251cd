//! Memory as commands name it, on either back end or on one.

use super::Allocation;

/// An allocation of any back end.
pub(crate) trait ByteSize {
    fn bytes(&self) -> u64;
}

/// Part of an allocation. A texture's is always all of it.
pub(crate) struct Span<'a, A = Allocation> {
    pub allocation: &'a A,
    pub offset: u64,
    pub bytes: u64,
}

/// A buffer, as one command uses it.
pub(crate) struct BufferUse<'a, A = Allocation> {
    pub span: Span<'a, A>,
    pub writable: bool,
    /// The command sets every byte of the allocation, and reads none.
    pub overwritten: bool,
}

/// How many workgroups a launch has.
pub(crate) enum Dispatched<'a, A = Allocation> {
    Known([u32; 3]),
    /// Three counts, each within the device's limit.
    Indirect(&'a A),
}

// A derive would ask the same of `A`.
macro_rules! copyable {
    ($($name:ident)*) => {$(
        impl<A> Copy for $name<'_, A> {}
        impl<A> Clone for $name<'_, A> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}
copyable!(Span BufferUse Dispatched);

impl<'a, A: ByteSize> Span<'a, A> {
    pub fn all_of(allocation: &'a A) -> Self {
        Self { allocation, offset: 0, bytes: allocation.bytes() }
    }

    pub fn part(self, offset: usize, bytes: usize) -> Self {
        Self { offset: self.offset + offset as u64, bytes: bytes as u64, ..self }
    }

    pub fn end(self) -> u64 {
        self.offset + self.bytes
    }

    pub fn is_whole(self) -> bool {
        self.bytes == self.allocation.bytes()
    }

    pub fn shares_allocation(self, other: Span<'_, A>) -> bool {
        std::ptr::eq(self.allocation, other.allocation)
    }

    /// An empty tensor overlaps itself, so that aliasing is refused at every length.
    pub fn overlaps(self, other: Span<'_, A>) -> bool {
        self.shares_allocation(other)
            && (self.is_whole() || (self.offset < other.end() && other.offset < self.end()))
    }
}

impl<'a> Span<'a> {
    /// As the back end that made it knows it.
    pub(super) fn own<A>(self) -> Span<'a, A>
    where
        Allocation: AsRef<A>,
    {
        Span { allocation: self.allocation.as_ref(), offset: self.offset, bytes: self.bytes }
    }
}

impl<'a> BufferUse<'a> {
    pub(super) fn all_own<A>(uses: &[Self]) -> smallvec::SmallVec<[BufferUse<'a, A>; 8]>
    where
        Allocation: AsRef<A>,
    {
        let own = |it: &Self| BufferUse {
            span: it.span.own(),
            writable: it.writable,
            overwritten: it.overwritten,
        };
        uses.iter().map(own).collect()
    }
}

impl<'a> Dispatched<'a> {
    pub(super) fn own<A>(self) -> Dispatched<'a, A>
    where
        Allocation: AsRef<A>,
    {
        match self {
            Self::Known(groups) => Dispatched::Known(groups),
            Self::Indirect(allocation) => Dispatched::Indirect(allocation.as_ref()),
        }
    }
}
