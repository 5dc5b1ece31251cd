//! The backward rule of attention. It computes the scores again, and all five products are the tuned
//! ones. It takes a block of heads or of queries at a time, so its memory does not grow with the
//! square of the tokens.

use wgweave::prelude::*;

use super::rows_backward::{Lane, Sums, teams};
use crate::kernels::GROUP;
use crate::reduce::team::across;
use crate::{FloatElement, Matmul, Max, Result, matmul};

/// The most scores in a block.
const BLOCK: usize = 16 << 20;

#[derive(Clone, Copy)]
pub struct Problem {
    pub batches: usize,
    pub heads: usize,
    pub queries: usize,
    pub keys: usize,
    /// Of a head.
    pub size: usize,
    pub is_packed: bool,
    pub is_causal: bool,
    pub scale: f32,
}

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

/// A hidden token gives zeros, whatever it holds.
#[kernel]
fn split_heads<T: Float>(
    #[comptime] has_mask: bool,
    block: Block,
    x: &[T],
    mask: &[u32],
    out: &mut [f32],
) {
    let i = global_id().x as usize;
    if i < out.len() {
        let (row, at) = block.locate(i);
        out[i] = if has_mask && mask[row] == 0 { 0.0 } else { x[at].to_f32() };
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
    #[comptime] has_mask: bool,
    #[comptime] is_causal: bool,
    queries: Block,
    keys: usize,
    scale: f32,
    mask: &[u32],
    scores: &mut [f32],
    gradient: &mut [f32],
) {
    let lane = Lane::new(lanes, scores.len() / keys, keys);
    let batch = (queries.first_head + lane.row / queries.tokens) / queries.heads;
    let position = queries.first_token + lane.row % queries.tokens;
    let is_shown = |at: usize| {
        (!is_causal || at - lane.start <= position)
            && (!has_mask || mask[batch * keys + at - lane.start] != 0)
    };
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

impl Problem {
    /// Sets the gradients of the query, the key and the value. Packed ones are three views of one tensor.
    pub fn gradients<T: FloatElement>(
        self,
        inputs: [&Tensor<T>; 3],
        mask: Option<&Tensor<u32>>,
        gradient: &Tensor<T>,
        outputs: &mut [Tensor<T>; 3],
    ) -> Result<()> {
        let Self { batches, heads, queries, keys, size, is_packed, is_causal, scale } = self;
        let (device, hidden, no_mask) =
            (gradient.device(), heads * size, gradient.device().zeros(1)?);
        let (has_mask, mask) = (mask.is_some(), mask.unwrap_or(&no_mask));
        let (head_step, query_step) =
            ((BLOCK / queries / keys).max(1), (BLOCK / keys).clamp(1, queries));
        for first_head in (0..batches * heads).step_by(head_step) {
            let count = head_step.min(batches * heads - first_head);
            let block = |part: usize, first_token, tokens| {
                let (column, row_len) =
                    if is_packed { (part * hidden, 3 * hidden) } else { (0, hidden) };
                let all_tokens = if part == 0 { queries } else { keys };
                Block { first_head, first_token, tokens, all_tokens, heads, size, column, row_len }
            };
            let split = |x: &Tensor<T>, block: Block, hides: bool| {
                let mut out = device.uninit([count, block.tokens, size])?;
                split_heads::<T>::launch(
                    device,
                    Grid::threads(out.len()),
                    hides,
                    block,
                    x,
                    mask,
                    &mut out,
                )
                .map(|()| out)
            };
            let mut join = |part: usize, block, x: &Tensor<f32>| {
                join_heads::<T>::launch(
                    device,
                    Grid::threads(x.len()),
                    block,
                    x,
                    &mut outputs[part],
                )
            };
            let [key, value] =
                [1, 2].map(|part| split(inputs[part], block(part, 0, keys), has_mask));
            let (key, value, mut sums) = (key?, value?, [None, None]);
            for first in (0..queries).step_by(query_step) {
                let own = block(0, first, query_step.min(queries - first));
                let query = split(inputs[0], own, false)?;
                let mixed = split(gradient, Block { column: 0, row_len: hidden, ..own }, false)?;
                let mut weights = Matmul::new(&query, &key).transpose_b().run()?;
                let mut slopes = Matmul::new(&mixed, &value).transpose_b().run()?;
                let (lanes, grid) = teams(count * own.tokens, keys);
                attention_weights::launch(
                    device,
                    grid,
                    lanes,
                    has_mask,
                    is_causal,
                    own,
                    keys,
                    scale,
                    mask,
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
                join(part, block(part, 0, keys), sum)?;
            }
        }
        Ok(())
    }
}
