//! Ten million launches, with memory watched: `cargo run --release -p wgweave-bench --bin soak`

use std::error::Error;
use std::time::Instant;

use clap::Parser;
use wgweave::prelude::*;

/// Runs launches, uploads, copies, sequences and reads for a long time, and fails if memory grows.
#[derive(Parser)]
struct Options {
    /// Launches in all
    #[arg(long, default_value = "10000000", value_parser = clap::value_parser!(u32).range(10_000..))]
    launches: u32,
    /// The most bytes that the pool keeps
    #[arg(long)]
    pool_limit: Option<u64>,
}

/// Launches between two checks of the values.
const ROUND: u32 = 1000;
const REPLAYED: u32 = 300;
const SAMPLES: u32 = 10;

/// An allocator's slack. A leak of two bytes in each of ten million launches exceeds it.
const MAX_GROWTH: u64 = 16 << 20;

#[kernel(workgroup_size = 256)]
fn successor(from: &[u32], to: &mut [u32]) {
    let i = global_id().x as usize;
    if i < to.len() {
        to[i] = from[i] + 1;
    }
}

/// Each launch writes a new tensor, and drops the last.
fn chain(start: &Tensor<u32>, launches: u32) -> wgweave::Result<Tensor<u32>> {
    (0..launches).try_fold(start.view(..)?, |from, _| {
        let mut to = from.device().zeros(from.len())?;
        successor::launch(from.device(), Grid::threads(from.len()), &from, &mut to)?;
        Ok(to)
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let Options { launches, pool_limit } = Options::parse();
    let (rounds, device) = (launches / ROUND, Device::gpu()?);
    pool_limit.inspect(|&bytes| device.set_pool_limit(bytes));
    println!(
        "{}\n  launches  seconds  host, MiB  driver, MiB  pool and staging, MiB",
        device.info()
    );
    let (mut large, pipeline) = (device.zeros::<u32>(100_000)?, AsyncPipeline::new(&device, 64)?);
    let sequence = device.record("chain", |steps| {
        let mut start = device.zeros::<u32>(256)?;
        steps.upload("start", &mut start)?;
        steps.download("end", &chain(&start, REPLAYED)?)
    })?;

    let (start, mut samples) = (Instant::now(), Vec::new());
    for round in 1..=rounds {
        pipeline.write(&mut large, &vec![round; 100_000])?;
        let (len, input) = (1 + round as usize % 256, round as usize % 1000);
        let replayed = sequence.submit(named! { "start" => &large.view(input..input + 256)? })?;
        let launched = pipeline.read(&chain(&large.view(..len)?, ROUND - REPLAYED)?)?;
        if replayed.wait()?.get::<u32>("end")? != [round + REPLAYED; 256]
            || pollster::block_on(launched)? != vec![round + ROUND - REPLAYED; len]
        {
            return Err(format!("round {round} gave wrong values").into());
        }
        if round.is_multiple_of(rounds / SAMPLES) {
            let host =
                memory_stats::memory_stats().ok_or("this system does not tell its memory")?;
            let (host, memory) = (host.physical_mem as u64, device.memory());
            let sample = [
                host,
                memory.driver_bytes.unwrap_or(0),
                memory.pooled_bytes + memory.staging_bytes,
            ];
            let [host, driver, kept] = sample.map(|bytes| bytes as f64 / f64::from(1 << 20));
            println!(
                "{:>10} {:>8.1} {host:>10.1} {driver:>12.1} {kept:>22.1}",
                round * ROUND,
                start.elapsed().as_secs_f64()
            );
            samples.push(sample);
        }
    }
    let has_grown = |sample: &[u64; 3]| {
        sample.iter().zip(samples[0]).any(|(&now, first)| now > first + MAX_GROWTH)
    };
    if samples.iter().any(has_grown) { Err("memory grew".into()) } else { Ok(()) }
}
