//! Where an answer ends, and which requests are refused.

use std::ops::ControlFlow;

use serde_json::json;
use wgweave::Device;
use wgweave_generate::{CONFIG, Config, Decoder, Ending, Request, Sampling, Seeded, answer};

use crate::support::{case, ids, message, request, run, tiny_model, write};

#[test]
fn it_ends_at_its_length_or_at_an_end_token() {
    let case = case("grouped");
    let folder = tiny_model(&case);
    let (report, pieces) = run(folder.path(), &request(&case.prompt, 2)).unwrap();
    assert_eq!((&report.tokens[..], report.ending), (&case.tokens[..2], Ending::Tokens));
    // The two tokens are the bytes of one character.
    assert_eq!(
        pieces,
        [String::from_utf8(vec![case.tokens[0] as u8, case.tokens[1] as u8]).unwrap()]
    );

    write(&folder, "generation_config.json", json!({ "eos_token_id": [257, case.tokens[2]] }));
    let (report, shown) = run(folder.path(), &request(&case.prompt, usize::MAX)).unwrap();
    assert_eq!((&report.tokens[..], report.ending), (&case.tokens[..3], Ending::EndToken));
    assert_eq!(shown, pieces);

    let (device, request) = (Device::cpu().unwrap(), request(&case.prompt, 5));
    let report =
        answer::<f32>(&device, folder.path(), &request, |_| ControlFlow::Break(())).unwrap();
    assert_eq!((report.tokens.len(), report.ending), (2, Ending::Reader));
}

#[test]
fn the_context_ends_an_answer_and_refuses_a_prompt() {
    let mut case = case("grouped");
    case.config["max_position_embeddings"] = 13.into();
    let folder = tiny_model(&case);
    let (report, _) = run(folder.path(), &request(&case.prompt, 64)).unwrap();
    assert_eq!((&report.tokens[..], report.ending), (&case.tokens[..3], Ending::Context));
    assert_eq!(
        message(run(folder.path(), &request(&"a".repeat(14), 1)), folder.path()),
        "the prompt has 14 tokens, which is past the model's context of 13; shorten it"
    );
}

#[test]
fn a_decoder_needs_a_prompt_and_room() {
    let (folder, device) = (tiny_model(&case("grouped")), Device::cpu().unwrap());
    let config = Config::read(folder.path()).unwrap();
    let mut decoder =
        Decoder::<f32>::new(&device, config, &Seeded(config), 2, None, Sampling::default())
            .unwrap();
    let message = |result| message(result, folder.path());
    assert_eq!(message(decoder.step()), "the prompt has no tokens; give it some text");
    assert_eq!(message(decoder.prefill(&[])), "the prompt has no tokens; give it some text");
    assert!(
        message(decoder.prefill(&[259]))
            .starts_with("the prompt has the token 259, and the model has only 259")
    );
    decoder.prefill(&[1, 2]).unwrap();
    assert_eq!(message(decoder.step()), "3 tokens are past the context of 2");
}

#[test]
fn a_sliding_window_must_cover_the_context() {
    let case = case("mistral");
    let folder = tiny_model(&case);
    assert!(run(folder.path(), &request(&case.prompt, 6)).is_ok());
    let error = message(run(folder.path(), &request(&case.prompt, 7)), folder.path());
    assert!(error.starts_with("the model has a `sliding_window` of 16 tokens"), "{error}");

    let mut config = case.config;
    config.as_object_mut().unwrap().remove("sliding_window");
    write(&folder, CONFIG, config);
    assert_eq!(Config::read(folder.path()).unwrap().window, Some(4096));
}

#[test]
fn a_temperature_that_is_none() {
    let folder = tiny_model(&case("grouped"));
    for temperature in [-1.0, f32::NAN, f32::INFINITY] {
        let request = Request { sampling: Sampling { temperature, seed: 0 }, ..request("a", 1) };
        assert_eq!(
            message(run(folder.path(), &request), folder.path()),
            format!("the temperature is {temperature}; give a finite one, of 0 or more")
        );
    }
}

#[test]
fn a_seed_gives_one_answer() {
    let (case, device) = (case("grouped"), Device::cpu().unwrap());
    let folder = tiny_model(&case);
    let tokens = |temperature, seed| {
        let request =
            Request { sampling: Sampling { temperature, seed }, ..request(&case.prompt, 5) };
        run(folder.path(), &request).unwrap().0.tokens
    };
    assert_eq!(tokens(1e-4, 1), case.tokens);

    // At this temperature the logits hardly count, so steps that shared their random numbers would
    // give one token.
    let drawn = tokens(100.0, 1);
    assert!(drawn.windows(2).all(|pair| pair[0] != pair[1]), "{drawn:?}");
    assert_ne!(tokens(100.0, 2), drawn);

    let (config, hot) =
        (Config::read(folder.path()).unwrap(), Sampling { temperature: 100.0, seed: 1 });
    let mut eager = Decoder::<f32>::new(&device, config, &Seeded(config), 16, None, hot).unwrap();
    let first = eager.prefill(&ids(&case.prompt)).unwrap();
    let rest = (1..5).map(|_| eager.step_eagerly().unwrap().unwrap());
    assert_eq!(Vec::from_iter(first.into_iter().chain(rest)), drawn);
}
