//! The example `pipeline_demo`, with nothing that blocks.

use wasm_bindgen::JsError;
use web_time::Instant;
use wgweave::prelude::*;

const ROUNDS: usize = 5;

#[kernel(workgroup_size = 256)]
fn add(a: &[f32], b: &[f32], sum: &mut [f32]) {
    let i = global_id().x as usize;
    if i < sum.len() {
        sum[i] = a[i] + b[i];
    }
}

/// The median milliseconds of these additions when each is awaited, and when only the last is.
pub async fn measure(
    device: &Device,
    elements: usize,
    additions: usize,
) -> Result<[f64; 2], JsError> {
    let (pipeline, mut times) = (AsyncPipeline::new(device, 64)?, [Vec::new(), Vec::new()]);
    for round in 0..ROUNDS {
        for (mode, awaits_each) in [true, false].into_iter().enumerate() {
            // With new values, no output of an earlier run can pass the check.
            let values =
                Vec::from_iter((0..elements).map(|i| (i % 1000 + 2 * round + mode) as f32));
            let [a, b] = [device.tensor(&values)?, device.tensor(&values)?];
            device.synchronize_async().await?;

            let (start, mut sums) = (Instant::now(), Vec::new());
            for _ in 0..additions {
                let mut sum = device.zeros(elements)?;
                pipeline.room().await?;
                let ticket = add::submit(&pipeline, Grid::threads(elements), &a, &b, &mut sum)?;
                if awaits_each {
                    ticket.await?;
                }
                sums.push(sum);
            }
            pipeline.wait_all_async().await?;
            times[mode].push(start.elapsed().as_secs_f64() * 1e3);

            for sum in sums {
                if !sum.read().await?.into_iter().eq(values.iter().map(|it| it + it)) {
                    return Err(JsError::new("an addition gave wrong values"));
                }
            }
        }
    }
    Ok(times.map(|mut rounds| *rounds.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}
