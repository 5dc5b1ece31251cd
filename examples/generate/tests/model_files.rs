//! The forms that a model's files take. One that is damaged or unsupported is named.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use wgweave::TensorFile;
use wgweave::prelude::*;
use wgweave_generate::{CONFIG, WEIGHTS};

use crate::models::check_damaged_files;
use crate::support::{case, message, request, run, tiny_model, write};

#[track_caller]
fn failure(folder: &Path) -> String {
    let error = message(run(folder, &request("abc", 2)), folder);
    error.replace("; take it and `config.json` from one Llama-style model", "")
}

#[test]
fn shards_of_three_types() {
    let (case, device) = (case("grouped"), Device::cpu().unwrap());
    let folder = tiny_model(&case);
    let whole = TensorFile::open(folder.path().join(WEIGHTS)).unwrap();
    let (mut shards, mut places) = ([(); 3].map(|()| TensorFile::new()), json!({}));
    let shard_name = |shard| format!("model-{shard}.safetensors");
    for (name, shard) in whole.names().zip((0..3).cycle()) {
        let wide = whole.load::<f32>(&device, name).unwrap();
        let (shape, values) = (wide.shape(), wide.to_vec().unwrap().into_iter());
        // Some writers keep tied embeddings under their other name.
        let name = &name.replace("model.embed_tokens", "lm_head");
        let file = &mut shards[shard];
        match shard {
            0 => file.insert(name, &wide),
            1 => file.insert(
                name,
                &device
                    .tensor_with_shape(shape, &Vec::from_iter(values.map(f16::from_f32)))
                    .unwrap(),
            ),
            _ => file.insert(
                name,
                &device
                    .tensor_with_shape(shape, &Vec::from_iter(values.map(bf16::from_f32)))
                    .unwrap(),
            ),
        }
        .unwrap();
        places[name] = shard_name(shard).into();
    }
    (0..3).for_each(|shard| shards[shard].save(folder.path().join(shard_name(shard))).unwrap());
    write(&folder, "model.safetensors.index.json", json!({ "weight_map": places }));
    fs::remove_file(folder.path().join(WEIGHTS)).unwrap();
    assert_eq!(run(folder.path(), &request(&case.prompt, 5)).unwrap().0.tokens, case.tokens);

    fs::remove_file(folder.path().join(shard_name(1))).unwrap();
    assert!(failure(folder.path()).starts_with("`model-1.safetensors` cannot be read"));
}

#[test]
fn missing_cut_short_or_replaced_by_a_pointer() {
    check_damaged_files(tiny_model(&case("grouped")).path(), failure);
}

#[test]
fn a_config_that_is_unsupported_or_does_not_fit() {
    let case = case("grouped");
    let folder = tiny_model(&case);
    let with = |key: &str, value: Value| {
        let mut config = case.config.clone();
        config[key] = value;
        write(&folder, CONFIG, config);
        failure(folder.path())
    };
    assert_eq!(
        with("model_type", "gemma".into()),
        "`config.json` has `model_type` \"gemma\", which is not supported; use a model where it is \
         \"llama\" or \"mistral\""
    );
    for (key, value, start) in [
        ("hidden_act", json!("gelu"), "has `hidden_act` \"gelu\""),
        ("attention_bias", json!(true), "has `attention_bias` true"),
        ("mlp_bias", json!(true), "has `mlp_bias` true"),
        ("rope_interleaved", json!(true), "has `rope_interleaved` true"),
        ("partial_rotary_factor", json!(0.5), "has `partial_rotary_factor` 0.5"),
        ("rope_scaling", json!({ "type": "dynamic", "factor": 2 }), "has `type` \"dynamic\""),
        ("rope_parameters", json!({ "rope_type": "yarn" }), "has `rope_type` \"yarn\""),
        ("rope_scaling", json!({ "rope_type": "linear" }), "is damaged (`factor` is no"),
        ("rope_scaling", json!({ "factor": 2 }), "is damaged (`rope_type` is no"),
        ("rope_theta", json!("1e4"), "is damaged (`rope_theta` is no"),
        ("quantization_config", json!({ "bits": 4 }), "is of a model that is already quantised"),
        ("num_attention_heads", json!(0), "is damaged (`num_attention_heads` is no"),
        ("num_key_value_heads", json!(3), "is damaged (`num_key_value_heads` does not divide"),
        ("head_dim", json!(15), "is damaged (a head of 15 numbers"),
    ] {
        let error = with(key, value);
        assert!(error.starts_with(&format!("`config.json` {start}")), "{error}");
    }
    for (key, value, fault) in [
        ("vocab_size", json!(300), "`model.embed_tokens.weight` as [259, 64], and not [300, 64]"),
        ("tie_word_embeddings", json!(false), "no tensor `lm_head.weight`"),
        ("num_hidden_layers", json!(u32::MAX), "no tensor `model.layers.2.input_layernorm.weight`"),
        (
            "num_hidden_layers",
            json!(1),
            "`model.layers.1.input_layernorm.weight`, which the network has no place for",
        ),
    ] {
        assert_eq!(with(key, value), format!("`model.safetensors` has {fault}"));
    }
}

#[test]
fn a_bias_or_a_weight_that_is_no_number() {
    let with = |name: &str, value: f32| {
        let folder = tiny_model(&case("grouped"));
        let path = folder.path().join(WEIGHTS);
        let mut file = TensorFile::open(&path).unwrap();
        file.insert(name, &Device::cpu().unwrap().tensor(&[value; 64]).unwrap()).unwrap();
        file.save(&path).unwrap();
        failure(folder.path())
    };
    assert_eq!(
        with("model.layers.0.self_attn.q_proj.bias", 1.0),
        "`model.safetensors` has `model.layers.0.self_attn.q_proj.bias`, which the network has no \
         place for"
    );
    let error = with("model.layers.0.input_layernorm.weight", f32::NAN);
    assert!(error.starts_with("`model.safetensors` gives logits that are not numbers"), "{error}");
}
