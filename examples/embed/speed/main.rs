//! Times the forward pass of `embed` beside eager PyTorch's, and compares their embeddings.
//!
//! `cargo run --release --example embed_speed`

mod pytorch;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::json;
use wgweave::DeviceKind;
use wgweave::prelude::*;
use wgweave_embed::{Batch, Config, Encoder, Random, write_seeded_model};
use wgweave_ops::FloatElement;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Times all-MiniLM-L6-v2's forward pass beside eager PyTorch's. Fails if their embeddings differ,
/// or if a GPU misses a target.
#[derive(Parser)]
#[command(name = "embed_speed")]
struct Options {
    /// A model's folder [default: seeded random weights]
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// A Python that has torch and safetensors
    #[arg(long, default_value = "python3")]
    python: String,
    /// Time wgweave alone, and compare f16 with its own f32
    #[arg(long)]
    no_pytorch: bool,
    /// Also show where the GPU's time goes
    #[arg(long)]
    profile: bool,
    /// Run a tiny model once, to see that this works
    #[arg(long, conflicts_with = "model")]
    smoke: bool,
}

/// Texts, tokens, and the least speed in `f32` as a multiple of PyTorch's.
const CASES: [(usize, usize, f64); 2] = [(1, 32, 2.0), (64, 128, 0.6)];

const TINY: Config =
    Config { vocabulary: 50, width: 16, inner_width: 32, heads: 2, layers: 1, ..Config::MINI_LM };

struct Method {
    warm_up: Duration,
    samples: usize,
    profile: bool,
}

struct Measured {
    embeddings: Vec<f32>,
    /// In microseconds, from ids on the host to embeddings on the host.
    samples: Vec<f64>,
}

fn measure<T: FloatElement>(
    device: &Device,
    folder: &Path,
    cases: &[Vec<Vec<u32>>],
    method: &Method,
) -> Outcome<Vec<Measured>> {
    let mut encoder = Encoder::<T>::load(device, folder)?;
    let measure = |texts: &Vec<Vec<u32>>| {
        let batch = Batch::new(texts, texts[0].len())?;
        let mut run = || encoder.submit(&batch)?.wait();
        let (mut embeddings, start) = (run()?, Instant::now());
        while start.elapsed() < method.warm_up {
            run()?;
        }
        let mut samples = Vec::new();
        for _ in 0..method.samples {
            let start = Instant::now();
            embeddings = run()?;
            samples.push(start.elapsed().as_secs_f64() * 1e6);
        }
        if method.profile {
            let profiler = device.profiler()?;
            run()?;
            println!("{}×{} in {}\n{}", texts.len(), texts[0].len(), T::TYPE, profiler.finish()?);
        }
        Ok(Measured { embeddings, samples })
    };
    cases.iter().map(measure).collect()
}

/// The median, and it as text with the 10th and 90th percentiles.
fn summary(samples: &[f64]) -> (f64, String) {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let [low, median, high] = [1, 5, 9].map(|tenths| sorted[(sorted.len() - 1) * tenths / 10]);
    (median, format!("{median:.0} ({low:.0}–{high:.0})"))
}

/// The largest difference of an element, and the least cosine of an embedding.
fn agreement(found: &[f32], expected: &[f32], width: usize) -> (f32, f32) {
    let differences = found.iter().zip(expected).map(|(a, b)| (a - b).abs());
    let dot = |(a, b): (&[f32], &[f32])| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let cosines = found.chunks(width).zip(expected.chunks(width)).map(dot);
    (differences.fold(0.0, f32::max), cosines.fold(f32::MAX, f32::min))
}

fn run(options: Options) -> Outcome {
    let (device, scratch) = (Device::auto()?, tempfile::tempdir()?);
    let folder = options.model.as_deref().unwrap_or(scratch.path());
    if options.model.is_none() {
        write_seeded_model(folder, if options.smoke { TINY } else { Config::MINI_LM })?;
    }
    let (config, mut random) = (Config::read(folder)?, Random(2));
    let cases = CASES.map(|(texts, tokens, _)| {
        let text = |_| Vec::from_iter((0..tokens).map(|_| random.below(config.vocabulary as u32)));
        Vec::from_iter((0..if options.smoke { texts.min(2) } else { texts }).map(text))
    });
    let is_gpu = !matches!(device.info().kind, DeviceKind::Cpu | DeviceKind::Checked)
        && !device.info().is_software();
    let (warm_up, samples) = match (options.smoke, is_gpu) {
        (true, _) => (Duration::ZERO, 1),
        (false, true) => (Duration::from_millis(300), 101),
        (false, false) => (Duration::ZERO, 3),
    };
    let method = Method { warm_up, samples, profile: options.profile };

    println!("{}", device.info());
    let ours = [
        measure::<f32>(&device, folder, &cases, &method)?,
        measure::<f16>(&device, folder, &cases, &method)?,
    ];
    let job = json!({
        "device": if is_gpu { "cuda" } else { "cpu" }, "model": folder.to_string_lossy(),
        "cases": cases, "warm_up": warm_up.as_secs_f64(), "samples": samples,
    });
    let theirs = (!options.no_pytorch).then(|| pytorch::run(&options.python, &job)).transpose()?;
    theirs.iter().for_each(|(version, _)| println!("PyTorch {version}"));

    println!("\n| batch | type | wgweave, µs | PyTorch, µs | speed | difference | cosine |");
    println!("|---|---|---|---|---|---|---|");
    let mut faults = Vec::new();
    for (case, (texts, (_, tokens, target))) in cases.iter().zip(CASES).enumerate() {
        let answer = theirs.as_ref().map(|(_, answers)| &answers[case]);
        let expected = answer.map_or(&ours[0][case].embeddings, |it| &it.embeddings);
        for (precision, name) in ["f32", "f16"].into_iter().enumerate() {
            let (batch, measured) = (format!("{}×{tokens}", texts.len()), &ours[precision][case]);
            let (difference, cosine) = agreement(&measured.embeddings, expected, config.width);
            let (our_median, our_time) = summary(&measured.samples);
            let (speed, their_time) = answer
                .map(|it| summary(&it.samples[precision]))
                .map(|(median, time)| (median / our_median, time))
                .unzip();
            println!(
                "| {batch} | {name} | {our_time} | {} | {} | {difference:.1e} | {cosine:.6} |",
                their_time.unwrap_or_default(),
                speed.map(|speed| format!("{speed:.2}×")).unwrap_or_default(),
            );
            if cosine < 0.999 || (name == "f32" && difference > 1e-4) {
                faults.push(format!("{batch} in {name} gives other embeddings"));
            }
            if name == "f32" && is_gpu && !options.smoke && speed.is_some_and(|it| it < target) {
                faults.push(format!("{batch} is under {target}× PyTorch's speed"));
            }
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("; ").into()) }
}

fn main() -> ExitCode {
    let outcome = run(Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
