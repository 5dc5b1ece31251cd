//! Products of some rows of `f32` and a matrix, which is read once, as it is stored.

// Indices into several small arrays at once read better than iterators do.
#![allow(clippy::needless_range_loop)]

use super::vector::{Lanes, Stored, Vector, WIDTH, vectorised};
use super::{Floats, for_floats};

/// The rows of `x` that share each load of the matrix. Their twelve sums fit sixteen registers.
const ROWS: usize = 3;
/// The rows of the matrix, or the vectors of one row, that each of those is multiplied by.
const SPAN: usize = 4;
/// A longer dot product is summed in parts, which bounds its rounding.
const RUN: usize = 4096;
/// How many bytes ahead the matrix is asked for. The processor's own guesses stop at each page.
const AHEAD: usize = 3 << 10;
/// The rows of a matrix that are read side by side: of a wide one, and of one that is at most a page wide.
const DEPTHS: [usize; 2] = [8, 64];

/// Part of a matrix, from its first element on.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    /// They may go on past its end.
    pub values: Floats<'a>,
    /// Its rows and its columns. Neither is zero.
    pub shape: [usize; 2],
    /// The elements from one row to the next.
    pub stride: usize,
}

/// Calls a function with its constant `R`, and the first row, for each group of rows. Sixteen lanes
/// come with twice the registers, and so with groups twice as high.
macro_rules! by_groups {
    ($rows:expr, $lanes:expr, |$first:ident| $call:expr) => {
        let mut $first = 0;
        while $first < $rows {
            $first += match $rows - $first {
                1 => by_groups!(1, $call),
                2 => by_groups!(2, $call),
                left if $lanes > WIDTH && left >= 2 * ROWS => by_groups!(2 * ROWS, $call),
                _ => by_groups!(ROWS, $call),
            };
        }
    };
    ($height:expr, $call:expr) => {{
        const R: usize = $height;
        $call;
        R
    }};
}

/// `out += x · matrixᵀ`. The rows of `x` follow each other, and so do those of `out`.
pub fn add_dots(x: &[f32], matrix: Matrix<'_>, out: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if super::avx512::is_chosen() && matrix.shape[1].is_multiple_of(16) {
        #[target_feature(enable = "avx512f,avx512dq")]
        fn with_avx512(x: &[f32], Matrix { values, shape, stride }: Matrix<'_>, out: &mut [f32]) {
            for_floats!(values, |it| dots::<16, super::avx512::Avx512, _>(
                x, it, shape, stride, out
            ))
        }
        // SAFETY: `is_chosen` detected those features.
        return unsafe { with_avx512(x, matrix, out) };
    }
    vectorised!(|x: &[f32], matrix: Matrix<'_>, out: &mut [f32]| {
        for_floats!(matrix.values, |it| dots::<WIDTH, V, _>(
            x,
            it,
            matrix.shape,
            matrix.stride,
            out
        ))
    })
}

#[inline(always)]
fn dots<const W: usize, V: Lanes<W>, T: Stored>(
    x: &[f32],
    values: &[T],
    [n, k]: [usize; 2],
    stride: usize,
    out: &mut [f32],
) {
    let (rows, ahead) = (x.len() / k, (AHEAD / (k * size_of::<T>())).max(SPAN) * stride);
    for top in (0..n).step_by(SPAN) {
        for start in (0..k).step_by(RUN) {
            let (len, mut lines) = (RUN.min(k - start), [&values[..0]; SPAN]);
            for (j, line) in lines.iter_mut().enumerate() {
                // Rows past the last repeat it.
                *line = &values[(top + j).min(n - 1) * stride + start..][..len];
            }
            let (next, count) =
                ((lines[0].as_ptr().wrapping_add(ahead), stride), SPAN.min(n - top));
            by_groups!(rows, W, |first| dot_tile::<W, V, _, R>(
                (&x[first * k + start..], k),
                lines,
                next,
                (&mut out[first * n + top..], n, count)
            ));
        }
    }
}

/// Each slice comes with the step to its next row, and `out` with the sums that a row has room for.
#[inline(always)]
fn dot_tile<const W: usize, V: Lanes<W>, T: Stored, const R: usize>(
    (x, k): (&[f32], usize),
    lines: [&[T]; SPAN],
    (next, stride): (*const T, usize),
    (out, n, count): (&mut [f32], usize, usize),
) {
    let (len, steps) = (lines[0].len(), lines[0].len() / W);
    let (mut inputs, mut weights) = ([&[][..]; R], [&[][..]; SPAN]);
    for r in 0..R {
        inputs[r] = &x[r * k..].as_chunks::<W>().0[..steps];
    }
    for j in 0..SPAN {
        weights[j] = &lines[j].as_chunks::<W>().0[..steps];
    }
    let mut sums = [[V::splat(0.0); SPAN]; R];
    for step in 0..steps {
        // Each step asks for as much of the coming rows as it uses of these.
        let coming = next.wrapping_add(step % SPAN * stride + step / SPAN * SPAN * W);
        // With the most rows, the arithmetic takes so long that one request is plenty.
        for line in 0..if R > ROWS { 1 } else { SPAN * W * size_of::<T>() / 64 } {
            V::prefetch(coming.wrapping_byte_add(64 * line));
        }
        for j in 0..SPAN {
            let weight = T::load::<W, V>(&weights[j][step]);
            for r in 0..R {
                sums[r][j] = weight.mul_add(V::of_singles(&inputs[r][step]), sums[r][j]);
            }
        }
    }
    let mut totals = [[0.0; SPAN]; R];
    for r in 0..R {
        totals[r] = V::totals(sums[r]);
    }
    for (r, mut totals) in totals.into_iter().enumerate() {
        for at in steps * W..len {
            (0..SPAN).for_each(|j| totals[j] += x[r * k + at] * lines[j][at].into());
        }
        match <&mut [f32; SPAN]>::try_from(&mut out[r * n..][..count]) {
            Ok(out) => *out = std::array::from_fn(|j| out[j] + totals[j]),
            Err(_) => (0..count).for_each(|j| out[r * n + j] += totals[j]),
        }
    }
}

/// `out += x · matrix`. The rows of `out` follow each other, and those of `x` are `pitch` apart.
pub fn add_mixes((x, pitch): (&[f32], usize), matrix: Matrix<'_>, out: &mut [f32]) {
    vectorised!(|x: &[f32], pitch: usize, matrix: Matrix<'_>, out: &mut [f32]| {
        for_floats!(matrix.values, |it| mixes::<V, _>(
            (x, pitch),
            it,
            matrix.shape,
            matrix.stride,
            out
        ))
    })
}

#[inline(always)]
fn mixes<V: Vector, T: Stored>(
    (x, pitch): (&[f32], usize),
    values: &[T],
    [k, n]: [usize; 2],
    stride: usize,
    out: &mut [f32],
) {
    let (rows, depth) = (out.len() / n, DEPTHS[usize::from(stride * size_of::<T>() < 4096)]);
    let (wide, whole) = (n - n % (SPAN * WIDTH), n - n % WIDTH);
    for top in (0..k).step_by(depth) {
        let (depth, values) = (depth.min(k - top), &values[top * stride..]);
        macro_rules! columns {
            ($range:expr, $vectors:tt) => {
                for left in $range.step_by($vectors * WIDTH) {
                    by_groups!(rows, WIDTH, |first| mix_tile::<V, _, R, $vectors>(
                        (&x[first * pitch + top..], pitch, depth),
                        (&values[left..], stride),
                        (&mut out[first * n + left..], n)
                    ));
                }
            };
        }
        columns!(0..wide, SPAN);
        columns!(wide..whole, 1);
        for column in whole..n {
            for row in 0..rows {
                let term =
                    |at: usize| x[row * pitch + top + at] * values[at * stride + column].into();
                out[row * n + column] += (0..depth).map(term).sum::<f32>();
            }
        }
    }
}

/// `R` rows by `C` vectors of the result. Each slice comes with the step to its next row.
#[inline(always)]
fn mix_tile<V: Vector, T: Stored, const R: usize, const C: usize>(
    (x, pitch, depth): (&[f32], usize, usize),
    (values, stride): (&[T], usize),
    (out, n): (&mut [f32], usize),
) {
    let (mut inputs, mut sums) = ([&[][..]; R], [[V::splat(0.0); C]; R]);
    for r in 0..R {
        inputs[r] = &x[r * pitch..][..depth];
    }
    for at in 0..depth {
        let line = values[at * stride..][..C * WIDTH].as_chunks().0;
        let coming = line.as_ptr().cast::<T>().wrapping_add(depth * stride);
        V::prefetch(coming);
        if size_of::<T>() == 4 {
            V::prefetch(coming.wrapping_add(2 * WIDTH));
        }
        for c in 0..C {
            let weight = T::load::<WIDTH, V>(&line[c]);
            for r in 0..R {
                sums[r][c] = weight.mul_add(V::splat(inputs[r][at]), sums[r][c]);
            }
        }
    }
    for r in 0..R {
        let out = out[r * n..][..C * WIDTH].as_chunks_mut().0;
        for c in 0..C {
            out[c] = V::of_singles(&out[c]).add(sums[r][c]).to_singles();
        }
    }
}
