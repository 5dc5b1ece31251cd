//! Logits and tokens against PyTorch's, chat and streaming, and what becomes of bad files.
//!
//! The models are tiny and seeded. With `--ignored`, the published one is downloaded and run.

mod accuracy;
mod answers;
mod model_files;
#[path = "../../models/testing.rs"]
mod models;
mod support;
mod text;
