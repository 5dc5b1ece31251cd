//! The CPU device beside rayon, lavapipe, ISPC and NumPy, and the selector beside both processors:
//! `cargo run --release -p wgweave-bench --bin cpu-bench`
//!
//! `docs/performance.md` has the method and the current figures.

mod engine;
mod ispc;
mod kernels;
mod native;
mod peers;
mod product;
mod selection;

// These belong to other programs, which use more of them.
#[allow(dead_code)]
#[path = "../kernels/case.rs"]
mod case;
#[allow(dead_code)]
#[path = "../kernels/everyday.rs"]
mod everyday;
#[path = "../staged.rs"]
mod staged;
#[path = "../../../examples/path_tracer/tracer.rs"]
mod tracer;
#[allow(dead_code)]
#[path = "../kernels/varied.rs"]
mod varied;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Times the CPU device and the selector, and checks their speed targets.
#[derive(Parser)]
struct Options {
    /// Tiny sizes and no targets, to check that every case runs and is right
    #[arg(long)]
    smoke: bool,
    /// Time the selector, which needs a GPU, in place of the CPU device
    #[arg(long)]
    selection: bool,
    /// Time everyday kernels beside ISPC, two larger ones beside rayon, and what a launch costs
    #[arg(long, conflicts_with = "selection")]
    everyday: bool,
    /// The library that `bench/build-ispc` makes, which `--everyday` needs unless it is a smoke test
    #[arg(long, requires = "everyday")]
    ispc: Option<PathBuf>,
    /// Time the product of a vector and a matrix beside NumPy, which a smoke test leaves out
    #[arg(long, conflicts_with_all = ["selection", "everyday"])]
    product: bool,
    /// A Python that has NumPy
    #[arg(long, default_value = "python3", requires = "product")]
    python: String,
}

/// Collects the verdicts, and knows how much to measure.
struct Bench {
    is_smoke: bool,
    has_missed: bool,
}

impl Bench {
    /// The median seconds of a run, after a first that is not counted.
    fn time(&self, mut run: impl FnMut() -> Outcome) -> Outcome<f64> {
        const SAMPLE_SECONDS: f64 = 2e-3;
        let mut sample = |runs: usize| {
            let start = Instant::now();
            (0..runs).try_for_each(|_| run()).map(|()| start.elapsed().as_secs_f64() / runs as f64)
        };
        let once = sample(1).and_then(|_| sample(1))?;
        let count = if self.is_smoke { 1 } else { ((0.5 / once) as usize).clamp(3, 15) };
        let runs = if self.is_smoke { 1 } else { (SAMPLE_SECONDS / once).ceil() as usize };
        let mut samples = (0..count).map(|_| sample(runs)).collect::<Outcome<Vec<_>>>()?;
        samples.sort_by(f64::total_cmp);
        Ok(samples[count / 2])
    }

    fn target(&mut self, what: &str, found: f64, at_most: f64) {
        self.verdict(what, found, found <= at_most, &format!("at most {at_most}"));
    }

    fn least(&mut self, what: &str, found: f64, at_least: f64) {
        self.verdict(what, found, found >= at_least, &format!("at least {at_least}"));
    }

    fn verdict(&mut self, what: &str, found: f64, is_met: bool, target: &str) {
        if !self.is_smoke {
            self.has_missed |= !is_met;
            let verdict = if is_met { "met" } else { "MISSED" };
            println!("  {verdict:<7}{found:>7.2}  ({target})  {what}");
        }
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    let mut bench = Bench { is_smoke: options.smoke, has_missed: false };
    let outcome = match options {
        Options { selection: true, .. } => selection::run(&mut bench),
        Options { everyday: true, ispc, .. } => peers::run(&mut bench, ispc.as_deref()),
        Options { product: true, python, .. } => product::run(&mut bench, &python),
        _ => engine::run(&mut bench),
    };
    match outcome {
        Ok(()) if bench.has_missed => eprintln!("a target was missed"),
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
