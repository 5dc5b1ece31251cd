//! Conversions, and the steps on one row. Each goes as far as the slice that it writes.

use std::ops::{Deref, DerefMut, Range};

use half::f16;

use super::vector::{Stored, Vector, WIDTH, vectorised};
use super::{Floats, for_floats};
use crate::math;

/// Floats that start at a cache line, so that no load of a vector needs two.
#[derive(Default)]
pub struct Scratch(Vec<f32>, Range<usize>);

impl Scratch {
    /// Makes it this many zeros.
    pub fn zeros(&mut self, len: usize) -> &mut [f32] {
        self.resize(len).fill(0.0);
        self
    }

    /// Makes it this many floats, of any value.
    pub fn resize(&mut self, len: usize) -> &mut [f32] {
        const LINE: usize = 64 / size_of::<f32>();
        self.0.resize(self.0.len().max(len + LINE), 0.0);
        let start = self.0.as_ptr().align_offset(64).min(LINE);
        self.1 = start..start + len;
        self
    }
}

impl Deref for Scratch {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.0[self.1.clone()]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.0[self.1.clone()]
    }
}

#[inline(always)]
fn update<V: Vector, T: Stored>(from: &[T], to: &mut [f32], combine: impl Fn(f32, f32) -> f32) {
    let ((from, from_rest), (to, to_rest)) =
        (from[..to.len()].as_chunks(), to.as_chunks_mut::<WIDTH>());
    for (from, to) in from.iter().zip(to) {
        let (new, mut old) = (T::load::<WIDTH, V>(from).to_singles(), *to);
        for l in 0..WIDTH {
            old[l] = combine(old[l], new[l]);
        }
        *to = old;
    }
    from_rest.iter().zip(to_rest).for_each(|(&from, to)| *to = combine(*to, from.into()));
}

/// `to[i] = from[i]`
pub fn widen(from: Floats<'_>, to: &mut [f32]) {
    vectorised!(|from: Floats<'_>, to: &mut [f32]| for_floats!(from, |it| update::<V, _>(
        it,
        to,
        |_, new| new
    )))
}

/// `to[i] += terms[i]`
pub fn add(terms: Floats<'_>, to: &mut [f32]) {
    vectorised!(|terms: Floats<'_>, to: &mut [f32]| for_floats!(terms, |it| update::<V, _>(
        it,
        to,
        |a, b| a + b
    )))
}

/// `to[i] = to[i] * scale * factors[i]`
pub fn multiply(scale: f32, factors: Floats<'_>, to: &mut [f32]) {
    vectorised!(|scale: f32, factors: Floats<'_>, to: &mut [f32]| {
        for_floats!(factors, |it| update::<V, _>(it, to, |a, b| a * scale * b))
    })
}

/// `to[i] *= factor`
pub fn scale(factor: f32, to: &mut [f32]) {
    to.iter_mut().for_each(|it| *it *= factor);
}

/// Whether they all are.
pub fn is_finite(all: &[f32]) -> bool {
    all.iter().fold(true, |so_far, it| so_far & it.is_finite())
}

/// `to[i] = from[i]`, rounded.
pub fn narrow(from: &[f32], to: &mut [f16]) {
    vectorised!(|from: &[f32], to: &mut [f16]| {
        let ((from, from_rest), (to, to_rest)) = (from[..to.len()].as_chunks(), to.as_chunks_mut());
        for (from, to) in from.iter().zip(to) {
            *to = V::of_singles(from).to_halves();
        }
        from_rest.iter().zip(to_rest).for_each(|(&from, to)| *to = f16::from_f32(from));
    })
}

/// `gates[i] = silu(gates[i]) * ups[i]`
pub fn gate(ups: &[f32], gates: &mut [f32]) {
    vectorised!(|ups: &[f32], gates: &mut [f32]| {
        for (gate, up) in gates.iter_mut().zip(ups) {
            let small = math::exp(-gate.abs());
            *gate = *gate * ((if *gate < 0.0 { small } else { 1.0 }) / (1.0 + small)) * up;
        }
    })
}

/// Turns binary logarithms into weights whose sum is 1, or into zeros if all are −∞. Gives the
/// greatest score, and the sum of the weights when that score's was 1.
pub fn softmax(scores: &mut [f32]) -> [f32; 2] {
    /// A weight this far below the greatest is dropped, since subnormal factors can be slow.
    const LEAST: f32 = -100.0;

    #[inline(always)]
    fn fold(all: &[f32], start: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
        let ((chunks, rest), mut lanes) = (all.as_chunks::<{ 2 * WIDTH }>(), [start; 2 * WIDTH]);
        for chunk in chunks {
            for l in 0..2 * WIDTH {
                lanes[l] = combine(lanes[l], chunk[l]);
            }
        }
        lanes.iter().chain(rest).fold(start, |total, &it| combine(total, it))
    }

    vectorised!(|scores: &mut [f32]| -> [f32; 2] {
        let greatest = fold(scores, f32::MIN, |a, b| if b > a { b } else { a });
        for score in &mut *scores {
            let is_dropped = *score - greatest < LEAST;
            let weight = math::exp2(if is_dropped { 0.0 } else { *score - greatest });
            *score = if is_dropped { 0.0 } else { weight };
        }
        let total = fold(scores, 0.0, |a, b| a + b);
        let share = if total == 0.0 { 0.0 } else { 1.0 / total };
        for score in scores {
            *score *= share;
        }
        [greatest, total]
    })
}
