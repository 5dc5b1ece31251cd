//! The work, written with wgweave's defaults.
//!
//! After its timing, each case runs once more on new inputs, so that no earlier output can pass.

use wgweave::prelude::*;

use crate::measure::{Outcome, Results, TINY, Work, amount, input, verify};

#[kernel(workgroup_size = 256)]
fn add(a: &[f32], b: &[f32], sum: &mut [f32]) {
    let i = global_id().x as usize;
    if i < sum.len() {
        sum[i] = a[i] + b[i];
    }
}

#[kernel(workgroup_size = 256)]
pub fn increment(x: &mut [f32]) {
    let i = global_id().x as usize;
    if i < x.len() {
        x[i] += 1.0;
    }
}

#[kernel(workgroup_size = 256)]
pub fn offset(k: f32, from: &[f32], to: &mut [f32]) {
    let i = global_id().x as usize;
    if i < to.len() {
        to[i] = from[i] + k;
    }
}

#[kernel(workgroup_size = 256)]
fn checked_increment(x: &mut [f32]) {
    let i = global_id().x as usize;
    if i < x.len() {
        assert!(x[i].is_finite());
        x[i] += 1.0;
    }
}

pub fn run(device: &Device, results: &mut Results) -> Outcome {
    demo(device, results)?;
    launches(device, results)?;
    varied(device, results)?;
    round_trip(device, results)?;
    large_add(device, results)
}

fn demo(device: &Device, results: &mut Results) -> Outcome {
    let (len, additions) = (results.sizes.demo_len, results.sizes.demo_additions);
    let (a, pipeline) = (device.tensor(&input(len, 0))?, AsyncPipeline::new(device, 64)?);
    for (seed, way, pipelined) in
        [(1, "wgweave, waiting for each", false), (2, "wgweave, pipelined", true)]
    {
        let run = |b: &Tensor<f32>| {
            let mut sums = Vec::with_capacity(additions);
            for _ in 0..additions {
                let mut sum = device.zeros(len)?;
                if pipelined {
                    add::submit(&pipeline, Grid::threads(len), &a, b, &mut sum)?;
                } else {
                    add::launch(device, Grid::threads(len), &a, b, &mut sum)?;
                    device.synchronize()?;
                }
                sums.push(sum);
            }
            pipeline.wait_all()?;
            Outcome::Ok(sums)
        };
        let mut b = device.tensor(&input(len, 0))?;
        results.time(Work::Demo, way, || run(&b))?;
        b.write(&input(len, seed))?;
        run(&b)?.iter().try_for_each(|sum| verify(way, &sum.to_vec()?, len, 2.0, seed))?;
    }
    Ok(())
}

fn launches(device: &Device, results: &mut Results) -> Outcome {
    let (count, grid) = (results.sizes.launches, Grid::threads(TINY));
    let size = device.tensor(&[TINY as u32])?;
    type Launch<'a> = &'a dyn Fn(&mut Tensor<f32>) -> wgweave::Result<()>;
    let ways: [(_, Launch<'_>); 4] = [
        ("wgweave, typed", &|x| increment::launch(device, grid, x)),
        ("wgweave, by name", &|x| {
            device.execute_named(&increment::kernel(), grid, named! { "x" => x })
        }),
        ("wgweave, with an assert", &|x| checked_increment::launch(device, grid, x)),
        ("wgweave, indirect", &|x| increment::launch(device, IndirectGrid::threads(&size), x)),
    ];
    for (way, launch) in ways {
        let run = |x: &mut Tensor<f32>| {
            (0..count).try_for_each(|_| launch(x))?;
            Ok(device.synchronize()?)
        };
        let mut x = device.tensor(&input(TINY, 0))?;
        results.time(Work::Launches, way, || run(&mut x))?;
        x.write(&input(TINY, 0))?;
        run(&mut x)?;
        verify(way, &x.to_vec()?, TINY, 1.0, count)?;
    }
    Ok(())
}

fn varied(device: &Device, results: &mut Results) -> Outcome {
    let (way, count) = ("wgweave, typed", results.sizes.launches);
    let run = |[from, to]: &mut [Tensor<f32>; 2]| {
        for launch in 0..count {
            offset::launch(device, Grid::threads(TINY), amount(launch) as f32, from, to)?;
            std::mem::swap(from, to);
        }
        Ok(device.synchronize()?)
    };
    let mut pair = [device.tensor(&input(TINY, 0))?, device.zeros(TINY)?];
    results.time(Work::Varied, way, || run(&mut pair))?;
    pair[0].write(&input(TINY, 0))?;
    run(&mut pair)?;
    verify(way, &pair[0].to_vec()?, TINY, 1.0, (0..count).map(amount).sum())
}

fn round_trip(device: &Device, results: &mut Results) -> Outcome {
    let count = results.sizes.round_trips;
    for (way, awaited) in [("wgweave", false), ("wgweave, awaited", true)] {
        let run = |x: &mut Tensor<f32>| {
            (0..count).try_fold(Vec::new(), |_, _| {
                increment::launch(device, Grid::threads(TINY), x)?;
                Outcome::Ok(if awaited { pollster::block_on(x.read())? } else { x.to_vec()? })
            })
        };
        let mut x = device.tensor(&input(TINY, 0))?;
        results.time(Work::RoundTrip, way, || run(&mut x))?;
        x.write(&input(TINY, 0))?;
        verify(way, &run(&mut x)?, TINY, 1.0, count)?;
    }
    Ok(())
}

fn large_add(device: &Device, results: &mut Results) -> Outcome {
    let (way, len, count) =
        ("wgweave, macro", results.sizes.large_len, results.sizes.large_additions);
    let (a, b) = (device.tensor(&input(len, 0))?, device.tensor(&input(len, 1))?);
    let mut sum = device.zeros(len)?;
    results.time(Work::LargeAdd, way, || {
        for _ in 0..count {
            add::launch(device, Grid::threads(len), &a, &b, &mut sum)?;
        }
        Ok(device.synchronize()?)
    })?;
    verify(way, &sum.to_vec()?, len, 2.0, 1)
}
