//! What the checked device remembers of memory.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use wgweave_dsl::__private::Lent;

use crate::code::MAX_INVOCATIONS;
use crate::program::{Buffer, Program};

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

    /// What to add for the next lane.
    pub fn lane_step(self) -> Stamp {
        1 << self.local_at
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

pub type Page = Mutex<Option<Box<[History]>>>;

/// Of one buffer, for one launch.
pub struct Shadow<'a> {
    /// For words, and for halves. A buffer that is only read has none.
    pub pages: [Vec<Page>; 2],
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
            let pages = [4, 2]
                .map(|unit| (0..bytes.div_ceil(unit * PAGE)).map(|_| Page::default()).collect());
            Shadow { pages, written: buffer.written }
        };
        Self {
            stamps: Stamps { local_at, group_at, epoch_at },
            buffers: buffers.iter().map(shadow).collect(),
        }
    }
}

/// Which bytes of an uninitialised tensor have been written, with a bit for every two.
pub struct Written(Vec<AtomicU64>);

impl Written {
    /// None of this many bytes.
    pub fn new(bytes: usize) -> Self {
        Self((0..bytes.div_ceil(128)).map(|_| AtomicU64::new(0)).collect())
    }

    /// Whether the scalar at this byte has been.
    pub fn has(&self, byte: usize) -> bool {
        self.0[byte / 128].load(Relaxed) >> (byte / 2 % 64) & 1 == 1
    }

    /// Notes that these bytes have been written, or are uninitialised again.
    pub fn set(&self, bytes: Range<usize>, is_written: bool) {
        let (mut bit, end) = (bytes.start / 2, bytes.end.div_ceil(2));
        while bit < end {
            let count = (end - bit).min(64 - bit % 64);
            let (word, bits) = (&self.0[bit / 64], u64::MAX >> (64 - count) << (bit % 64));
            if is_written {
                word.fetch_or(bits, Relaxed)
            } else {
                word.fetch_and(!bits, Relaxed)
            };
            bit += count;
        }
    }
}
