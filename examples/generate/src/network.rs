//! Llama's weights and forward pass.

use wgweave::lang::workgroup_sum;
use wgweave::prelude::*;
use wgweave_ops::{self as ops, FloatElement, Matmul};

use crate::config::{EMBEDDINGS, OUTPUT};
use crate::{Config, Result, Weights};

/// How the weights of products are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantisation {
    /// In 8 bits each.
    Bits8,
    /// In 4 bits each.
    Bits4,
}

/// A model on a device, with the keys and values of the tokens that it has seen. States are `T`.
pub struct Network<T> {
    config: Config,
    context: usize,
    embeddings: Tensor<T>,
    layers: Vec<Layer<T>>,
    norm: Tensor<T>,
    /// `None` if it is the embeddings.
    output: Option<Tensor<T>>,
    /// The cosine and sine of each pair of a head, at each position.
    turns: Tensor<Vec2>,
    /// How many tokens the caches hold.
    position: Tensor<u32>,
}

struct Layer<T> {
    attention_norm: Tensor<T>,
    /// The query, key and value, as one product.
    qkv: Tensor<T>,
    merge: Tensor<T>,
    feed_norm: Tensor<T>,
    gate_up: Tensor<T>,
    down: Tensor<T>,
    /// The keys and then the values of each position.
    cache: Tensor<T>,
}

impl<T: FloatElement> Network<T> {
    /// Uploads the weights, and makes room for `context` tokens.
    pub fn new(
        device: &Device,
        config: Config,
        weights: &dyn Weights,
        context: usize,
        _quantisation: Option<Quantisation>,
    ) -> Result<Self> {
        let load =
            |name: &str| -> Result<Tensor<T>> { Ok(ops::cast(&weights.load(device, name)?)?) };
        let layer = |layer| -> Result<_> {
            let one = |name: &str| load(&format!("model.layers.{layer}.{name}.weight"));
            let joined = |names: &[&str]| -> Result<Tensor<T>> {
                let parts = names.iter().map(|name| one(name)).collect::<Result<Vec<_>>>()?;
                Ok(ops::concat(&Vec::from_iter(&parts), 0)?)
            };
            Ok(Layer {
                attention_norm: one("input_layernorm")?,
                qkv: joined(&["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"])?,
                merge: one("self_attn.o_proj")?,
                feed_norm: one("post_attention_layernorm")?,
                gate_up: joined(&["mlp.gate_proj", "mlp.up_proj"])?,
                down: one("mlp.down_proj")?,
                cache: device.zeros([context, 2 * config.key_heads, config.head_size])?,
            })
        };
        let layers = (0..config.layers).map(layer).collect::<Result<_>>()?;
        let frequencies = config.frequencies();
        let angles = (0..context).flat_map(|at| frequencies.iter().map(move |it| at as f64 * it));
        let turns = Vec::from_iter(angles.map(|it| Vec2::new(it.cos() as f32, it.sin() as f32)));
        Ok(Self {
            config,
            context,
            embeddings: load(EMBEDDINGS)?,
            layers,
            norm: load("model.norm.weight")?,
            output: (!config.is_tied).then(|| load(OUTPUT)).transpose()?,
            turns: device.tensor(&turns)?,
            position: device.zeros(1)?,
        })
    }

    /// Forgets the tokens from this position on.
    pub fn rewind(&mut self, position: usize) -> wgweave::Result<()> {
        self.position.write(&[position as u32])
    }

    /// Appends tokens, and gives the last one's logits as `[1, vocabulary]`. The caller sees to it
    /// that there is a token, and that they fit the context.
    pub fn forward(&mut self, ids: &Tensor<u32>) -> ops::Result<Tensor<T>> {
        let Config { width, inner_width, heads, key_heads, head_size, epsilon, .. } = self.config;
        let (device, tokens, position) = (ids.device(), ids.len(), &self.position);
        let norm = |x: &Tensor<T>, weight: &Tensor<T>| -> ops::Result<Tensor<T>> {
            let mut y = device.uninit(x.shape())?;
            rms_norm::<T>::launch(
                device,
                Grid::groups(x.len() / width),
                epsilon,
                x,
                weight,
                &mut y,
            )?;
            Ok(y)
        };

        let mut x = ops::gather(&self.embeddings, 0, ids)?;
        for layer in &mut self.layers {
            let qkv = linear(&norm(&x, &layer.attention_norm)?, &layer.qkv).run()?;
            let qkv = qkv.reshape([tokens, heads + 2 * key_heads, head_size])?;
            let (mut queries, cache) =
                (device.uninit([tokens, heads, head_size])?, &mut layer.cache);
            let grid = Grid::threads(qkv.len() / 2);
            rotate::<T>::launch(device, grid, position, &self.turns, &qkv, &mut queries, cache)?;

            let mut scores = device.uninit([tokens, heads, self.context])?;
            let grid = Grid::threads(scores.len());
            score::<T>::launch(device, grid, position, &queries, &*cache, &mut scores)?;
            let (shares, mut mixed) = (ops::softmax(&scores, -1)?, device.uninit(queries.shape())?);
            mix::<T>::launch(
                device,
                Grid::threads(mixed.len()),
                position,
                &shares,
                &*cache,
                &mut mixed,
            )?;
            x = linear(&mixed.reshape([tokens, heads * head_size])?, &layer.merge)
                .residual(&x)
                .run()?;

            let gate_up = linear(&norm(&x, &layer.feed_norm)?, &layer.gate_up).run()?;
            let mut gated = device.uninit([tokens, inner_width])?;
            swiglu::<T>::launch(
                device,
                Grid::threads(gated.len()),
                inner_width,
                &gate_up,
                &mut gated,
            )?;
            x = linear(&gated, &layer.down).residual(&x).run()?;
        }
        advance::launch(device, Grid::groups(1), tokens as u32, &mut self.position)?;
        let last = norm(&x.view(tokens - 1..)?, &self.norm)?;
        linear(&last, self.output.as_ref().unwrap_or(&self.embeddings)).run()
    }
}

fn linear<'a, T: FloatElement>(x: &'a Tensor<T>, weight: &'a Tensor<T>) -> Matmul<'a, T> {
    Matmul::new(x, weight).transpose_b()
}

const LANES: usize = 64;

/// A workgroup scales one row.
#[kernel(workgroup_size = LANES)]
fn rms_norm<T: Float>(epsilon: f32, x: &[T], weight: &[T], y: &mut [T]) {
    let (row, lane) = (workgroup_id().x as usize * weight.len(), local_index() as usize);
    let mut squares = 0.0f32;
    for column in (lane..weight.len()).step_by(LANES) {
        squares += x[row + column].to_f32() * x[row + column].to_f32();
    }
    let scale = 1.0 / (workgroup_sum(squares) / weight.len() as f32 + epsilon).sqrt();
    for column in (lane..weight.len()).step_by(LANES) {
        y[row + column] = T::from_f32(x[row + column].to_f32() * scale * weight[column].to_f32());
    }
}

/// Turns each pair of the queries and keys, and appends the keys and values to the cache.
#[kernel]
fn rotate<T: Float>(
    position: &[u32],
    turns: &[Vec2],
    qkv: &NdSlice<T, 3>,
    queries: &mut NdSlice<T, 3>,
    cache: &mut NdSlice<T, 3>,
) {
    let ([tokens, all_heads, size], heads) = (qkv.shape(), queries.shape()[1]);
    let (i, half) = (global_id().x as usize, size / 2);
    let (token, head, pair) = (i / half / all_heads, i / half % all_heads, i % half);
    if token < tokens {
        let at = position[0] as usize + token;
        let is_value = head >= (heads + all_heads) / 2;
        let turn = if is_value { Vec2::X } else { turns[at * half + pair] };
        let (a, b) = (qkv[[token, head, pair]].to_f32(), qkv[[token, head, pair + half]].to_f32());
        let (a, b) = (T::from_f32(a * turn.x - b * turn.y), T::from_f32(b * turn.x + a * turn.y));
        if head < heads {
            queries[[token, head, pair]] = a;
            queries[[token, head, pair + half]] = b;
        } else {
            cache[[at, head - heads, pair]] = a;
            cache[[at, head - heads, pair + half]] = b;
        }
    }
}

/// Each query's product with each key that is no later than it.
#[kernel]
fn score<T: Float>(
    position: &[u32],
    queries: &NdSlice<T, 3>,
    cache: &NdSlice<T, 3>,
    scores: &mut NdSlice<f32, 3>,
) {
    let ([tokens, heads, size], [context, cached_heads, _]) = (queries.shape(), cache.shape());
    let i = global_id().x as usize;
    let (token, head, key) = (i / context / heads, i / context % heads, i % context);
    if token < tokens {
        let mut sum = -1e30f32;
        if key <= position[0] as usize + token {
            let key_head = head / (2 * heads / cached_heads);
            sum = 0.0;
            for j in 0..size {
                sum += queries[[token, head, j]].to_f32() * cache[[key, key_head, j]].to_f32();
            }
        }
        scores[[token, head, key]] = sum / (size as f32).sqrt();
    }
}

/// The sum of the values, each by its share.
#[kernel]
fn mix<T: Float>(
    position: &[u32],
    shares: &NdSlice<f32, 3>,
    cache: &NdSlice<T, 3>,
    mixed: &mut NdSlice<T, 3>,
) {
    let ([tokens, heads, size], key_heads) = (mixed.shape(), cache.shape()[1] / 2);
    let i = global_id().x as usize;
    let (token, head, j) = (i / size / heads, i / size % heads, i % size);
    if token < tokens {
        let (value_head, mut sum) = (key_heads + head / (heads / key_heads), 0.0f32);
        for key in 0..position[0] as usize + token + 1 {
            sum += shares[[token, head, key]] * cache[[key, value_head, j]].to_f32();
        }
        mixed[[token, head, j]] = T::from_f32(sum);
    }
}

/// The SiLU of the first half of each row, times the second half.
#[kernel]
fn swiglu<T: Float>(width: usize, gate_up: &[T], gated: &mut [T]) {
    let i = global_id().x as usize;
    if i < gated.len() {
        let at = i / width * 2 * width + i % width;
        let gate = gate_up[at].to_f32();
        gated[i] = T::from_f32(gate * ops::functions::sigmoid(gate) * gate_up[at + width].to_f32());
    }
}

#[kernel(workgroup_size = 1)]
fn advance(tokens: u32, position: &mut [u32]) {
    position[0] += tokens;
}
