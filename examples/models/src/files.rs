//! The files in a model's folder.

use std::path::Path;

use encoding_rs::UTF_8;
use serde_json::Value;
use tokenizers::Tokenizer;

use crate::{Error, Result};

/// The file of a model's sizes.
pub const CONFIG: &str = "config.json";
/// The file of its vocabulary.
pub const TOKENIZER: &str = "tokenizer.json";
/// The file of its weights.
pub const WEIGHTS: &str = "model.safetensors";

/// UTF-8, unless a byte order mark says otherwise, as it may once an editor has saved the file.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| Error::unreadable(path, error))?;
    match UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(Error::damaged(path, format!("it is not {}", encoding.name()))),
    }
}

/// The value in a file of JSON.
pub fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_str(&read_text(path)?).map_err(|error| Error::damaged(path, error))
}

/// A tokenizer that neither cuts nor pads a text, whatever its file says.
pub fn read_tokenizer(path: &Path) -> Result<Tokenizer> {
    let damaged = |error| Error::damaged(path, error);
    let mut tokenizer = Tokenizer::from_bytes(read_text(path)?).map_err(damaged)?;
    tokenizer.with_padding(None).with_truncation(None).map_err(damaged)?;
    Ok(tokenizer)
}
