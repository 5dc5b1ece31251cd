//! Part of an allocation, and what wgpu can do with it as it lies.

use super::Allocation;

/// A texture's is always all of it.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub allocation: &'a Allocation,
    pub offset: u64,
    pub bytes: u64,
}

impl Allocation {
    pub fn whole(&self) -> Span<'_> {
        Span { allocation: self, offset: 0, bytes: self.bytes() }
    }
}

impl Span<'_> {
    pub fn part(self, offset: usize, bytes: usize) -> Self {
        Self { offset: self.offset + offset as u64, bytes: bytes as u64, ..self }
    }

    fn end(self) -> u64 {
        self.offset + self.bytes
    }

    pub fn is_whole(self) -> bool {
        self.bytes == self.allocation.bytes()
    }

    pub fn shares_allocation(self, other: Span<'_>) -> bool {
        std::ptr::eq(self.allocation, other.allocation)
    }

    /// An empty tensor overlaps itself, so that aliasing is refused at every length.
    pub fn overlaps(self, other: Span<'_>) -> bool {
        self.shares_allocation(other)
            && (self.is_whole() || (self.offset < other.end() && other.offset < self.end()))
    }

    /// It shares no word with another element.
    pub(super) fn has_whole_words(self) -> bool {
        self.offset.is_multiple_of(4)
            && (self.bytes.is_multiple_of(4) || self.end() == self.allocation.bytes())
    }

    /// The offset and size of the words that hold it.
    pub(super) fn words(self) -> (u64, u64) {
        if self.is_whole() {
            return (0, self.allocation.padded_bytes());
        }
        let start = self.offset / 4 * 4;
        (start, self.end().next_multiple_of(4) - start)
    }
}
