//! The memory of the registers, as rows of one cache line.
//!
//! A uniform register is one row of equal words. One with a word for each chunk is four rows, and
//! one with a word for each lane has a row for each chunk.

use std::marker::PhantomData;

use crate::code::{LANES, MAX_CHUNKS};

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Row(pub [u32; LANES]);

// SAFETY: it is sixteen words, which leave no padding.
unsafe impl bytemuck::Zeroable for Row {}
// SAFETY: it is sixteen words, which leave no padding and take any bits.
unsafe impl bytemuck::Pod for Row {}

impl Row {
    #[inline(always)]
    pub fn from_fn(mut word: impl FnMut(usize) -> u32) -> Self {
        let mut row = Self([0; LANES]);
        for lane in 0..LANES {
            row.0[lane] = word(lane);
        }
        row
    }

    #[inline(always)]
    pub fn splat(word: u32) -> Self {
        Self([word; LANES])
    }
}

/// Where a register lies.
#[derive(Clone, Copy, Default)]
pub struct Operand {
    offset: u32,
    /// Keeps the bits of a row's offset that matter, which for a uniform register are none.
    mask: u32,
}

impl Operand {
    pub fn new(row: usize, is_uniform: bool) -> Self {
        let mask = if is_uniform { 0 } else { (MAX_CHUNKS - 1) * size_of::<Row>() };
        Self { offset: (row * size_of::<Row>()) as u32, mask: mask as u32 }
    }

    /// In bytes, from the first register.
    pub fn offset(self) -> usize {
        self.offset as usize
    }

    #[cfg(target_arch = "x86_64")]
    pub fn is_uniform(self) -> bool {
        self.mask == 0
    }

    /// How many rows it can reach, whatever it is used as.
    pub fn reach(self) -> usize {
        self.offset() / size_of::<Row>() + MAX_CHUNKS
    }
}

/// The registers of one machine. Nothing here checks a bound.
#[derive(Clone, Copy)]
pub struct Rows<'a>(*mut u8, PhantomData<&'a mut [Row]>);

impl<'a> Rows<'a> {
    /// # Safety
    ///
    /// `rows` must hold the [`reach`](Operand::reach) of every operand that is used with them.
    pub unsafe fn new(rows: &'a mut [Row]) -> Self {
        Self(rows.as_mut_ptr().cast(), PhantomData)
    }

    #[cfg(target_arch = "x86_64")]
    pub fn start(self) -> *mut u8 {
        self.0
    }

    #[inline(always)]
    fn row_at(self, of: Operand, index: usize) -> *mut Row {
        self.0.wrapping_add(of.offset as usize).wrapping_add((index << 6) & of.mask as usize).cast()
    }

    #[inline(always)]
    fn word_at(self, of: Operand, chunk: usize) -> *mut u32 {
        let within = (chunk << 2) & (of.mask >> 4) as usize;
        self.0.wrapping_add(of.offset as usize).wrapping_add(within).cast()
    }

    #[inline(always)]
    pub fn row(self, of: Operand, index: usize) -> Row {
        // SAFETY: the mask keeps it within the operand's reach, and aligned.
        unsafe { self.row_at(of, index).read() }
    }

    #[inline(always)]
    pub fn set_row(self, of: Operand, index: usize, row: Row) {
        // SAFETY: as in `row`. The rows are borrowed exclusively, and stay on one thread.
        unsafe { self.row_at(of, index).write(row) }
    }

    #[inline(always)]
    pub fn lane(self, of: Operand, index: usize, lane: usize) -> u32 {
        // SAFETY: as in `row`, and it stays within that row.
        unsafe { self.row_at(of, index).cast::<u32>().add(lane % LANES).read() }
    }

    #[inline(always)]
    pub fn set_lane(self, of: Operand, index: usize, lane: usize, word: u32) {
        // SAFETY: as in `set_row`, and it stays within that row.
        unsafe { self.row_at(of, index).cast::<u32>().add(lane % LANES).write(word) }
    }

    /// Of a register that is uniform, or has a word for each chunk.
    #[inline(always)]
    pub fn word(self, of: Operand, chunk: usize) -> u32 {
        // SAFETY: as in `row`.
        unsafe { self.word_at(of, chunk).read() }
    }

    #[inline(always)]
    pub fn set_word(self, of: Operand, chunk: usize, word: u32) {
        // SAFETY: as in `set_row`.
        unsafe { self.word_at(of, chunk).write(word) }
    }
}

/// The positions of the bits that are set.
pub struct Bits(pub u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let position = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(position)
    }
}
