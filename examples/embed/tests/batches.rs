//! However texts are batched, padded and cut, each gets the embedding that it has alone.

use wgweave::prelude::*;
use wgweave_embed::{Batch, Embedder, Encoder};
use wgweave_ops::FloatElement;

use crate::support::{TINY, largest_difference, message, tiny_model};

/// Text `seed` has up to `most` words.
fn ids(seed: u32, most: u32) -> Vec<u32> {
    (0..1 + seed * 7 % most).map(|at| 1 + (seed + at * at) % 26).collect()
}

fn text(ids: &[u32]) -> String {
    ids.iter().flat_map(|&id| [char::from(b'a' + id as u8 - 1), ' ']).collect()
}

/// What each text gives with no padding and no company is the reference.
fn check<T: FloatElement>(device: Device, all_ids: &[Vec<u32>], tolerance: f32) {
    let folder = tiny_model(TINY);
    let texts = Vec::from_iter(all_ids.iter().map(|ids| text(ids)));
    let mut embedder = Embedder::<T>::load(&device, folder.path()).unwrap();
    let found = embedder.embed(&Vec::from_iter(texts.iter().map(String::as_str))).unwrap();
    assert_eq!(found.len(), texts.len());

    let mut encoder = Encoder::<f32>::load(&Device::cpu().unwrap(), folder.path()).unwrap();
    for (found, ids) in found.iter().zip(all_ids) {
        let kept = ids.len().min(TINY.positions);
        let cut = [&ids[..kept - 1], &ids[ids.len() - 1..]].concat();
        let alone = encoder.submit(&Batch::new(&[cut], kept).unwrap()).unwrap().wait().unwrap();
        assert!(largest_difference(&found.vector, &alone) < tolerance, "{ids:?}");
        assert_eq!(found.tokens, ids.len());
    }
}

#[test]
fn more_batches_than_the_pipeline_holds() {
    let all_ids = Vec::from_iter((0..400).map(|seed| ids(seed, 50)));
    check::<f32>(Device::cpu().unwrap(), &all_ids, 1e-5);
}

#[test]
fn one_sequence_runs_several_batches_on_the_gpu() {
    let all_ids = Vec::from_iter((0..256).map(|seed| ids(seed, 8)));
    check::<f32>(Device::gpu().unwrap(), &all_ids, 1e-5);
}

#[test]
fn the_checked_device_finds_nothing() {
    let all_ids = [0, 1, 2, 7].map(|seed| ids(seed, 50));
    check::<f32>(Device::checked().unwrap(), &all_ids, 1e-5);
    check::<f16>(Device::checked().unwrap(), &all_ids, 1e-2);
}

#[test]
fn no_texts_give_no_embeddings() {
    check::<f32>(Device::cpu().unwrap(), &[], 0.0);
}

#[test]
fn a_batch_that_does_not_fit_is_refused() {
    let folder = tiny_model(TINY);
    let mut encoder = Encoder::<f32>::load(&Device::cpu().unwrap(), folder.path()).unwrap();
    let mut refusal = |texts: &[&[u32]], tokens| {
        let pending = Batch::new(texts, tokens).and_then(|batch| encoder.submit(&batch));
        message(pending, folder.path()).replace("the model cannot take this batch: ", "")
    };
    assert_eq!(refusal(&[], 2), "it needs texts of 1 to 2 tokens");
    assert_eq!(refusal(&[&[1], &[]], 2), "it needs texts of 1 to 2 tokens");
    assert_eq!(refusal(&[&[1, 2, 3]], 2), "it needs texts of 1 to 2 tokens");
    assert_eq!(refusal(&[&[1]], 45), "45 tokens are over 44");
    assert_eq!(refusal(&[&[27]], 2), "the id 27 is not below 27");
}
