//! The embeddings against PyTorch's, and what becomes of bad files. The first run downloads the model.

mod accuracy;
mod batches;
mod downloads;
mod model_files;
#[path = "../../models/testing.rs"]
mod models;
mod support;
mod text_files;
