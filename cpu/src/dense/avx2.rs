//! Eight floats in a register of AVX2.

use std::arch::x86_64::*;

use bytemuck::cast;
use half::{bf16, f16};

use super::vector::{Lanes, Vector, WIDTH};
use crate::machine::Simd;

/// Used only by `vectorised!`, once [`is_chosen`] holds.
#[derive(Clone, Copy)]
pub struct Avx2(__m256);

/// Whether this machine has AVX2, FMA and F16C, and `WGWEAVE_SIMD` allows them.
pub fn is_chosen() -> bool {
    Simd::detect() != Simd::BASELINE && is_x86_feature_detected!("f16c")
}

macro_rules! methods {
    ($(fn $name:ident($($parameter:tt)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameter)*) -> $result {
            // SAFETY: the type is used only where its `is_chosen` holds, and none of these
            // intrinsics touches memory.
            unsafe { $body }
        }
    )*};
}
pub(super) use methods;

impl Lanes<WIDTH> for Avx2 {
    #[inline(always)]
    fn of_singles(from: &[f32; WIDTH]) -> Self {
        Self(cast(*from))
    }

    #[inline(always)]
    fn prefetch<T>(address: *const T) {
        // SAFETY: every x86-64 processor has it, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }

    methods! {
        fn splat(x: f32) -> Self {
            Self(_mm256_set1_ps(x))
        }

        fn of_halves(from: &[f16; WIDTH]) -> Self {
            Self(_mm256_cvtph_ps(cast(*from)))
        }

        fn of_bf16(from: &[bf16; WIDTH]) -> Self {
            Self(cast(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(cast(*from)))))
        }

        fn mul_add(self, factor: Self, term: Self) -> Self {
            Self(_mm256_fmadd_ps(self.0, factor.0, term.0))
        }

        fn totals(four: [Self; 4]) -> [f32; 4] {
            let [a, b, c, d] = four;
            let halves = _mm256_hadd_ps(_mm256_hadd_ps(a.0, b.0), _mm256_hadd_ps(c.0, d.0));
            cast(_mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps::<1>(halves)))
        }
    }
}

impl Vector for Avx2 {
    type Words = __m256i;

    #[inline(always)]
    fn to_singles(self) -> [f32; WIDTH] {
        cast(self.0)
    }

    #[inline(always)]
    fn fields<const BITS: usize>(words: __m256i) -> Self {
        let shifts = cast([0, 1, 2, 3, 4, 5, 6, 7].map(|lane| lane * BITS as u32 % 32));
        // SAFETY: this type is used only where AVX2 was detected.
        Self::masked(unsafe { _mm256_srlv_epi32(words, shifts) }, (1 << BITS) - 1)
    }

    methods! {
        fn to_halves(self) -> [f16; WIDTH] {
            cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.0))
        }

        fn add(self, other: Self) -> Self {
            Self(_mm256_add_ps(self.0, other.0))
        }

        fn mul(self, other: Self) -> Self {
            Self(_mm256_mul_ps(self.0, other.0))
        }

        fn words(low: &[u32; 4], high: &[u32; 4]) -> __m256i {
            _mm256_set_m128i(cast(*high), cast(*low))
        }

        fn masked(words: __m256i, mask: u32) -> Self {
            Self(_mm256_cvtepi32_ps(_mm256_and_si256(words, _mm256_set1_epi32(mask as i32))))
        }

        fn shifted(words: __m256i, shift: u32) -> Self {
            Self(_mm256_cvtepi32_ps(_mm256_srl_epi32(words, _mm_cvtsi32_si128(shift as i32))))
        }
    }
}
