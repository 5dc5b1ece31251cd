//! The runtime under heavy use: `cargo run --release -p wgweave-bench --bin heavy-use`

use std::time::Instant;

use clap::Parser;
use wgweave::prelude::*;
use wgweave_ops as ops;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Times each path of the runtime at a count and at ten times that, watches memory while things are
/// dropped, and moves vectors and structs beside `f32`.
#[derive(Parser)]
struct Options {
    /// Tiny sizes, to check that it runs
    #[arg(long)]
    smoke: bool,
    /// Only these of `scaling`, `memory` and `transfers`
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
}

#[kernel]
fn bump(x: &mut [u32]) {
    let i = global_id().x as usize;
    if i < x.len() {
        x[i] += 1;
    }
}

fn seconds<T>(work: impl FnOnce() -> wgweave::Result<T>) -> Outcome<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

fn median<T>(repeats: usize, mut work: impl FnMut() -> wgweave::Result<T>) -> Outcome<f64> {
    let mut times = (0..repeats).map(|_| seconds(&mut work)).collect::<Outcome<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[repeats / 2])
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

fn tiny_tensors(device: &Device, count: usize) -> wgweave::Result<Vec<Tensor<u32>>> {
    let launched = |k| {
        let mut x = device.tensor(&[k])?;
        bump::launch(device, Grid::threads(1), &mut x).map(|()| x)
    };
    (0..count as u32).map(launched).collect()
}

fn live_results(device: &Device, count: usize) -> wgweave::Result<(Sequence, Vec<Tensor<u32>>)> {
    let (x, mut results) = (device.tensor(&[1u32])?, Vec::new());
    let record = |_: &mut _| {
        results = (0..count).map(|_| ops::add(&x, 1)).collect::<Result<_, _>>()?;
        Ok(())
    };
    Ok((device.record("live", record)?, results))
}

/// Each gives the seconds that its path takes for a count.
type Path = fn(&Device, usize) -> Outcome<f64>;
const PATHS: [(&str, Path); 9] = [
    ("making and using tiny tensors", |device, count| {
        seconds(|| tiny_tensors(device, count).and(device.synchronize()))
    }),
    ("dropping them, and release_memory", |device, count| {
        let all = tiny_tensors(device, count)?;
        device.synchronize()?;
        seconds(|| (drop(all), device.release_memory()).1)
    }),
    ("recording live results", |device, count| seconds(|| live_results(device, count))),
    ("evaluating them", |device, count| {
        let (sequence, _) = live_results(device, count)?;
        median(3, || sequence.evaluate(Args::new()))
    }),
    ("named uploads and downloads", |device, count| {
        let (names, mut x) =
            (Vec::from_iter((0..count / 2).map(|k| k.to_string())), device.zeros::<u32>(1)?);
        seconds(|| {
            let sequence = device.record("names", |steps| {
                names
                    .iter()
                    .try_for_each(|name| steps.upload(name, &mut device.uninit::<u32>(1)?))?;
                names.iter().try_for_each(|name| steps.download(name, &x))
            })?;
            x.write(&[1])?;
            let outputs = sequence.evaluate(names.iter().map(|name| (name, &x)).collect())?;
            names.iter().try_for_each(|name| outputs.get::<u32>(name).map(drop))
        })
    }),
    ("sequences submitted together", |device, count| {
        let sequences =
            (0..count).map(|_| live_results(device, 1)).collect::<Result<Vec<_>, _>>()?;
        let all = sequences.iter().map(|(sequence, _)| (sequence, Args::new()));
        seconds(|| Sequence::submit_together(all).and(device.synchronize()))
    }),
    ("steps that assert", |device, count| {
        let x = device.tensor(&[0u32])?;
        let gather = |_: &mut _| (0..count).try_for_each(|_| Ok(ops::gather(&x, 0, &x).map(drop)?));
        let sequence = device.record("asserts", gather)?;
        seconds(|| sequence.evaluate(Args::new()))
    }),
    ("callbacks", |device, count| {
        let (pipeline, mut x) = (AsyncPipeline::new(device, count)?, device.zeros(1)?);
        seconds(|| {
            let submit = |_| Ok(bump::submit(&pipeline, Grid::threads(1), &mut x)?.on_done(drop));
            (0..count)
                .map(submit)
                .collect::<wgweave::Result<Vec<_>>>()?
                .iter()
                .try_for_each(Ticket::wait)
        })
    }),
    ("building and launching kernels", |device, count| {
        seconds(|| (0..count as u32 / 50).try_for_each(|k| launch_new_kernel(device, k, 1)))
    }),
];

fn launch_new_kernel(device: &Device, seed: u32, statements: u32) -> wgweave::Result<()> {
    let b = KernelBuilder::new("generated", 1);
    let out = b.output::<u32>("out");
    out.store(0, (0..statements).fold(out.load(0), |x, k| b.bind("x", (x ^ (seed + k)) * 3)));
    let args = Args::new();
    device.execute_named(
        &b.finish()?,
        Grid::groups(1),
        args.with("out", &mut device.zeros::<u32>(1)?),
    )
}

fn scaling(count: usize) -> Outcome {
    println!("\n{:36}{count:>10}{:>10}  each, at 10×", "ms for", 10 * count);
    for (name, path) in PATHS {
        let time = |count| {
            let device = Device::gpu()?;
            path(&device, 100).and_then(|_| path(&device, count))
        };
        let (few, many) = (1e3 * time(count)?, 1e3 * time(10 * count)?);
        let growth = many / few / 10.0;
        println!(
            "{name:36}{few:>10.1}{many:>10.1}  {growth:.2}×, at most 2×: {}",
            verdict(growth <= 2.0)
        );
    }
    let device = Device::gpu()?;
    let mut x = device.zeros(1)?;
    let mut round_trip = || {
        median(count / 5, || {
            x.write(&[1]).and(bump::launch(&device, Grid::threads(1), &mut x)).and(x.to_vec())
        })
    };
    let before = 1e6 * round_trip()?;
    drop(tiny_tensors(&device, 20 * count)?);
    let after = 1e6 * round_trip()?;
    let is_met = verdict(after <= 1.25 * before);
    println!(
        "a round trip: {before:.1} µs, and {after:.1} after {} tiny tensors; at most 1.25×: {is_met}",
        20 * count
    );
    Ok(())
}

fn memory(rounds: u32) -> Outcome {
    const LEN: usize = 1 << 20;
    let device = Device::gpu()?;
    let held = || {
        let host = memory_stats::memory_stats().map_or(0, |it| it.physical_mem as u64);
        [host, device.memory().driver_bytes.unwrap_or(0)].map(|bytes| (bytes >> 20) as i64)
    };
    println!(
        "\n{:36}host at its peak, driver at its peak, host after release_memory",
        "MiB more for"
    );
    let watch = |name: &str, rounds, step: &dyn Fn(u32) -> wgweave::Result<()>| {
        let (before, mut peak) = (held(), [0; 2]);
        for round in 0..rounds {
            step(round)?;
            let now = held();
            peak = [0, 1].map(|k| peak[k].max(now[k] - before[k]));
        }
        device.release_memory()?;
        println!(
            "{:36}{:>16}{:>20}{:>27}",
            format!("{rounds} {name}"),
            peak[0],
            peak[1],
            held()[0] - before[0]
        );
        Outcome::Ok(())
    };
    device.set_pool_limit(0);
    watch("tensors of 4 MiB, no pool", rounds, &|_| {
        bump::launch(&device, Grid::threads(LEN), &mut device.zeros(LEN)?)
    })?;
    let x = device.zeros::<u32>(LEN)?;
    watch("dropped reads of 4 MiB", rounds, &|_| {
        drop(x.read());
        Ok(())
    })?;
    watch("kernels of 1,000 statements", 2 * rounds / 5, &|seed| {
        launch_new_kernel(&device, seed, 1000)
    })
}

#[derive(Clone, Copy, PartialEq, KernelValue)]
#[repr(C)]
struct Body {
    position: Vec3,
    mass: f32,
}

/// A buffer pads each vector.
#[derive(Clone, Copy, PartialEq, KernelValue)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

#[derive(Clone, Copy, PartialEq, KernelValue)]
struct Hit {
    distance: Option<f32>,
    face: usize,
    is_inside: bool,
}

/// The seconds up and down, for a tensor of this many bytes.
fn transfer<T: KernelValue + PartialEq>(
    device: &Device,
    bytes: usize,
    value: fn(f32) -> T,
) -> Outcome<[f64; 2]> {
    let len = bytes / wgweave::lang::TypeLayout::of::<T>().stride();
    let (values, mut found) =
        (Vec::from_iter((0..len).map(|k| value(k as f32))), vec![value(-1.0); len]);
    let mut x = device.zeros(len)?;
    let up = median(31, || x.write(&values).and(device.synchronize()))?;
    let down = median(31, || x.read_into(&mut found))?;
    if found == values { Ok([up, down]) } else { Err("a transfer changed its values".into()) }
}

fn transfers(bytes: usize) -> Outcome {
    let device = &Device::gpu()?;
    let plain = transfer(device, bytes, |x| x).and_then(|_| transfer(device, bytes, |x| x))?;
    println!("\n{:36}{:>10}{:>10}", format!("ms for {} KiB of", bytes >> 10), "up", "down");
    for (name, [up, down], most) in [
        ("f32", plain, 1.0),
        ("Vec4", transfer(device, bytes, Vec4::splat)?, 1.25),
        (
            "a struct with no padding",
            transfer(device, bytes, |mass| Body { position: Vec3::X, mass })?,
            1.25,
        ),
        (
            "a struct with padding",
            transfer(device, bytes, |x| Ray { origin: Vec3::splat(x), direction: Vec3::Y })?,
            3.0,
        ),
        (
            "a struct of Option, usize and bool",
            transfer(device, bytes, |x| Hit {
                distance: Some(x),
                face: x as usize,
                is_inside: true,
            })?,
            3.0,
        ),
    ] {
        let ratio = f64::max(up / plain[0], down / plain[1]);
        println!(
            "{name:36}{:>10.2}{:>10.2}  {ratio:.2}× f32, at most {most}×: {}",
            1e3 * up,
            1e3 * down,
            verdict(ratio <= most)
        );
    }
    Ok(())
}

fn main() -> Outcome {
    let Options { smoke, only } = Options::parse();
    let runs = |part: &str| only.is_empty() || only.iter().any(|it| it == part);
    let (count, rounds, bytes) = if smoke { (50, 10, 1 << 16) } else { (10_000, 1000, 32 << 20) };
    println!("{}", Device::gpu()?.info());
    runs("memory").then(|| memory(rounds)).transpose()?;
    runs("scaling").then(|| scaling(count)).transpose()?;
    runs("transfers").then(|| transfers(bytes)).transpose().map(drop)
}
