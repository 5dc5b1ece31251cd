//! Models, and comparisons.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::json;
use tempfile::TempDir;
use wgweave_embed::{Config, Hub, PUBLISHED, TOKENIZER, write_seeded_model};

pub use crate::models::message;

/// The folder of all-MiniLM-L6-v2.
pub fn published_model() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        Hub::from_env().fetch(&PUBLISHED).unwrap_or_else(|error| panic!("{error}"))
    });
    &FOLDER
}

/// No size is a multiple of a tile's.
pub const TINY: Config = Config {
    vocabulary: 27,
    positions: 44,
    width: 18,
    inner_width: 20,
    heads: 3,
    layers: 2,
    ..Config::MINI_LM
};

/// Its words are the letters from `a` to `z`, whose ids start at 1.
pub fn tiny_model(config: Config) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_seeded_model(folder.path(), config).unwrap();
    let mut words = json!({ "?": 0 });
    (1..).zip('a'..='z').for_each(|(id, letter)| words[letter.to_string()] = id.into());
    let tokenizer = json!({
        "pre_tokenizer": { "type": "WhitespaceSplit" },
        "model": { "type": "WordLevel", "vocab": words, "unk_token": "?" },
    });
    std::fs::write(folder.path().join(TOKENIZER), tokenizer.to_string()).unwrap();
    folder
}

pub fn largest_difference(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let differences = found.iter().zip(expected).map(|(a, b)| (a - b).abs());
    differences.max_by(f32::total_cmp).unwrap()
}
