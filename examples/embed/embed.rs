//! Semantic search: ranks the lines of a file by how near their meaning is to a query's.
//!
//! `cargo run --release --example embed -- --query "a hungry pet" examples/embed/notes.txt`
//!
//! The forward pass is in `src/network.rs`.

use std::error::Error;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use encoding_rs::Encoding;
use wgweave::prelude::*;
use wgweave_embed::{Embedder, Hub, Line, PUBLISHED, TOKENIZER, WEIGHTS, read_lines};
use wgweave_ops::FloatElement;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Ranks the lines of a file by how near their meaning is to a query's, with all-MiniLM-L6-v2.
/// Prints each line's score, number and text, best first.
#[derive(Parser)]
#[command(name = "embed")]
struct Options {
    /// A text file, with one text in each line
    file: PathBuf,
    /// What to search for
    #[arg(long, allow_hyphen_values = true, value_parser = not_blank)]
    query: String,
    /// Print only this many lines
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// A folder with config.json, tokenizer.json and model.safetensors [default: download them once]
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// Keep weights and states as f16
    #[arg(long)]
    f16: bool,
    /// The file's encoding, if it has no byte order mark [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = known_encoding)]
    encoding: Option<&'static Encoding>,
}

fn not_blank(query: &str) -> Result<String, &'static str> {
    if query.trim().is_empty() { Err("say what to search for") } else { Ok(query.to_owned()) }
}

fn known_encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("use a name such as utf-16le, utf-16be, windows-1252, shift_jis or gbk")
}

/// Each line's similarity to the query.
fn score<T: FloatElement>(folder: &Path, query: &str, lines: &[Line]) -> Outcome<Vec<f32>> {
    let device = Device::auto()?;
    let mut embedder = Embedder::<T>::load(&device, folder)?;

    let start = Instant::now();
    let query = embedder.embed(&[query])?.remove(0);
    let texts = Vec::from_iter(lines.iter().map(|line| line.text.as_str()));
    let scores = embedder.embed_and_map(&texts, |it| (it.similarity(&query), it.tokens))?;
    let seconds = start.elapsed().as_secs_f64();

    let most = embedder.max_tokens();
    let notice = |what: &str, tokens| {
        if tokens > most {
            eprintln!("note: {what} has {tokens} tokens, and is truncated to {most}");
        }
    };
    notice("the query", query.tokens);
    for (line, &(_, tokens)) in lines.iter().zip(&scores) {
        notice(&format!("line {}", line.number), tokens);
    }
    eprintln!("Lines: {}, in {seconds:.2} s on {}", lines.len(), device.info());
    Ok(scores.into_iter().map(|(score, _)| score).collect())
}

fn model_folder(given: Option<PathBuf>) -> Outcome<PathBuf> {
    let Some(folder) = given else { return Ok(Hub::from_env().fetch(&PUBLISHED)?) };
    for path in [TOKENIZER, WEIGHTS].map(|name| folder.join(name)) {
        if PUBLISHED.is_altered_copy(&path) {
            eprintln!(
                "warning: `{}` has the size of all-MiniLM-L6-v2's, and other contents; unless it \
                 is from another model, it is damaged",
                path.display()
            );
        }
    }
    Ok(folder)
}

fn run(options: Options) -> Outcome {
    let lines = read_lines(&options.file, options.encoding)?;
    if lines.is_empty() {
        let file = options.file.display();
        return Err(format!("`{file}` has no text; give a file with a text in each line").into());
    }
    let score = if options.f16 { score::<f16> } else { score::<f32> };
    let scores = score(&model_folder(options.model)?, &options.query, &lines)?;

    let mut ranking = Vec::from_iter(scores.into_iter().zip(lines));
    ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranking.truncate(options.top.map_or(usize::MAX, usize::from));
    let mut out = io::stdout().lock();
    let print =
        |(score, line): &(f32, Line)| writeln!(out, "{score:7.4} {:6}  {}", line.number, line.text);
    match ranking.iter().try_for_each(print) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        printed => Ok(printed?),
    }
}

fn main() -> ExitCode {
    let outcome = run(Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
