//! Sixteen floats in a register of AVX-512.

use std::arch::x86_64::*;
use std::mem::transmute;

use bytemuck::cast;
use half::{bf16, f16};

use super::avx2::{self, Avx2, methods};
use super::vector::Lanes;
use crate::machine::Simd;

/// Used only once [`is_chosen`] holds.
#[derive(Clone, Copy)]
pub struct Avx512(__m512);

/// Whether this machine has AVX-512's F and DQ, and all that [`Avx2`] needs, and `WGWEAVE_SIMD`
/// allows them.
pub fn is_chosen() -> bool {
    Simd::detect().is_avx512() && avx2::is_chosen()
}

impl Lanes<16> for Avx512 {
    #[inline(always)]
    fn of_singles(from: &[f32; 16]) -> Self {
        // SAFETY: both are sixteen floats.
        Self(unsafe { transmute::<[f32; 16], __m512>(*from) })
    }

    #[inline(always)]
    fn prefetch<T>(address: *const T) {
        Avx2::prefetch(address)
    }

    methods! {
        fn splat(x: f32) -> Self {
            Self(_mm512_set1_ps(x))
        }

        fn of_halves(from: &[f16; 16]) -> Self {
            Self(_mm512_cvtph_ps(cast(*from)))
        }

        fn of_bf16(from: &[bf16; 16]) -> Self {
            Self(_mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(cast(*from)))))
        }

        fn mul_add(self, factor: Self, term: Self) -> Self {
            Self(_mm512_fmadd_ps(self.0, factor.0, term.0))
        }

        fn totals(four: [Self; 4]) -> [f32; 4] {
            let [Self(a), Self(b), Self(c), Self(d)] = four;
            let ab = _mm512_add_ps(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
            let cd = _mm512_add_ps(_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
            // Each quarter now has a part of each of the four sums.
            let all = _mm512_add_ps(_mm512_shuffle_ps::<0x44>(ab, cd), _mm512_shuffle_ps::<0xee>(ab, cd));
            let halves = _mm256_add_ps(_mm512_castps512_ps256(all), _mm512_extractf32x8_ps::<1>(all));
            cast(_mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps::<1>(halves)))
        }
    }
}
