//! Runs two long sequences one after the other, then together.
//!
//! `cargo run --release --example async_sequences`

use std::error::Error;
use std::num::NonZeroU32;
use std::time::Instant;

use clap::Parser;
use wgweave::Outputs;
use wgweave::prelude::*;

/// Runs two long, independent sequences one after the other, then together, and compares them.
#[derive(Parser)]
#[command(name = "async_sequences")]
struct Options {
    /// Iterations of each kernel's loop [default: 2000000, or 20000 on a software driver]
    #[arg(long, alias = "turns")]
    iterations: Option<NonZeroU32>,
}

/// One invocation, so that it takes long and leaves nearly all of the GPU free.
#[kernel(workgroup_size = 1)]
fn count(iterations: u32, values: &mut [u32]) {
    let total = workgroup_memory::<Atomic<u32>>();
    let step = values[0];
    for _ in 0..iterations {
        total.fetch_add(step);
        workgroup_barrier();
    }
    values[0] = total.load();
}

fn record(device: &Device, name: &str) -> wgweave::Result<Sequence> {
    device.record(name, |steps| {
        let mut values = device.zeros::<u32>(1)?;
        steps.upload("step", &mut values)?;
        count::launch(device, Grid::groups(1), 0, &mut values)?;
        steps.expose("iterations")?;
        steps.download("total", &values)
    })
}

fn totals(outputs: &[Outputs]) -> wgweave::Result<Vec<u32>> {
    outputs.iter().map(|outputs| Ok(outputs.get("total")?[0])).collect()
}

async fn run(options: Options) -> Result<(), Box<dyn Error>> {
    let device = Device::auto()?;
    let (info, limits) = (device.info(), device.info().limits);
    println!("Device:     {} ({})", info.name, info.kind);
    println!("Driver:     {}, {}", info.backend, info.driver);
    println!(
        "Workgroups: up to {} invocations and {} bytes",
        limits.workgroup_invocations, limits.workgroup_memory_bytes
    );

    let iterations =
        options.iterations.map_or(if info.is_software() { 20_000 } else { 2_000_000 }, u32::from);
    let (first, second) = (record(&device, "first")?, record(&device, "second")?);
    let (threes, sevens) = (
        || named! { "step" => &[3u32], "iterations" => iterations },
        || named! { "step" => &[7u32], "iterations" => iterations },
    );
    // This wakes the GPU from idling.
    first.evaluate(threes())?;

    let start = Instant::now();
    let in_turn = totals(&[first.evaluate(threes())?, second.evaluate(sevens())?])?;
    let apart = start.elapsed().as_secs_f64() * 1e3;
    println!("In turn:    {apart:.1} ms, totals {in_turn:?}");

    let start = Instant::now();
    let tickets = Sequence::submit_together([(&first, threes()), (&second, sevens())])?;
    let at_once = totals(&[(&tickets[0]).await?, (&tickets[1]).await?])?;
    let together = start.elapsed().as_secs_f64() * 1e3;
    println!("Together:   {together:.1} ms, totals {at_once:?}");
    println!("Ratio:      {:.2}", together / apart);

    let expected = [3, 7].map(|step| iterations.wrapping_mul(step));
    if in_turn != expected || at_once != expected {
        return Err(format!("the totals should be {expected:?}").into());
    }
    if info.is_software() {
        println!("\nThis adapter is software that runs on the CPU, one kernel at a time.");
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    pollster::block_on(run(Options::parse()))
}
