//! The product on `Device::cpu()`: the same launch, done in plain Rust. With a few rows or one
//! column, the other factor is read once, as it is stored. The `matrixmultiply` crate does the rest.

use wgweave::CpuCall;
use wgweave::prelude::*;

use super::Activation;
use super::frame::{Dimensions, Frame, Layout, Steps, activate, finish};
use super::tiled::{self, Variant};
use crate::on_cpu::{
    Floats, Matrix, Outcome, Plain, Scratch, Task, by_tiles, dense, function_for, share,
    threads_for,
};
use crate::pack::Pack;
use crate::{FloatElement, Result};

/// The most rows and columns in one task, whose sums then fit a core's cache.
const TILE: [usize; 2] = [256, 512];
/// With more rows it pays to pack `b`: if it is plain, and if it is transposed.
const FEW: [usize; 2] = [8, 32];
/// The most of the long side in one task of a product with few rows.
const STRIP: usize = 2048;
/// A packed product is this many times as fast as one that waits for memory.
const PACKED_SPEED: usize = 8;

/// The tiled kernel, with one more parameter that tells the function what it was specialised for.
#[kernel(workgroup_size = variant.threads())]
fn matmul<T: Pack>(
    #[comptime] variant: Variant,
    layout: Layout,
    dimensions: Dimensions,
    a: &[T],
    b: &[T],
    bias: &[T],
    residual: &[T],
    out: &mut [T],
) {
    tiled::multiply(
        variant,
        Frame::new(dimensions),
        &|side, pack| if side == 0 { a[pack].widen() } else { b[pack].widen() },
        &mut |place, sums| finish(variant.layout.steps, bias, residual, out, place, sums),
    );
    let _ = layout;
}

pub fn kernel<T: FloatElement>(&variant: &Variant) -> Result<Kernel> {
    Ok(matmul::<T>::kernel(variant).with_cpu_function(function_for!(multiply::<T>)))
}

struct Product<'a> {
    factors: [Floats<'a>; 2],
    along_k: [bool; 2],
    /// For each factor, the step to its next matrix, its next row or column, and its next `k`.
    steps: [[usize; 3]; 2],
    sizes: [usize; 3],
    bias: Option<Floats<'a>>,
    activation: Option<Activation>,
    residual: Option<Floats<'a>>,
}

fn multiply<T: Plain>(call: &CpuCall<'_>) -> Outcome {
    let Dimensions { sizes: [m, n], strides, steps: matrices, k, .. } =
        call.parameter("dimensions")?;
    let Layout { along_k, steps: Steps { has_bias, activation, has_residual }, .. } =
        call.parameter("layout")?;
    let product = Product {
        factors: [T::input(call, "a")?, T::input(call, "b")?],
        along_k,
        steps: [0, 1].map(|side| match along_k[side] {
            true => [matrices[side], strides[side], 1],
            false => [matrices[side], 1, strides[side]],
        }),
        sizes: [m, k, n],
        bias: has_bias.then_some(T::input(call, "bias")?),
        activation,
        residual: has_residual.then_some(T::input(call, "residual")?),
    };
    let out = call.output::<T>("out")?;
    match (m, n) {
        (2.., 1) => product.by_streaming(1, out),
        _ if m <= FEW[usize::from(along_k[1])] => product.by_streaming(0, out),
        _ => product.by_packing(out),
    }
    Ok(())
}

impl Product<'_> {
    /// `few` is the side that has few rows or one column.
    fn by_streaming<T: Plain>(&self, few: usize, out: &mut [T]) {
        let ([m, k, n], long) = (self.sizes, 1 - few);
        let (threads, mut tile) = (threads_for(out.len().saturating_mul(k)), [m, n]);
        let (lines, matrices) = (tile[few], out.len() / (m * n));
        // Parts of the rows of a plain matrix are wide, so that its memory is read in long runs.
        let unit = if self.along_k[long] { 4 } else { 256 };
        tile[long] = share(tile[long], threads.div_ceil(matrices), unit, STRIP);
        by_tiles(
            out,
            [m, n],
            tile,
            threads,
            |task, (loaded, x, sums): &mut (_, Scratch, Scratch)| {
                if Option::replace(loaded, task.matrix) != Some(task.matrix) {
                    self.load_lines(few, task.matrix, x.resize(lines * k));
                }
                let (len, [to_matrix, to_next, along_k]) =
                    ([task.rows.len(), task.rows[0].len()][long], self.steps[long]);
                let values =
                    self.factors[long].skip(task.matrix * to_matrix + task.corner[long] * to_next);
                let sums = sums.zeros(lines * len);
                match self.along_k[long] {
                    true => dense::add_dots(
                        x,
                        Matrix { values, shape: [len, k], stride: to_next },
                        sums,
                    ),
                    false => dense::add_mixes(
                        (x, k),
                        Matrix { values, shape: [k, len], stride: along_k },
                        sums,
                    ),
                }
                self.finish(task, sums);
            },
        );
    }

    /// Widens one matrix of a factor, so that it lies along `k`.
    fn load_lines(&self, side: usize, matrix: usize, to: &mut [f32]) {
        let (k, [to_matrix, _, along_k]) = (self.sizes[1], self.steps[side]);
        dense::widen(self.factors[side].skip(matrix * to_matrix), to);
        if !self.along_k[side] {
            let stored = to.to_vec();
            to.iter_mut().enumerate().for_each(|(at, to)| *to = stored[at % k * along_k + at / k]);
        }
    }

    fn by_packing<T: Plain>(&self, out: &mut [T]) {
        let [m, k, n] = self.sizes;
        let threads = threads_for(out.len().saturating_mul(k) / PACKED_SPEED);
        let (matrices, mut tile) = (out.len() / (m * n), [m.min(TILE[0]), n.min(TILE[1])]);
        let count = |tile: [usize; 2]| matrices * m.div_ceil(tile[0]) * n.div_ceil(tile[1]);
        while threads > 1 && count(tile) < 2 * threads && tile[0].max(tile[1]) > 32 {
            let longer = usize::from(tile[1] > tile[0]);
            tile[longer] = tile[longer].div_ceil(2);
        }
        let mut widened: [Scratch; 2] = Default::default();
        let [a, b] = &mut widened;
        let factors =
            [(self.factors[0], a), (self.factors[1], b)].map(|(factor, to)| match factor {
                Floats::F32(singles) => singles,
                _ => {
                    dense::widen(factor, to.resize(factor.count()));
                    &**to
                }
            });
        by_tiles(out, [m, n], tile, threads, |task, sums: &mut Scratch| {
            let sums = sums.resize(task.rows.len() * task.rows[0].len());
            self.packed(factors, &task, sums);
            self.finish(task, sums);
        });
    }

    fn packed<T>(&self, factors: [&[f32]; 2], task: &Task<'_, T>, sums: &mut [f32]) {
        let (&Task { matrix, corner, ref rows }, k) = (task, self.sizes[1]);
        let sizes = [rows.len(), rows[0].len()];
        let [a, b] = [0, 1].map(|side| {
            let [to_matrix, to_next, along_k] = self.steps[side];
            let span = (sizes[side] - 1) * to_next + (k - 1) * along_k;
            let start = matrix * to_matrix + corner[side] * to_next;
            (factors[side][start..][..=span].as_ptr(), to_next as isize, along_k as isize)
        });
        let [height, width] = sizes;
        let (to, pitch) = (sums[..height * width].as_mut_ptr(), width as isize);
        // SAFETY: each factor was sliced up to the last element that its steps reach, and `sums` is
        // `height` rows of `width`.
        unsafe {
            matrixmultiply::sgemm(
                height, k, width, 1.0, a.0, a.1, a.2, b.0, b.2, b.1, 0.0, to, pitch, 1,
            );
        }
    }

    fn finish<T: Plain>(&self, Task { matrix, corner, rows }: Task<'_, T>, sums: &mut [f32]) {
        let ([m, _, n], width) = (self.sizes, rows[0].len());
        for ((out, sums), row) in rows.into_iter().zip(sums.chunks_mut(width)).zip(corner[0]..) {
            if let Some(bias) = self.bias {
                dense::add(bias.skip(corner[1]), sums);
            }
            if let Some(activation) = self.activation {
                sums.iter_mut().for_each(|sum| *sum = activate(activation, *sum));
            }
            if let Some(residual) = self.residual {
                dense::add(residual.skip((matrix * m + row) * n + corner[1]), sums);
            }
            T::store(sums, out);
        }
    }
}
