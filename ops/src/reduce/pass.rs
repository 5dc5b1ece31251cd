//! The reduction kernel. A team folds one part of an axis, and further passes fold the parts, so no
//! workgroup waits for another.

use wgweave::prelude::*;

use super::fold::{Closing, Fold, Middle, Opening};
use super::team::{Combiner, Team};
use crate::fused::{Access, Formula, Source};
use crate::kernels::choose;
use crate::shape::{Around, output};
use crate::{Operator, Result};

/// The loads that an invocation has in flight.
pub const LOADS: usize = 4;

/// How one pass cuts up an axis.
#[derive(Clone, Copy)]
pub struct Cut {
    pub around: Around,
    pub width: usize,
    /// The invocations of a workgroup.
    pub group: usize,
    pub lanes: usize,
    /// Each lane takes `iterations * LOADS` packs.
    pub iterations: usize,
}

impl Cut {
    fn new<T>(source: &Source<'_, T>, around: Around, group: usize) -> Self {
        let Around { len, inner, .. } = around;
        let has_quads = inner == 1 && len.is_multiple_of(4) && source.indexing.has_quads();
        let width = if has_quads { 4 } else { 1 };
        let most = (group / inner.next_power_of_two().min(32)).max(1);
        let lanes = Team::lanes_for(len / width, LOADS).min(most);
        Self {
            around,
            width,
            group,
            lanes,
            iterations: (len / width).div_ceil(lanes * LOADS).min(16 / width),
        }
    }

    pub fn parts(&self) -> usize {
        self.around.len.div_ceil(self.width * self.lanes * self.iterations * LOADS)
    }
}

/// Folds an axis that is not empty. `args` are those of the fold's observer.
pub fn fold<'a, F: Fold>(
    source: Source<'a, F::Input>,
    around: Around,
    shape: &[usize],
    args: Args<'a>,
) -> Result<Tensor<F::Output>> {
    let (name, count, group) =
        (source.name, around.len, Team::group_for::<F::Partial>(source.device));
    let mut cut = Cut::new(&source, around, group);
    if cut.parts() == 1 {
        return Ok(pass::<F>(source, cut, count, args)?.reshape(shape)?);
    }
    let mut partials = pass::<Opening<F>>(source, cut, count, args)?;
    loop {
        let source = Source::of(name, &partials)?;
        cut = Cut::new(&source, Around { len: cut.parts(), ..around }, group);
        if cut.parts() == 1 {
            return Ok(pass::<Closing<F>>(source, cut, count, Args::new())?.reshape(shape)?);
        }
        partials = pass::<Middle<F>>(source, cut, count, Args::new())?;
    }
}

/// Gives a tensor of `[outer, parts, inner]`.
pub fn pass<'a, F: Fold>(
    source: Source<'a, F::Input>,
    cut: Cut,
    count: usize,
    args: Args<'a>,
) -> Result<Tensor<F::Output>> {
    let (Around { outer, len, inner }, parts) = (cut.around, cut.parts());
    // SAFETY: there is a team for each element, whose first lane stores it.
    let mut out = unsafe { output(source.device, &[outer, parts, inner]) }?;
    let grid = Team::grid(out.len(), cut.group, cut.lanes);
    let mut args =
        args.with("len", len / cut.width).with("parts", parts).with("iterations", cut.iterations);
    if inner > 1 {
        args.push("inner", inner);
    }
    let args = args.with("count", count as f32).with("out", &mut out);
    source.launch::<F, _>(
        (cut.width, (cut.group, cut.lanes, inner > 1)),
        kernel::<F>,
        grid,
        (args, 1 + F::OBSERVED),
    )?;
    Ok(out)
}

fn kernel<F: Fold>(
    formula: &Formula<F::Input>,
    access: &Access,
    &(group, lanes, has_columns): &(usize, usize, bool),
) -> Result<Kernel> {
    let builder = KernelBuilder::new(&formula.name_after("reduce"), group);
    {
        let (b, width) = (&builder, access.width);
        let [len, parts, iterations] =
            ["len", "parts", "iterations"].map(|name| b.param::<usize>(name));
        let inner = if has_columns { b.param("inner") } else { b.constant(1usize) };
        let (count, out) = (b.param::<f32>("count"), b.output::<F::Output>("out"));
        let (read, observer) = (formula.reader(b, access), F::observer(b, width));
        let combine = Combiner::<F::Partial, F::Operator>::new(b);

        let team = if has_columns {
            Team::interleaved(b, group, lanes)
        } else {
            Team::adjacent(b, group, lanes)
        };
        // Spare teams and lanes read again what others do, and discard it. With no branch around
        // them, the loads of an iteration all start together.
        let (is_used, at) = (team.number.lt(out.len()), team.number.min(out.len() - 1));
        let (row, part, column) = (at / inner / parts, at / inner % parts, at % inner);
        let (first, step) = match F::Operator::COMMUTES {
            true => (part * iterations * (lanes * LOADS) + team.lane, lanes),
            false => ((part * lanes + team.lane) * iterations * LOADS, 1),
        };
        let total = b.var("total", combine.identity());
        b.for_each("iteration", b.range::<usize>(0, iterations), |iteration| {
            let packs = (0..LOADS).map(|load| {
                let position = b.bind("position", first + (iteration * LOADS + load) * step);
                let index = b.bind("index", (row * len + position.min(len - 1)) * inner + column);
                (position, index, read(index))
            });
            let totals = Vec::from_iter(packs).into_iter().map(|(position, index, values)| {
                if let Some(observe) = &observer {
                    b.if_then(is_used & position.lt(len), || observe(index, &values));
                }
                let lifted = (0..width).map(|k| F::lift(b, values[k], position * width + k));
                choose(
                    b,
                    position.lt(len),
                    combine.all(&Vec::from_iter(lifted)),
                    combine.identity(),
                )
            });
            total.set(combine.pair(total.get(), combine.all(&Vec::from_iter(totals))));
        });
        let total = combine.across(&team, total.get());
        b.if_then(is_used & team.lane.eq(0), || out.store(team.number, F::finish(total, count)));
    }
    Ok(builder.finish()?)
}
