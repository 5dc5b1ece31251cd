//! The sizes of a model, and the tensors that those call for.

use std::path::Path;

use serde_json::{Value, json};
use wgweave_models::read_json;

use crate::{CONFIG, Error, Result};

/// The choices that the forward pass has made.
const FIXED: [(&str, &str); 3] =
    [("model_type", "bert"), ("hidden_act", "gelu"), ("position_embedding_type", "absolute")];

/// The sizes of a BERT model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config {
    /// How many token ids there are.
    pub vocabulary: usize,
    /// The most tokens in a text.
    pub positions: usize,
    /// How many token types there are. Every token here has the first.
    pub types: usize,
    /// The numbers in each token's state, and in an embedding.
    pub width: usize,
    /// The numbers in each token's state in the middle of a feed-forward block.
    pub inner_width: usize,
    /// Of attention.
    pub heads: usize,
    /// Of the encoder.
    pub layers: usize,
    /// Of the layer norms.
    pub epsilon: f32,
}

impl Config {
    /// That of all-MiniLM-L6-v2.
    pub const MINI_LM: Self = Self {
        vocabulary: 30522,
        positions: 512,
        types: 2,
        width: 384,
        inner_width: 1536,
        heads: 12,
        layers: 6,
        epsilon: 1e-12,
    };

    /// Reads the [`CONFIG`] of a folder.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = &folder.join(CONFIG);
        let json = read_json(path)?;
        for (key, wanted) in FIXED {
            if let Some(found) = json.get(key).filter(|&found| found != wanted) {
                let detail = format!("has `{key}` {found}; use a model where it is \"{wanted}\"");
                return Err(Error::file(path, detail));
            }
        }
        let not_positive = |key| Error::damaged(path, format!("`{key}` is no positive number"));
        let size = |key| {
            let size = json[key].as_u64().and_then(|size| u32::try_from(size).ok());
            size.filter(|&size| size > 0).map(|size| size as usize).ok_or_else(|| not_positive(key))
        };
        let epsilon = json["layer_norm_eps"].as_f64().filter(|&epsilon| epsilon > 0.0);
        let config = Self {
            vocabulary: size("vocab_size")?,
            positions: size("max_position_embeddings")?,
            types: size("type_vocab_size")?,
            width: size("hidden_size")?,
            inner_width: size("intermediate_size")?,
            heads: size("num_attention_heads")?,
            layers: size("num_hidden_layers")?,
            epsilon: epsilon.ok_or_else(|| not_positive("layer_norm_eps"))? as f32,
        };
        match config.width.is_multiple_of(config.heads) {
            true => Ok(config),
            false => Err(Error::damaged(path, "`hidden_size` does not divide into its heads")),
        }
    }

    pub(crate) fn to_json(self) -> Value {
        let mut json = json!({
            "vocab_size": self.vocabulary,
            "max_position_embeddings": self.positions,
            "type_vocab_size": self.types,
            "hidden_size": self.width,
            "intermediate_size": self.inner_width,
            "num_attention_heads": self.heads,
            "num_hidden_layers": self.layers,
            "layer_norm_eps": self.epsilon,
        });
        FIXED.into_iter().for_each(|(key, value)| json[key] = value.into());
        json
    }

    /// The name and shape of every tensor that the forward pass needs.
    pub(crate) fn tensors(self) -> impl Iterator<Item = (String, Vec<usize>)> {
        let Self { width, inner_width, .. } = self;
        let tables =
            [("word", self.vocabulary), ("position", self.positions), ("token_type", self.types)]
                .map(|(name, rows)| {
                    (format!("embeddings.{name}_embeddings.weight"), vec![rows, width])
                });
        let layers = (0..self.layers).flat_map(move |layer| {
            [
                ("attention.self.query", vec![width, width]),
                ("attention.self.key", vec![width, width]),
                ("attention.self.value", vec![width, width]),
                ("attention.output.dense", vec![width, width]),
                ("attention.output.LayerNorm", vec![width]),
                ("intermediate.dense", vec![inner_width, width]),
                ("output.dense", vec![width, inner_width]),
                ("output.LayerNorm", vec![width]),
            ]
            .map(|(name, shape)| (format!("encoder.layer.{layer}.{name}"), shape))
        });
        let modules = [("embeddings.LayerNorm".to_owned(), vec![width])].into_iter().chain(layers);
        tables.into_iter().chain(modules.flat_map(|(name, shape)| {
            [(format!("{name}.bias"), vec![shape[0]]), (format!("{name}.weight"), shape)]
        }))
    }
}
