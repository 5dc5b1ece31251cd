//! What wgpu can do with part of an allocation as it lies.

use crate::backend::ByteSize;
use crate::backend::gpu::{Allocation, Span};

impl Allocation {
    pub fn whole(&self) -> Span<'_> {
        Span::all_of(self)
    }
}

impl Span<'_> {
    /// It shares no word with another element.
    pub fn has_whole_words(self) -> bool {
        self.offset.is_multiple_of(4)
            && (self.bytes.is_multiple_of(4) || self.end() == self.allocation.bytes())
    }

    /// The offset and size of the words that hold it.
    pub fn words(self) -> (u64, u64) {
        if self.is_whole() {
            return (0, self.allocation.padded_bytes());
        }
        let start = self.offset / 4 * 4;
        (start, self.end().next_multiple_of(4) - start)
    }
}
