//! A model's side of a conversation: the tokens of a prompt, and those that end an answer.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tokenizers::Tokenizer;
use wgweave_models::{read_json, read_tokenizer};

use crate::template::{Template, special_tokens};
use crate::{CONFIG, Error, Result, TOKENIZER, TextStream};

pub(crate) const GENERATION_CONFIG: &str = "generation_config.json";

/// A tokenizer, with its model's chat template and end tokens.
pub struct Chat {
    tokenizer: Tokenizer,
    path: PathBuf,
    template: Option<Template>,
    ends: Vec<u32>,
}

impl Chat {
    /// Reads them from a model's folder.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(TOKENIZER);
        let (tokenizer, special) = (read_tokenizer(&path)?, special_tokens(folder)?);
        // The three files often disagree, and the end of a turn may be in any one of them.
        let mut ends =
            Vec::from_iter(special.get("eos_token").and_then(|it| tokenizer.token_to_id(it)));
        for name in [CONFIG, GENERATION_CONFIG] {
            ends.extend(end_tokens(&folder.join(name))?);
        }
        Ok(Self { tokenizer, path, template: Template::read(folder, special)?, ends })
    }

    /// The prompt as a user's message, up to where the answer starts. For a model with no chat
    /// template, it is the start of a text.
    pub fn encode(&self, prompt: &str) -> Result<Vec<u32>> {
        let message = self.template.as_ref().map(|it| it.render(prompt)).transpose()?;
        // A template writes the special tokens itself.
        let tokens =
            self.tokenizer.encode_fast(message.as_deref().unwrap_or(prompt), message.is_none());
        Ok(tokens.map_err(|error| Error::damaged(&self.path, error))?.get_ids().to_vec())
    }

    /// Whether the answer ends at this token.
    pub fn is_end(&self, token: u32) -> bool {
        self.ends.contains(&token)
    }

    /// For the text of the tokens that follow a prompt.
    pub fn stream(&self, prompt: &[u32]) -> Result<TextStream<'_>> {
        let mut stream = TextStream::new(&self.tokenizer, &self.path);
        // Some tokenizers drop the space that starts a text, which a continuation must keep.
        if self.template.is_none() {
            prompt.iter().try_for_each(|&token| stream.push(token).map(drop))?;
        }
        Ok(stream)
    }
}

/// Null if the model has no such file.
pub(crate) fn read_optional_json(path: &Path) -> Result<Value> {
    // A link that leads nowhere is a damaged model, and no absent file.
    if path.symlink_metadata().is_ok() { read_json(path) } else { Ok(Value::Null) }
}

fn end_tokens(path: &Path) -> Result<Vec<u32>> {
    let ids = match &read_optional_json(path)?["eos_token_id"] {
        Value::Null => Ok(Vec::new()),
        list @ Value::Array(_) => serde_json::from_value(list.clone()),
        id => serde_json::from_value(id.clone()).map(|id| vec![id]),
    };
    ids.map_err(|_| Error::damaged(path, "`eos_token_id` is neither a token nor a list of them"))
}
