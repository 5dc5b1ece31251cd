//! What the examples `embed` and `generate` share. Their tests cover it.
//!
//! - `hub`: downloads a model into Hugging Face's cache.
//! - `files`: reads the files of a model's folder.
//! - `python`: runs the script of a peer, for a comparison of speed.

mod error;
mod files;
mod hub;
mod python;

pub use error::{Error, Result};
pub use files::{CONFIG, TOKENIZER, WEIGHTS, read_json, read_text, read_tokenizer};
pub use hub::{Hub, Model, Published};
pub use python::Python;
