//! AVX2 and AVX-512.
//!
//! Kernels may race, which in Rust only atomics can, and the compiler never joins those into a
//! vector. So the moves are assembly, which does what relaxed atomics on each word would.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;
use std::sync::atomic::AtomicU32;

use super::simd::{Isa, Portable, Work};
use super::{Machine, Row, Step};
use crate::code::ALL;

/// Used only within `with_avx2`.
struct Avx2;

/// Used only within `with_avx512`.
struct Avx512;

#[target_feature(enable = "avx2,fma,bmi1")]
pub fn with_avx2<W: Work>(machine: &mut Machine<'_>, step: &Step) {
    W::run::<Avx2>(machine, step);
}

#[target_feature(enable = "avx2,fma,bmi1,avx512f,avx512dq,avx512vl")]
pub fn with_avx512<W: Work>(machine: &mut Machine<'_>, step: &Step) {
    W::run::<Avx512>(machine, step);
}

#[inline]
#[target_feature(enable = "avx")]
fn load_halves(from: &[AtomicU32; 16]) -> [__m256; 2] {
    let (low, high);
    // SAFETY: it reads the 64 bytes of `from`.
    unsafe {
        asm!("vmovups {0}, [{2}]", "vmovups {1}, [{2} + 32]", out(ymm_reg) low, out(ymm_reg) high,
            in(reg) from, options(nostack, readonly, preserves_flags));
    }
    [low, high]
}

#[inline]
#[target_feature(enable = "avx")]
fn store_halves(to: &[AtomicU32; 16], [low, high]: [__m256; 2]) {
    // SAFETY: it writes the 64 bytes of `to`, which are atomics.
    unsafe {
        asm!("vmovups [{2}], {0}", "vmovups [{2} + 32], {1}", in(ymm_reg) low, in(ymm_reg) high,
            in(reg) to, options(nostack, preserves_flags));
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load_whole(from: &[AtomicU32; 16]) -> __m512i {
    let row;
    // SAFETY: it reads the 64 bytes of `from`.
    unsafe {
        asm!("vmovups {}, [{}]", out(zmm_reg) row, in(reg) from,
            options(nostack, readonly, preserves_flags));
    }
    row
}

#[inline]
#[target_feature(enable = "avx512f")]
fn store_some(to: &[AtomicU32; 16], row: __m512i, lanes: u16) {
    // SAFETY: it writes some of the 64 bytes of `to`, which are atomics.
    unsafe {
        asm!("vmovups [{}] {{{}}}, {}", in(reg) to, in(kreg) lanes, in(zmm_reg) row,
            options(nostack, preserves_flags));
    }
}

#[inline(always)]
fn halves(row: Row) -> [__m256; 2] {
    // SAFETY: any bits are a vector.
    unsafe { transmute(row) }
}

#[inline(always)]
fn whole(row: Row) -> __m512i {
    // SAFETY: any bits are a vector.
    unsafe { transmute(row) }
}

impl Isa for Avx2 {
    #[inline(always)]
    fn signs(row: Row) -> u32 {
        let [low, high] = halves(row);
        // SAFETY: AVX is there.
        unsafe { (_mm256_movemask_ps(low) | _mm256_movemask_ps(high) << 8) as u32 }
    }

    #[inline(always)]
    fn blend(bits: u32, set: Row, clear: Row) -> Row {
        let ([set_low, set_high], [clear_low, clear_high]) = (halves(set), halves(clear));
        // SAFETY: AVX2 is there, and any bits are a row.
        unsafe {
            let to_top = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);
            let low = _mm256_sllv_epi32(_mm256_set1_epi32(bits as i32), to_top);
            let high = _mm256_sllv_epi32(_mm256_set1_epi32(bits as i32 >> 8), to_top);
            transmute([
                _mm256_blendv_ps(clear_low, set_low, _mm256_castsi256_ps(low)),
                _mm256_blendv_ps(clear_high, set_high, _mm256_castsi256_ps(high)),
            ])
        }
    }

    #[inline(always)]
    fn load(from: &[AtomicU32; 16], _wanted: u32) -> Row {
        // SAFETY: AVX is there, and any bits are a row.
        unsafe { transmute(load_halves(from)) }
    }

    #[inline(always)]
    fn store(to: &[AtomicU32; 16], row: Row, lanes: u32) {
        if lanes != ALL {
            return Portable::store(to, row, lanes);
        }
        // SAFETY: AVX is there.
        unsafe { store_halves(to, halves(row)) }
    }

    #[inline(always)]
    fn prefetch(address: *const u32) {
        // SAFETY: a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
}

impl Isa for Avx512 {
    #[inline(always)]
    fn signs(row: Row) -> u32 {
        // SAFETY: AVX-512 is there.
        unsafe { _mm512_movepi32_mask(whole(row)) }.into()
    }

    #[inline(always)]
    fn blend(bits: u32, set: Row, clear: Row) -> Row {
        // SAFETY: AVX-512 is there, and any bits are a row.
        unsafe { transmute(_mm512_mask_blend_epi32(bits as u16, whole(clear), whole(set))) }
    }

    #[inline(always)]
    fn load(from: &[AtomicU32; 16], _wanted: u32) -> Row {
        // SAFETY: AVX-512 is there, and any bits are a row.
        unsafe { transmute(load_whole(from)) }
    }

    #[inline(always)]
    fn store(to: &[AtomicU32; 16], row: Row, lanes: u32) {
        // SAFETY: AVX-512 is there.
        unsafe { store_some(to, whole(row), lanes as u16) }
    }

    #[inline(always)]
    fn prefetch(address: *const u32) {
        Avx2::prefetch(address);
    }
}
