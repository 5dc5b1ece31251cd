//! A language model answers a prompt, and its text appears as it is generated.
//!
//! `cargo run --release --example generate -- --prompt "Why is the sky blue?" --tokens 64`
//!
//! The forward pass is in `src/network.rs`.

use std::error::Error;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use wgweave::Feature;
use wgweave::prelude::*;
use wgweave_generate::{
    Bits, Ending, Hub, PUBLISHED, Report, Request, Sampling, TOKENIZER, WEIGHTS, answer,
};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Answers a prompt with SmolLM2-135M-Instruct, or with another Llama-style model.
#[derive(Parser)]
#[command(name = "generate")]
struct Options {
    /// What to say to the model
    #[arg(long, allow_hyphen_values = true, value_parser = not_blank)]
    prompt: String,
    /// The most tokens in the answer
    #[arg(long, value_name = "N", default_value = "256")]
    tokens: NonZeroUsize,
    /// A folder with config.json, tokenizer.json and safetensors [default: download them once]
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// Above 0, tokens are drawn at random, and the more evenly the higher it is
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true)]
    temperature: f32,
    /// Of the random numbers; one seed gives one answer
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Keep the weights in 8 or 4 bits; alone, it means 8
    #[arg(long, alias = "quantize", value_name = "BITS", value_parser = bits)]
    #[arg(num_args = 0..=1, default_missing_value = "8")]
    quantise: Option<Bits>,
    /// The type of weights and states [default: f16 where the device has it, or else f32]
    #[arg(long, value_name = "TYPE")]
    precision: Option<Precision>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F16,
    F32,
}

fn not_blank(prompt: &str) -> Result<String, &'static str> {
    if prompt.trim().is_empty() { Err("say what to answer") } else { Ok(prompt.to_owned()) }
}

fn bits(bits: &str) -> Result<Bits, &'static str> {
    match bits {
        "8" => Ok(Bits::Eight),
        "4" => Ok(Bits::Four),
        _ => Err("give 8 or 4"),
    }
}

fn model_folder(given: Option<PathBuf>) -> Outcome<PathBuf> {
    let Some(folder) = given else { return Ok(Hub::from_env().fetch(&PUBLISHED)?) };
    for path in [TOKENIZER, WEIGHTS].map(|name| folder.join(name)) {
        if PUBLISHED.is_altered_copy(&path) {
            eprintln!(
                "warning: `{}` has the size of SmolLM2-135M-Instruct's, and other contents; unless \
                 it is from another model, it is damaged",
                path.display()
            );
        }
    }
    Ok(folder)
}

fn print_report(report: &Report, device: &Device) {
    let (prompt, tokens) = (report.prompt.len(), report.tokens.len());
    match report.ending {
        Ending::Tokens => eprintln!("note: the answer is cut short by --tokens"),
        Ending::Context => {
            eprintln!("note: the answer is cut short, as the model's context is full")
        }
        Ending::EndToken | Ending::Reader => {}
    }
    let speed = match tokens - 1 {
        0 => String::new(),
        steps => format!(", at {:.1} tokens/s", steps as f64 / report.decoding.as_secs_f64()),
    };
    let seconds = report.prefill.as_secs_f64();
    eprintln!(
        "Prompt: {prompt} tokens, in {seconds:.2} s. Answer: {tokens}{speed}, on {}",
        device.info()
    );
}

fn run(options: Options) -> Outcome {
    let Options { prompt, tokens, temperature, seed, quantise: quantisation, .. } = options;
    let request =
        Request { prompt: &prompt, tokens, sampling: Sampling { temperature, seed }, quantisation };
    let (device, folder) = (Device::auto()?, model_folder(options.model)?);
    let usual = if device.supports(Feature::F16) { Precision::F16 } else { Precision::F32 };

    let (mut out, mut printed, mut is_mid_line) = (io::stdout().lock(), Ok(()), false);
    let print = |piece: &str| {
        is_mid_line = !piece.ends_with('\n');
        printed = out.write_all(piece.as_bytes()).and_then(|()| out.flush());
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let report = match options.precision.unwrap_or(usual) {
        Precision::F16 => answer::<f16>(&device, &folder, &request, print),
        Precision::F32 => answer::<f32>(&device, &folder, &request, print),
    };
    let printed = printed.and_then(|()| if is_mid_line { writeln!(out) } else { Ok(()) });
    print_report(&report?, &device);
    match printed {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        printed => Ok(printed?),
    }
}

fn main() -> ExitCode {
    let outcome = run(Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
