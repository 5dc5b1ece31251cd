//! Times the same additions twice: waiting for each, then pipelined.
//!
//! `cargo run --release --example pipeline_demo`

use std::error::Error;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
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
    /// Also profile one round of each mode, and write a trace for Perfetto or chrome://tracing
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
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

#[kernel(workgroup_size = 256)]
fn increment(values: &mut [f32]) {
    let i = global_id().x as usize;
    if i < values.len() {
        values[i] += 1.0;
    }
}

/// Untimed runs before each timed one. They compile the kernel, fill the device's pool with
/// outputs, and wake the GPU from idling while the host was checking.
const WARM_UP_RUNS: usize = 3;

struct Work {
    a: Tensor<f32>,
    b: Tensor<f32>,
    host_a: Vec<f32>,
    host_b: Vec<f32>,
    additions: usize,
}

impl Work {
    fn new(device: &Device, len: usize, additions: usize) -> wgweave::Result<Self> {
        // First, so that a size that is too large is refused before the host allocates it.
        let (mut a, mut b) = (device.zeros(len)?, device.zeros(len)?);
        let host_a: Vec<f32> = (0..len).map(|i| (i % 1000) as f32).collect();
        let host_b: Vec<f32> = (0..len).map(|i| (i % 777) as f32 * 0.5).collect();
        a.write(&host_a)?;
        b.write(&host_b)?;
        Ok(Self { a, b, host_a, host_b, additions })
    }

    /// Runs the additions through the pipeline if there is one, and else waits for each.
    fn run(&self, pipeline: Option<&AsyncPipeline>) -> wgweave::Result<Vec<Tensor<f32>>> {
        let (device, grid) = (self.a.device(), Grid::threads(self.a.len()));
        let mut sums = Vec::new();
        for _ in 0..self.additions {
            let mut sum = device.zeros(self.a.len())?;
            if let Some(pipeline) = pipeline {
                add::submit(pipeline, grid, &self.a, &self.b, &mut sum)?;
            } else {
                add::launch(device, grid, &self.a, &self.b, &mut sum)?;
                device.synchronize()?;
            }
            sums.push(sum);
        }
        pipeline.map_or(Ok(()), AsyncPipeline::wait_all)?;
        Ok(sums)
    }

    /// Warms up, times one run, and checks its outputs. With a depth, the runs are pipelined.
    fn measure(
        &mut self,
        depth: Option<usize>,
    ) -> Result<(Duration, Option<PipelineStats>), Box<dyn Error>> {
        let device = self.a.device().clone();
        let new_pipeline = || depth.map(|depth| AsyncPipeline::new(&device, depth)).transpose();
        for _ in 0..WARM_UP_RUNS {
            self.run(new_pipeline()?.as_ref())?;
        }
        // With a new input, no output left by an earlier run can pass the check.
        increment::launch(&device, Grid::threads(self.a.len()), &mut self.a)?;
        device.synchronize()?;

        let (pipeline, start) = (new_pipeline()?, Instant::now());
        let sums = self.run(pipeline.as_ref())?;
        let elapsed = start.elapsed();

        self.host_a.iter_mut().for_each(|a| *a += 1.0);
        let expected: Vec<f32> = self.host_a.iter().zip(&self.host_b).map(|(a, b)| a + b).collect();
        for (number, sum) in sums.iter().enumerate() {
            if sum.to_vec()? != expected {
                return Err(format!("addition {number} gave wrong values").into());
            }
        }
        Ok((elapsed, pipeline.map(AsyncPipeline::shutdown)))
    }

    /// The pipeline is made shallow enough for several batches, so that the trace shows the host
    /// preparing one while the GPU runs another.
    fn trace(&self, depth: usize, path: &Path) -> wgweave::Result<()> {
        let (device, depth) = (self.a.device(), depth.min(self.additions.div_ceil(2)));
        let (pipeline, profiler) = (AsyncPipeline::new(device, depth)?, device.profiler()?);
        for (name, pipeline) in [("waiting", None), ("pipelined", Some(&pipeline))] {
            profiler.section("warming up", || {
                (0..WARM_UP_RUNS).try_for_each(|_| self.run(pipeline).map(drop))
            })?;
            profiler.section(name, || self.run(pipeline))?;
        }
        let profile = profiler.finish()?;
        profile.save_trace(path)?;
        println!("Trace:       {}, at a depth of {depth}\n\n{profile}", path.display());
        Ok(())
    }
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let Options { elements, additions, depth, rounds, trace } = options;
    let device = Device::auto()?;
    println!("Device:      {}", device.info());
    println!("Work:        {additions} additions of {elements} f32 values, each into a new output");

    let mut work = Work::new(&device, elements.get(), additions.get())?;
    let (mut waiting, mut pipelined, mut stats) = (Vec::new(), Vec::new(), None);
    for _ in 0..rounds.get() {
        waiting.push(work.measure(None)?.0);
        let (elapsed, counts) = work.measure(Some(depth.get()))?;
        pipelined.push(elapsed);
        stats = counts;
    }

    let (waiting, pipelined) = (median_ms(waiting), median_ms(pipelined));
    let (speedup, saved) = (waiting / pipelined, waiting - pipelined);
    println!("Checked:     every value of every output");
    println!("Waiting:     {waiting:.3} ms (median of {rounds} rounds)");
    println!("Pipelined:   {pipelined:.3} ms");
    println!("Speedup:     {speedup:.2}×");
    println!("Time saved:  {saved:.3} ms ({:.0}%)", 100.0 * saved / waiting);
    println!("Statistics:  {} (last round)", stats.unwrap_or_default());
    if let Some(path) = trace {
        work.trace(depth.get(), path)?;
    }
    if device.as_wgpu().is_none() {
        println!("\nThis ran on the CPU, where a command has run when its call returns.");
        println!("Pipelining pays on a GPU.");
    } else if speedup < WORTHWHILE_SPEEDUP {
        println!(
            "\nThe speedup is under {WORTHWHILE_SPEEDUP}×: pipelining does not help much here."
        );
    }
    if device.info().is_software() {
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
