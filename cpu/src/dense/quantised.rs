//! Products with a matrix of 8 or 4 bits, as `wgweave_ops::Quantised` lays it out.
//!
//! A vector has a lane for each row of two bands, so each element of `x` serves eight rows, and no
//! sum goes across lanes. `x` is not rounded.

use half::bf16;

use super::vector::{Vector, WIDTH, vectorised};

/// The numbers of a row that share a scale.
const BLOCK: usize = 32;
/// The rows of a band.
const BAND: usize = 4;
/// How many bytes ahead the matrix is asked for, at least.
const AHEAD: usize = 2 << 10;

/// Some bands of four rows.
#[derive(Clone, Copy)]
pub struct Bands<'a> {
    /// A word of each row of a band. It holds its numbers from the low bits up, each with half its
    /// range added.
    pub words: &'a [[u32; BAND]],
    /// Those of each row of a band, for one block.
    pub scales: &'a [[bf16; BAND]],
    /// 8 or 4.
    pub bits: usize,
    /// A multiple of 32.
    pub columns: usize,
}

impl Bands<'_> {
    /// The rows from this one on, and as many. Both are multiples of four.
    pub fn rows(self, first: usize, count: usize) -> Self {
        let [start, end] = [first, first + count].map(|row| row / BAND * self.columns / BLOCK);
        let words = &self.words[start * self.bits..end * self.bits];
        Self { words, scales: &self.scales[start..end], ..self }
    }

    /// Writes the numbers that it stands for, row after row.
    pub fn widen(self, to: &mut [f32]) {
        let bands = self;
        vectorised!(|bands: Bands<'_>, to: &mut [f32]| match bands.bits {
            4 => widen::<V, 4>(bands, to),
            _ => widen::<V, 8>(bands, to),
        })
    }

    /// Turns a row of `x` into what [`dots`](Self::dots) takes, which is a little longer. Gives `false`
    /// if it has a number of a size that this could harm.
    pub fn prepare(self, x: &[f32], to: &mut Vec<f32>) -> bool {
        // A number is multiplied where it lies in its word, so its factor is divided to match.
        let places = 32 / self.bits;
        let factors: [f32; BLOCK] = std::array::from_fn(|at| match at % places {
            place if place == places - 1 => 1.0,
            place => 1.0 / (1u32 << (place * self.bits)) as f32,
        });
        to.reserve(x.len() / BLOCK * (BLOCK + 1));
        for block in x.as_chunks::<BLOCK>().0 {
            to.extend_from_slice(&std::array::from_fn::<_, BLOCK, _>(|at| block[at] * factors[at]));
            // What the half range that is added to each number adds to the block's product.
            to.push(-((1 << (self.bits - 1)) as f32) * block.iter().sum::<f32>());
        }
        let greatest = x.iter().fold(0, |greatest, it| greatest.max(it.abs().to_bits()));
        greatest == 0 || (1e-25..1e30).contains(&f32::from_bits(greatest))
    }

    /// `out = x · selfᵀ`, for rows of `x` that were [prepared](Self::prepare).
    pub fn dots(self, x: &[f32], out: &mut [f32]) {
        let bands = self;
        vectorised!(|bands: Bands<'_>, x: &[f32], out: &mut [f32]| match bands.bits {
            4 => dots::<V, 4>(bands, x, out),
            _ => dots::<V, 8>(bands, x, out),
        })
    }
}

#[inline(always)]
fn widen<V: Vector, const BITS: usize>(bands: Bands<'_>, to: &mut [f32]) {
    let (places, blocks) = (32 / BITS, bands.columns / BLOCK);
    for (at, (words, scales)) in
        bands.words.as_chunks::<BITS>().0.iter().zip(bands.scales).enumerate()
    {
        let (band, block) = (at / blocks, at % blocks);
        for row in 0..BAND {
            let scale = V::splat(f32::from_bits(u32::from(scales[row].to_bits()) << 16));
            let to = &mut to[((band * BAND + row) * blocks + block) * BLOCK..][..BLOCK];
            for (eighth, to) in to.as_chunks_mut().0.iter_mut().enumerate() {
                let [low, high] = [0, 4].map(|l| words[(eighth * WIDTH + l) / places][row]);
                let levels = V::fields::<BITS>(V::words(&[low; 4], &[high; 4]));
                *to = levels.add(V::splat(-((1 << (BITS - 1)) as f32))).mul(scale).to_singles();
            }
        }
    }
}

#[inline(always)]
fn dots<V: Vector, const BITS: usize>(bands: Bands<'_>, x: &[f32], out: &mut [f32]) {
    let (places, blocks) = (32 / BITS, bands.columns / BLOCK);
    let (count, words) = (bands.scales.len() / blocks, bands.words.as_chunks::<BITS>().0);
    let ahead = (AHEAD / size_of::<[[u32; BAND]; BITS]>()).next_multiple_of(2 * blocks);
    for first in (0..count).step_by(2) {
        // A band past the last repeats it.
        let (low, high) = (first * blocks, (first + 1).min(count - 1) * blocks);
        let (low_words, high_words) = (&words[low..][..blocks], &words[high..][..blocks]);
        let (low_scales, high_scales) =
            (&bands.scales[low..][..blocks], &bands.scales[high..][..blocks]);
        let rows = x.as_chunks::<{ BLOCK + 1 }>().0.chunks_exact(blocks);
        for (x, out) in rows.zip(out.chunks_exact_mut(count * BAND)) {
            let mut total = V::splat(0.0);
            for block in 0..blocks {
                let coming = low_words.as_ptr().wrapping_add(ahead + 2 * block).cast::<[u8; 64]>();
                for line in 0..BITS / 2 {
                    V::prefetch(coming.wrapping_add(line));
                }
                V::prefetch(low_scales.as_ptr().wrapping_add(ahead + 2 * block));
                let mut sums =
                    [V::splat(x[block][BLOCK]), V::splat(0.0), V::splat(0.0), V::splat(0.0)];
                for word in 0..BITS {
                    let both = V::words(&low_words[block][word], &high_words[block][word]);
                    for place in 0..places {
                        let shift = (place * BITS) as u32;
                        let levels = match place == places - 1 {
                            true => V::shifted(both, shift),
                            false => V::masked(both, ((1 << BITS) - 1) << shift),
                        };
                        let input = V::splat(x[block][word * places + place]);
                        sums[place % 4] = levels.mul_add(input, sums[place % 4]);
                    }
                }
                let scales = V::of_bf16(&bytemuck::cast([low_scales[block], high_scales[block]]));
                total = sums[0].add(sums[1]).add(sums[2].add(sums[3])).mul_add(scales, total);
            }
            let (total, len) = (total.to_singles(), BAND * (count - first).min(2));
            out[first * BAND..][..len].copy_from_slice(&total[..len]);
        }
    }
}
