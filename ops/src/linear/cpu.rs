//! The layer on `Device::cpu()`: the launch of `vector`, done in plain Rust for any number of rows.

use wgweave::prelude::*;
use wgweave::{CpuCall, CpuFunction};

use super::Stored;
use super::vector::{Dimensions, Extras};
use crate::FloatElement;
use crate::on_cpu::dense::{self, Bands};
use crate::on_cpu::{
    Floats, Matrix, Outcome, Plain, Scratch, Task, by_tiles, function_for, share, threads_for,
};

/// The elements of `x` in one task, which stay in a core's second cache while the weight passes.
const INPUTS: usize = 56 << 10;
/// The weights in one task: if they are read as they are stored, and if they are widened first.
const WEIGHTS: [usize; 2] = [512 << 10, 32 << 10];
/// For more rows, it pays to widen a quantised weight once for them all.
const FEW: usize = 4;

pub fn function<T: FloatElement>(weight: &Stored<'_, T>) -> CpuFunction {
    match weight {
        Stored::Same(_) => function_for!(of_same::<T>),
        Stored::Bf16(_) => function_for!(of_bf16::<T>),
        Stored::Quantised(weight) if weight.bits == 4 => function_for!(of_quantised::<T, 4>),
        Stored::Quantised(_) => function_for!(of_quantised::<T, 8>),
    }
}

fn of_same<T: Plain>(call: &CpuCall<'_>) -> Outcome {
    run::<T>(call, Weight::Dense(T::input(call, "weight")?))
}

fn of_bf16<T: Plain>(call: &CpuCall<'_>) -> Outcome {
    run::<T>(call, Weight::Dense(Floats::Bf16(bytemuck::cast_slice(call.input::<u32>("weight")?))))
}

fn of_quantised<T: Plain, const BITS: usize>(call: &CpuCall<'_>) -> Outcome {
    let bands = Bands {
        words: bytemuck::cast_slice(call.input::<u32>("weight")?),
        scales: bytemuck::cast_slice(call.input::<u32>("scales")?),
        bits: BITS,
        columns: call.parameter::<Dimensions>("dimensions")?.steps * (32 / BITS),
    };
    run::<T>(call, Weight::Quantised(bands))
}

#[derive(Clone, Copy)]
enum Weight<'a> {
    Dense(Floats<'a>),
    Quantised(Bands<'a>),
}

struct Layer<'a> {
    weight: Weight<'a>,
    x: Floats<'a>,
    gain: Option<Floats<'a>>,
    bias: Option<Floats<'a>>,
    residual: Option<Floats<'a>>,
    inputs: usize,
    /// Of the result, and so of each half of a gated weight.
    outputs: usize,
    is_gated: bool,
    epsilon: f32,
}

/// What a thread keeps from task to task.
#[derive(Default)]
struct Kept {
    /// The first of the rows that are in `x`.
    top: Option<usize>,
    x: Scratch,
    /// Those rows as a quantised weight takes them, or nothing if the weight must be widened.
    prepared: Vec<f32>,
    widened: Scratch,
    /// The second is for SwiGLU.
    sums: [Scratch; 2],
}

fn run<T: Plain>(call: &CpuCall<'_>, weight: Weight<'_>) -> Outcome {
    let Dimensions { steps, epsilon, extras, .. } = call.parameter("dimensions")?;
    let Extras { has_norm, has_bias, is_gated, has_residual } = extras;
    let optional = |is_used: bool, name| is_used.then(|| T::input(call, name)).transpose();
    let (gain, bias) = (optional(has_norm, "gain")?, optional(has_bias, "bias")?);
    let residual = optional(has_residual, "residual")?;
    let (x, out) = (T::input(call, "x")?, call.output::<T>("out")?);
    let inputs = if let Weight::Quantised(bands) = weight { bands.columns } else { 4 * steps };
    let rows = x.count() / inputs;
    let (outputs, is_widened) =
        (out.len() / rows, matches!(weight, Weight::Quantised(_)) && rows > FEW);
    let weights = (1 + usize::from(is_gated)) * outputs * inputs;
    let layer = Layer { weight, x, gain, bias, residual, inputs, outputs, is_gated, epsilon };

    let threads = threads_for(rows.saturating_mul(weights));
    let height = rows.div_ceil(rows.div_ceil((INPUTS / inputs).max(12))).next_multiple_of(6);
    let most = (WEIGHTS[usize::from(is_widened)] / inputs).min(INPUTS / 4 / height);
    let tile = [height, share(outputs, threads, 8, most)];
    by_tiles(out, [rows, outputs], tile, threads, |task, kept| layer.run(task, kept));
    Ok(())
}

impl Layer<'_> {
    fn run<T: Plain>(&self, Task { corner: [top, left], rows, .. }: Task<'_, T>, kept: &mut Kept) {
        let (height, width) = (rows.len(), rows[0].len());
        if kept.top.replace(top) != Some(top) {
            self.load_rows(top, height, kept);
        }
        for half in 0..1 + usize::from(self.is_gated) {
            let (first, sums) = (half * self.outputs + left, kept.sums[half].zeros(height * width));
            let matrix =
                |values| Matrix { values, shape: [width, self.inputs], stride: self.inputs };
            match self.weight {
                Weight::Dense(values) => {
                    dense::add_dots(&kept.x, matrix(values.skip(first * self.inputs)), sums)
                }
                Weight::Quantised(bands) if kept.prepared.is_empty() => {
                    bands.rows(first, width).widen(kept.widened.resize(width * self.inputs));
                    dense::add_dots(&kept.x, matrix(Floats::F32(&kept.widened)), sums);
                }
                Weight::Quantised(bands) => bands.rows(first, width).dots(&kept.prepared, sums),
            }
            if let Some(bias) = self.bias {
                sums.chunks_mut(width).for_each(|sums| dense::add(bias.skip(first), sums));
            }
        }
        let [sums, ups] = &mut kept.sums;
        if self.is_gated {
            dense::gate(ups, sums);
        }
        for ((out, sums), row) in rows.into_iter().zip(sums.chunks_mut(width)).zip(top..) {
            if let Some(residual) = self.residual {
                dense::add(residual.skip(row * self.outputs + left), sums);
            }
            T::store(sums, out);
        }
    }

    fn load_rows(&self, top: usize, height: usize, kept: &mut Kept) {
        let (inputs, x) = (self.inputs, kept.x.resize(height * self.inputs));
        dense::widen(self.x.skip(top * inputs), x);
        if let Some(gain) = self.gain {
            for row in x.chunks_mut(inputs) {
                let (itself, mut squares) = (
                    Matrix { values: Floats::F32(row), shape: [1, inputs], stride: inputs },
                    [0.0],
                );
                dense::add_dots(row, itself, &mut squares);
                dense::multiply(
                    (squares[0] / inputs as f32 + self.epsilon).sqrt().recip(),
                    gain,
                    row,
                );
            }
        }
        kept.prepared.clear();
        if let Weight::Quantised(bands) = self.weight
            && height <= FEW
            && !x.chunks(inputs).all(|row| bands.prepare(row, &mut kept.prepared))
        {
            kept.prepared.clear();
        }
    }
}
