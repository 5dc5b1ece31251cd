//! Attention for the few queries of decoding. One query cannot fill a GPU, so its keys are split
//! among workgroups, and a second kernel merges their softmaxes.

use wgweave::prelude::*;

use super::Problem;
use super::sight::{Masks, Sight};
use crate::buffer::width_for;
use crate::kernels::{GROUP, built};
use crate::pack::{Pack, load_quad, packed, store_quad};
use crate::reduce::team::{across, tree};
use crate::shape::output;
use crate::{FloatElement, Operator, Result};

/// The keys that an invocation has in flight.
const LOADS: usize = 4;
/// Enough workgroups to keep a large GPU busy.
const BUSY: usize = 512;
const MAX_SPLITS: usize = 64;
/// The invocations that merge the parts of four elements.
const MERGERS: usize = 16;
/// The largest head, with which a team is a whole workgroup.
pub const MAX_SIZE: usize = 4 * GROUP;

/// A softmax over some of the keys, and four elements of its weighted values.
#[derive(Clone, Copy, KernelValue)]
struct Partial {
    mixed: Vec4,
    /// The score that the weights are relative to.
    greatest: f32,
    total: f32,
    /// In place of padding, for which a new tensor would have to be cleared.
    spare: Vec2,
}

struct Merge;

#[function]
impl Operator<Partial> for Merge {
    // Hidden keys need no infinity, which Metal's fast maths may get wrong.
    fn identity() -> Partial {
        Partial { mixed: Vec4::ZERO, greatest: f32::MIN, total: 0.0, spare: Vec2::ZERO }
    }

    fn combine(left: Partial, right: Partial) -> Partial {
        let greatest = left.greatest.max(right.greatest);
        let [a, b] = [left.greatest, right.greatest].map(|it| (it - greatest).exp2());
        let total = left.total * a + right.total * b;
        Partial { mixed: left.mixed * a + right.mixed * b, greatest, total, spare: Vec2::ZERO }
    }
}

/// The invocations that share a key, and have four of its elements each. With fewer than four, the
/// keys of a step would not fit in the workgroup memory of every device.
fn lanes_for(size: usize) -> usize {
    size.div_ceil(4).next_power_of_two().max(4)
}

/// The grid is the splits by the rows, and a row is one head of one query.
#[kernel(workgroup_size = GROUP)]
fn attention_split<P: Pack>(
    #[comptime] masks: Masks,
    #[comptime] lanes: usize,
    problem: Problem,
    query: &[P],
    key: &[P],
    value: &[P],
    words: &[u32],
    parts: &mut [Partial],
) {
    let (teams, thread) = (GROUP / lanes, local_index() as usize);
    // The spare element spreads the keys over the banks.
    let mut products = workgroup_array::<f32>(LOADS * teams * (lanes + 1));
    let mut scores = workgroup_array::<f32>(LOADS * teams);
    let (split, splits) = (workgroup_id().x as usize, num_workgroups().x as usize);
    let (row, team, lane) = (workgroup_id().y as usize, thread / lanes, thread % lanes);
    let (token, head) = (row / problem.heads, row % problem.heads);
    let (batch, position) = (token / problem.queries, token % problem.queries);
    let sight = Sight::new(masks, problem.bounds, [problem.queries, problem.keys], words, batch);

    let quads = problem.size.div_ceil(4);
    let column = 4 * lane.min(quads - 1);
    let load = |from: &[P], at: usize| {
        load_quad(P::WIDTH, |pack| from[pack].widen(), at + column, problem.size - column)
    };
    let own = load(query, problem.query_at(batch, position, head)) * problem.binary_scale();
    let (end, mut partial) = (sight.end(masks, position), Merge::identity());
    for first in (split * LOADS * teams..end).step_by(splits * LOADS * teams) {
        let loaded: [[Vec4; 2]; LOADS] = std::array::from_fn(|k| {
            let wanted = (first + k * teams + team).min(end - 1);
            let [key_at, value_at] = problem.key_and_value_at(batch, wanted, head);
            [load(key, key_at), load(value, value_at)]
        });
        #[unroll]
        for k in 0..LOADS {
            let product = if lane < quads { own.dot(loaded[k][0]) } else { 0.0 };
            products[(k * teams + team) * (lanes + 1) + lane] = product;
        }
        workgroup_barrier();
        for slot in (thread..LOADS * teams).step_by(GROUP) {
            scores[slot] = (0..lanes).map(|it| products[slot * (lanes + 1) + it]).sum();
        }
        workgroup_barrier();
        let step = tree::<Partial, Merge>(LOADS, |k| {
            let seen = Partial {
                mixed: loaded[k][1],
                greatest: scores[k * teams + team],
                total: 1.0,
                spare: Vec2::ZERO,
            };
            let is_seen = sight.sees(masks, words, position, first + k * teams + team);
            // A score of −∞ has no weight, and would make the merge NaN.
            if !is_seen || seen.greatest < f32::MIN { Merge::identity() } else { seen }
        });
        partial = Merge::combine(partial, step);
    }
    let partial = across::<Partial, Merge>(GROUP, teams, lanes, partial);
    if team == 0 && lane < quads {
        parts[(row * splits + split) * quads + lane] = partial;
    }
}

#[kernel(workgroup_size = 4 * MERGERS)]
fn attention_merge<P: Pack>(splits: usize, size: usize, parts: &[Partial], out: &mut [P]) {
    let (quads, lane) = (size.div_ceil(4), local_index() as usize % MERGERS);
    let (wanted, count) = (global_id().x as usize / MERGERS, parts.len() / splits);
    let (row, quad) = (wanted.min(count - 1) / quads, wanted % quads);
    let own = tree::<Partial, Merge>(MAX_SPLITS / MERGERS, |k| {
        let split = k * MERGERS + lane;
        let part = parts[(row * splits + split.min(splits - 1)) * quads + quad];
        if split < splits { part } else { Merge::identity() }
    });
    let Partial { mixed, total, .. } = across::<Partial, Merge>(4 * MERGERS, MERGERS, 1, own);
    if lane == 0 && wanted < count {
        let share = if total == 0.0 { 0.0 } else { 1.0 / total };
        store_quad(out, row * size + 4 * quad, size - 4 * quad, mixed * share);
    }
}

/// `args` has every input. It stores all of `out`.
pub fn launch<T: FloatElement>(
    masks: Masks,
    problem: Problem,
    args: Args<'_>,
    out: &mut Tensor<T>,
) -> Result<()> {
    let (device, size) = (out.device().clone(), problem.size);
    let (rows, lanes, width) = (out.len() / size, lanes_for(size), width_for(size));
    let steps = problem.keys.div_ceil(LOADS * GROUP / lanes);
    let splits = steps.min(BUSY.div_ceil(rows)).min(MAX_SPLITS);
    // SAFETY: each workgroup stores every quad of its own part, also if it has no keys.
    let mut parts = unsafe { output::<Partial>(&device, &[rows, splits, size.div_ceil(4)]) }?;
    let split = |&(masks, lanes, width): &_| Ok(packed!(attention_split<>(masks, lanes), T: width));
    let args = args.with("parts", &mut parts);
    device.execute_named(
        &built(split, (masks, lanes, width))?,
        Grid::groups([splits, rows]),
        args,
    )?;

    let merge = built(|&width: &usize| Ok(packed!(attention_merge<>(), T: width)), width)?;
    let grid = Grid::threads(parts.len() / splits * MERGERS);
    let args = named! { "splits" => splits, "size" => size, "parts" => &parts, "out" => out };
    Ok(device.execute_named(&merge, grid, args)?)
}
