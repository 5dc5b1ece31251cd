//! Times the building of a 200-line kernel: tracing it and printing its WGSL, and then naga's
//! validation, which its first launch adds.

use std::process::ExitCode;
use std::time::Instant;

use wgweave::prelude::*;

const TARGET_MICROS: u128 = 1000;

#[function]
fn ease(x: f32, gain: &mut f32) -> f32 {
    *gain *= 0.5;
    x * x * (3.0 - 2.0 * x) * *gain
}

/// Twenty lines for each stage.
macro_rules! staged_kernel {
    ($($stage:literal)*) => {
        /// Each `round` is built afresh.
        #[kernel]
        fn staged(#[comptime] round: u32, scale: f32, x: &[f32], y: &mut [f32]) {
            let i = global_id().x as usize;
            let (mut sum, mut gain) = (0.0, round as f32);
            $(
                let first = i * 10 + $stage;
                let mut largest = f32::NEG_INFINITY;
                for k in 0..4 {
                    let value = x[first + k] * scale;
                    if value.is_nan() {
                        continue;
                    }
                    largest = largest.max(value);
                    sum += value * value;
                }
                let point = Vec2::new(sum, largest) * 0.5;
                let class = match first % 3 {
                    0 => point.length(),
                    1 => ease(point.x, &mut gain),
                    _ => point.y - 1.0,
                };
                if first < y.len() {
                    y[first] = class + sum.sqrt();
                }
                sum *= 0.25;
            )*
            y[0] = sum;
        }
    };
}
staged_kernel!(1 2 3 4 5 6 7 8 9 10);

fn main() -> ExitCode {
    let time = |round| {
        let start = Instant::now();
        let kernel = staged::kernel(round);
        let printed = start.elapsed();
        assert!(kernel.error().is_none(), "{kernel}");
        [printed, start.elapsed()].map(|time| time.as_micros())
    };
    let first = time(0);
    let rounds: Vec<_> = (1..=1001).map(time).collect();
    let [printed, validated] = [0, 1].map(|stage| {
        let mut micros: Vec<_> = rounds.iter().map(|round| round[stage]).collect();
        *micros.select_nth_unstable(500).1
    });
    println!(
        "200 lines of Rust, {} of WGSL; medians of 1001",
        staged::kernel(0).wgsl().lines().count()
    );
    println!(
        "built and printed: {printed} µs, at most {TARGET_MICROS}; the process's first took {}",
        first[0]
    );
    println!("also validated: {validated} µs; the process's first took {}", first[1]);
    u8::from(printed > TARGET_MICROS).into()
}
