//! Softmax, layer norm and RMS norm. A team keeps a row in its registers, so memory is read once. Of a
//! longer row it keeps the start, and reads the rest for each step.

use wgweave::gradient::Rule;
use wgweave::prelude::*;

use super::rows_backward;
use crate::buffer::width_for;
use crate::gradient::with_rule;
use crate::kernels::{GROUP, built};
use crate::movement::along_axis;
use crate::pack::{Pack, packed};
use crate::reduce::team::{Team, across, tree};
use crate::shape::{check, output};
use crate::{Error, FloatElement, Max, Operator, Result, Sum};

/// The most elements in a lane's registers.
const KEPT: usize = 32;
const PACKS_PER_SUBTOTAL: usize = 128;

/// `exp(x)`, scaled to add up to 1 along an axis. It never overflows, and gives zero for −∞.
pub fn softmax<T: FloatElement>(x: &Tensor<T>, axis: isize) -> Result<Tensor<T>> {
    along_axis("softmax", x, axis, |x, len| {
        let forward = || launch(kernels::softmax_of::<T>, x, len, Args::new());
        with_rule(x, forward, |rule, result| {
            let result = rule.keep(result);
            move |gradient| rows_backward::softmax(&result.tensor()?, gradient, len)
        })
    })
}

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias`, over the last axes of `x`: those that
/// are the shape of `weight` and of `bias`.
pub fn layer_norm<T: FloatElement>(
    x: &Tensor<T>,
    weight: &Tensor<T>,
    bias: &Tensor<T>,
    epsilon: f32,
) -> Result<Tensor<T>> {
    const NAME: &str = "layer_norm";
    check_norm(NAME, x, weight)?;
    check(NAME, x.device(), bias)?;
    if weight.shape() != bias.shape() {
        let rule = "the weight and the bias must have one shape";
        return Err(Error::shapes(NAME, weight.shape(), bias.shape(), rule));
    }
    if x.is_empty() {
        return Ok(x.device().zeros(x.shape())?);
    }
    let args = named! { "weight" => weight, "bias" => bias, "epsilon" => epsilon };
    let forward = || launch(kernels::layer_norm_of::<T>, x, weight.len(), args);
    match Rule::begin() {
        Some(rule) => rows_backward::norm(rule, [x, weight], Some(bias), epsilon, forward),
        None => forward(),
    }
}

/// `x / sqrt(mean(x²) + epsilon) * weight`, over the last axes of `x`: those that are the shape of
/// `weight`.
pub fn rms_norm<T: FloatElement>(
    x: &Tensor<T>,
    weight: &Tensor<T>,
    epsilon: f32,
) -> Result<Tensor<T>> {
    check_norm("rms_norm", x, weight)?;
    if x.is_empty() {
        return Ok(x.device().zeros(x.shape())?);
    }
    let args = named! { "weight" => weight, "epsilon" => epsilon };
    let forward = || launch(kernels::rms_norm_of::<T>, x, weight.len(), args);
    match Rule::begin() {
        Some(rule) => rows_backward::norm(rule, [x, weight], None, epsilon, forward),
        None => forward(),
    }
}

fn check_norm<T>(name: &str, x: &Tensor<T>, weight: &Tensor<T>) -> Result<()> {
    [x, weight].into_iter().try_for_each(|tensor| check(name, x.device(), tensor))?;
    if weight.shape().is_empty() || !x.shape().ends_with(weight.shape()) {
        let rule = "the weight's shape must be the last axes of the input's";
        return Err(Error::shapes(name, x.shape(), weight.shape(), rule));
    }
    Ok(())
}

/// Adds up values and their squares, side by side.
struct Moments;

#[function]
impl Operator<Vec2> for Moments {
    fn identity() -> Vec2 {
        Vec2::ZERO
    }

    fn combine(left: Vec2, right: Vec2) -> Vec2 {
        left + right
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, KernelValue)]
struct Variant {
    width: usize,
    lanes: usize,
    /// The packs in each lane's registers.
    kept: usize,
    has_rest: bool,
}

fn launch<T: FloatElement>(
    build: impl FnOnce(&Variant) -> Result<Kernel> + 'static,
    x: &Tensor<T>,
    len: usize,
    args: Args<'_>,
) -> Result<Tensor<T>> {
    let (rows, width) = (x.len() / len, width_for(len));
    // SAFETY: there is a team for each row, whose lanes store all its packs between them.
    let (packs, mut out) = (len / width, unsafe { output(x.device(), x.shape()) }?);
    let lanes = Team::lanes_for(packs, 4);
    let kept = packs.div_ceil(lanes).min(KEPT / width);
    let kernel = built(build, Variant { width, lanes, kept, has_rest: packs > kept * lanes })?;
    let args = args.with("rows", rows).with("len", packs).with("x", x).with("out", &mut out);
    x.device().execute_named(&kernel, Team::grid(rows, GROUP, lanes), args)?;
    Ok(out)
}

/// Under the names that a profile shows.
mod kernels {
    use super::*;

    pub fn softmax_of<T: FloatElement>(&variant: &Variant) -> Result<Kernel> {
        Ok(packed!(softmax<>(variant), T: variant.width))
    }

    pub fn layer_norm_of<T: FloatElement>(&variant: &Variant) -> Result<Kernel> {
        Ok(packed!(layer_norm<>(variant), T: variant.width))
    }

    pub fn rms_norm_of<T: FloatElement>(&variant: &Variant) -> Result<Kernel> {
        Ok(packed!(rms_norm<>(variant), T: variant.width))
    }

    #[kernel(workgroup_size = GROUP)]
    fn rms_norm<P: Pack>(
        #[comptime] variant: Variant,
        rows: usize,
        len: usize,
        epsilon: f32,
        x: &[P],
        weight: &[P],
        out: &mut [P],
    ) {
        let (row, count) = (Row::<P>::load(variant, rows, len, x), (len * P::WIDTH) as f32);
        let scale = 1.0 / (fold::<f32, Sum, P>(&row, |x| x * x) / count + epsilon).sqrt();
        row.store(out, |at, values| values * scale * weight[at].widen());
    }

    #[kernel(workgroup_size = GROUP)]
    fn softmax<P: Pack>(
        #[comptime] variant: Variant,
        rows: usize,
        len: usize,
        x: &[P],
        out: &mut [P],
    ) {
        let row = Row::<P>::load(variant, rows, len, x);
        let greatest = fold::<f32, Max, P>(&row, |x| x);
        let scale = 1.0 / fold::<f32, Sum, P>(&row, |x| (x - greatest).exp());
        row.store(out, |_, values| values.map(|x| (x - greatest).exp() * scale));
    }

    #[kernel(workgroup_size = GROUP)]
    fn layer_norm<P: Pack>(
        #[comptime] variant: Variant,
        rows: usize,
        len: usize,
        epsilon: f32,
        x: &[P],
        weight: &[P],
        bias: &[P],
        out: &mut [P],
    ) {
        let (row, count) = (Row::<P>::load(variant, rows, len, x), (len * P::WIDTH) as f32);
        // A sum of large values loses their last digits, so the mean is found in two steps, each
        // from differences: first with an element of the row, and then with that estimate.
        let pivot = row.read(0).x;
        let estimate = pivot + fold::<f32, Sum, P>(&row, |x| x - pivot) / count;
        let moments = fold::<Vec2, Moments, P>(&row, |x| {
            Vec2::new(x - estimate, (x - estimate) * (x - estimate))
        });
        let error = moments.x / count;
        let variance = moments.y / count - error * error;
        let scale = 1.0 / (if variance < 0.0 { 0.0 } else { variance } + epsilon).sqrt();
        row.store(out, |at, values| {
            (values - estimate - error) * scale * weight[at].widen() + bias[at].widen()
        });
    }
}

/// One lane's share of a row. Its positions and lengths count packs.
struct Row<'x, P> {
    variant: Variant,
    x: &'x [P],
    start: usize,
    len: usize,
    lane: usize,
    /// A spare team in the last workgroup repeats a row, and stores nothing.
    is_used: bool,
    kept: [f32; KEPT],
}

#[function]
impl<'x, P: Pack> Row<'x, P> {
    fn load(#[comptime] variant: Variant, rows: usize, len: usize, x: &'x [P]) -> Self {
        let (thread, lanes) = (local_index() as usize, variant.lanes);
        let (team, lane) =
            (workgroup_id().x as usize * (GROUP / lanes) + thread / lanes, thread % lanes);
        let (start, mut kept) = (team.min(rows - 1) * len, [0.0; KEPT]);
        #[unroll]
        for k in 0..variant.kept {
            let values = x[start + (lane + k * lanes).min(len - 1)].widen().to_array();
            kept[k * P::WIDTH..][..P::WIDTH].copy_from_slice(&values[..P::WIDTH]);
        }
        Self { variant, x, start, len, lane, is_used: team < rows, kept }
    }

    fn read(&self, position: usize) -> Vec4 {
        self.x[self.start + position].widen()
    }

    /// The position of this lane's pack number `k`, which may be past the end.
    fn position(&self, k: usize) -> usize {
        self.lane + k * self.variant.lanes
    }

    fn kept(&self, k: usize) -> Vec4 {
        Vec4::from_array([0, 1, 2, 3].map(|at: usize| self.kept[k * P::WIDTH + at % P::WIDTH]))
    }

    fn store(&self, out: &mut [P], result: impl Fn(usize, Vec4) -> Vec4) {
        let Variant { lanes, kept, has_rest, .. } = self.variant;
        let mut store = |position, values| {
            if self.is_used & (position < self.len) {
                out[self.start + position] = P::narrow(result(position, values));
            }
        };
        #[unroll]
        for k in 0..kept {
            store(self.position(k), self.kept(k));
        }
        if has_rest {
            (self.position(kept)..self.len).step_by(lanes).for_each(|at| store(at, self.read(at)));
        }
    }
}

/// Combines `term` of every element of the row.
#[function]
fn fold<V: KernelValue, O: Operator<V>, P: Pack>(row: &Row<'_, P>, term: impl Fn(f32) -> V) -> V {
    let Variant { lanes, kept, has_rest, .. } = row.variant;
    let of_pack = |values: Vec4| tree::<V, O>(P::WIDTH, |at| term(values[at]));
    let mut total = O::identity();
    #[unroll]
    for k in 0..kept {
        let pack = of_pack(row.kept(k));
        total = O::combine(total, if row.position(k) < row.len { pack } else { O::identity() });
    }
    if has_rest {
        // One running total would round away more of each term as the row grows.
        let block = lanes * PACKS_PER_SUBTOTAL;
        for start in (row.position(kept)..row.len).step_by(block) {
            let packs = (start..row.len.min(start + block)).step_by(lanes);
            let subtotal = packs.map(|at| of_pack(row.read(at))).fold(O::identity(), O::combine);
            total = O::combine(total, subtotal);
        }
    }
    across::<V, O>(GROUP, lanes, 1, total)
}
