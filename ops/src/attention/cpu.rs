//! Attention on `Device::cpu()`: the launch of `tiled`, done in plain Rust. A task is a few queries,
//! with all the heads that share one head of the key, and has all of their scores at once. Where
//! those are few, as in decoding, each also takes only a part of the keys.

use std::ops::Range;

use wgweave::CpuCall;

use super::Problem;
use super::sight::{Masks, Sight};
use crate::on_cpu::{Floats, Matrix, Outcome, Plain, Scratch, Task, by_tiles, dense, threads_for};

/// The heads of queries in one task, which share each read of the keys and the values.
const ROWS: usize = 24;
/// The keys are cut until there are this many tasks, whatever the cores, so that all machines sum alike.
const TASKS: usize = 32;
const FEWEST_KEYS: usize = 96;

struct Inputs<'a> {
    problem: Problem,
    masks: Masks,
    query: Floats<'a>,
    key: Floats<'a>,
    value: Floats<'a>,
    words: &'a [u32],
}

pub fn attend<T: Plain>(call: &CpuCall<'_>) -> Outcome {
    let inputs = Inputs {
        problem: call.parameter("problem")?,
        masks: call.parameter("masks")?,
        query: T::input(call, "query")?,
        key: T::input(call, "key")?,
        value: T::input(call, "value")?,
        words: call.input("words")?,
    };
    let (Problem { queries, heads, group, size, .. }, out) =
        (inputs.problem, call.output::<T>("out")?);
    // A cache may be far from full.
    let ends =
        (0..inputs.problem.batches).map(|batch| inputs.sight(batch).end(inputs.masks, queries - 1));
    let longest = ends.max().unwrap_or(0);
    let (threads, height) =
        (threads_for(out.len().saturating_mul(2 * longest)), (ROWS / group).max(1));
    let tasks = inputs.problem.batches * queries.div_ceil(height) * (heads / group);
    let parts = (TASKS / tasks).min(longest / FEWEST_KEYS);
    if parts <= 1 {
        by_tiles(out, [queries, heads * size], [height, group * size], threads, |task, kept| {
            let Task { matrix: batch, corner: [top, left], rows } = task;
            inputs.mix(batch, top..top + rows.len(), left / size, 0..longest, kept);
            let mixed = kept.mixed.chunks(group * size);
            rows.into_iter().zip(mixed).for_each(|(out, mixed)| T::store(mixed, out));
        });
        return Ok(());
    }

    // Each head of each part has its mixed values, and then what its softmax gave.
    let (len, keys) = (size + 2, longest.div_ceil(parts));
    let mut partial = vec![0.0; parts * out.len() / size * len];
    by_tiles(&mut partial, [queries, heads * len], [height, group * len], threads, |task, kept| {
        let Task { matrix, corner: [top, left], rows } = task;
        let (part, batch) = (matrix / inputs.problem.batches, matrix % inputs.problem.batches);
        inputs.mix(batch, top..top + rows.len(), left / len, part * keys..(part + 1) * keys, kept);
        let heads = rows.into_iter().flat_map(|row| row.chunks_mut(len));
        for (to, (mixed, weight)) in heads.zip(kept.mixed.chunks(size).zip(&kept.weights)) {
            to[..size].copy_from_slice(mixed);
            to[size..].copy_from_slice(weight);
        }
    });
    merge(&partial, [parts, size], out);
    Ok(())
}

fn merge<T: Plain>(partial: &[f32], [parts, size]: [usize; 2], out: &mut [T]) {
    let (stride, mut shares, mut mixed) =
        (partial.len() / parts, vec![0.0; parts], Scratch::default());
    for (head, out) in out.chunks_mut(size).enumerate() {
        let values = &partial[head * (size + 2)..];
        let of_parts = |at: usize| values[size + at..].iter().step_by(stride);
        shares.iter_mut().zip(of_parts(0)).for_each(|(share, greatest)| *share = *greatest);
        dense::softmax(&mut shares);
        shares.iter_mut().zip(of_parts(1)).for_each(|(share, total)| *share *= total);
        let total: f32 = shares.iter().sum();
        dense::scale(if total == 0.0 { 0.0 } else { 1.0 / total }, &mut shares);
        let matrix = Matrix { values: Floats::F32(values), shape: [parts, size], stride };
        dense::add_mixes((&shares, parts), matrix, mixed.zeros(size));
        T::store(&mixed, out);
    }
}

/// What a thread keeps from task to task. The rows of each are the heads of each query.
#[derive(Default)]
struct Kept {
    own: Scratch,
    scores: Scratch,
    mixed: Scratch,
    /// What the softmax of each row gave.
    weights: Vec<[f32; 2]>,
}

impl Inputs<'_> {
    fn sight(&self, batch: usize) -> Sight {
        let Problem { bounds, queries, keys, .. } = self.problem;
        Sight::new(self.masks, bounds, [queries, keys], self.words, batch)
    }

    /// Attends to some keys, for the group of heads from `head` on.
    fn mix(
        &self,
        batch: usize,
        queries: Range<usize>,
        head: usize,
        keys: Range<usize>,
        kept: &mut Kept,
    ) {
        let (&Self { problem, masks, words, .. }, Kept { own, scores, mixed, weights }) =
            (self, kept);
        let (Problem { group, size, .. }, sight) = (problem, self.sight(batch));
        // From here on, keys are counted from the first of these.
        let end = |query| sight.end(masks, query).min(keys.end).saturating_sub(keys.start);
        let (top, rows, count) = (queries.start, queries.len() * group, end(queries.end - 1));
        let mixed = mixed.zeros(rows * size);
        weights.clear();
        if count == 0 {
            return weights.resize(rows, dense::softmax(&mut []));
        }
        let (own, scores) = (own.resize(rows * size), scores.zeros(rows * count));
        for (own, query) in own.chunks_mut(group * size).zip(queries) {
            dense::widen(self.query.skip(problem.query_at(batch, query, head)), own);
        }
        // The keys, or the values, of some tokens.
        let tokens = |side: usize, first: usize, count: usize| Matrix {
            values: [self.key, self.value][side]
                .skip(problem.key_and_value_at(batch, keys.start + first, head)[side]),
            shape: [count, size],
            stride: problem.row_lens[1],
        };
        dense::scale(problem.binary_scale(), own);
        dense::add_dots(own, tokens(0, 0, count), scores);
        let sees =
            |row: usize, key: usize| sight.sees(masks, words, top + row / group, keys.start + key);
        for (row, scores) in scores.chunks_mut(count).enumerate() {
            let (near, far) = scores.split_at_mut(end(top + row / group));
            if masks.has_key_mask || masks.has_mask {
                (0..near.len())
                    .filter(|&key| !sees(row, key))
                    .for_each(|key| near[key] = f32::NEG_INFINITY);
            }
            weights.push(dense::softmax(near));
            far.fill(0.0);
        }
        dense::add_mixes((scores, count), tokens(1, 0, count), mixed);
        // A hidden value has no weight, but spoils the sum if it is not finite.
        for (row, mixed) in mixed.chunks_mut(size).enumerate().filter(|it| !dense::is_finite(it.1))
        {
            mixed.fill(0.0);
            for key in (0..count).filter(|&key| sees(row, key)) {
                dense::add_mixes((&scores[row * count + key..], 1), tokens(1, key, 1), mixed);
            }
        }
    }
}
