//! Scans. The tiles of a row are reduced, their totals are scanned, and then each tile is scanned
//! from its total. That reads the input twice, but no workgroup waits for another. The
//! longest sums go to `look_back`, which reads it once.

use wgweave::builder::{Array, Expr};
use wgweave::prelude::*;

use super::fold::{Fold, Middle, Opening, Plain, Widened};
use super::look_back;
use super::pass::{Cut, LOADS, pass};
use super::team::{Combiner, Team};
use crate::buffer::{Buffer, width_for};
use crate::element::AnyNumber;
use crate::fused::Source;
use crate::kernels::{built, choose};
use crate::movement::along_axis;
use crate::shape::{Around, output};
use crate::{Operator, Result, Sum};

pub fn cumsum<T: AnyNumber>(x: &Tensor<T>, axis: isize) -> Result<Tensor<T>> {
    super::gradient::of_cumsum(x, axis, || along_axis("cumsum", x, axis, sum_rows))
}

/// From this length on, loading a row as vectors saves more than a launch for its end costs.
const LONG_ROW: usize = 1 << 22;

fn sum_rows<T: AnyNumber>(x: &Tensor<T>, len: usize) -> Result<Tensor<T>> {
    let sum_into = |x: &Tensor<T>, len, out: &mut Tensor<T>| match look_back::cumsum(x, len, out)? {
        true => Ok(()),
        false => scan_into::<Widened<T, Sum>>(x, len, true, out),
    };
    // SAFETY: `sum_into` stores all that it is given, and `cumsum_end` stores the rest.
    let mut out = unsafe { output(x.device(), x.shape()) }?;
    // The end goes on from a stored sum, which for `f16` would be rounded already.
    if x.len() == len && len >= LONG_ROW && !len.is_multiple_of(4) && size_of::<T>() == 4 {
        let start = |all: &Tensor<T>| all.reshape(len)?.view(..len / 4 * 4);
        sum_into(&start(x)?, len / 4 * 4, &mut start(&out)?)?;
        cumsum_end::<T>::launch(x.device(), Grid::groups(1), x, &mut out)?;
    } else {
        sum_into(x, len, &mut out)?;
    }
    Ok(out)
}

/// Sums the elements that follow the last whole pack of four.
#[kernel(workgroup_size = 1)]
fn cumsum_end<T: Numeric>(x: &[T], out: &mut [T]) {
    #[unroll]
    for k in 0..3 {
        let at = x.len() / 4 * 4 + k;
        if at < x.len() {
            out[at] = out[at - 1] + x[at];
        }
    }
}

/// Combines each element with those before it along an axis.
pub fn scan<T: KernelValue, O: Operator<T>>(x: &Tensor<T>, _: O, axis: isize) -> Result<Tensor<T>> {
    along_axis("scan", x, axis, |x, len| scan_rows::<Plain<T, O>>(x, len, true))
}

/// A [`scan`] that leaves out each element itself, so the first result is the operator's identity.
pub fn exclusive_scan<T: KernelValue, O: Operator<T>>(
    x: &Tensor<T>,
    _: O,
    axis: isize,
) -> Result<Tensor<T>> {
    along_axis("exclusive_scan", x, axis, |x, len| scan_rows::<Plain<T, O>>(x, len, false))
}

#[derive(PartialEq, Eq, Hash)]
struct Variant {
    width: usize,
    group: usize,
    lanes: usize,
    /// The packs that each lane takes.
    loads: usize,
    is_inclusive: bool,
    has_carries: bool,
}

fn scan_rows<F: Fold>(
    x: &Tensor<F::Input>,
    len: usize,
    is_inclusive: bool,
) -> Result<Tensor<F::Output>> {
    // SAFETY: `scan_into` stores every element.
    let mut out = unsafe { output(x.device(), x.shape()) }?;
    scan_into::<F>(x, len, is_inclusive, &mut out).map(|()| out)
}

/// The parts cover each row, and a team stores all of its part.
fn scan_into<F: Fold>(
    x: &Tensor<F::Input>,
    len: usize,
    is_inclusive: bool,
    out: &mut Tensor<F::Output>,
) -> Result<()> {
    let (device, rows, width) = (x.device(), x.len() / len, width_for(len));
    // Workgroup memory holds a partial result for each pack.
    let iterations = if width == 1 && size_of::<F::Partial>() == 4 { 2 } else { 1 };
    let loads = if size_of::<F::Partial>() <= 8 { iterations * LOADS } else { 1 };
    let group = Team::group_for::<F::Partial>(device);
    let lanes = Team::lanes_for(len / width, loads).min(group);
    let parts = len.div_ceil(width * lanes * loads);
    let carries = (parts > 1).then(|| {
        let around = Around::rows(rows, len);
        let cut =
            Cut { around, width, group, lanes: lanes * loads / (iterations * LOADS), iterations };
        let totals = pass::<Opening<F>>(Source::of("scan", x)?, cut, len, Args::new())?;
        scan_rows::<Middle<F>>(&totals, parts, false)
    });
    let carries = carries.transpose()?;
    let variant = Variant { width, group, lanes, loads, is_inclusive, has_carries: parts > 1 };
    let mut args = named! { "len" => len / width, "parts" => parts, "tiles" => rows * parts };
    args.extend(carries.as_ref().map(|carries| ("carries", carries)));
    let args = args.with("x", x).with("out", out);
    device.execute_named(
        &built(kernel::<F>, variant)?,
        Team::grid(rows * parts, group, lanes),
        args,
    )?;
    Ok(())
}

fn kernel<F: Fold>(variant: &Variant) -> Result<Kernel> {
    let &Variant { width, group, lanes, loads, is_inclusive, has_carries } = variant;
    let builder = KernelBuilder::new("scan", group);
    {
        let b = &builder;
        let [len, parts, tiles] = ["len", "parts", "tiles"].map(|name| b.param::<usize>(name));
        let x = Buffer::<F::Input>::input(b, "x", width);
        let out = Buffer::<F::Output>::output(b, "out", width);
        let carries = has_carries.then(|| b.input::<F::Partial>("carries"));
        let combine = Combiner::<F::Partial, F::Operator>::new(b);

        let team = Team::adjacent(b, group, lanes);
        let tile = b.bind("tile", team.number.min(tiles - 1));
        let (start, first) = (tile / parts * len, tile % parts * (lanes * loads) + team.lane);
        let packs = Vec::from_iter((0..loads).map(|load| {
            let position = b.bind("position", first + load * lanes);
            let values = x.load(start + position.min(len - 1));
            (position, Vec::from_iter(values.into_iter().map(|it| F::lift(b, it, position))))
        }));
        let carry = carries.map_or_else(|| combine.identity(), |carries| carries.load(tile));

        let slot = |load: usize| (team.thread - team.lane) * loads + team.lane + load * lanes;
        let totals = Level::new(b, 0, group * loads);
        for (load, (position, values)) in packs.iter().enumerate() {
            let total = choose(b, position.lt(len), combine.all(values), combine.identity());
            totals.set(slot(load), total);
        }
        let levels = scan_levels(b, &combine, team.thread, totals, lanes * loads);

        for (load, (position, values)) in packs.iter().enumerate() {
            let before = levels.iter().rev().map(|(level, span)| level.get(slot(load) / *span));
            let mut running = before.fold(carry, |left, right| combine.pair(left, right));
            let results = Vec::from_iter(values.iter().map(|&value| {
                let before = running;
                running = combine.pair(before, value);
                F::finish(if is_inclusive { running } else { before }, b.constant(1.0))
            }));
            let is_used = team.number.lt(tiles) & position.lt(len);
            b.if_then(is_used, || out.store(start + *position, &results));
        }
    }
    Ok(builder.finish()?)
}

/// The values that one invocation scans by itself.
const RUN: usize = 16;

/// Workgroup memory with a gap after each run, so that runs start in different banks.
struct Level<T> {
    slots: Array<T>,
    len: usize,
}

impl<T: KernelValue> Level<T> {
    fn new(b: &KernelBuilder, depth: usize, len: usize) -> Self {
        Self { slots: b.workgroup_array(&format!("level_{depth}"), len + len / RUN), len }
    }

    fn get(&self, index: Expr<usize>) -> Expr<T> {
        self.slots.load(index + index / RUN)
    }

    fn set(&self, index: Expr<usize>, value: Expr<T>) {
        self.slots.store(index + index / RUN, value);
    }
}

/// Scans runs of `level` in place, then runs of their totals, until `segment` values are covered.
/// Gives each level with the number of the first one's values that one of its own stands for.
fn scan_levels<T: KernelValue, O: Operator<T>>(
    b: &KernelBuilder,
    combine: &Combiner<'_, T, O>,
    thread: Expr<usize>,
    first: Level<T>,
    segment: usize,
) -> Vec<(Level<T>, usize)> {
    let (mut levels, mut span, mut next) = (Vec::new(), 1, Some(first));
    b.workgroup_barrier();
    while let Some(level) = next {
        let run = RUN.min(segment / span);
        next = (span * run < segment).then(|| Level::new(b, levels.len() + 1, level.len / run));
        b.if_then(thread.lt(level.len / run), || {
            let values = Vec::from_iter((0..run).map(|k| level.get(thread * run + k)));
            let mut running = combine.identity();
            for (k, value) in values.into_iter().enumerate() {
                level.set(thread * run + k, running);
                running = combine.pair(running, value);
            }
            next.iter().for_each(|next| next.set(thread, running));
        });
        b.workgroup_barrier();
        levels.push((level, span));
        span *= run;
    }
    levels
}
