//! A layer for a few rows, whose speed is that at which the weight is read. A workgroup reads a band
//! of four rows of the weight, or for SwiGLU a band of each half.

use wgweave::lang::UVec4;
use wgweave::prelude::*;

use super::quantised::{BLOCK, WHOLE, unpack, widen_bf16};
use super::{Linear, Stored, cpu};
use crate::kernels::built;
use crate::nn::gated;
use crate::on_cpu::is_cpu;
use crate::reduce::team::{Sums, across};
use crate::shape::output;
use crate::{FloatElement, Operator, Result};

/// With more rows, a product by tiles is faster.
const MAX_ROWS: usize = 4;
/// What the kernel with every step binds.
const BUFFERS: u32 = 7;
/// The steps that an invocation should have, while the workgroup can grow.
const STEPS: usize = 2;
const MAX_LANES: usize = 128;
const MAX_LOADS: usize = 2;

/// What a layer does around its product.
#[derive(Clone, Copy, PartialEq, Eq, Hash, KernelValue)]
pub struct Extras {
    pub has_norm: bool,
    pub has_bias: bool,
    pub is_gated: bool,
    pub has_residual: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, KernelValue)]
struct Variant {
    extras: Extras,
    /// The quads of `x` that go with one load from each row.
    quads: usize,
    /// The invocations of a workgroup.
    lanes: usize,
    /// The steps that each has in flight.
    loads: usize,
    /// The last of them reach past the end of a row.
    is_ragged: bool,
}

#[derive(Clone, Copy, KernelValue)]
pub struct Dimensions {
    /// The loads in a row of the weight.
    pub steps: usize,
    pub epsilon: f32,
    /// For `unpack`.
    whole: u32,
    /// For the CPU's function, which cannot see the variant.
    pub extras: Extras,
}

#[derive(Clone, Copy, KernelValue)]
struct Totals {
    /// The second is for SwiGLU.
    bands: [Vec4; 2],
    /// Of the row of `x`.
    squares: f32,
}

struct Add;

#[function]
impl Operator<Totals> for Add {
    fn identity() -> Totals {
        Totals { bands: [Vec4::ZERO; 2], squares: 0.0 }
    }

    fn combine(left: Totals, right: Totals) -> Totals {
        let bands = [left.bands[0] + right.bands[0], left.bands[1] + right.bands[1]];
        Totals { bands, squares: left.squares + right.squares }
    }
}

/// `multiply` is given a band, a step, and that step's quads of `x`. The grid is bands by rows.
#[function]
fn layer<T: Float>(
    #[comptime] variant: Variant,
    Dimensions { steps, epsilon, .. }: Dimensions,
    (x, gain): (&[Vector4<T>], &[Vector4<T>]),
    (bias, residual): (&[Vector4<T>], &[Vector4<T>]),
    out: &mut [Vector4<T>],
    multiply: &dyn Fn(usize, usize, [Vec4; 2]) -> Vec4,
) {
    let Variant { extras, quads, lanes, loads, is_ragged } = variant;
    let (band, row) = (workgroup_id().x as usize, workgroup_id().y as usize);
    let (bands, lane) = (num_workgroups().x as usize, local_index() as usize);
    let mut totals = Add::identity();
    for first in (0..steps).step_by(lanes * loads) {
        #[unroll]
        for load in 0..loads {
            // A step past the end repeats the last, so that no load waits for a branch.
            let wanted = first + load * lanes + lane;
            let (step, mut own, mut inputs) = (
                if is_ragged { wanted.min(steps - 1) } else { wanted },
                Add::identity(),
                [Vec4::ZERO; 2],
            );
            #[unroll]
            for quad in 0..quads {
                inputs[quad] = x[(row * steps + step) * quads + quad].cast::<f32>();
                if extras.has_norm {
                    own.squares += inputs[quad].length_squared();
                    inputs[quad] *= gain[step * quads + quad].cast::<f32>();
                }
            }
            own.bands[0] = multiply(band, step, inputs);
            if extras.is_gated {
                own.bands[1] = multiply(bands + band, step, inputs);
            }
            totals = Add::combine(
                totals,
                if !is_ragged || wanted < steps { own } else { Add::identity() },
            );
        }
    }
    if extras.has_norm || extras.is_gated {
        totals = across::<Totals, Add>(lanes, lanes, 1, totals);
    } else {
        totals.bands[0] = across::<Vec4, Sums>(lanes, lanes, 1, totals.bands[0]);
    }
    let Totals { bands: mut sums, squares } = totals;
    #[unroll]
    for half in 0..1 + extras.is_gated as usize {
        if extras.has_norm {
            sums[half] /= (squares / (4 * quads * steps) as f32 + epsilon).sqrt();
        }
        if extras.has_bias {
            sums[half] += bias[half * bands + band].cast::<f32>();
        }
    }
    let mut result = if extras.is_gated { gated(sums[0], sums[1]) } else { sums[0] };
    if extras.has_residual {
        result += residual[row * bands + band].cast::<f32>();
    }
    if lane == 0 {
        out[row * bands + band] = result.cast::<T>();
    }
}

/// The products of a band's four rows with a quad of `x`. `load` is given a quad's position.
#[function]
fn dense(steps: usize, band: usize, step: usize, x: Vec4, load: impl Fn(usize) -> Vec4) -> Vec4 {
    Vec4::from_array([0, 1, 2, 3].map(|row: usize| load((4 * band + row) * steps + step).dot(x)))
}

#[kernel(workgroup_size = variant.lanes)]
fn linear<T: Float>(
    #[comptime] variant: Variant,
    dimensions: Dimensions,
    weight: &[Vector4<T>],
    x: &[Vector4<T>],
    gain: &[Vector4<T>],
    bias: &[Vector4<T>],
    residual: &[Vector4<T>],
    out: &mut [Vector4<T>],
) {
    layer(variant, dimensions, (x, gain), (bias, residual), out, &|band, step, x| {
        dense(dimensions.steps, band, step, x[0], |at| weight[at].cast::<f32>())
    });
}

#[kernel(workgroup_size = variant.lanes)]
fn linear_bf16<T: Float>(
    #[comptime] variant: Variant,
    dimensions: Dimensions,
    weight: &[UVec2],
    x: &[Vector4<T>],
    gain: &[Vector4<T>],
    bias: &[Vector4<T>],
    residual: &[Vector4<T>],
    out: &mut [Vector4<T>],
) {
    layer(variant, dimensions, (x, gain), (bias, residual), out, &|band, step, x| {
        dense(dimensions.steps, band, step, x[0], |at| widen_bf16(weight[at]))
    });
}

#[kernel(workgroup_size = variant.lanes)]
fn linear_quantised<T: Float>(
    #[comptime] variant: Variant,
    dimensions: Dimensions,
    weight: &[UVec4],
    scales: &[UVec2],
    x: &[Vector4<T>],
    gain: &[Vector4<T>],
    bias: &[Vector4<T>],
    residual: &[Vector4<T>],
    out: &mut [Vector4<T>],
) {
    let places = 4 * variant.quads;
    layer(variant, dimensions, (x, gain), (bias, residual), out, &|band, step, x| {
        let at = band * dimensions.steps + step;
        let (words, mut sums) = (weight[at].to_array(), Vec4::ZERO);
        #[unroll]
        for place in 0..places {
            let levels = Vec4::from_array(
                words.map(|word| unpack(32 / places, dimensions.whole, word, place)),
            );
            sums = levels.mul_add(Vec4::splat(x[place / 4][place % 4]), sums);
        }
        sums * widen_bf16(scales[at / (BLOCK / places)])
    });
}

/// Whether these kernels can give a result of this shape, and are the faster way to it.
pub fn suits<T: FloatElement>(layer: &Linear<'_, T>, shape: &[usize]) -> bool {
    let [inputs, outputs] = [layer.x.shape(), shape].map(|it| it[it.len() - 1]);
    let most = if is_cpu(layer.x.device()) { usize::MAX } else { MAX_ROWS };
    [inputs, outputs].iter().all(|&len| len > 0 && len.is_multiple_of(4))
        && (1..=most).contains(&(layer.x.len() / inputs))
        && layer.x.device().info().limits.buffers >= BUFFERS
}

pub fn launch<T: FloatElement>(layer: &Linear<'_, T>, shape: &[usize]) -> Result<Tensor<T>> {
    let (&Linear { x, norm, bias, is_gated, residual, .. }, device) = (layer, layer.x.device());
    let [inputs, outputs] = [x.shape(), shape].map(|it| it[it.len() - 1]);
    let quads = if let Stored::Quantised(weight) = layer.weight { 8 / weight.bits } else { 1 };
    let steps = inputs / (4 * quads);
    let lanes = steps.div_ceil(STEPS).next_power_of_two().clamp(32, MAX_LANES);
    let turns = steps.div_ceil(lanes);
    let loads = turns.div_ceil(turns.div_ceil(MAX_LOADS));
    let (has_norm, has_bias, has_residual) = (norm.is_some(), bias.is_some(), residual.is_some());
    let is_ragged = !steps.is_multiple_of(lanes * loads);
    let extras = Extras { has_norm, has_bias, is_gated, has_residual };
    let variant = Variant { extras, quads, lanes, loads, is_ragged };

    // SAFETY: there is a workgroup for each quad of the result, which stores it.
    let (mut out, pairs) = (unsafe { output(device, shape) }?, &mut None);
    // What is absent is not read, and `x` stands in for it.
    let (gain, epsilon) = norm.unwrap_or((x, 0.0));
    let mut args = named! {
        "dimensions" => Dimensions { steps, epsilon, whole: WHOLE, extras }, "x" => x, "gain" => gain,
        "bias" => bias.unwrap_or(x), "residual" => residual.unwrap_or(x), "out" => &mut out,
    };
    let kernel = match layer.weight {
        Stored::Same(weight) => {
            args.push("weight", weight);
            built(|&it: &Variant| Ok(linear::<T>::kernel(it)), variant)
        }
        Stored::Bf16(weight) => {
            args.push("weight", &*pairs.insert(weight.reinterpret::<UVec2>()?));
            built(|&it: &Variant| Ok(linear_bf16::<T>::kernel(it)), variant)
        }
        Stored::Quantised(weight) => {
            args = args.with("weight", &weight.words).with("scales", &weight.scales);
            built(|&it: &Variant| Ok(linear_quantised::<T>::kernel(it)), variant)
        }
    }?
    .with_cpu_function(cpu::function(&layer.weight));
    device.execute_named(&kernel, Grid::groups([outputs / 4, x.len() / inputs]), args)?;
    Ok(out)
}
