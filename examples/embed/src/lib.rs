//! Sentence embeddings from a BERT model, for the examples `embed` and `embed_speed`.
//!
//! - `network`, `kernels`: the forward pass. Start here.
//! - `encoder`: records it as a sequence for each shape of batch, and keeps batches in flight.
//! - `embedder`: tokenises texts into batches while the device runs the one before.
//! - `config`, `published`, `seeded`: a model's files, downloaded or made up.
//! - `text`: the lines of a text file.

mod config;
mod embedder;
mod encoder;
mod kernels;
mod network;
mod published;
mod seeded;
mod text;

pub use config::Config;
pub use embedder::{Embedder, Embedding};
pub use encoder::{Batch, Encoder, Pending};
pub use published::PUBLISHED;
pub use seeded::{Random, write_seeded_model};
pub use text::{Line, read_lines};
pub use wgweave_models::{CONFIG, Error, Hub, Result, TOKENIZER, WEIGHTS};
