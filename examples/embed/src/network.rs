//! BERT's weights and forward pass.

use std::path::Path;

use wgweave::TensorFile;
use wgweave::prelude::*;
use wgweave_ops::{self as ops, Activation, Attention, FloatElement, Matmul};

use crate::kernels::{look_up, pool};
use crate::{CONFIG, Config, Error, Result};

pub struct Network<T> {
    pub config: Config,
    words: Tensor<T>,
    /// With the embedding of the first token type added to each.
    positions: Tensor<T>,
    norm: Module<T>,
    layers: Vec<Layer<T>>,
}

struct Layer<T> {
    /// The query, key and value, as one product.
    qkv: Module<T>,
    merge: Module<T>,
    attention_norm: Module<T>,
    widen: Module<T>,
    narrow: Module<T>,
    output_norm: Module<T>,
}

/// A linear layer or a layer norm.
struct Module<T> {
    weight: Tensor<T>,
    bias: Tensor<T>,
}

impl<T: FloatElement> Module<T> {
    fn linear<'a>(&'a self, x: &'a Tensor<T>) -> Matmul<'a, T> {
        Matmul::new(x, &self.weight).transpose_b().bias(&self.bias)
    }
}

impl<T: FloatElement> Network<T> {
    /// From `[texts, tokens]` of ids, and of flags that are zero for padding, to `[texts, width]`.
    pub fn forward(&self, ids: &Tensor<u32>, mask: &Tensor<u32>) -> ops::Result<Tensor<f32>> {
        let Config { width, heads, epsilon, .. } = self.config;
        let (device, texts, tokens) = (ids.device(), ids.shape()[0], ids.shape()[1]);
        let norm = |x, by: &Module<T>| ops::layer_norm(&x, &by.weight, &by.bias, epsilon);

        let mut x = device.uninit([texts, tokens, width])?;
        let (grid, words, positions) = (Grid::threads(x.len()), &self.words, &self.positions);
        look_up::<T>::launch(device, grid, tokens, width, ids, words, positions, &mut x)?;
        x = norm(x, &self.norm)?;

        for layer in &self.layers {
            let qkv = layer.qkv.linear(&x).run()?;
            let mixed = Attention::packed(&qkv, heads).key_mask(mask).run()?;
            x = norm(layer.merge.linear(&mixed).residual(&x).run()?, &layer.attention_norm)?;
            let wide = layer.widen.linear(&x).activation(Activation::Gelu).run()?;
            x = norm(layer.narrow.linear(&wide).residual(&x).run()?, &layer.output_norm)?;
        }

        let mut embeddings = device.uninit([texts, width])?;
        pool::<T>::launch(device, Grid::groups(texts), tokens, width, mask, &x, &mut embeddings)?;
        Ok(embeddings)
    }

    pub fn load(device: &Device, config: Config, path: &Path) -> Result<Self> {
        let file = TensorFile::open(path)?;
        check_shapes(&file, config, path)?;
        let load = |name: &str| file.load::<f32>(device, name);
        let table = |name| load(&format!("embeddings.{name}_embeddings.weight"));
        let joined = |names: &[String], kind| -> Result<Tensor<T>> {
            let parts = names.iter().map(|name| load(&format!("{name}.{kind}")));
            let parts = parts.collect::<Result<Vec<_>, _>>()?;
            Ok(ops::cast(&ops::concat(&Vec::from_iter(&parts), 0)?)?)
        };
        let module = |names: &[String]| -> Result<_> {
            Ok(Module { weight: joined(names, "weight")?, bias: joined(names, "bias")? })
        };
        let layer = |layer| {
            let name = |name: &str| format!("encoder.layer.{layer}.{name}");
            let qkv = ["query", "key", "value"].map(|it| name(&format!("attention.self.{it}")));
            Ok(Layer {
                qkv: module(&qkv)?,
                merge: module(&[name("attention.output.dense")])?,
                attention_norm: module(&[name("attention.output.LayerNorm")])?,
                widen: module(&[name("intermediate.dense")])?,
                narrow: module(&[name("output.dense")])?,
                output_norm: module(&[name("output.LayerNorm")])?,
            })
        };
        Ok(Self {
            config,
            words: ops::cast(&table("word")?)?,
            positions: ops::cast(&ops::add(
                &table("position")?,
                &table("token_type")?.view(..1)?,
            )?)?,
            norm: module(&["embeddings.LayerNorm".to_owned()])?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
        })
    }
}

fn check_shapes(file: &TensorFile, config: Config, path: &Path) -> Result<()> {
    let misfit = |fault: String| {
        Error::file(path, format!("{fault}; take it and `{CONFIG}` from one BERT model"))
    };
    for (name, shape) in config.tensors() {
        let found = file.shape(&name).ok_or_else(|| misfit(format!("has no tensor `{name}`")))?;
        if found != shape {
            return Err(misfit(format!("has `{name}` as {found:?}, and not {shape:?}")));
        }
    }
    let next_layer = format!("encoder.layer.{}.", config.layers);
    match file.names().any(|name| name.starts_with(&next_layer)) {
        true => Err(misfit(format!("has more layers than {}", config.layers))),
        false => Ok(()),
    }
}
