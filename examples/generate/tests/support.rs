//! Tiny models, and `reference.json`, which `make_reference.py` writes with PyTorch.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use wgweave::{Device, TensorFile};
use wgweave_generate::{
    CONFIG, Config, Report, Request, Result, Sampling, Seeded, TOKENIZER, WEIGHTS, Weights, answer,
};

pub use crate::models::message;

#[derive(Deserialize)]
pub struct Case {
    #[serde(default)]
    pub config: Value,
    pub prompt: String,
    /// The greedy ones.
    pub tokens: Vec<u32>,
    /// Only one logit in this many is kept.
    pub stride: usize,
    /// Those from which the first and the last token were chosen.
    pub logits: [Vec<f32>; 2],
}

pub fn reference(name: &str) -> Value {
    let reference: Value = serde_json::from_str(include_str!("reference.json")).unwrap();
    assert_eq!(reference["version"], 1);
    reference["cases"][name].clone()
}

pub fn case(name: &str) -> Case {
    serde_json::from_value(reference(name)).unwrap()
}

pub const START: u32 = 256;
pub const END: u32 = 257;
/// A word that starts with a space.
pub const WORD: u32 = 258;

/// The tokens below [`START`] are bytes.
pub fn ids(text: &str) -> Vec<u32> {
    text.bytes().map(u32::from).collect()
}

pub fn write(folder: &TempDir, name: &str, contents: impl ToString) {
    fs::write(folder.path().join(name), contents.to_string()).unwrap();
}

/// It falls back on bytes, and drops the space that starts a text, as Llama 2's does.
pub fn tokenizer() -> Value {
    let mut vocab = json!({ "<s>": START, "</s>": END, "▁word": WORD });
    (0..256).for_each(|byte| vocab[format!("<0x{byte:02X}>")] = byte.into());
    let special = [("<s>", START), ("</s>", END)].map(|(content, id)| {
        json!({
            "id": id, "content": content, "special": true, "single_word": false, "lstrip": false,
            "rstrip": false, "normalized": false,
        })
    });
    json!({
        "added_tokens": special,
        "model": { "type": "BPE", "vocab": vocab, "merges": [], "byte_fallback": true },
        "decoder": { "type": "Sequence", "decoders": [
            { "type": "Replace", "pattern": { "String": "▁" }, "content": " " },
            { "type": "ByteFallback" },
            { "type": "Fuse" },
            { "type": "Strip", "content": " ", "start": 1, "stop": 0 },
        ] },
    })
}

/// The folder of a case's model, which has no chat template and no end token.
pub fn tiny_model(case: &Case) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, CONFIG, &case.config);
    write(&folder, TOKENIZER, tokenizer());
    let (config, device) = (Config::read(folder.path()).unwrap(), Device::cpu().unwrap());
    let mut file = TensorFile::new();
    for (name, _) in config.tensors() {
        file.insert(&name, &Seeded(config).load(&device, &name).unwrap()).unwrap();
    }
    file.save(folder.path().join(WEIGHTS)).unwrap();
    folder
}

pub fn request(prompt: &str, tokens: usize) -> Request<'_> {
    let (tokens, sampling) = (tokens.try_into().unwrap(), Sampling::default());
    Request { prompt, tokens, sampling, quantisation: None }
}

/// On the CPU. It also gives the pieces that were shown.
pub fn run(folder: &Path, request: &Request) -> Result<(Report, Vec<String>)> {
    let mut pieces = Vec::new();
    let report = answer::<f32>(&Device::cpu().unwrap(), folder, request, |piece| {
        pieces.push(piece.to_owned());
        ControlFlow::Continue(())
    });
    Ok((report?, pieces))
}
