//! Which keys a query sees. The masks and the positions share one buffer, since small devices
//! bind only four.

use wgweave::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, KernelValue)]
pub enum Causality {
    #[default]
    Off,
    /// The first query is at the offset.
    FromOffset,
    /// The last query is at the last key.
    LowerRight,
}

/// What a kernel is specialised for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, KernelValue)]
pub struct Masks {
    pub causality: Causality,
    pub has_key_mask: bool,
    pub has_mask: bool,
    /// The number of keys is in the buffer.
    pub reads_len: bool,
    /// The query's offset is in the buffer.
    pub reads_offset: bool,
}

/// One tensor within the buffer.
#[derive(Clone, Copy, Default, KernelValue)]
pub struct Source {
    pub start: usize,
    /// From one sample to the next, which is zero if they share it.
    pub step: usize,
}

#[derive(Clone, Copy, Default, KernelValue)]
pub struct Bounds {
    /// The key mask, the mask, the number of keys, and the query's offset.
    pub sources: [Source; 4],
    /// The last two, if they are not in the buffer.
    pub plain: [usize; 2],
}

/// The keys that the queries of one sample see.
#[derive(Clone, Copy, KernelValue)]
pub struct Sight {
    len: usize,
    /// A causal query sees the keys up to its own number, plus `ahead`, minus `behind`.
    ahead: usize,
    behind: usize,
    key_mask: usize,
    mask: usize,
    keys: usize,
}

#[function]
impl Sight {
    pub fn new(
        #[comptime] masks: Masks,
        bounds: Bounds,
        [queries, keys]: [usize; 2],
        words: &[u32],
        batch: usize,
    ) -> Self {
        let [key_mask, mask, len, offset] = bounds.sources.map(|it| it.start + batch * it.step);
        let len = keys.min(if masks.reads_len { words[len] as usize } else { bounds.plain[0] });
        let offset = if masks.reads_offset { words[offset] as usize } else { bounds.plain[1] };
        let (ahead, behind) = match masks.causality {
            Causality::LowerRight => (len, queries),
            _ => (offset.min(keys), 0),
        };
        Self { len, ahead, behind, key_mask, mask, keys }
    }

    /// Neither this query nor an earlier one sees a key from here on.
    pub fn end(self, #[comptime] masks: Masks, query: usize) -> usize {
        match masks.causality {
            Causality::Off => self.len,
            _ => (self.ahead + query + 1).saturating_sub(self.behind).min(self.len),
        }
    }

    /// Whether the key mask shows this key.
    pub fn has_key(self, #[comptime] masks: Masks, words: &[u32], key: usize) -> bool {
        !masks.has_key_mask || words[self.key_mask + key.min(self.keys - 1)] != 0
    }

    /// Whether the query sees this key, if the key mask shows it.
    pub fn reaches(
        self,
        #[comptime] masks: Masks,
        words: &[u32],
        query: usize,
        key: usize,
    ) -> bool {
        let at = self.mask + query * self.keys + key.min(self.keys - 1);
        (key < self.end(masks, query)) & (!masks.has_mask || words[at] != 0)
    }

    pub fn sees(self, #[comptime] masks: Masks, words: &[u32], query: usize, key: usize) -> bool {
        self.reaches(masks, words, query, key) & self.has_key(masks, words, key)
    }
}
