//! Chat templates, end tokens, and streaming.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use wgweave_generate::{CONFIG, Chat, TOKENIZER};

use crate::support::{END, START, WORD, ids, message, tokenizer, write};

/// Its tokenizer starts each text with `<s>`.
fn folder(tokenizer_config: Value) -> TempDir {
    let (folder, mut tokenizer) = (tempfile::tempdir().unwrap(), tokenizer());
    let pieces = json!([
        { "SpecialToken": { "id": "<s>", "type_id": 0 } },
        { "Sequence": { "id": "A", "type_id": 0 } },
    ]);
    tokenizer["post_processor"] = json!({
        "type": "TemplateProcessing", "single": pieces, "pair": pieces,
        "special_tokens": { "<s>": { "id": "<s>", "ids": [START], "tokens": ["<s>"] } },
    });
    write(&folder, TOKENIZER, tokenizer);
    write(&folder, "tokenizer_config.json", tokenizer_config);
    folder
}

fn encode(folder: &TempDir) -> wgweave_generate::Result<Vec<u32>> {
    Chat::load(folder.path())?.encode(" <b> {{ é }} ")
}

const TEMPLATE: &str = "{{ bos_token }}
{%- for message in messages %}
    {% if tools is none %}
{{ message.role }}: {{ message['content'].strip() + eos_token }}
    {% endif %}
{% endfor %}
{% if add_generation_prompt %}assistant:{% endif %}
";

#[test]
fn a_template_wherever_it_is_kept() {
    let expected = [vec![START], ids("user: <b> {{ é }}"), vec![END], ids("\nassistant:")].concat();
    let with = |template: Value| {
        folder(
            json!({ "bos_token": "<s>", "eos_token": { "content": "</s>" }, "chat_template": template }),
        )
    };
    let named =
        json!([{ "name": "rag", "template": "" }, { "name": "default", "template": TEMPLATE }]);
    assert_eq!(encode(&with(TEMPLATE.into())).unwrap(), expected);
    assert_eq!(encode(&with(named)).unwrap(), expected);

    // A file of its own comes first, also as an editor on Windows saves it.
    let folder = with("older".into());
    write(&folder, "chat_template.jinja", format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n")));
    assert_eq!(encode(&folder).unwrap(), expected);
}

#[test]
fn with_no_template_the_prompt_is_continued() {
    let folder = folder(json!({}));
    assert_eq!(encode(&folder).unwrap(), [vec![START], ids(" <b> {{ é }} ")].concat());
    let chat = Chat::load(folder.path()).unwrap();
    assert_eq!(chat.stream(&[START, WORD]).unwrap().push(WORD).unwrap().unwrap(), " word");
}

#[test]
fn a_template_that_fails() {
    for (template, cause) in [
        ("{% for", "syntax error"),
        ("{{ raise_exception('no system message') }}", "no system message"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "fuel"),
        ("", "it leaves the prompt out"),
    ] {
        let folder = folder(json!({ "chat_template": template }));
        let error = message(encode(&folder), folder.path());
        assert!(
            error.starts_with("`tokenizer_config.json` has a chat template that fails"),
            "{error}"
        );
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn each_file_can_name_end_tokens() {
    let folder = folder(json!({ "eos_token": "</s>" }));
    write(&folder, CONFIG, json!({ "eos_token_id": 3 }));
    write(&folder, "generation_config.json", json!({ "eos_token_id": [5, 8] }));
    let chat = Chat::load(folder.path()).unwrap();
    assert_eq!(Vec::from_iter((0..300).filter(|&it| chat.is_end(it))), [3, 5, 8, END]);

    fs::write(folder.path().join(CONFIG), r#"{ "eos_token_id": "3" }"#).unwrap();
    let error = message(Chat::load(folder.path()), folder.path());
    assert!(error.starts_with("`config.json` is damaged (`eos_token_id`"), "{error}");
}

#[test]
fn only_whole_characters_are_streamed() {
    let folder = folder(json!({ "chat_template": TEMPLATE }));
    let chat = Chat::load(folder.path()).unwrap();
    let pieces = |tokens: &[u32]| {
        let mut stream = chat.stream(&[WORD]).unwrap();
        let pieces = Vec::from_iter(tokens.iter().map(|&it| stream.push(it).unwrap()));
        Vec::from_iter(pieces.into_iter().chain([stream.finish().unwrap()]).flatten())
    };
    assert_eq!(pieces(&ids("aé東🍮")), ["a", "é", "東", "🍮"]);
    assert_eq!(pieces(&[WORD, START, WORD]), ["word", " word"]);
    assert_eq!(pieces(&ids("a🍮")[..4]), ["a"]);
    assert_eq!(pieces(&[0xc3, 0xa9, 0xff, WORD]), ["é", "\u{fffd} word"]);
    assert_eq!(pieces(&[0xff, WORD, WORD]), ["\u{fffd} word", " word"]);
}
