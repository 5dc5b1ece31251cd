//! The product on `Device::cpu()`: the same launch, done by the `matrixmultiply` crate.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::sync::LazyLock;

use parking_lot::Mutex;
use wgweave::CpuCall;
use wgweave::lang::ScalarType;
use wgweave::prelude::*;

use super::Activation;
use super::frame::{Dimensions, Frame, Layout, Steps, activate, finish};
use super::tiled::{self, Variant};
use crate::pack::Pack;
use crate::{FloatElement, Result};

type Outcome = std::result::Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// The most rows and columns in one task, whose sums then fit a core's cache.
const TILE: [usize; 2] = [256, 512];
/// Starting a thread costs about as much as a tenth of these multiplications.
const WORK_FOR_A_THREAD: usize = 4 << 20;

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
    let function = if T::TYPE == ScalarType::F16 { of_halves } else { of_singles };
    Ok(matmul::<T>::kernel(variant).with_cpu_function(function))
}

fn of_singles(call: &CpuCall<'_>) -> Outcome {
    let factors = [call.input("a")?, call.input("b")?].map(Cow::Borrowed);
    Product::<f32>::new(call, factors, [call.input("bias")?, call.input("residual")?])?
        .write(call.output("out")?);
    Ok(())
}

fn of_halves(call: &CpuCall<'_>) -> Outcome {
    let widened = |halves: &[f16]| halves.iter().map(|it| it.to_f32()).collect();
    let factors = [call.input("a")?, call.input("b")?].map(widened);
    Product::<f16>::new(call, factors, [call.input("bias")?, call.input("residual")?])?
        .write(call.output("out")?);
    Ok(())
}

struct Product<'a, T> {
    factors: [Cow<'a, [f32]>; 2],
    /// For each factor, the step to its next matrix, its next row or column, and its next `k`.
    steps: [[usize; 3]; 2],
    sizes: [usize; 3],
    bias: Option<&'a [T]>,
    activation: Option<Activation>,
    residual: Option<&'a [T]>,
}

/// A rectangle of one matrix of the result.
struct Task<'a, T> {
    matrix: usize,
    corner: [usize; 2],
    rows: Vec<&'a mut [T]>,
}

impl<'a, T: FloatElement> Product<'a, T> {
    fn new(
        call: &CpuCall<'a>,
        factors: [Cow<'a, [f32]>; 2],
        [bias, residual]: [&'a [T]; 2],
    ) -> std::result::Result<Self, wgweave::CpuCallError> {
        let Dimensions { sizes: [m, n], strides, steps: matrices, k, .. } =
            call.parameter("dimensions")?;
        let Layout { along_k, steps: Steps { has_bias, activation, has_residual }, .. } =
            call.parameter("layout")?;
        let steps = [0, 1].map(|side| match along_k[side] {
            true => [matrices[side], strides[side], 1],
            false => [matrices[side], 1, strides[side]],
        });
        let (bias, residual) = (has_bias.then_some(bias), has_residual.then_some(residual));
        Ok(Self { factors, steps, sizes: [m, k, n], bias, activation, residual })
    }

    fn write(&self, out: &mut [T]) {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));
        let threads = (out.len().saturating_mul(self.sizes[1]) / WORK_FOR_A_THREAD).min(*CORES);
        let tasks = Mutex::new(self.divide(out, threads));
        let work = || {
            let mut sums = Vec::new();
            std::iter::from_fn(|| tasks.lock().pop()).for_each(|task| self.run(task, &mut sums));
        };
        if threads <= 1 {
            return work();
        }
        // Not a pool, whose waiting threads could take up a task that needs the locked tensors.
        std::thread::scope(|scope| {
            // The others do the share of one that cannot start.
            (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
            work();
        });
    }

    fn divide<'o>(&self, out: &'o mut [T], threads: usize) -> Vec<Task<'o, T>> {
        let [m, _, n] = self.sizes;
        let (matrices, mut tile) = (out.len() / (m * n), [m.min(TILE[0]), n.min(TILE[1])]);
        let count = |tile: [usize; 2]| matrices * m.div_ceil(tile[0]) * n.div_ceil(tile[1]);
        while threads > 1 && count(tile) < 2 * threads && tile[0].max(tile[1]) > 32 {
            let longer = usize::from(tile[1] > tile[0]);
            tile[longer] = tile[longer].div_ceil(2);
        }
        let mut tasks = Vec::new();
        for (matrix, out) in out.chunks_mut(m * n).enumerate() {
            for (top, band) in (0..).step_by(tile[0]).zip(out.chunks_mut(tile[0] * n)) {
                let first = tasks.len();
                let task = |left| Task { matrix, corner: [top, left], rows: Vec::new() };
                tasks.extend((0..n).step_by(tile[1]).map(task));
                for row in band.chunks_mut(n) {
                    let parts = tasks[first..].iter_mut().zip(row.chunks_mut(tile[1]));
                    parts.for_each(|(task, part)| task.rows.push(part));
                }
            }
        }
        tasks
    }

    fn run(&self, Task { matrix, corner, rows }: Task<'_, T>, sums: &mut Vec<f32>) {
        let ([m, k, n], sizes) = (self.sizes, [rows.len(), rows[0].len()]);
        let [a, b] = [0, 1].map(|side| {
            let [to_matrix, to_next, along_k] = self.steps[side];
            let span = (sizes[side] - 1) * to_next + (k - 1) * along_k;
            let start = matrix * to_matrix + corner[side] * to_next;
            (self.factors[side][start..][..=span].as_ptr(), to_next as isize, along_k as isize)
        });
        let [height, width] = sizes;
        sums.resize(height * width, 0.0);
        let (to, pitch) = (sums.as_mut_ptr(), width as isize);
        // SAFETY: each factor was sliced up to the last element that its steps reach, and `sums` is
        // `height` rows of `width`.
        unsafe {
            matrixmultiply::sgemm(
                height, k, width, 1.0, a.0, a.1, a.2, b.0, b.2, b.1, 0.0, to, pitch, 1,
            );
        }
        let add = |sums: &mut [f32], terms: Option<&[T]>, start: usize| {
            let terms = terms.map_or(&[][..], |terms| &terms[start..]);
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term.to_f32());
        };
        for ((out, sums), row) in rows.into_iter().zip(sums.chunks_mut(width)).zip(corner[0]..) {
            add(sums, self.bias, corner[1]);
            if let Some(activation) = self.activation {
                sums.iter_mut().for_each(|sum| *sum = activate(activation, *sum));
            }
            add(sums, self.residual, (matrix * m + row) * n + corner[1]);
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = T::from_f32(*sum));
        }
    }
}
