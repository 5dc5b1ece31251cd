//! Sentence embeddings from a BERT model, for the examples `embed` and `embed_speed`.
//!
//! - `network`, `kernels`: the forward pass. Start here.
//! - `encoder`: records it as a sequence for each shape of batch, and keeps batches in flight.
//! - `embedder`: tokenises texts into batches while the device runs the one before.
//! - `config`, `hub`, `seeded`: a model's files, downloaded or made up.
//! - `text`: the lines of a text file.

mod config;
mod embedder;
mod encoder;
mod error;
mod hub;
mod kernels;
mod network;
mod seeded;
mod text;

pub use config::{CONFIG, Config, TOKENIZER, WEIGHTS};
pub use embedder::{Embedder, Embedding};
pub use encoder::{Batch, Encoder, Pending};
pub use error::{Error, Result};
pub use hub::{Hub, is_altered_copy};
pub use seeded::{Random, write_seeded_model};
pub use text::{Line, read_lines};
