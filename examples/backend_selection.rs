//! Where does the GPU start to win? `cargo run --release --example backend_selection`

use std::time::Instant;

use wgweave::prelude::*;
use wgweave::select::{Processor, Selector, Strategy};

#[function]
fn settle(mut x: f32, iterations: u32) -> f32 {
    for _ in 0..iterations {
        x = 2.5 * x * (1.0 - x);
    }
    x
}

#[kernel]
fn iterate(iterations: u32, values: &mut [f32]) {
    let i = global_id().x as usize;
    if i < values.len() {
        values[i] = settle(values[i], iterations);
    }
}

fn main() -> wgweave::Result<()> {
    let selector = Selector::new(Strategy::Automatic)?;
    println!("{}", selector.summary()?);
    for iterations in [1, 1000] {
        println!("\n{iterations} iterations for each element");
        let mut crossover = None;
        for len in (4..=20).step_by(2).map(|power| 1 << power) {
            let mut values = vec![0.25f32; len];
            let mut run = || {
                let (args, start) = (
                    named! { "iterations" => iterations, "values" => &mut values },
                    Instant::now(),
                );
                selector
                    .run(&iterate::kernel(), Grid::threads(len), args)
                    .map(|it| (it, start.elapsed()))
            };
            // The first run on each processor compiles the kernel.
            let (selection, took) = run().and_then(|_| run())?;
            println!("{len:>9} elements took {took:>9.1?} on the {selection}");
            let expected = settle(0.25, 2 * iterations);
            assert!(values.iter().all(|value| (value - expected).abs() < 1e-5));
            crossover = crossover.or((selection.processor() == Processor::Gpu).then_some(len));
        }
        match crossover {
            Some(len) => println!("The crossover: the GPU takes over at {len} elements."),
            None => println!("No crossover: the CPU has every size."),
        }
    }
    Ok(())
}
