//! Random kernels give the same results with the optimiser as without it.
//!
//! The CPU interprets a kernel that is not optimised, so this also compares its two engines.
//!
//! The builder makes them, so a new seed needs no rustc. `WGWEAVE_OPTIMISER_SEED` is the first seed
//! (0), and `WGWEAVE_OPTIMISER_KERNELS` is their count.

mod generator;
#[path = "../generator/random.rs"]
mod random;
mod statements;
mod values;

use std::panic::{AssertUnwindSafe, catch_unwind};

use wgweave::prelude::*;

use generator::{Shape, WORDS};
use random::Random;

const FLOATS: [f32; 16] = {
    let (nan, infinity) = (f32::NAN, f32::INFINITY);
    [nan, infinity, -infinity, 0., 1., -1., 2.5, -7.75, 3e9, -3e9, 5e9, 100., 0.25, 31., nan, 65.5]
};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a setting is a whole number"))
}

/// The words of the output, and then the atomic totals.
fn run(device: &Device, kernel: &Kernel, seed: u64) -> wgweave::Result<Vec<u32>> {
    let (mut random, shape) = (Random::new(!seed), Shape::of(seed));
    let data = Vec::from_iter((0..WORDS).map(|_| generator::edgy(&mut random)));
    let (data, floats) = (device.tensor(&data)?, device.tensor(&FLOATS)?);
    let (mut out, mut totals) = (device.zeros::<u32>(shape.output_len())?, device.zeros::<u32>(4)?);
    let args = named! {
        "small" => random.below(14) as u32,
        "any" => generator::edgy(&mut random),
        "data" => &data,
        "floats" => &floats,
        "out" => &mut out,
        "totals" => &mut totals,
    };
    device.execute_named(kernel, Grid::threads(shape.invocations()), args)?;
    Ok([out.to_vec()?, totals.to_vec()?].concat())
}

/// Gives whether the outputs differ from each other, as those of a kernel worth testing do.
fn check(device: &Device, reference: &Device, seed: u64) -> Result<bool, String> {
    let kernel = generator::kernel(seed).map_err(|error| error.to_string())?;
    let outcomes =
        (run(reference, &kernel.clone().without_optimiser(), seed), run(device, &kernel, seed));
    let fault = match outcomes {
        (Ok(expected), Ok(found)) => match (0..found.len()).find(|&at| found[at] != expected[at]) {
            None => return Ok(found.iter().any(|&word| word != found[0] && word != 0)),
            Some(at) => format!("word {at} is {}, not {}", found[at], expected[at]),
        },
        (Err(error), _) | (_, Err(error)) => error.to_string(),
    };
    Err(format!("{fault}\n\n{kernel}\n{}", device.wgsl(&kernel).unwrap_or_default()))
}

fn check_seeds(device: &Device, default_count: u64) {
    let first = setting("WGWEAVE_OPTIMISER_SEED", 0);
    let count = setting("WGWEAVE_OPTIMISER_KERNELS", default_count);
    let (reference, mut failed, mut varied) = (Device::cpu().unwrap(), Vec::new(), 0);
    for seed in first..first + count {
        match catch_unwind(AssertUnwindSafe(|| check(device, &reference, seed))) {
            Ok(Ok(is_varied)) => varied += u64::from(is_varied),
            Ok(Err(fault)) if failed.is_empty() => {
                eprintln!("seed {seed}: {fault}");
                failed.push(seed);
            }
            Ok(Err(_)) | Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "these seeds fail on {}: {failed:?}", device.info());
    assert!(varied >= count / 2, "only {varied} of {count} kernels give varied outputs");
}

#[test]
fn the_optimiser_changes_no_result_on_the_gpu() {
    check_seeds(&Device::gpu().unwrap(), 80);
}

#[test]
fn the_optimiser_changes_no_result_on_the_cpu() {
    check_seeds(&Device::cpu().unwrap(), 400);
}
