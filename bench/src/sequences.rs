//! The replay of recorded launches, and the overlap of two sequences.

use wgweave::prelude::*;

use crate::measure::{Outcome, Results, TINY, Work, amount, input, verify};
use crate::ours::{increment, offset};

const REPLAYED: &str = "wgweave, replayed";

#[kernel(workgroup_size = 1)]
fn count(iterations: u32, step: u32, result: &mut [u32]) {
    let total = workgroup_memory::<Atomic<u32>>();
    for _ in 0..iterations {
        total.fetch_add(step);
        workgroup_barrier();
    }
    result[0] = total.load();
}

type Launch<'a> = &'a mut dyn FnMut(usize, &mut [Tensor<f32>; 2]) -> wgweave::Result<()>;

pub fn run(device: &Device, results: &mut Results) -> Outcome {
    let (launches, grid) = (results.sizes.launches, Grid::threads(TINY));
    let mut pair = [device.zeros(TINY)?, device.zeros(TINY)?];
    let mut first = pair[0].view(..)?;
    let mut replay = |work, record: Launch<'_>, added| {
        let sequence = device.record("launches", |_| {
            (0..launches).try_for_each(|launch| record(launch, &mut pair))
        })?;
        results.time(work, REPLAYED, || Ok(sequence.evaluate(named! {})?))?;
        first.write(&input(TINY, 0))?;
        sequence.evaluate(named! {})?;
        verify(REPLAYED, &pair[0].to_vec()?, TINY, 1.0, added)
    };
    replay(Work::Launches, &mut |_, [x, _]| increment::launch(device, grid, x), launches)?;
    let varied = &mut |launch, [from, to]: &mut [Tensor<f32>; 2]| {
        offset::launch(device, grid, amount(launch) as f32, from, to)?;
        std::mem::swap(from, to);
        Ok(())
    };
    replay(Work::Varied, varied, (0..launches).map(amount).sum())?;
    overlap(device, results)
}

fn overlap(device: &Device, results: &mut Results) -> Outcome {
    let iterations = results.sizes.iterations;
    let record = || {
        device.record("count", |steps| {
            let mut result = device.zeros(1)?;
            count::launch(device, Grid::groups(1), iterations, 0, &mut result)?;
            steps.expose("step")?;
            steps.download("total", &result)
        })
    };
    let (sequences, mut step) = ([record()?, record()?], 0);
    for way in ["in turn", "submitted, then waited for", "together"] {
        results.time(Work::Overlap, way, || {
            step += 2;
            let runs = sequences
                .iter()
                .zip(step..)
                .map(|(sequence, step): (_, u32)| (sequence, named! { "step" => step }));
            let outputs: wgweave::Result<Vec<_>> = match way {
                "in turn" => runs.map(|(sequence, inputs)| sequence.evaluate(inputs)).collect(),
                "together" => Sequence::submit_together(runs)?.iter().map(Ticket::wait).collect(),
                _ => {
                    let tickets: Vec<_> =
                        runs.map(|(sequence, inputs)| sequence.submit(inputs)).collect();
                    tickets.into_iter().map(|ticket| ticket?.wait()).collect()
                }
            };
            let totals =
                outputs?.iter().map(|it| it.get::<u32>("total")).collect::<Result<Vec<_>, _>>()?;
            match totals == [step, step + 1].map(|step| [iterations.wrapping_mul(step)]) {
                true => Ok(()),
                false => Err(format!("`{way}` gave wrong totals").into()),
            }
        })?;
    }
    Ok(())
}
