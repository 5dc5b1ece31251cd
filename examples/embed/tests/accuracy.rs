//! The published model against `reference.json`, which `make_reference.py` writes with PyTorch.

use serde_json::{Value, from_value};
use wgweave::prelude::*;
use wgweave_embed::{Batch, Embedder, Encoder};
use wgweave_ops::FloatElement;

use crate::support::{largest_difference, published_model};

struct Case {
    text: String,
    tokens: usize,
    ids: Vec<u32>,
    embedding: Vec<f32>,
}

/// The last is truncated.
fn cases() -> Vec<Case> {
    let reference: Value = serde_json::from_str(include_str!("reference.json")).unwrap();
    assert_eq!(reference["version"], 1);
    let case = |case: &Value| Case {
        text: from_value(case["text"].clone()).unwrap(),
        tokens: from_value(case["tokens"].clone()).unwrap(),
        ids: from_value(case["ids"].clone()).unwrap(),
        embedding: from_value(case["embedding"].clone()).unwrap(),
    };
    reference["cases"].as_array().unwrap().iter().map(case).collect()
}

/// The largest difference of an element, and the least cosine.
fn agreement<T: FloatElement>(device: &Device) -> (f32, f64) {
    let mut cases = cases();
    // A software driver takes too long over 256 tokens.
    cases.retain(|case| case.tokens < 32 || !device.info().is_software());
    let texts = Vec::from_iter(cases.iter().map(|case| case.text.as_str()));
    let found = Embedder::<T>::load(device, published_model()).unwrap().embed(&texts).unwrap();
    assert_eq!(found.len(), cases.len());

    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a * b)).sum::<f64>();
    let (mut difference, mut cosine) = (0.0f32, 1.0f64);
    for (found, case) in found.iter().zip(&cases) {
        assert_eq!(found.tokens, case.tokens, "{}", case.text);
        let (found, expected) = (&found.vector, &case.embedding);
        difference = difference.max(largest_difference(found, expected));
        let lengths = (dot(found, found) * dot(expected, expected)).sqrt();
        cosine = cosine.min(dot(found, expected) / lengths);
    }
    println!("{} on {}: within {difference:.1e}, cosine {cosine:.7}", T::TYPE, device.info());
    (difference, cosine)
}

#[test]
fn f32_on_the_gpu() {
    assert!(agreement::<f32>(&Device::gpu().unwrap()).0 < 1e-4);
}

#[test]
fn f32_on_the_cpu() {
    assert!(agreement::<f32>(&Device::cpu().unwrap()).0 < 1e-4);
}

#[test]
fn f16_on_the_gpu() {
    assert!(agreement::<f16>(&Device::gpu().unwrap()).1 > 0.999);
}

#[test]
fn f16_on_the_cpu() {
    assert!(agreement::<f16>(&Device::cpu().unwrap()).1 > 0.999);
}

#[test]
fn padding_changes_nothing() {
    let case = &cases()[0];
    let mut encoder = Encoder::<f32>::load(&Device::cpu().unwrap(), published_model()).unwrap();
    let [bare, padded] = [case.ids.len(), 45].map(|tokens| {
        encoder.submit(&Batch::new(&[&case.ids], tokens).unwrap()).unwrap().wait().unwrap()
    });
    assert!(largest_difference(&bare, &case.embedding) < 1e-4);
    assert!(largest_difference(&padded, &bare) < 1e-6);
}
