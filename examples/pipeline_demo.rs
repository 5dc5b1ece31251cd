//! Times the same additions twice: waiting for each, then pipelined.
//!
//! `cargo run --release --example pipeline_demo`

use std::error::Error;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use wgweave::PipelineStats;
use wgweave::prelude::*;

/// Adds two vectors many times, each into a new output: first waiting for each, then pipelined.
#[derive(Parser)]
#[command(name = "pipeline_demo")]
struct Options {
    /// f32 values in each vector
    #[arg(long, default_value = "1000000")]
    elements: NonZeroUsize,
    /// Additions in each round
    #[arg(long, default_value = "20")]
    additions: NonZeroUsize,
    /// Commands that the pipeline keeps in flight
    #[arg(long, default_value = "64")]
    depth: NonZeroUsize,
    /// Timed rounds of each mode; the median is reported
    #[arg(long, default_value = "9")]
    rounds: NonZeroUsize,
}

/// Below this, pipelining is not worth claiming.
const WORTHWHILE_SPEEDUP: f64 = 1.2;

#[kernel(workgroup_size = 256)]
fn add(a: &[f32], b: &[f32], sum: &mut [f32]) {
    let i = global_id().x as usize;
    if i < sum.len() {
        sum[i] = a[i] + b[i];
    }
}

struct Work {
    a: Tensor<f32>,
    b: Tensor<f32>,
    additions: usize,
}

impl Work {
    fn waiting_for_each(&self) -> wgweave::Result<Vec<Tensor<f32>>> {
        let (device, len) = (self.a.device(), self.a.len());
        let mut sums = Vec::new();
        for _ in 0..self.additions {
            let mut sum = device.zeros(len)?;
            add::launch(device, Grid::threads(len), &self.a, &self.b, &mut sum)?;
            device.synchronize()?;
            sums.push(sum);
        }
        Ok(sums)
    }

    fn pipelined(&self, pipeline: &AsyncPipeline) -> wgweave::Result<Vec<Tensor<f32>>> {
        let (device, len) = (self.a.device(), self.a.len());
        let mut sums = Vec::new();
        for _ in 0..self.additions {
            let mut sum = device.zeros(len)?;
            add::submit(pipeline, Grid::threads(len), &self.a, &self.b, &mut sum)?;
            sums.push(sum);
        }
        pipeline.wait_all()?;
        Ok(sums)
    }
}

/// Times one mode on new inputs, so that no earlier round's output could pass the check. Its
/// outputs come from the device's pool, which an untimed run of the same mode has just filled.
fn round(
    device: &Device,
    options: &Options,
    seed: usize,
    warm_up: impl Fn(&Work) -> wgweave::Result<Vec<Tensor<f32>>>,
    timed: impl Fn(&Work) -> wgweave::Result<Vec<Tensor<f32>>>,
) -> Result<Duration, Box<dyn Error>> {
    let (len, additions) = (options.elements.get(), options.additions.get());
    let (a, b) = (device.zeros(len)?, device.zeros(len)?);
    let host_a: Vec<f32> = (0..len).map(|i| (i % 1000 + seed) as f32).collect();
    let host_b: Vec<f32> = (0..len).map(|i| (i % 777) as f32 * 0.5 + 1.0).collect();
    let mut work = Work { a, b, additions };
    work.b.write(&host_b)?;
    drop(warm_up(&work)?);
    work.a.write(&host_a)?;
    device.synchronize()?;

    let start = Instant::now();
    let sums = timed(&work)?;
    let elapsed = start.elapsed();

    let expected: Vec<f32> = host_a.iter().zip(&host_b).map(|(a, b)| a + b).collect();
    for (number, sum) in sums.iter().enumerate() {
        if sum.to_vec()? != expected {
            return Err(format!("addition {number} gave wrong values").into());
        }
    }
    Ok(elapsed)
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let device = Device::auto()?;
    println!("Adapter:     {}", device.info());
    println!(
        "Work:        {} additions of {} f32 values, each into a new output (median of {} rounds)",
        options.additions, options.elements, options.rounds
    );

    let (mut waiting, mut pipelined, mut stats) =
        (Vec::new(), Vec::new(), PipelineStats::default());
    let new_pipeline = || AsyncPipeline::new(&device, options.depth.get());
    for number in 0..options.rounds.get() {
        let (first, second) = (2 * number + 1, 2 * number + 2);
        waiting.push(round(
            &device,
            options,
            first,
            Work::waiting_for_each,
            Work::waiting_for_each,
        )?);
        let (spare, pipeline) = (new_pipeline()?, new_pipeline()?);
        pipelined.push(round(
            &device,
            options,
            second,
            |w| w.pipelined(&spare),
            |w| w.pipelined(&pipeline),
        )?);
        stats = pipeline.shutdown();
    }

    let (waiting, pipelined) = (median_ms(waiting), median_ms(pipelined));
    let (speedup, saved) = (waiting / pipelined, waiting - pipelined);
    println!("Checked:     every value of every output");
    println!("Waiting:     {waiting:.3} ms");
    println!("Pipelined:   {pipelined:.3} ms");
    println!("Speedup:     {speedup:.2}×");
    println!("Time saved:  {saved:.3} ms ({:.0}%)", 100.0 * saved / waiting);
    println!("Statistics:  {stats} (last round)");
    if speedup < WORTHWHILE_SPEEDUP {
        println!(
            "\nThe speedup is under {WORTHWHILE_SPEEDUP}×: pipelining does not help much here."
        );
    }
    if device.info().is_software {
        println!(
            "\nThis adapter is software that runs on the CPU. These times say nothing about a GPU."
        );
    }
    if cfg!(debug_assertions) {
        println!("\nThis is a debug build. Add --release for meaningful times.");
    }
    Ok(())
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
