//! Memory as a kernel reaches it. What kernels write is atomics, since they may race.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use wgweave_dsl::__private::Lent;

use super::Row;
use super::rows::Bits;
use super::simd::Isa;
use crate::code::{ALL, LANES};

/// A buffer, as units of each size. Each of its bytes is reached as only one of them, since it has
/// one type. A buffer that is not aligned for a unit has none of those.
#[derive(Clone, Copy)]
pub enum View<'a> {
    ReadOnly(&'a [u32], &'a [u16], &'a [u8]),
    Writable(&'a [AtomicU32], &'a [AtomicU16], &'a [AtomicU8], &'a [AtomicU64]),
}

impl<'a> View<'a> {
    pub fn new(lent: &'a mut Lent<'_>) -> Self {
        /// Every whole unit, if `start` is aligned for them.
        fn units<T>(start: *const u8, bytes: usize) -> *const [T] {
            match start.cast::<T>() {
                start if start.is_aligned() => {
                    std::ptr::slice_from_raw_parts(start, bytes / size_of::<T>())
                }
                _ => &[],
            }
        }
        match lent {
            Lent::Shared(bytes) => {
                let (start, len) = (bytes.as_ptr(), bytes.len());
                // SAFETY: they are aligned, lie within the borrowed bytes, and take any bits.
                unsafe { Self::ReadOnly(&*units(start, len), &*units(start, len), bytes) }
            }
            Lent::Exclusive(bytes) => {
                let (len, start) = (bytes.len(), bytes.as_mut_ptr());
                // SAFETY: they are aligned, lie within the borrowed bytes, and take any bits. The
                // borrow is exclusive, so only these atomics reach them.
                unsafe {
                    Self::Writable(
                        &*units(start, len),
                        &*units(start, len),
                        &*units(start, len),
                        &*units(start, len),
                    )
                }
            }
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::ReadOnly(_, _, bytes) => bytes.len(),
            Self::Writable(_, _, bytes, _) => bytes.len(),
        }
    }
}

pub trait Readable: Sized {
    fn read(&self) -> u32;

    /// Gives at least the lanes in `wanted`.
    #[inline(always)]
    fn read_row<I: Isa>(row: &[Self; LANES], _wanted: u32) -> Row {
        Row::from_fn(|lane| row[lane].read())
    }
}

pub trait Writable: Readable {
    fn write(&self, word: u32);

    #[inline(always)]
    fn write_row<I: Isa>(to: &[Self; LANES], row: Row, lanes: u32) {
        Bits(lanes.into()).for_each(|lane| to[lane % LANES].write(row.0[lane % LANES]));
    }
}

impl Readable for u32 {
    #[inline(always)]
    fn read(&self) -> u32 {
        *self
    }
}

impl Readable for Cell<u32> {
    #[inline(always)]
    fn read(&self) -> u32 {
        self.get()
    }

    #[inline(always)]
    fn read_row<I: Isa>(row: &[Self; LANES], _wanted: u32) -> Row {
        // SAFETY: cells are laid out as their words, and stay on one thread.
        Row(unsafe { row.as_ptr().cast::<[u32; LANES]>().read() })
    }
}

impl Writable for Cell<u32> {
    #[inline(always)]
    fn write(&self, word: u32) {
        self.set(word);
    }

    #[inline(always)]
    fn write_row<I: Isa>(to: &[Self; LANES], row: Row, lanes: u32) {
        let row = I::blend(lanes, row, Self::read_row::<I>(to, ALL));
        // SAFETY: as in `read_row`. Set one by one, they are not always joined into a vector.
        unsafe { to.as_ptr().cast::<[u32; LANES]>().cast_mut().write(row.0) }
    }
}

impl Readable for AtomicU32 {
    #[inline(always)]
    fn read(&self) -> u32 {
        self.load(Relaxed)
    }

    #[inline(always)]
    fn read_row<I: Isa>(row: &[Self; LANES], wanted: u32) -> Row {
        I::load(row, wanted)
    }
}

impl Writable for AtomicU32 {
    #[inline(always)]
    fn write(&self, word: u32) {
        self.store(word, Relaxed);
    }

    #[inline(always)]
    fn write_row<I: Isa>(to: &[Self; LANES], row: Row, lanes: u32) {
        I::store(to, row, lanes);
    }
}

macro_rules! narrow_units {
    ($($plain:ident $atomic:ident)*) => {$(
        impl Readable for $plain {
            #[inline(always)]
            fn read(&self) -> u32 {
                (*self).into()
            }
        }

        impl Readable for $atomic {
            #[inline(always)]
            fn read(&self) -> u32 {
                self.load(Relaxed).into()
            }

            #[inline(always)]
            fn read_row<I: Isa>(row: &[Self; LANES], wanted: u32) -> Row {
                Row::from_fn(|lane| if wanted >> lane & 1 == 1 { row[lane].read() } else { 0 })
            }
        }

        impl Writable for $atomic {
            #[inline(always)]
            fn write(&self, word: u32) {
                self.store(word as $plain, Relaxed);
            }
        }
    )*};
}
narrow_units!(u8 AtomicU8 u16 AtomicU16);
