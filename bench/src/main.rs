//! wgweave beside hand-written wgpu and PyTorch, in one run: `cargo run --release -p wgweave-bench`
//!
//! Each case is timed by the host's clock from its first call until the GPU has finished, and its
//! output is then checked. `docs/performance.md` has the method and the current figures.

mod by_hand;
mod measure;
mod ours;
mod pytorch;
mod raw;
mod report;
mod sequences;
mod transfers;

use std::process::ExitCode;

use clap::Parser;
use measure::{Outcome, Results, Sizes, Work};

/// Times wgweave, hand-written wgpu and PyTorch on the same work, and checks the speed targets.
#[derive(Parser)]
struct Options {
    /// A Python that has PyTorch with CUDA
    #[arg(long, default_value = "python3")]
    python: String,
    /// Leave PyTorch out
    #[arg(long)]
    no_pytorch: bool,
    /// Tiny sizes and no targets, to check that every case runs and is right
    #[arg(long)]
    smoke: bool,
    /// Time only these kinds of work
    #[arg(long, value_delimiter = ',')]
    only: Vec<Work>,
}

fn run(options: &Options) -> Outcome<bool> {
    let sizes = if options.smoke { Sizes::SMOKE } else { Sizes::FULL };
    let wanted = if options.only.is_empty() { &Work::ALL[..] } else { &options.only };
    let mut results = Results::new(sizes, wanted);
    let device = wgweave::Device::gpu()?;
    println!("{}", device.info());
    if device.info().is_software() && !options.smoke {
        return Err("this adapter is software, and its timings say nothing; use --smoke".into());
    }
    ours::run(&device, &mut results)?;
    sequences::run(&device, &mut results)?;
    transfers::ours(&device, &mut results)?;
    drop(device);
    let gpu = raw::Gpu::open()?;
    by_hand::run(&gpu, &mut results)?;
    transfers::by_hand(&gpu, &mut results)?;
    drop(gpu);
    if !options.no_pytorch {
        pytorch::run(&options.python, &mut results)?;
    }
    report::print_times(&results);
    Ok(options.smoke || report::print_targets(&results))
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("a target was missed"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
