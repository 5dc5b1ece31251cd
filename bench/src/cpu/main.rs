//! The CPU device beside rayon and lavapipe, and the selector beside both processors:
//! `cargo run --release -p wgweave-bench --bin cpu-bench`
//!
//! `docs/performance.md` has the method and the current figures.

mod engine;
mod kernels;
mod native;
mod selection;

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
        if !self.is_smoke {
            self.has_missed |= found > at_most;
            let verdict = if found > at_most { "MISSED" } else { "met" };
            println!("  {verdict:<7}{found:>7.2}  (at most {at_most})  {what}");
        }
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    let mut bench = Bench { is_smoke: options.smoke, has_missed: false };
    match if options.selection { selection::run(&mut bench) } else { engine::run(&mut bench) } {
        Ok(()) if bench.has_missed => eprintln!("a target was missed"),
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
