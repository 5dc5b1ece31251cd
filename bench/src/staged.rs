//! A kernel of 200 lines, or of a multiple of that.

use wgweave::prelude::*;

#[function]
fn ease(x: f32, gain: &mut f32) -> f32 {
    *gain *= 0.5;
    x * x * (3.0 - 2.0 * x) * *gain
}

/// Twenty lines for each stage.
macro_rules! staged_kernel {
    ($($stage:literal)*) => {
        /// Has `copies` times 200 lines. Each `round` is built afresh.
        #[kernel]
        pub fn staged(
            #[comptime] round: u32,
            #[comptime] copies: usize,
            scale: f32,
            x: &[f32],
            y: &mut [f32],
        ) {
            let i = global_id().x as usize;
            let (mut sum, mut gain) = (0.0, round as f32);
            #[unroll]
            for copy in 0..copies {$(
                let first = (i * copies + copy) * 10 + $stage;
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
            )*}
            y[0] = sum;
        }
    };
}
staged_kernel!(1 2 3 4 5 6 7 8 9 10);
