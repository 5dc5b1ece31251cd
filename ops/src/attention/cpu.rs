//! Attention on `Device::cpu()`: the launch of `tiled`, done in plain Rust. A task is a few queries,
//! with all the heads that share one head of the key, and has all of their scores at once.

use wgweave::CpuCall;

use super::Problem;
use super::sight::{Masks, Sight};
use crate::on_cpu::{Floats, Matrix, Outcome, Plain, Scratch, Task, by_tiles, dense, threads_for};

/// The heads of queries in one task, which share each read of the keys and the values.
const ROWS: usize = 24;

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
    let threads = threads_for(out.len().saturating_mul(2 * ends.max().unwrap_or(0)));
    let tile = [(ROWS / group).max(1), group * size];
    by_tiles(out, [queries, heads * size], tile, threads, |task, kept| inputs.run(task, kept));
    Ok(())
}

impl Inputs<'_> {
    fn sight(&self, batch: usize) -> Sight {
        let Problem { bounds, queries, keys, .. } = self.problem;
        Sight::new(self.masks, bounds, [queries, keys], self.words, batch)
    }

    fn run<T: Plain>(&self, task: Task<'_, T>, [own, scores, mixed]: &mut [Scratch; 3]) {
        let (
            &Self { problem, masks, words, .. },
            Task { matrix: batch, corner: [top, left], rows },
        ) = (self, task);
        let (Problem { group, size, .. }, sight) = (problem, self.sight(batch));
        let (head, end) = (left / size, sight.end(masks, top + rows.len() - 1));
        let mixed = mixed.zeros(rows.len() * group * size);
        if end > 0 {
            let (own, scores) = (own.resize(mixed.len()), scores.zeros(rows.len() * group * end));
            for (own, query) in own.chunks_mut(group * size).zip(top..) {
                dense::widen(self.query.skip(problem.query_at(batch, query, head)), own);
            }
            // The keys, or the values, of some tokens.
            let tokens = |side: usize, first: usize, count: usize| Matrix {
                values: [self.key, self.value][side]
                    .skip(problem.key_and_value_at(batch, first, head)[side]),
                shape: [count, size],
                stride: problem.row_lens[1],
            };
            dense::scale(problem.binary_scale(), own);
            dense::add_dots(own, tokens(0, 0, end), scores);
            let sees = |row: usize, key: usize| sight.sees(masks, words, top + row / group, key);
            for (row, scores) in scores.chunks_mut(end).enumerate() {
                let (near, far) = scores.split_at_mut(sight.end(masks, top + row / group));
                if masks.has_key_mask || masks.has_mask {
                    (0..near.len())
                        .filter(|&key| !sees(row, key))
                        .for_each(|key| near[key] = f32::NEG_INFINITY);
                }
                dense::softmax(near);
                far.fill(0.0);
            }
            dense::add_mixes((scores, end), tokens(1, 0, end), mixed);
            // A hidden value has no weight, but spoils the sum if it is not finite.
            for (row, mixed) in
                mixed.chunks_mut(size).enumerate().filter(|it| !dense::is_finite(it.1))
            {
                mixed.fill(0.0);
                for key in (0..end).filter(|&key| sees(row, key)) {
                    dense::add_mixes((&scores[row * end + key..], 1), tokens(1, key, 1), mixed);
                }
            }
        }
        rows.into_iter()
            .zip(mixed.chunks(group * size))
            .for_each(|(out, mixed)| T::store(mixed, out));
    }
}
