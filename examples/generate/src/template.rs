//! A chat template, rendered as `transformers` does it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;
use wgweave_models::read_text;

use crate::chat::read_optional_json;
use crate::{Error, Result};

pub(crate) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const SPECIAL_TOKENS: &str = "special_tokens_map.json";
const TEMPLATE: &str = "chat_template.jinja";

/// A template that takes more steps over one message is taken to be endless.
const MAX_STEPS: u64 = 1_000_000;

/// The text of `bos_token`, `eos_token` and their like.
pub(crate) type SpecialTokens = BTreeMap<String, String>;

pub(crate) fn special_tokens(folder: &Path) -> Result<SpecialTokens> {
    let mut tokens = SpecialTokens::new();
    for name in [SPECIAL_TOKENS, TOKENIZER_CONFIG] {
        let json = read_optional_json(&folder.join(name))?;
        for (key, token) in json.as_object().into_iter().flatten() {
            let text = token.as_str().or(token["content"].as_str());
            if let Some(text) = text.filter(|_| key.ends_with("_token")) {
                tokens.insert(key.clone(), text.to_owned());
            }
        }
    }
    Ok(tokens)
}

pub(crate) struct Template {
    source: String,
    path: PathBuf,
    special: SpecialTokens,
}

impl Template {
    /// `None` if the model has no template.
    pub fn read(folder: &Path, special: SpecialTokens) -> Result<Option<Self>> {
        let (own, config) = (folder.join(TEMPLATE), folder.join(TOKENIZER_CONFIG));
        let (source, path) = match own.symlink_metadata() {
            Ok(_) => (Some(read_text(&own)?), own),
            Err(_) => (template_in(&config)?, config),
        };
        // Jinja reads every kind of line ending as `\n`.
        Ok(source.map(|source| Self { source: source.replace("\r\n", "\n"), path, special }))
    }

    /// A conversation of one message, and the opening of the answer.
    pub fn render(&self, message: &str) -> Result<String> {
        let render = || {
            let mut jinja = Environment::new();
            jinja
                .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
            jinja.set_fuel(Some(MAX_STEPS));
            jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
            jinja.add_function("raise_exception", |message: String| {
                Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
            });
            self.special
                .iter()
                .for_each(|(name, text)| jinja.add_global(name.clone(), text.as_str()));
            let messages = vec![context! { role => "user", content => message }];
            let values =
                context! { messages, add_generation_prompt => true, tools => (), documents => () };
            jinja.render_named_str("template", &self.source, values)
        };
        let fault = match render() {
            Ok(text) if text.contains(message.trim()) => return Ok(text),
            Ok(_) => "it leaves the prompt out".to_owned(),
            Err(error) => error.to_string(),
        };
        let remedy = "mend it, or remove it to continue the prompt as plain text";
        Err(Error::file(&self.path, format!("has a chat template that fails ({fault}); {remedy}")))
    }
}

/// A config has one template, or a list of named ones.
fn template_in(path: &Path) -> Result<Option<String>> {
    let json = read_optional_json(path)?;
    let source = match &json["chat_template"] {
        Value::Null => return Ok(None),
        Value::Array(named) => {
            named.iter().find(|it| it["name"] == "default").and_then(|it| it["template"].as_str())
        }
        source => source.as_str(),
    };
    let fault = || Error::damaged(path, "`chat_template` has no default template");
    Ok(Some(source.ok_or_else(fault)?.to_owned()))
}
