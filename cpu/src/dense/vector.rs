//! Eight floats, as plain Rust, and the choice between that and AVX2.

use std::array::from_fn;

use half::{bf16, f16};

pub const WIDTH: usize = 8;

/// What a dot product needs of `W` floats.
pub trait Lanes<const W: usize>: Copy {
    fn splat(x: f32) -> Self;
    fn of_singles(from: &[f32; W]) -> Self;
    fn of_halves(from: &[f16; W]) -> Self;
    fn of_bf16(from: &[bf16; W]) -> Self;
    /// It is fused only where the processor can do that.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    /// The sum of the lanes of each.
    fn totals(four: [Self; 4]) -> [f32; 4];

    /// Any address will do.
    #[inline(always)]
    fn prefetch<T>(_address: *const T) {}
}

pub trait Vector: Lanes<WIDTH> {
    /// Eight of `u32`.
    type Words: Copy;

    fn to_singles(self) -> [f32; WIDTH];
    fn to_halves(self) -> [f16; WIDTH];
    fn add(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;

    fn words(low: &[u32; 4], high: &[u32; 4]) -> Self::Words;
    /// `(word & mask) as f32`, for a mask without the top bit.
    fn masked(words: Self::Words, mask: u32) -> Self;
    /// `(word >> shift) as f32`, for a shift of at least one.
    fn shifted(words: Self::Words, shift: u32) -> Self;
    /// Each lane takes the next field of this many bits from its word, and after the last the first.
    fn fields<const BITS: usize>(words: Self::Words) -> Self;
}

/// A number of a tensor.
pub trait Stored: Copy + Into<f32> {
    fn load<const W: usize, V: Lanes<W>>(from: &[Self; W]) -> V;
}

macro_rules! stored {
    ($($ty:ty: $load:ident),*) => {$(
        impl Stored for $ty {
            #[inline(always)]
            fn load<const W: usize, V: Lanes<W>>(from: &[Self; W]) -> V {
                V::$load(from)
            }
        }
    )*};
}
stored!(f32: of_singles, f16: of_halves, bf16: of_bf16);

/// Runs a body in which `V` is the fastest [`Vector`] of this machine. What it calls must be
/// `#[inline(always)]`, to be compiled for the same instructions.
macro_rules! vectorised {
    (|$($name:ident: $ty:ty),*| -> $result:ty $body:block) => {{
        #[inline(always)]
        #[allow(clippy::extra_unused_type_parameters)]
        fn body<V: $crate::dense::vector::Vector>($($name: $ty),*) -> $result $body
        #[cfg(target_arch = "x86_64")]
        if $crate::dense::avx2::is_chosen() {
            #[target_feature(enable = "avx2,fma,f16c")]
            fn with_avx2($($name: $ty),*) -> $result {
                body::<$crate::dense::avx2::Avx2>($($name),*)
            }
            // SAFETY: `is_chosen` detected those features.
            return unsafe { with_avx2($($name),*) };
        }
        #[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
        fn portably($($name: $ty),*) -> $result {
            body::<$crate::dense::vector::Portable>($($name),*)
        }
        portably($($name),*)
    }};
    (|$($name:ident: $ty:ty),*| $body:expr) => {
        vectorised!(|$($name: $ty),*| -> () { $body })
    };
}
pub(super) use vectorised;

#[derive(Clone, Copy)]
pub struct Portable([f32; WIDTH]);

impl Portable {
    #[inline(always)]
    fn from_fn(lane: impl Fn(usize) -> f32) -> Self {
        let mut lanes = [0.0; WIDTH];
        for (l, value) in lanes.iter_mut().enumerate() {
            *value = lane(l);
        }
        Self(lanes)
    }
}

impl Lanes<WIDTH> for Portable {
    #[inline(always)]
    fn splat(x: f32) -> Self {
        Self([x; WIDTH])
    }

    #[inline(always)]
    fn of_singles(from: &[f32; WIDTH]) -> Self {
        Self(*from)
    }

    #[inline(always)]
    fn of_halves(from: &[f16; WIDTH]) -> Self {
        /// The ratio of the two types' least normal numbers.
        const REBIAS: f32 = (1u128 << 112) as f32;
        Self::from_fn(|l| {
            let bits = u32::from(from[l].to_bits());
            let size = f32::from_bits((bits & 0x7fff) << 13) * REBIAS;
            let special = if size >= 65536.0 { f32::INFINITY.to_bits() } else { 0 };
            f32::from_bits(size.to_bits() | special | (bits & 0x8000) << 16)
        })
    }

    #[inline(always)]
    fn of_bf16(from: &[bf16; WIDTH]) -> Self {
        Self::from_fn(|l| f32::from_bits(u32::from(from[l].to_bits()) << 16))
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        match cfg!(target_arch = "aarch64") {
            true => Self::from_fn(|l| self.0[l].mul_add(factor.0[l], term.0[l])),
            false => self.mul(factor).add(term),
        }
    }

    // Inlined, it would make the compiler vectorise the caller's loop across the four.
    #[inline(never)]
    fn totals(four: [Self; 4]) -> [f32; 4] {
        four.map(|Self([a, b, c, d, e, f, g, h])| ((a + b) + (c + d)) + ((e + f) + (g + h)))
    }
}

impl Vector for Portable {
    type Words = [u32; WIDTH];

    #[inline(always)]
    fn to_singles(self) -> [f32; WIDTH] {
        self.0
    }

    #[inline(always)]
    fn to_halves(self) -> [f16; WIDTH] {
        self.0.map(f16::from_f32)
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::from_fn(|l| self.0[l] + other.0[l])
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::from_fn(|l| self.0[l] * other.0[l])
    }

    #[inline(always)]
    fn words(low: &[u32; 4], high: &[u32; 4]) -> Self::Words {
        from_fn(|l| if l < 4 { low[l] } else { high[l - 4] })
    }

    #[inline(always)]
    fn masked(words: Self::Words, mask: u32) -> Self {
        Self::from_fn(|l| (words[l] & mask) as i32 as f32)
    }

    #[inline(always)]
    fn shifted(words: Self::Words, shift: u32) -> Self {
        Self::from_fn(|l| (words[l] >> shift) as i32 as f32)
    }

    #[inline(always)]
    fn fields<const BITS: usize>(words: Self::Words) -> Self {
        Self::from_fn(|l| (words[l] >> (l * BITS % 32) & ((1 << BITS) - 1)) as i32 as f32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_is_widened_exactly() {
        for half in (0..=u16::MAX).map(f16::from_bits) {
            let found = Portable::of_halves(&[half; WIDTH]).0[0];
            let is_same = found.to_bits() == half.to_f32().to_bits();
            assert!(if half.is_nan() { found.is_nan() } else { is_same }, "{half} gave {found}");
        }
    }
}
