//! A file of the model that is missing, damaged or from another model is named.

use std::fs;
use std::path::Path;

use wgweave::{Device, TensorFile};
use wgweave_embed::{CONFIG, Config, Embedder, PUBLISHED, TOKENIZER, WEIGHTS};

use crate::models::check_damaged_files;
use crate::support::{TINY, message, published_model, tiny_model};

#[track_caller]
fn failure(folder: &Path) -> String {
    let embedder = Embedder::<f32>::load(&Device::cpu().unwrap(), folder);
    message(embedder.and_then(|mut embedder| embedder.embed(&["a z"])), folder)
}

#[test]
fn missing_cut_short_or_replaced_by_a_pointer() {
    check_damaged_files(tiny_model(TINY).path(), failure);
}

#[test]
fn a_config_that_does_not_fit() {
    let folder = tiny_model(TINY);
    let path = folder.path().join(CONFIG);
    let config: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let with = |key: &str, value: serde_json::Value| {
        let mut config = config.clone();
        config[key] = value;
        fs::write(&path, config.to_string()).unwrap();
        failure(folder.path()).replace("; take it and `config.json` from one BERT model", "")
    };
    assert_eq!(
        with("model_type", "mpnet".into()),
        "`config.json` has `model_type` \"mpnet\"; use a model where it is \"bert\""
    );
    assert_eq!(
        with("num_attention_heads", 0.into()),
        "`config.json` is damaged (`num_attention_heads` is no positive number); copy or download \
         it again"
    );
    assert!(with("num_attention_heads", 4.into()).contains("does not divide into its heads"));
    assert_eq!(
        with("hidden_size", 21.into()),
        "`model.safetensors` has `embeddings.word_embeddings.weight` as [27, 18], and not [27, 21]"
    );
    assert_eq!(
        with("num_hidden_layers", u32::MAX.into()),
        "`model.safetensors` has no tensor `encoder.layer.2.attention.self.query.bias`"
    );
    assert_eq!(with("num_hidden_layers", 1.into()), "`model.safetensors` has more layers than 1");
}

#[test]
fn a_tokenizer_of_another_model() {
    assert_eq!(
        failure(tiny_model(Config { vocabulary: 26, ..TINY }).path()),
        "`tokenizer.json` gives the id 26, which `model.safetensors` has no row for; take both \
         from one model"
    );
}

#[test]
fn weights_that_are_not_numbers() {
    let folder = tiny_model(TINY);
    let path = folder.path().join(WEIGHTS);
    let mut file = TensorFile::open(&path).unwrap();
    let bias = Device::cpu().unwrap().tensor(&[f32::NAN; TINY.width]).unwrap();
    file.insert("encoder.layer.0.output.dense.bias", &bias).unwrap();
    file.save(&path).unwrap();
    let error = failure(folder.path());
    assert!(error.starts_with("`model.safetensors` gives embeddings that are not numbers"));
}

#[test]
fn one_changed_bit_in_a_copy_of_a_published_file() {
    let (folder, published) = (tempfile::tempdir().unwrap(), published_model().join(TOKENIZER));
    let (path, mut contents) = (folder.path().join(TOKENIZER), fs::read(&published).unwrap());
    contents[400_000] ^= 1;
    fs::write(&path, contents).unwrap();
    assert!(PUBLISHED.is_altered_copy(&path));
    assert!(!PUBLISHED.is_altered_copy(&published));
    assert!(!PUBLISHED.is_altered_copy(&tiny_model(TINY).path().join(TOKENIZER)));
}
