//! Text from a Llama-style language model, for the examples `generate` and `generate_speed`.
//!
//! - `network`: the forward pass. Start here.
//! - `decoder`: chooses each token on the device, and records that step as a sequence.
//! - `answer`: the loop from a prompt to the last piece of its answer.
//! - `chat`, `template`, `stream`: from a prompt to tokens, and from tokens to text.
//! - `config`, `rope`: a model's sizes, and what it may ask for.
//! - `weights`, `published`, `seeded`: its weights, from a folder, downloaded or made up.

mod answer;
mod chat;
mod config;
mod decoder;
mod network;
mod published;
mod rope;
mod seeded;
mod stream;
mod template;
mod weights;

pub use answer::{Ending, Report, Request, answer};
pub use chat::Chat;
pub use config::Config;
pub use decoder::{Decoder, Sampling};
pub use network::Network;
pub use published::PUBLISHED;
pub use rope::{Rope, Scaling};
pub use seeded::Seeded;
pub use stream::TextStream;
pub use weights::{Stored, Weights};
pub use wgweave_models::{CONFIG, Error, Hub, Result, TOKENIZER, WEIGHTS};
pub use wgweave_ops::Bits;
