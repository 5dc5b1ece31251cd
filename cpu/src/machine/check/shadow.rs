//! What the checked device remembers of memory.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use wgweave_dsl::__private::Lent;

use crate::code::{LANES, MAX_INVOCATIONS};
use crate::machine::run::{Buffer, Program};

/// The units that share a lock, and are remembered once any of them is used.
pub const PAGE: usize = 1024;

const LOCAL_BITS: u32 = MAX_INVOCATIONS.ilog2();

/// One access: from the lowest bits, its site plus one, its invocation's `local_index`, its
/// workgroup, and the barriers that this had passed. Zero is none.
pub type Stamp = u64;

/// The last write of one word, and enough of the reads since to tell whether another races.
#[derive(Clone, Copy, Default)]
pub struct History {
    pub write: Stamp,
    reads: [Stamp; 2],
}

/// How many bits a launch needs for each part of a [`Stamp`].
#[derive(Clone, Copy)]
pub struct Stamps {
    local_at: u32,
    group_at: u32,
    epoch_at: u32,
}

impl Stamps {
    pub fn make(self, site: usize, (group, local): (u64, u32), epoch: u64) -> Stamp {
        (site as u64 + 1)
            | u64::from(local) << self.local_at
            | group << self.group_at
            | epoch.unbounded_shl(self.epoch_at)
    }

    /// From that of a chunk's first lane.
    pub fn of_lane(self, first: Stamp, lane: usize) -> Stamp {
        first + ((lane as u64) << self.local_at)
    }

    fn part(stamp: Stamp, bits: Range<u32>) -> u64 {
        (stamp & !u64::MAX.unbounded_shl(bits.end)) >> bits.start
    }

    pub fn site(self, stamp: Stamp) -> usize {
        Self::part(stamp, 0..self.local_at) as usize - 1
    }

    pub fn invocation(self, stamp: Stamp) -> (u64, u32) {
        (
            Self::part(stamp, self.group_at..self.epoch_at),
            Self::part(stamp, self.local_at..self.group_at) as u32,
        )
    }

    #[inline]
    fn is_same_group(self, a: Stamp, b: Stamp) -> bool {
        Self::part(a ^ b, self.group_at..self.epoch_at) == 0
    }

    /// Nothing orders them: not one invocation, nor a barrier of one workgroup.
    #[inline]
    fn are_unordered(self, earlier: Stamp, now: Stamp) -> bool {
        let differs = earlier ^ now;
        let is_ordered = || {
            Self::part(differs, self.local_at..self.group_at) == 0
                || differs.unbounded_shr(self.epoch_at) != 0
        };
        earlier != 0 && !(self.is_same_group(earlier, now) && is_ordered())
    }
}

impl History {
    /// Notes an access, or gives an earlier one that it races with.
    #[inline]
    pub fn note(&mut self, stamps: Stamps, now: Stamp, writes: bool) -> Result<(), Stamp> {
        let ([first, second], races) = (self.reads, |earlier| stamps.are_unordered(earlier, now));
        if races(self.write) {
            return Err(self.write);
        }
        if writes {
            self.reads.into_iter().find(|&read| races(read)).map_or(Ok(()), Err)?;
            *self = Self { write: now, reads: [0; 2] };
        } else if !races(first) {
            self.reads[0] = now;
        // Readers in two workgroups race with any write, so those two are kept.
        } else if second == 0 || stamps.is_same_group(first, second) {
            self.reads[1] = now;
        }
        Ok(())
    }
}

/// Those of many words. While only whole chunks have used a row of them, lane for word, all its
/// words have the same past, and the first one's stands for it.
pub struct Histories {
    rows: Vec<RowHistory>,
    split: Vec<[History; LANES]>,
}

#[derive(Clone, Copy, Default)]
struct RowHistory {
    first: History,
    /// Its position among those that are split, plus one.
    split: u32,
}

impl Histories {
    pub fn new(words: usize) -> Self {
        Self { rows: vec![RowHistory::default(); words.div_ceil(LANES)], split: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.rows.fill(RowHistory::default());
        self.split.clear();
    }

    /// The history of the row that starts at this word, if it still has one.
    #[inline]
    pub fn of_row(&mut self, word: usize) -> Option<&mut History> {
        let row = &mut self.rows[word / LANES];
        (row.split == 0 && word.is_multiple_of(LANES)).then_some(&mut row.first)
    }

    #[inline]
    pub fn of_word(&mut self, stamps: Stamps, word: usize) -> &mut History {
        let row = &mut self.rows[word / LANES];
        if row.split == 0 {
            let History { write, reads } = row.first;
            self.split.push(std::array::from_fn(|lane| {
                let own = |first| if first == 0 { 0 } else { stamps.of_lane(first, lane) };
                History { write: own(write), reads: reads.map(own) }
            }));
            row.split = self.split.len() as u32;
        }
        &mut self.split[row.split as usize - 1][word % LANES]
    }
}

pub type Page = Mutex<Option<Histories>>;

/// Of one buffer, for one launch.
pub struct Shadow<'a> {
    /// For bytes, for halves and for words. A buffer that is only read has none.
    pub pages: [Vec<Page>; 3],
    pub written: Option<(&'a Written, usize)>,
}

pub struct Shadows<'a> {
    pub stamps: Stamps,
    pub buffers: Vec<Shadow<'a>>,
}

impl<'a> Shadows<'a> {
    pub fn new(program: &Program, groups: u64, buffers: &[Buffer<'a>]) -> Self {
        let bits = |most: u64| u64::BITS - most.leading_zeros();
        let local_at = bits(program.needs.sites.len() as u64);
        let (group_at, epoch_at) = (local_at + LOCAL_BITS, local_at + LOCAL_BITS + bits(groups));
        let shadow = |buffer: &Buffer<'a>| {
            let bytes = if let Lent::Exclusive(bytes) = &buffer.bytes { bytes.len() } else { 0 };
            let pages = [1, 2, 4]
                .map(|unit| (0..bytes.div_ceil(unit * PAGE)).map(|_| Page::default()).collect());
            Shadow { pages, written: buffer.written }
        };
        Self {
            stamps: Stamps { local_at, group_at, epoch_at },
            buffers: buffers.iter().map(shadow).collect(),
        }
    }
}

/// Which bytes of an uninitialised tensor have been written, with a bit for each.
pub struct Written(Vec<AtomicU64>);

impl Written {
    /// None of this many bytes.
    pub fn new(bytes: usize) -> Self {
        Self((0..bytes.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    /// Each word of bits that these bytes have, with theirs in it.
    fn bits(&self, bytes: Range<usize>) -> impl Iterator<Item = (&AtomicU64, u64)> {
        let (mut bit, end) = (bytes.start, bytes.end);
        std::iter::from_fn(move || {
            let (first, count) = (bit, end.saturating_sub(bit).min(64 - bit % 64));
            bit += count;
            (count > 0).then(|| (&self.0[first / 64], u64::MAX >> (64 - count) << (first % 64)))
        })
    }

    /// Whether all these bytes have been.
    pub fn has(&self, bytes: Range<usize>) -> bool {
        self.bits(bytes).all(|(word, bits)| word.load(Relaxed) & bits == bits)
    }

    /// Notes that these bytes have been written, or are uninitialised again.
    pub fn set(&self, bytes: Range<usize>, is_written: bool) {
        for (word, bits) in self.bits(bytes) {
            if is_written {
                word.fetch_or(bits, Relaxed)
            } else {
                word.fetch_and(!bits, Relaxed)
            };
        }
    }
}
