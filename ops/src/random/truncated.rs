//! Sampling among the likeliest logits alone: top-k, and then top-p.

use wgweave::prelude::*;

use super::Random;
use crate::gradient::constant;
use crate::sort::reordered;
use crate::{Error, FloatElement, Order, Result, argmax, cumsum, topk};

impl Random {
    /// As [`sample`](Self::sample), among the `top_k` greatest logits of each row, and of those the
    /// fewest whose probabilities add up to `top_p`. The temperature applies first.
    ///
    /// A `top_k` of `usize::MAX` and a `top_p` of 1 each rule out nothing. It is fastest with a
    /// `top_k` of up to 256, since more need a sort of the whole row.
    pub fn sample_top<T: FloatElement>(
        &mut self,
        logits: &Tensor<T>,
        temperature: f32,
        top_k: usize,
        top_p: f32,
    ) -> Result<Tensor<u32>> {
        const NAME: &str = "sample_top";
        let (len, shape) = self.check_logits(NAME, logits, temperature)?;
        if top_k == 0 {
            let rule = "it must be 1 or more; `usize::MAX` keeps every logit";
            return Err(Error::argument(NAME, "a `top_k` of 0", rule));
        }
        if !(0.0..=1.0).contains(&top_p) {
            let rule = "it must be from 0 to 1; 1 keeps every logit";
            return Err(Error::argument(NAME, &format!("a `top_p` of {top_p}"), rule));
        }
        if temperature == 0.0 {
            return argmax(logits, -1);
        }
        if logits.is_empty() || top_k >= len && top_p == 1.0 {
            return self.sample(logits, temperature);
        }
        constant(|| {
            let (device, k) = (logits.device(), top_k.min(len));
            let (mut top, positions) = topk(logits, k, -1, Order::Descending)?;
            if top_p < 1.0 {
                let (grid, mut weights) = (Grid::threads(top.len()), device.uninit(top.shape())?);
                top_weights::<T>::launch(device, grid, k, temperature, &top, &mut weights)?;
                keep_nucleus::<T>::launch(
                    device,
                    grid,
                    k,
                    top_p,
                    &cumsum(&weights, -1)?,
                    &mut top,
                )?;
            }
            let ranks = self.sample(&top, temperature)?.reshape([top.len() / k, 1])?;
            Ok(reordered(&positions, &ranks)?.reshape(shape)?)
        })
    }
}

/// The probability of each logit over that of its row's first, which is the greatest.
#[kernel]
fn top_weights<T: Float>(k: usize, temperature: f32, top: &[T], weights: &mut [f32]) {
    let i = global_id().x as usize;
    if i < weights.len() {
        let gap = top[i].to_f32() - top[i - i % k].to_f32();
        weights[i] = (gap / temperature.max(f32::MIN_POSITIVE)).exp();
    }
}

/// Rules out each logit whose betters already hold `share` of the row's weight.
#[kernel]
fn keep_nucleus<T: Float>(k: usize, share: f32, sums: &[f32], top: &mut [T]) {
    let i = global_id().x as usize;
    let start = i - i % k;
    if i < top.len() && i > start && sums[i - 1] >= share * sums[start + k - 1] {
        top[i] = T::NEG_INFINITY;
    }
}
