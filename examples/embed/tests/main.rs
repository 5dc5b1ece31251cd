//! The embeddings against PyTorch's, and what becomes of bad files. The first run downloads the model.

mod accuracy;
mod batches;
mod downloads;
mod model_files;
mod support;
mod text_files;
