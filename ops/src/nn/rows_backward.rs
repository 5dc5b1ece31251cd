//! The backward rules of softmax and the norms. A team passes over its row once for each sum, and
//! the later passes find it in the cache.

use wgweave::gradient::Rule;
use wgweave::prelude::*;

use crate::buffer::width_for;
use crate::kernels::GROUP;
use crate::pack::{Pack, packed};
use crate::reduce::team::{Sums, Team, across};
use crate::shape::output;
use crate::{FloatElement, Fused, Result, Sum, sum};

/// An invocation's share of a row. Its positions count packs.
#[derive(Clone, Copy, KernelValue)]
pub struct Lane {
    pub row: usize,
    /// The row's first position, and this lane's.
    pub start: usize,
    pub first: usize,
    /// A spare team in the last workgroup has no positions.
    pub end: usize,
}

#[function]
impl Lane {
    pub fn new(lanes: usize, rows: usize, len: usize) -> Self {
        let thread = local_index() as usize;
        let row = workgroup_id().x as usize * (GROUP / lanes) + thread / lanes;
        let start = row.min(rows - 1) * len;
        Self {
            row,
            start,
            first: start + thread % lanes,
            end: if row < rows { start + len } else { start },
        }
    }
}

/// The lanes of a team, and the grid, for rows of this many packs.
pub fn teams(rows: usize, packs: usize) -> (usize, Grid) {
    let lanes = Team::lanes_for(packs, 4);
    (lanes, Team::grid(rows, GROUP, lanes))
}

#[function]
fn total<P: Pack>(values: Vec4) -> f32 {
    if P::WIDTH == 4 { values.element_sum() } else { values.x }
}

#[kernel(workgroup_size = GROUP)]
fn softmax_backward<P: Pack>(
    #[comptime] lanes: usize,
    rows: usize,
    len: usize,
    y: &[P],
    gradient: &[P],
    out: &mut [P],
) {
    let lane = Lane::new(lanes, rows, len);
    let products = (lane.first..lane.end)
        .step_by(lanes)
        .map(|at| total::<P>(y[at].widen() * gradient[at].widen()));
    let mean = across::<f32, Sum>(GROUP, lanes, 1, products.sum());
    for at in (lane.first..lane.end).step_by(lanes) {
        out[at] = P::narrow(y[at].widen() * (gradient[at].widen() - mean));
    }
}

/// `y` is the result, in rows of `len`.
pub fn softmax<T: FloatElement>(
    y: &Tensor<T>,
    gradient: &Tensor<T>,
    len: usize,
) -> Result<Tensor<T>> {
    let (rows, width) = (y.len() / len, width_for(len));
    // SAFETY: there is a team for each row, whose lanes store all its packs between them.
    let ((lanes, grid), mut out) =
        (teams(rows, len / width), unsafe { output(y.device(), y.shape()) }?);
    let args = named! { "rows" => rows, "len" => len / width, "y" => y, "gradient" => gradient, "out" => &mut out };
    y.device().execute_named(&packed!(softmax_backward<>(lanes), T: width), grid, args)?;
    Ok(out)
}

/// Also gives the two parts of each row's mean, and its scale. RMS norm is layer norm that takes
/// the mean to be zero.
#[kernel(workgroup_size = GROUP)]
fn norm_backward<P: Pack>(
    #[comptime] lanes: usize,
    #[comptime] is_centred: bool,
    len: usize,
    epsilon: f32,
    x: &[P],
    weight: &[P],
    gradient: &[P],
    out: &mut [P],
    statistics: &mut [Vec3],
) {
    let (lane, count) = (Lane::new(lanes, statistics.len(), len), (len * P::WIDTH) as f32);
    let weighted = |at: usize| gradient[at].widen() * weight[at - lane.start].widen();
    let mut estimate = 0.0;
    if is_centred {
        // The mean is found in two steps, as in the forward kernel.
        let pivot = x[lane.start].widen().x;
        let differences =
            (lane.first..lane.end).step_by(lanes).map(|at| total::<P>(x[at].widen() - pivot));
        estimate = pivot + across::<f32, Sum>(GROUP, lanes, 1, differences.sum()) / count;
    }
    let mut sums = Vec4::ZERO;
    for at in (lane.first..lane.end).step_by(lanes) {
        let (apart, own) = (x[at].widen() - estimate, weighted(at));
        sums += Vec4::from_array([apart, apart * apart, own, own * apart].map(|it| total::<P>(it)));
    }
    let [error, square, mean, product] =
        (across::<Vec4, Sums>(GROUP, lanes, 1, sums) / count).to_array();
    let (error, mean) = if is_centred { (error, mean) } else { (0.0, 0.0) };
    let scale = 1.0 / ((square - error * error).max(0.0) + epsilon).sqrt();
    let along = (product - mean * error) * scale * scale;
    for at in (lane.first..lane.end).step_by(lanes) {
        out[at] =
            P::narrow((weighted(at) - mean - (x[at].widen() - estimate - error) * along) * scale);
    }
    if lane.first == lane.start && lane.row < statistics.len() {
        statistics[lane.row] = Vec3::new(estimate, error, scale);
    }
}

/// Layer norm, or with no bias RMS norm. The shapes are known to fit, and `x` is not empty.
pub fn norm<T: FloatElement>(
    rule: Rule,
    [x, weight]: [&Tensor<T>; 2],
    bias: Option<&Tensor<T>>,
    epsilon: f32,
    forward: impl FnOnce() -> Result<Tensor<T>>,
) -> Result<Tensor<T>> {
    let (inputs, bias) = ([x, weight].map(|it| rule.input(it)), bias.map(|it| rule.input(it)));
    let result = rule.forward(forward)?;
    let (rows, len, width) = (x.len() / weight.len(), weight.len(), width_for(weight.len()));
    let kept = (inputs[0].is_wanted() || inputs[1].is_wanted())
        .then(|| [x, weight].map(|it| rule.keep(it)));
    rule.backward(&result, move |pass, gradient| {
        let (device, gradient) = (gradient.device(), gradient.reshape([rows, len])?);
        bias.iter().try_for_each(|bias| pass.add(bias, || sum(&gradient, 0)))?;
        let Some([x, weight]) = &kept else { return Ok(()) };
        let (x, weight, (lanes, grid)) = (x.tensor()?.reshape([rows, len])?, weight.tensor()?, teams(rows, len / width));
        // SAFETY: there is a team for each row, whose lanes store all its packs between them.
        let (mut out, mut statistics) = (unsafe { output::<T>(device, &[rows, len]) }?, device.uninit::<Vec3>([rows, 1])?);
        let args = named! {
            "len" => len / width, "epsilon" => epsilon, "x" => &x, "weight" => &weight, "gradient" => &gradient,
            "out" => &mut out, "statistics" => &mut statistics,
        };
        device.execute_named(&packed!(norm_backward<>(lanes, bias.is_some()), T: width), grid, args)?;
        pass.add(&inputs[0], || Ok::<_, crate::Error>(out))?;
        pass.add(&inputs[1], || {
            let terms = Fused::<(T, T, Vec3), T>::shared("weight_backward", |_, (gradient, x, own)| {
                (gradient.cast::<f32>() * ((x.cast::<f32>() - own.x() - own.y()) * own.z())).cast()
            });
            terms?.sum((&gradient, &x, &statistics), 0)
        })
    });
    Ok(result)
}
