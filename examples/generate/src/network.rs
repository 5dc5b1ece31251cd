//! Llama's weights and forward pass.

use wgweave::prelude::*;
use wgweave_ops::{self as ops, Bits, FloatElement, KvCache, Linear, Quantised, Rotary};

use crate::config::{EMBEDDINGS, OUTPUT};
use crate::{Config, Result, Weights};

/// A model on a device, with the keys and values of the tokens that it has seen. States are `T`.
pub struct Network<T> {
    config: Config,
    embeddings: Tensor<T>,
    layers: Vec<Layer<T>>,
    norm: Tensor<T>,
    output: Matrix<T>,
    rotary: Rotary,
    cache: KvCache<T>,
}

struct Layer<T> {
    attention_norm: Tensor<T>,
    /// The query, key and value, as one product.
    qkv: Matrix<T>,
    merge: Matrix<T>,
    feed_norm: Tensor<T>,
    gate_up: Matrix<T>,
    down: Matrix<T>,
}

enum Matrix<T> {
    Plain(Tensor<T>),
    Quantised(Quantised),
}

impl<T: FloatElement> Matrix<T> {
    fn times<'a>(&'a self, x: &'a Tensor<T>) -> Linear<'a, T> {
        match self {
            Self::Plain(weight) => Linear::new(x, weight),
            Self::Quantised(weight) => Linear::new(x, weight),
        }
    }
}

impl<T: FloatElement> Network<T> {
    /// Uploads the weights, and makes room for `context` tokens.
    pub fn new(
        device: &Device,
        config: Config,
        weights: &dyn Weights,
        context: usize,
        quantisation: Option<Bits>,
    ) -> Result<Self> {
        let load =
            |name: &str| -> Result<Tensor<T>> { Ok(ops::cast(&weights.load(device, name)?)?) };
        let matrix = |weight: Tensor<T>| -> Result<_> {
            Ok(match quantisation {
                None => Matrix::Plain(weight),
                Some(bits) => Matrix::Quantised(Quantised::new(&weight, bits)?),
            })
        };
        let layer = |layer| -> Result<_> {
            let one = |name: &str| load(&format!("model.layers.{layer}.{name}.weight"));
            let joined = |names: &[&str]| {
                let parts = names.iter().map(|name| one(name)).collect::<Result<Vec<_>>>()?;
                matrix(ops::concat(&Vec::from_iter(&parts), 0)?)
            };
            Ok(Layer {
                attention_norm: one("input_layernorm")?,
                qkv: joined(&["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"])?,
                merge: matrix(one("self_attn.o_proj")?)?,
                feed_norm: one("post_attention_layernorm")?,
                gate_up: joined(&["mlp.gate_proj", "mlp.up_proj"])?,
                down: matrix(one("mlp.down_proj")?)?,
            })
        };
        let embeddings = load(EMBEDDINGS)?;
        Ok(Self {
            config,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            norm: load("model.norm.weight")?,
            output: matrix(if config.is_tied { embeddings.view(..)? } else { load(OUTPUT)? })?,
            embeddings,
            rotary: Rotary::with_frequencies(device, &config.frequencies(), context)?,
            cache: KvCache::new(
                device,
                config.layers,
                [context, config.key_heads * config.head_size],
            )?,
        })
    }

    /// Forgets the tokens from this position on.
    pub fn rewind(&mut self, position: usize) -> ops::Result<()> {
        self.cache.rewind(position)
    }

    /// Appends at least one token, and gives the last one's logits as `[1, vocabulary]`.
    pub fn forward(&mut self, ids: &Tensor<u32>) -> ops::Result<Tensor<T>> {
        let Config { heads, epsilon, .. } = self.config;
        self.cache.extend(ids.len())?;
        let mut x = ops::gather(&self.embeddings, 0, ids)?;
        for (number, layer) in self.layers.iter().enumerate() {
            let qkv = layer.qkv.times(&x).rms_norm(&layer.attention_norm, epsilon).run()?;
            let query = self.cache.write_rotated(number, &qkv, &self.rotary)?;
            let mixed = self.cache.attention(number, &query, heads)?.run()?;
            x = layer.merge.times(&mixed).residual(&x).run()?;

            let gated =
                layer.gate_up.times(&x).rms_norm(&layer.feed_norm, epsilon).swiglu().run()?;
            x = layer.down.times(&gated).residual(&x).run()?;
        }
        self.output.times(&x.view(ids.len() - 1..)?).rms_norm(&self.norm, epsilon).run()
    }
}
