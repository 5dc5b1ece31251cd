//! The automatic choice, beside each processor, on host slices of growing size.

use std::time::Instant;

use wgweave::prelude::*;
use wgweave::select::{Config, Processor, Selector, Strategy};

use crate::kernels::{iterate, settle};
use crate::{Bench, Outcome};

pub fn run(bench: &mut Bench) -> Outcome {
    let (cpu, gpu) = (Device::cpu()?, Device::gpu()?);
    if gpu.info().is_software() && !bench.is_smoke {
        return Err("this adapter is software, and its timings say nothing; use --smoke".into());
    }
    // The largest size is past the default cap, which would make the choice.
    let mut config = Config::default();
    config.gpu_memory_cap = u64::MAX;
    let selectors =
        [Strategy::PreferCpu, Strategy::PreferGpu, Strategy::Automatic].map(|strategy| {
            Selector::between(strategy, cpu.clone(), Some(gpu.clone())).with_config(config)
        });
    let start = Instant::now();
    println!("{}\nmeasured in {:.0?}", selectors[2].summary()?, start.elapsed());

    let mut ratios = Vec::new();
    for (kind, iterations) in [("memory-bound", 1), ("compute-bound", 500)] {
        println!("\n{kind}, µs\n{:>10}{:>12}{:>12}{:>12}", "elements", "CPU", "GPU", "automatic");
        for len in (4..=if bench.is_smoke { 6 } else { 26 }).map(|power| 1 << power) {
            let x: Vec<_> = (0..len).map(|i| (i % 7 + 1) as f32 / 8.0).collect();
            let expected: Vec<_> = x[..7].iter().map(|&x| settle(x, iterations)).collect();
            let (mut y, mut times, mut chosen) = (vec![0.0f32; len], Vec::new(), Processor::Cpu);
            for selector in &selectors {
                y.fill(0.0);
                times.push(
                    bench.time(|| {
                        let args = named! { "iterations" => iterations, "x" => &x, "y" => &mut y };
                        chosen =
                            selector.run(&iterate::kernel(), Grid::threads(len), args)?.processor();
                        Ok(())
                    })? * 1e6,
                );
                if !y
                    .iter()
                    .zip(expected.iter().cycle())
                    .all(|(found, right)| (found - right).abs() < 1e-5)
                {
                    return Err(format!("the {chosen} gave wrong values for {len} elements").into());
                }
            }
            let ratio = times[2] / times[0].min(times[1]);
            println!(
                "{len:>10}{:>12.1}{:>12.1}{:>12.1}  {chosen}  {ratio:.2}×",
                times[0], times[1], times[2]
            );
            ratios.push(ratio);
        }
    }
    ratios.sort_by(f64::total_cmp);
    println!("\nautomatic / the faster processor");
    bench.target("at 90% of the sizes", ratios[(9 * ratios.len()).div_ceil(10) - 1], 1.25);
    bench.target("at the worst", ratios[ratios.len() - 1], 2.0);
    Ok(())
}
