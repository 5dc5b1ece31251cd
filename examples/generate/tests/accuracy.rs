//! Logits and greedy tokens against those of `transformers`.

use std::path::Path;

use wgweave::prelude::*;
use wgweave_generate::{Bits, Chat, Config, Decoder, Hub, PUBLISHED, Sampling, Stored};
use wgweave_ops::FloatElement;

use crate::support::{Case, case, ids, reference, tiny_model};

fn decoder<T: FloatElement>(
    device: &Device,
    folder: &Path,
    context: usize,
    quantisation: Option<Bits>,
) -> Decoder<T> {
    let config = Config::read(folder).unwrap();
    let weights = Stored::open(folder, config).unwrap();
    Decoder::new(device, config, &weights, context, quantisation, Sampling::default()).unwrap()
}

/// The largest difference from the case's first logits, or from its last.
fn difference<T: FloatElement>(decoder: &Decoder<T>, case: &Case, which: usize) -> f32 {
    let found = Vec::from_iter(decoder.logits().unwrap().into_iter().step_by(case.stride));
    assert_eq!(found.len(), case.logits[which].len());
    let differences = found.iter().zip(&case.logits[which]).map(|(a, b)| (a - b).abs());
    differences.max_by(f32::total_cmp).unwrap()
}

/// Checks the tokens, and gives the largest difference of a logit. Every third step is eager.
fn follow<T: FloatElement>(decoder: &mut Decoder<T>, prompt: &[u32], case: &Case) -> f32 {
    let mut tokens = vec![decoder.prefill(prompt).unwrap().unwrap()];
    let first = difference(decoder, case, 0);
    for at in 1..case.tokens.len() {
        let token = if at % 3 == 0 { decoder.step_eagerly() } else { decoder.step() };
        tokens.push(token.unwrap().unwrap());
    }
    assert_eq!(tokens, case.tokens);
    first.max(difference(decoder, case, 1))
}

#[track_caller]
fn check_tiny<T: FloatElement>(device: &Device, name: &str, tolerance: f32) {
    let case = case(name);
    let (folder, prompt) = (tiny_model(&case), ids(&case.prompt));
    let context = prompt.len() + case.tokens.len() - 1;
    let found = follow(&mut decoder::<T>(device, folder.path(), context, None), &prompt, &case);
    assert!(found < tolerance, "`{name}` in {} is off by {found}", T::TYPE);
}

#[test]
fn on_the_gpu() {
    let device = Device::gpu().unwrap();
    check_tiny::<f32>(&device, "grouped", 1e-4);
    check_tiny::<f16>(&device, "grouped", 1e-2);
}

#[test]
fn on_the_checked_device() {
    check_tiny::<f32>(&Device::checked().unwrap(), "grouped", 1e-4);
}

#[test]
fn every_kind_of_model_on_the_cpu() {
    let device = Device::cpu().unwrap();
    for name in ["grouped", "defaults", "llama3", "linear", "mistral"] {
        check_tiny::<f32>(&device, name, 1e-4);
    }
    check_tiny::<f16>(&device, "grouped", 1e-2);
}

#[test]
fn a_prompt_of_several_chunks() {
    check_tiny::<f32>(&Device::cpu().unwrap(), "long", 1e-4);
}

#[test]
fn what_was_rewound_is_forgotten() {
    let case = case("grouped");
    let (folder, prompt) = (tiny_model(&case), ids(&case.prompt));
    let mut decoder = decoder::<f32>(&Device::cpu().unwrap(), folder.path(), 40, None);
    decoder.prefill(&[&prompt[..4], &[7; 30]].concat()).unwrap();
    decoder.step().unwrap();
    decoder.rewind(4).unwrap();
    assert_eq!(decoder.append(&prompt[4..]).unwrap(), Some(case.tokens[0]));
    assert!(difference(&decoder, &case, 0) < 1e-4);
    assert!(follow(&mut decoder, &prompt, &case) < 1e-4);
}

/// The logits are about 1.2 in size, and rounding harms random weights more than trained ones.
#[test]
fn quantised_weights_stay_near() {
    let (case, device) = (case("grouped"), Device::cpu().unwrap());
    let (folder, prompt) = (tiny_model(&case), ids(&case.prompt));
    for (bits, tolerance) in [(Bits::Eight, 0.1), (Bits::Four, 1.5)] {
        let mut decoder = decoder::<f32>(&device, folder.path(), 16, Some(bits));
        decoder.prefill(&prompt).unwrap();
        let first = difference(&decoder, &case, 0);
        for token in &case.tokens[..case.tokens.len() - 1] {
            decoder.append(&[*token]).unwrap();
        }
        let found = first.max(difference(&decoder, &case, 1));
        // With no rounding it would be under 1e-4.
        assert!((tolerance / 20.0..tolerance).contains(&found), "{bits:?} is off by {found}");
    }
}

#[test]
#[ignore = "it downloads 271 MB"]
fn the_published_model() {
    let folder = Hub::from_env().fetch(&PUBLISHED).unwrap_or_else(|error| panic!("{error}"));
    let (case, reference) = (case("published"), reference("published"));
    let chat = Chat::load(&folder).unwrap();
    let prompt = chat.encode(&case.prompt).unwrap();
    assert_eq!(serde_json::json!(prompt), reference["ids"]);
    let mut stream = chat.stream(&prompt).unwrap();
    let answer = String::from_iter(case.tokens.iter().flat_map(|&it| stream.push(it).unwrap()));
    assert_eq!(answer, reference["answer"]);

    let device = Device::auto().unwrap();
    let found = follow(&mut decoder::<f32>(&device, &folder, 64, None), &prompt, &case);
    println!("f32 on {}: within {found:.1e}", device.info());
    assert!(found < 1e-3);
}
