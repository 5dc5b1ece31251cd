//! An invocation owns one query of one head. The keys and values pass through workgroup memory a
//! tile at a time, and its softmax is rescaled whenever a greater score turns up.

use wgweave::builder::Expr;
use wgweave::prelude::*;

use super::Problem;
use super::cpu::attend;
use super::sight::{Causality, Masks, Sight};
use crate::buffer::{Buffer, add_product, components, width_for};
use crate::kernels::{built, choose, ids};
use crate::on_cpu::function_for;
use crate::{FloatElement, Result};

/// The keys that share one rescaling.
const STRIDE: usize = 8;

#[derive(PartialEq, Eq, Hash)]
pub struct Variant {
    pub masks: Masks,
    /// Of a head.
    pub size: usize,
    pub threads: usize,
    /// The keys in workgroup memory.
    pub tile: usize,
    /// The values are in the keys' buffer.
    pub is_joined: bool,
    /// It has a CPU function, and one more parameter that tells that function the masks.
    pub is_on_cpu: bool,
}

impl Variant {
    /// The most keys that fit in `room` bytes, with their values and flags.
    pub fn tile_for(size: usize, room: usize) -> Option<usize> {
        let fitting = room.saturating_sub(16) / (32 * size.div_ceil(4) + 4);
        fitting.checked_ilog2().map(|bits| 1 << bits.min(5))
    }

    /// `args` has every input. It stores all of `out`.
    pub fn launch<T: FloatElement>(
        self,
        problem: Problem,
        args: Args<'_>,
        out: &mut Tensor<T>,
    ) -> Result<()> {
        let grid =
            Grid::groups(problem.batches * problem.heads * problem.queries.div_ceil(self.threads));
        let kernel = built(kernel::<T>, self)?;
        Ok(out.device().clone().execute_named(&kernel, grid, args.with("out", out))?)
    }
}

fn kernel<T: FloatElement>(variant: &Variant) -> Result<Kernel> {
    let builder = KernelBuilder::new("attention", variant.threads);
    record::<T>(&builder, variant);
    if !variant.is_on_cpu {
        return Ok(builder.finish()?);
    }
    let _ = builder.param::<Masks>("masks");
    Ok(builder.finish()?.with_cpu_function(function_for!(attend::<T>)))
}

fn record<T: FloatElement>(b: &KernelBuilder, variant: &Variant) {
    let (&Variant { masks, size, threads, tile, is_joined, .. }, problem) =
        (variant, b.param::<Problem>("problem"));
    let (queries, heads) = (expr!(b, |problem| problem.queries), expr!(b, |problem| problem.heads));
    let (scale, width) = (expr!(b, |problem| problem.binary_scale()), width_for(size));
    let [query, key] = ["query", "key"].map(|it| Buffer::<T>::input(b, it, width));
    let own_values = (!is_joined).then(|| Buffer::<T>::input(b, "value", width));
    let value = own_values.as_ref().unwrap_or(&key);
    let (out, words) = (Buffer::<T>::output(b, "out", width), b.input::<u32>("words"));
    let (quads, stride) = (size.div_ceil(4), STRIDE.min(tile));
    let key_tile = b.workgroup_array::<Vec4>("key_tile", tile * quads);
    let value_tile = b.workgroup_array::<Vec4>("value_tile", tile * quads);
    let is_shown = b.workgroup_array::<u32>("is_shown", tile);
    // Registers cannot be indexed, so the loops over a head of ordinary size are unrolled.
    let each_quad = |body: &dyn Fn(Expr<usize>)| match quads <= 32 {
        true => b.unrolled(b.range::<usize>(0, quads), body),
        false => b.for_each("quad", b.range::<usize>(0, quads), body),
    };

    let ((thread, group), blocks) = (ids(b), queries.div_ceil(threads));
    let (batch, head) = (b.bind("batch", group / blocks / heads), group / blocks % heads);
    let first_query = b.bind("first_query", group % blocks * threads);
    let position = b.bind("position", first_query + thread);
    let own_row = b.bind("own_row", position.min(queries - 1));
    let sight = expr!(b, |problem, words, batch| Sight::new(
        masks,
        problem.bounds,
        [problem.queries, problem.keys],
        words,
        batch
    ));
    let sight = b.bind("sight", sight);
    let (own, mixed) = (b.array("own", Vec4::ZERO, quads), b.array("mixed", Vec4::ZERO, quads));
    each_quad(&|quad| {
        let at = expr!(b, |problem, batch, own_row, head| problem.query_at(batch, own_row, head))
            + quad * 4;
        own.store(quad, query.load_quad(at, size - quad * 4) * scale);
    });
    // Hidden keys need no infinity, which Metal's fast maths may get wrong.
    let (greatest, total) = (b.var("greatest", f32::MIN), b.var("total", 0.0f32));

    let last_query = (first_query + threads).min(queries) - 1;
    let end = b.bind("end", expr!(b, |sight, last_query| sight.end(masks, last_query)));
    b.for_each("first", b.range::<usize>(0, end).step_by(tile), |first| {
        let stage = |slot: Expr<usize>| {
            let (token, quad) = (first + slot / quads, slot % quads);
            let shown =
                token.lt(end) & expr!(b, |sight, words, token| sight.has_key(masks, words, token));
            let row = token.min(end - 1);
            let starts = b.bind(
                "starts",
                expr!(b, |problem, batch, row, head| problem.key_and_value_at(batch, row, head)),
            );
            key_tile.store(slot, key.load_quad(starts.at(0) + quad * 4, size - quad * 4));
            let values = value.load_quad(starts.at(1) + quad * 4, size - quad * 4);
            value_tile.store(slot, choose(b, shown, values, b.constant(Vec4::ZERO)));
            b.if_then(quad.eq(0), || is_shown.store(slot / quads, shown.cast::<u32>()));
        };
        match (tile * quads).is_multiple_of(threads) {
            true => (0..tile * quads / threads)
                .for_each(|iteration| stage(thread + iteration * threads)),
            false => {
                b.for_each("slot", b.range::<usize>(thread, tile * quads).step_by(threads), stage)
            }
        }
        b.workgroup_barrier();

        let present = (end - first).min(tile).div_ceil(stride);
        b.for_each("step", b.range::<usize>(0, present), |step| {
            let token = |k: usize| step * stride + k;
            let scores = Vec::from_iter((0..stride).map(|_| b.var("score", 0.0f32)));
            each_quad(&|quad| {
                let own = components(own.load(quad));
                for (k, score) in scores.iter().enumerate() {
                    let terms =
                        components(key_tile.load(token(k) * quads + quad)).into_iter().zip(own);
                    score.set(terms.fold(score.get(), |sum, (x, y)| x.mul_add(y, sum)));
                }
            });
            let scores = Vec::from_iter(scores.iter().enumerate().map(|(k, score)| {
                let shown = is_shown.load(token(k)).ne(0);
                let key = first + token(k);
                let shown = match masks.causality != Causality::Off || masks.has_mask {
                    true => {
                        shown
                            & expr!(b, |sight, words, own_row, key| sight
                                .reaches(masks, words, own_row, key))
                    }
                    false => shown,
                };
                (b.bind("shown", shown), score.get())
            }));
            let before = greatest.get();
            let now = b.bind(
                "now",
                scores
                    .iter()
                    .fold(before, |most, &(shown, it)| choose(b, shown & it.gt(most), it, most)),
            );
            let rescale = b.bind("rescale", (before - now).exp2());
            let weights = Vec::from_iter(scores.iter().map(|&(shown, it)| {
                b.bind("weight", choose(b, shown, (it - now).exp2(), b.constant(0.0)))
            }));
            greatest.set(now);
            total.set(weights.iter().fold(total.get() * rescale, |sum, &it| sum + it));
            each_quad(&|quad| {
                let sum =
                    weights.iter().enumerate().fold(mixed.load(quad) * rescale, |sum, (k, &it)| {
                        add_product(b, sum, value_tile.load(token(k) * quads + quad), it)
                    });
                mixed.store(quad, sum);
            });
        });
        b.workgroup_barrier();
    });

    b.if_then(position.lt(queries), || {
        let share =
            b.bind("share", choose(b, total.get().eq(0.0), b.constant(0.0), 1.0 / total.get()));
        each_quad(&|quad| {
            let at = expr!(b, |problem, batch, own_row, head| problem
                .result_at(batch, own_row, head))
                + quad * 4;
            out.store_quad(at, size - quad * 4, mixed.load(quad) * share);
        });
    });
}
