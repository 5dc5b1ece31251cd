//! The sizes of a model, and the tensors that those call for.

use std::path::Path;

use serde_json::{Value, json};
use wgweave_models::read_json;

use crate::{CONFIG, Error, Result, Rope, Scaling};

pub(crate) const EMBEDDINGS: &str = "model.embed_tokens.weight";
pub(crate) const OUTPUT: &str = "lm_head.weight";

/// The sizes of a Llama-style model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config {
    /// How many token ids there are.
    pub vocabulary: usize,
    /// The most tokens that it was trained to see.
    pub positions: usize,
    /// If it has a sliding window, how many tokens a query sees.
    pub window: Option<usize>,
    /// The numbers in each token's state.
    pub width: usize,
    /// The numbers in each token's state in the middle of a feed-forward block.
    pub inner_width: usize,
    /// The heads of queries.
    pub heads: usize,
    /// The heads of keys and of values. Each serves a group of queries.
    pub key_heads: usize,
    /// The numbers in a head, which are even.
    pub head_size: usize,
    /// How many layers there are.
    pub layers: usize,
    /// What an RMS norm adds to the mean of squares.
    pub epsilon: f32,
    /// Whether the embeddings are also the weights of the logits.
    pub is_tied: bool,
    /// Its rotary embedding.
    pub rope: Rope,
}

impl Config {
    /// That of SmolLM2-135M.
    pub const SMOL_LM: Self = Self {
        vocabulary: 49152,
        positions: 8192,
        window: None,
        width: 576,
        inner_width: 1536,
        heads: 9,
        key_heads: 3,
        head_size: 64,
        layers: 30,
        epsilon: 1e-5,
        is_tied: true,
        rope: Rope { theta: 1e5, scaling: Scaling::None },
    };

    /// Reads the [`CONFIG`] of a folder. A key that is absent has the default of `transformers`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = &folder.join(CONFIG);
        let json = &read_json(path)?;
        let fields = Fields { json, path };
        fields.check_is_supported()?;

        let (width, heads) = (fields.size("hidden_size")?, fields.size("num_attention_heads")?);
        let has_default_window =
            json["model_type"] == "mistral" && json.get("sliding_window").is_none();
        let window = fields.optional("sliding_window", Fields::size)?;
        let config = Self {
            vocabulary: fields.size("vocab_size")?,
            positions: fields.size("max_position_embeddings")?,
            window: window.or(has_default_window.then_some(4096)),
            width,
            inner_width: fields.size("intermediate_size")?,
            heads,
            key_heads: fields.optional("num_key_value_heads", Fields::size)?.unwrap_or(heads),
            head_size: fields.optional("head_dim", Fields::size)?.unwrap_or(width / heads),
            layers: fields.size("num_hidden_layers")?,
            epsilon: fields.optional("rms_norm_eps", Fields::number)?.unwrap_or(1e-6) as f32,
            is_tied: fields.optional("tie_word_embeddings", Fields::flag)?.unwrap_or(false),
            rope: Rope::read(fields)?,
        };
        if !heads.is_multiple_of(config.key_heads) {
            let fault = "`num_key_value_heads` does not divide `num_attention_heads`";
            return Err(Error::damaged(path, fault));
        }
        if config.head_size == 0 || !config.head_size.is_multiple_of(2) {
            let fault = format!("a head of {} numbers has no two halves", config.head_size);
            return Err(Error::damaged(path, fault));
        }
        Ok(config)
    }

    /// The angle by which each pair of a head turns from one position to the next. Pair `i` is the
    /// elements `i` and `i + head_size / 2`.
    pub fn frequencies(&self) -> Vec<f64> {
        self.rope.frequencies(self.head_size)
    }

    /// The name and shape of every tensor that the forward pass needs.
    pub fn tensors(self) -> impl Iterator<Item = (String, Vec<usize>)> {
        let Self { vocabulary, width, inner_width, .. } = self;
        let [queries, keys] = [self.heads, self.key_heads].map(|heads| heads * self.head_size);
        let ends = [(EMBEDDINGS, vec![vocabulary, width]), ("model.norm.weight", vec![width])];
        let output = (!self.is_tied).then(|| (OUTPUT, vec![vocabulary, width]));
        let layers = (0..self.layers).flat_map(move |layer| {
            [
                ("input_layernorm", vec![width]),
                ("self_attn.q_proj", vec![queries, width]),
                ("self_attn.k_proj", vec![keys, width]),
                ("self_attn.v_proj", vec![keys, width]),
                ("self_attn.o_proj", vec![width, queries]),
                ("post_attention_layernorm", vec![width]),
                ("mlp.gate_proj", vec![inner_width, width]),
                ("mlp.up_proj", vec![inner_width, width]),
                ("mlp.down_proj", vec![width, inner_width]),
            ]
            .map(|(name, shape)| (format!("model.layers.{layer}.{name}.weight"), shape))
        });
        ends.into_iter().chain(output).map(|(name, shape)| (name.to_owned(), shape)).chain(layers)
    }
}

/// An object of JSON, and the file that its errors name.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    pub json: &'a Value,
    pub path: &'a Path,
}

impl Fields<'_> {
    pub fn size(self, key: &str) -> Result<usize> {
        let size = self.json[key].as_u64().and_then(|size| u32::try_from(size).ok());
        let size = size.filter(|&size| size > 0).map(|size| size as usize);
        size.ok_or_else(|| self.is_no(key, "positive whole number"))
    }

    pub fn number(self, key: &str) -> Result<f64> {
        let number = self.json[key].as_f64().filter(|&number| number > 0.0);
        number.ok_or_else(|| self.is_no(key, "positive number"))
    }

    fn flag(self, key: &str) -> Result<bool> {
        self.json[key].as_bool().ok_or_else(|| self.is_no(key, "boolean"))
    }

    /// `None` if the key is absent or null.
    pub fn optional<V>(self, key: &str, read: fn(Self, &str) -> Result<V>) -> Result<Option<V>> {
        (!self.json[key].is_null()).then(|| read(self, key)).transpose()
    }

    pub fn is_no(self, key: &str, kind: &str) -> Error {
        Error::damaged(self.path, format!("`{key}` is no {kind}"))
    }

    /// Refuses any value of the key but these. It may be absent.
    pub fn allow(self, key: &str, allowed: &[Value]) -> Result<()> {
        let found = &self.json[key];
        if found.is_null() || allowed.contains(found) {
            return Ok(());
        }
        let allowed = Vec::from_iter(allowed.iter().map(Value::to_string)).join(" or ");
        let detail = format!(
            "has `{key}` {found}, which is not supported; use a model where it is {allowed}"
        );
        Err(Error::file(self.path, detail))
    }

    /// Refuses what would call for other maths than the forward pass has.
    fn check_is_supported(self) -> Result<()> {
        self.allow("model_type", &[json!("llama"), json!("mistral")])?;
        self.allow("hidden_act", &[json!("silu"), json!("swish")])?;
        for key in ["attention_bias", "mlp_bias", "rope_interleaved"] {
            self.allow(key, &[json!(false)])?;
        }
        if self.json["quantization_config"].is_null() && self.json["quantization"].is_null() {
            return Ok(());
        }
        let detail = "is of a model that is already quantised, which is not supported; use its \
                      original, with --quantise";
        Err(Error::file(self.path, detail))
    }
}
