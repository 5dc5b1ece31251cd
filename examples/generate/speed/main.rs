//! Times the network of `generate` beside PyTorch and llama.cpp, and checks its logits.
//!
//! `cargo run --release --example generate_speed`

mod llama;
mod ours;
mod pytorch;
mod report;

use std::error::Error;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use serde::Serialize;
use serde_json::{Value, json};
use wgweave::DeviceKind;
use wgweave::prelude::*;
use wgweave_generate::{Bits, Config, Rope, Scaling};

use crate::llama::Llama;
use crate::ours::Ours;
use crate::report::Report;

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// Times a language model with seeded weights beside PyTorch and llama.cpp. Fails if its logits
/// differ from PyTorch's, or if a GPU or the CPU misses a target.
#[derive(Parser)]
#[command(name = "generate_speed")]
struct Options {
    /// The shapes of SmolLM2-135M, or of Llama-3.2-1B
    #[arg(long, default_value = "135m")]
    size: Size,
    /// The tokens to decode in each sample
    #[arg(long, value_name = "N", default_value_t = 64)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=4096))]
    steps: u16,
    /// The samples of each kind of decoding; prefill has three times as many
    #[arg(long, value_name = "N", default_value = "5")]
    samples: NonZeroUsize,
    /// A Python that has torch, and gguf for llama.cpp's files
    #[arg(long, default_value = "python3")]
    python: String,
    /// llama.cpp's benchmark, built with Vulkan, or for the CPU with its vector instructions
    #[arg(long, value_name = "PROGRAM", default_value = "llama-bench")]
    llama_bench: PathBuf,
    /// Leave PyTorch out, and compare the logits with wgweave's own in f16
    #[arg(long)]
    no_pytorch: bool,
    /// Leave llama.cpp out
    #[arg(long)]
    no_llama: bool,
    /// Leave the weights of 8 and 4 bits out
    #[arg(long)]
    no_quantised: bool,
    /// Also show where the GPU's time goes
    #[arg(long)]
    profile: bool,
    /// Also save every sample
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Run a tiny model once, to see that this works
    #[arg(long, conflicts_with_all = ["size", "steps", "samples"])]
    smoke: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Size {
    #[value(name = "135m")]
    Small,
    #[value(name = "1b")]
    Large,
}

const LLAMA_1B: Config = Config {
    vocabulary: 128_256,
    positions: 131_072,
    width: 2048,
    inner_width: 8192,
    heads: 32,
    key_heads: 8,
    layers: 16,
    rope: Rope {
        theta: 5e5,
        scaling: Scaling::Llama3 { factor: 32.0, positions: 8192, turns: [1.0, 4.0] },
    },
    ..Config::SMOL_LM
};

const TINY: Config = Config {
    vocabulary: 96,
    width: 128,
    inner_width: 96,
    heads: 2,
    key_heads: 1,
    layers: 1,
    ..Config::SMOL_LM
};

/// How the weights are kept.
#[derive(Clone, Copy, PartialEq, Serialize)]
struct Format {
    name: &'static str,
    /// llama.cpp's nearest format.
    gguf: &'static str,
    #[serde(skip)]
    quantisation: Option<Bits>,
    /// The least cosine between its logits and those of exact weights. Rounding harms random
    /// weights more than it does trained ones.
    cosine: f64,
}

const FORMATS: [Format; 3] = [
    Format { name: "f16", gguf: "F16", quantisation: None, cosine: 0.9998 },
    Format { name: "8 bits", gguf: "Q8_0", quantisation: Some(Bits::Eight), cosine: 0.995 },
    Format { name: "4 bits", gguf: "Q4_0", quantisation: Some(Bits::Four), cosine: 0.5 },
];

/// What every side runs.
struct Job {
    config: Config,
    prompt: Vec<u32>,
    steps: usize,
    samples: usize,
    formats: &'static [Format],
    is_gpu: bool,
}

impl Job {
    /// PyTorch's attention wants a round number.
    fn context(&self) -> usize {
        (self.prompt.len() + self.steps).next_multiple_of(64)
    }

    fn to_json(&self) -> Value {
        let Config { vocabulary, width, inner_width, heads, key_heads, head_size, .. } =
            self.config;
        json!({
            "vocabulary": vocabulary, "width": width, "inner_width": inner_width, "heads": heads,
            "key_heads": key_heads, "head_size": head_size, "layers": self.config.layers,
            "epsilon": self.config.epsilon, "frequencies": self.config.frequencies(),
            "tensors": Vec::from_iter(self.config.tensors()), "formats": self.formats,
            "prompt": self.prompt, "context": self.context(), "steps": self.steps,
            "samples": self.samples, "device": if self.is_gpu { "cuda" } else { "cpu" },
        })
    }
}

fn job(options: &Options, device: &Device) -> Job {
    let (config, prompt, steps, samples) = match (options.smoke, options.size) {
        (true, _) => (TINY, 16, 2, 1),
        (false, size) => {
            let config = if size == Size::Small { Config::SMOL_LM } else { LLAMA_1B };
            (config, 512, options.steps.into(), options.samples.get())
        }
    };
    let is_cpu = matches!(device.info().kind, DeviceKind::Cpu | DeviceKind::Checked);
    Job {
        config,
        prompt: Vec::from_iter((1..=prompt).map(|at| at * at * 7919 % config.vocabulary as u32)),
        steps,
        samples,
        formats: if options.no_quantised { &FORMATS[..1] } else { &FORMATS },
        is_gpu: !is_cpu && !device.info().is_software(),
    }
}

fn run(options: Options) -> Outcome {
    let device = Device::auto()?;
    let job = &job(&options, &device);
    // The three sides get ready together, and are then timed one at a time.
    let (ours, torch, llama) = std::thread::scope(|scope| {
        let torch = scope.spawn(|| (!options.no_pytorch).then(|| pytorch::start(&options.python)));
        let llama = scope.spawn(|| {
            (!options.no_llama).then(|| Llama::prepare(&options.llama_bench, &options.python, job))
        });
        let ours = job.formats.iter().map(|&format| Ours::prepare(&device, job, format));
        let ours: Outcome<Vec<_>> = ours.collect();
        (ours, torch.join().expect("it does not panic"), llama.join().expect("it does not panic"))
    });
    let (ours, torch, llama) = (ours?, torch.transpose()?, llama.transpose()?);

    let mut report = Report::new(device.info().to_string());
    let mut runs = Vec::new();
    for mut ours in ours {
        runs.extend(ours.measure(job, &mut report)?);
        if options.profile {
            ours.profile(job)?;
        }
    }
    // What was measured is shown even if a peer fails.
    let checked = match torch {
        Some(torch) => pytorch::measure(torch, job, &runs, &mut report),
        None => Ok(ours::compare_with_first(&runs)),
    };
    let llama = llama.map(|llama| llama.measure(job, &mut report));
    let checked = checked.map(|agreements| report.agreements = agreements);

    // The targets are set for the small model.
    let is_timed = job.is_gpu || device.info().kind == DeviceKind::Cpu;
    let has_targets = is_timed && !options.smoke && options.size == Size::Small;
    let faults = report.print(job, has_targets);
    if let Some(path) = &options.json {
        let saved = std::fs::write(path, report.to_json(job).to_string());
        saved.map_err(|error| wgweave_generate::Error::unwritable(path, error))?;
    }
    checked.and(llama.transpose())?;
    if faults.is_empty() { Ok(()) } else { Err(faults.join("; ").into()) }
}

fn main() -> ExitCode {
    let outcome = run(Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
