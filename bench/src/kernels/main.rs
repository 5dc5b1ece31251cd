//! Kernels as users first write them, beside the same in CUDA C. `docs/performance.md` has the
//! method and the current figures.

mod bytes;
mod case;
mod everyday;
mod idiomatic;
mod peer;
mod varied;

use std::path::PathBuf;
use std::process::ExitCode;

use case::{Case, Data, Input, Scale};
use clap::Parser;
use peer::Peer;
use serde_json::json;
use wgweave::prelude::*;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const JSON_VERSION: u32 = 1;

/// Times kernels beside CUDA C and PyTorch, compares their outputs, and checks the speed targets.
#[derive(Parser)]
struct Options {
    /// A Python that has PyTorch with CUDA
    #[arg(long, default_value = "python3")]
    python: String,
    /// CUDA's compiler
    #[arg(long, default_value = "nvcc")]
    nvcc: String,
    /// Time only the kernels whose name starts with one of these
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Only compare forms of wgweave's own kernels, which needs neither CUDA nor PyTorch
    #[arg(long)]
    no_peers: bool,
    /// Print the WGSL that each kernel runs as
    #[arg(long)]
    wgsl: bool,
    /// Write the results here
    #[arg(long)]
    json: Option<PathBuf>,
    /// Tiny sizes, no peer and no targets: only compare the outputs with the checked device's
    #[arg(long)]
    smoke: bool,
}

impl Options {
    fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|it| name.starts_with(it))
    }
}

/// Kernels with one peer, and the multiples of its speed that they must reach.
struct Group {
    title: &'static str,
    peer: &'static str,
    cases: Vec<Case>,
    least: f64,
    mean: f64,
}

#[kernel(workgroup_size = 256)]
fn readme_saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x as usize;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

fn groups(scale: Scale) -> Vec<Group> {
    let saxpy = |len| {
        let mut case =
            Case::new(readme_saxpy::kernel(), [len], [Input::F32(2.0), Input::Floats("x", len)]);
        case.name = format!("saxpy on {len}");
        case
    };
    let saxpys = vec![saxpy(scale.len()), saxpy(scale.len() + 1)];
    let group = |title, peer, cases, least, mean| Group { title, peer, cases, least, mean };
    vec![
        group("everyday kernels, and nvcc -O3", "nvcc", everyday::cases(scale), 0.9, 1.1),
        group("kernels of other kinds, and nvcc -O3", "nvcc", varied::cases(scale), 0.8, 1.0),
        group("fast_math, and --use_fast_math", "fast", everyday::fast::cases(scale), 0.0, 0.9),
        group("the README's saxpy, and PyTorch's add", "pytorch", saxpys, 0.97, 0.97),
    ]
}

/// True if every target is met.
fn compare(options: &Options) -> Outcome<bool> {
    let scale = if options.smoke { Scale::Smoke } else { Scale::Full };
    let (device, data) = (Device::gpu()?, Data::new(scale.len()));
    if device.info().is_software() && !options.smoke {
        return Err("this adapter is software, and its timings say nothing; use --smoke".into());
    }
    let start = || Peer::start(&options.python, &options.nvcc, &data);
    let mut peer = (!options.smoke && !options.no_peers).then(start).transpose()?;
    println!("wgweave on {}", device.info());
    peer.iter().for_each(|peer| println!("{}", peer.versions));

    let (mut is_met, mut results) = (true, Vec::new());
    let groups = if options.no_peers { Vec::new() } else { groups(scale) };
    for Group { title, peer: module, mut cases, least, mean } in groups {
        let all = cases.len();
        cases.retain(|case| options.wants(&case.name));
        if !cases.is_empty() {
            println!("\n{title:<40}{:>10}{:>10}{:>8}", "ours, µs", "theirs", "speed");
        }
        let mut speeds = Vec::new();
        for case in &cases {
            if options.wgsl {
                println!("{}", device.wgsl_on(&case.kernel, Grid::threads(case.threads))?);
            }
            let ours = case.run(&device, &data, scale)?;
            let Some(peer) = &mut peer else {
                case.compare(&ours.output, &case.run(&Device::checked()?, &data, scale)?.output)?;
                println!("{} is right", case.name);
                continue;
            };
            let theirs = peer.run(module, case, ours.launches)?;
            case.compare(&ours.output, &theirs.output)?;
            let [ours, theirs] = [ours, theirs].map(|run| run.seconds * 1e6);
            let (name, speed) = (&case.name, theirs / ours);
            let miss = if speed < least { format!("  missed {least}×") } else { String::new() };
            println!("{name:<40}{ours:>10.1}{theirs:>10.1}{speed:>7.2}×{miss}");
            results.push(json!({ "kernel": name, "peer": module, "ours": ours, "theirs": theirs }));
            is_met &= speed >= least;
            speeds.push(speed);
        }
        if speeds.len() == all {
            let speed = speeds.iter().product::<f64>().powf(1.0 / all as f64);
            let verdict = if speed < mean { "missed" } else { "met" };
            println!("{:<60}{speed:>7.2}×  {verdict} {mean}×", "geometric mean");
            is_met &= speed >= mean;
        }
    }
    is_met &= compare_forms(options, &device, &data, scale, &mut results)?;
    if let Some(path) = &options.json {
        let device = device.info().to_string();
        let file = json!({ "version": JSON_VERSION, "device": device, "microseconds": results });
        std::fs::write(path, format!("{file:#}\n"))?;
    }
    Ok(is_met)
}

/// Iterators and shapes beside indices, and bytes beside floats. True if every target is met.
fn compare_forms(
    options: &Options,
    device: &Device,
    data: &Data,
    scale: Scale,
    results: &mut Vec<serde_json::Value>,
) -> Outcome<bool> {
    let mut is_met = true;
    let mut report = |name: &str, [first, second]: [f64; 2], speed: f64, least: f64| {
        if options.smoke {
            return println!("{name} is right");
        }
        let miss = if speed < least { format!("  missed {least}×") } else { String::new() };
        println!("{name:<40}{first:>10.1}{second:>10.1}{speed:>7.2}×{miss}");
        is_met &= speed >= least;
    };
    println!(
        "\n{:<40}{:>10}{:>10}{:>8}",
        "iterators and shapes, and indices", "µs", "indexed", "speed"
    );
    let pairs = idiomatic::cases(scale).into_iter().zip(everyday::cases(scale));
    for (case, indexed) in pairs.filter(|(case, _)| options.wants(&case.name)) {
        if options.wgsl {
            println!("{}", device.wgsl_on(&case.kernel, Grid::threads(case.threads))?);
        }
        let runs = [case.run(device, data, scale)?, indexed.run(device, data, scale)?];
        case.compare(&runs[0].output, &runs[1].output)?;
        let [ours, theirs] = runs.map(|run| run.seconds * 1e6);
        report(&case.name, [ours, theirs], theirs / ours, 0.95);
        results.push(
            json!({ "kernel": case.name, "peer": "indexed", "ours": ours, "theirs": theirs }),
        );
    }
    if options.wants("invert") {
        println!("\n{:<40}{:>10}{:>10}{:>8}", "bytes, and an add of f32", "GB/s", "add", "speed");
        let [ours, theirs] = bytes::bandwidths(device, data, scale, options.wgsl)?;
        report("invert", [ours / 1e9, theirs / 1e9], ours / theirs, 0.8);
    }
    Ok(is_met)
}

fn main() -> ExitCode {
    match compare(&Options::parse()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("a target was missed"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
