//! Times the building of a 200-line kernel: tracing it, printing its WGSL, and naga's validation.

use std::time::Instant;

use wgweave::prelude::*;

const TARGET_MICROS: f64 = 1000.0;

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

fn main() {
    let time = |round| {
        let start = Instant::now();
        let kernel = staged::kernel(round);
        assert!(kernel.error().is_none(), "{kernel}");
        start.elapsed().as_secs_f64() * 1e6
    };
    let first = time(0);
    let mut micros: Vec<_> = (1..=1001).map(time).collect();
    micros.sort_by(f64::total_cmp);
    let (median, lines) = (micros[500], staged::kernel(0).wgsl().lines().count());
    println!("200 lines of Rust, {lines} of WGSL");
    println!(
        "median {median:.0} µs (best {:.0}); the first of the process {first:.0} µs",
        micros[0]
    );
    println!(
        "target {TARGET_MICROS} µs: {}",
        if median < TARGET_MICROS { "met" } else { "MISSED" }
    );
}
