//! The inner loops of the CPU functions of `wgweave-ops`. They are in this crate so that a debug
//! build optimises them with the engine. Each runs on the calling thread, and sums in `f32`.
//!
//! - `vector`, `avx2`: eight floats, and the choice of instructions for them.
//! - `avx512`: sixteen, for dot products.
//! - `rows`: conversions, and the steps on one row.
//! - `products`, `quantised`: products that read a matrix once, as it is stored.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod products;
mod quantised;
mod rows;
mod vector;

use half::{bf16, f16};
pub use products::{Matrix, add_dots, add_mixes};
pub use quantised::Bands;
pub use rows::{Scratch, add, gate, is_finite, multiply, narrow, scale, softmax, widen};

/// Numbers as a tensor stores them.
#[derive(Clone, Copy)]
pub enum Floats<'a> {
    /// Of `f32`.
    F32(&'a [f32]),
    /// Of `f16`.
    F16(&'a [f16]),
    /// Of `bf16`.
    Bf16(&'a [bf16]),
}

/// An expression in which the name is the slice within a [`Floats`].
macro_rules! for_floats {
    ($floats:expr, |$slice:ident| $value:expr) => {
        match $floats {
            Floats::F32($slice) => $value,
            Floats::F16($slice) => $value,
            Floats::Bf16($slice) => $value,
        }
    };
}
use for_floats;

impl Floats<'_> {
    /// How many there are.
    pub fn count(self) -> usize {
        for_floats!(self, |all| all.len())
    }

    /// Those from this position on.
    pub fn skip(self, start: usize) -> Self {
        match self {
            Self::F32(all) => Self::F32(&all[start..]),
            Self::F16(all) => Self::F16(&all[start..]),
            Self::Bf16(all) => Self::Bf16(&all[start..]),
        }
    }
}
