//! The backward rule of attention. It computes the scores again, and all five products are the tuned
//! ones. It takes a block of heads or of queries at a time, so its memory does not grow with the
//! square of the tokens.

use wgweave::gradient::Rule;
use wgweave::prelude::*;

use super::sight::{Masks, Sight};
use super::{Attention, Problem};
use crate::kernels::GROUP;
use crate::nn::rows_backward::{Lane, teams};
use crate::reduce::team::{Sums, across};
use crate::{Error, FloatElement, Matmul, Max, Result, matmul};

/// The most scores in a block.
const BLOCK: usize = 16 << 20;

/// A block of `[heads, tokens, size]`, within a tensor of `[batches, all_tokens, row_len]`.
#[derive(Clone, Copy, KernelValue)]
struct Block {
    /// Among the heads of all batches.
    first_head: usize,
    first_token: usize,
    tokens: usize,
    all_tokens: usize,
    heads: usize,
    size: usize,
    /// Where the first head lies in a row.
    column: usize,
    row_len: usize,
}

#[function]
impl Block {
    /// The row of the whole tensor for an element of the block, and its position there.
    fn locate(self, i: usize) -> (usize, usize) {
        let (line, within) = (i / self.size, i % self.size);
        let (head, token) =
            (self.first_head + line / self.tokens, self.first_token + line % self.tokens);
        let row = head / self.heads * self.all_tokens + token;
        (row, row * self.row_len + self.column + head % self.heads * self.size + within)
    }
}

/// With `masks`, the tokens are keys, and one that is hidden gives zeros, whatever it holds.
#[kernel]
fn split_heads<T: Float>(
    #[comptime] masks: Option<Masks>,
    problem: Problem,
    block: Block,
    x: &[T],
    words: &[u32],
    out: &mut [f32],
) {
    let i = global_id().x as usize;
    if i < out.len() {
        let (row, at) = block.locate(i);
        let mut is_shown = true;
        if let Some(masks) = masks {
            let (Problem { queries, keys, bounds, .. }, key) = (problem, row % problem.keys);
            let sight = Sight::new(masks, bounds, [queries, keys], words, row / keys);
            is_shown = key < sight.end(masks, queries - 1) && sight.has_key(masks, words, key);
        }
        out[i] = if is_shown { x[at].to_f32() } else { 0.0 };
    }
}

#[kernel]
fn join_heads<T: Float>(block: Block, x: &[f32], out: &mut [T]) {
    let i = global_id().x as usize;
    if i < x.len() {
        out[block.locate(i).1] = T::from_f32(x[i]);
    }
}

/// Replaces the scores with their softmax, and the gradient of that with the gradient of the scores.
#[kernel(workgroup_size = GROUP)]
fn attention_weights(
    #[comptime] lanes: usize,
    #[comptime] masks: Masks,
    problem: Problem,
    queries: Block,
    words: &[u32],
    scores: &mut [f32],
    gradient: &mut [f32],
) {
    let Problem { keys, scale, .. } = problem;
    let lane = Lane::new(lanes, scores.len() / keys, keys);
    let batch = (queries.first_head + lane.start / keys / queries.tokens) / queries.heads;
    let position = queries.first_token + lane.row % queries.tokens;
    let sight = Sight::new(masks, problem.bounds, [problem.queries, keys], words, batch);
    let is_shown = |at: usize| sight.sees(masks, words, position, at - lane.start);
    let shown = || (lane.first..lane.end).step_by(lanes).filter(|&at| is_shown(at));
    let greatest = across::<f32, Max>(
        GROUP,
        lanes,
        1,
        shown().fold(f32::MIN, |most, at| most.max(scores[at] * scale)),
    );
    let mut sums = Vec4::ZERO;
    for at in shown() {
        sums += Vec4::new(1.0, gradient[at], 0.0, 0.0) * (scores[at] * scale - greatest).exp();
    }
    let sums = across::<Vec4, Sums>(GROUP, lanes, 1, sums);
    let (share, mean) = (1.0 / sums.x, sums.y / sums.x);
    for at in (lane.first..lane.end).step_by(lanes) {
        let weight = (scores[at] * scale - greatest).exp() * share;
        let both = if is_shown(at) {
            (weight, weight * (gradient[at] - mean) * scale)
        } else {
            (0.0, 0.0)
        };
        (scores[at], gradient[at]) = both;
    }
}

/// Records attention on a tape.
pub fn run<T: FloatElement>(
    options: &Attention<'_, T>,
    rule: Rule,
    problem: Problem,
    words: Option<&Tensor<u32>>,
    forward: impl FnOnce() -> Result<Tensor<T>>,
) -> Result<Tensor<T>> {
    let (masks, is_packed) = (options.masks(), options.is_packed);
    let (inputs, result) = (options.inputs.map(|it| rule.input(it)), rule.forward(forward)?);
    let (kept, words) = (options.inputs.map(|it| rule.keep(it)), words.map(|it| rule.keep(it)));
    rule.backward(&result, move |pass, gradient| {
        if problem.keys == 0 || gradient.is_empty() {
            return Ok(());
        }
        let ([query, key, value], device) =
            (kept.each_ref().map(|it| it.tensor()), gradient.device());
        let own = [query?, key?, value?];
        let words = words.as_ref().map_or_else(|| device.zeros(1), |it| it.tensor())?;
        let first = device.uninit(own[0].shape())?;
        let other = |shape| if is_packed { first.reshape(shape) } else { device.uninit(shape) };
        let (second, third) = (other(own[1].shape())?, other(own[2].shape())?);
        let mut outputs = [first, second, third];
        gradients(masks, problem, own.each_ref(), &words, gradient, &mut outputs)?;
        let distinct =
            Vec::from_iter(inputs.iter().zip(outputs).take(if is_packed { 1 } else { 3 }));
        distinct
            .into_iter()
            .try_for_each(|(input, output)| pass.add(input, || Ok::<_, Error>(output)))
    });
    Ok(result)
}

/// Sets the gradients of the query, the key and the value. Packed ones are three views of one tensor.
fn gradients<T: FloatElement>(
    masks: Masks,
    problem: Problem,
    inputs: [&Tensor<T>; 3],
    words: &Tensor<u32>,
    gradient: &Tensor<T>,
    outputs: &mut [Tensor<T>; 3],
) -> Result<()> {
    let (Problem { batches, heads, group, queries, keys, size, .. }, device) =
        (problem, gradient.device());
    // The heads that share a key are in one block, which adds up their gradients for it.
    let head_step = (BLOCK / queries / keys / group).max(1) * group;
    let query_step = (BLOCK / keys / group).clamp(1, queries);
    for first_head in (0..batches * heads).step_by(head_step) {
        let count = head_step.min(batches * heads - first_head) / group;
        let of_keys = |part: usize| Block {
            first_head: first_head / group,
            first_token: 0,
            tokens: keys,
            all_tokens: keys,
            heads: heads / group,
            size,
            column: problem.starts[part - 1],
            row_len: problem.row_lens[1],
        };
        // To a head of the key, the heads of its group are so many more queries.
        let split = |x: &Tensor<T>, block: Block, are_keys: bool| {
            let mut out =
                device.uninit([count, block.tokens * if are_keys { 1 } else { group }, size])?;
            let grid = Grid::threads(out.len());
            split_heads::<T>::launch(
                device,
                grid,
                are_keys.then_some(masks),
                problem,
                block,
                x,
                words,
                &mut out,
            )
            .map(|()| out)
        };
        let mut join = |part: usize, block, x: &Tensor<f32>| {
            join_heads::<T>::launch(device, Grid::threads(x.len()), block, x, &mut outputs[part])
        };
        let [key, value] = [1, 2].map(|part| split(inputs[part], of_keys(part), true));
        let (key, value, mut sums) = (key?, value?, [None, None]);
        for first_token in (0..queries).step_by(query_step) {
            let (tokens, row_len) = (query_step.min(queries - first_token), problem.row_lens[0]);
            let own = Block {
                first_head,
                first_token,
                tokens,
                all_tokens: queries,
                heads,
                size,
                column: 0,
                row_len,
            };
            let query = split(inputs[0], own, false)?;
            let mixed = split(gradient, Block { row_len: heads * size, ..own }, false)?;
            let mut weights = Matmul::new(&query, &key).transpose_b().run()?;
            let mut slopes = Matmul::new(&mixed, &value).transpose_b().run()?;
            let (lanes, grid) = teams(count * group * tokens, keys);
            attention_weights::launch(
                device,
                grid,
                lanes,
                masks,
                problem,
                own,
                words,
                &mut weights,
                &mut slopes,
            )?;
            join(0, own, &matmul(&slopes, &key)?)?;
            for (sum, (a, b)) in sums.iter_mut().zip([(&slopes, &query), (&weights, &mixed)]) {
                let product = Matmul::new(a, b).transpose_a();
                *sum = Some(sum.iter().fold(product, Matmul::residual).run()?);
            }
        }
        for (part, sum) in (1..).zip(sums.iter().flatten()) {
            join(part, of_keys(part), sum)?;
        }
    }
    Ok(())
}
