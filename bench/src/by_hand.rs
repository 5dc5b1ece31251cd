//! The work in hand-written wgpu: the plain way, as its examples teach, and the best way found.

use wgpu::{BindGroup, Buffer, ComputePass};

use crate::measure::{Outcome, Results, TINY, Work, amount, input, verify};
use crate::raw::{Gpu, Wait};

/// The fastest of 25, 50, 100, 250, 500, 1000, 2500 and 10,000 launches in a pass, on an H100.
const BEST_BATCH: usize = 250;

/// A dispatch has at most 65,535 workgroups along an axis, so a large one is rows of this many.
const ROW: u32 = 32768;

const INCREMENT: &str = "
@group(0) @binding(0) var<storage, read_write> x: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&x) { x[id.x] += 1.0; }
}";

const OFFSET: &str = "
var<immediate> k: f32;
@group(0) @binding(0) var<storage, read> source: array<f32>;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&result) { result[id.x] = source[id.x] + k; }
}";

fn add_source(element: &str) -> String {
    format!(
        "var<immediate> len: u32;
        @group(0) @binding(0) var<storage, read> a: array<{element}>;
        @group(0) @binding(1) var<storage, read> b: array<{element}>;
        @group(0) @binding(2) var<storage, read_write> sum: array<{element}>;

        @compute @workgroup_size(256)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
            let i = id.x + id.y * {ROW}u * 256u;
            if i < len {{ sum[i] = a[i] + b[i]; }}
        }}"
    )
}

fn dispatch_adds<'g>(
    pass: &mut ComputePass,
    len: usize,
    groups: impl IntoIterator<Item = &'g BindGroup>,
) {
    let workgroups = len.div_ceil(256) as u32;
    pass.set_immediates(0, &(len as u32).to_ne_bytes());
    for group in groups {
        pass.set_bind_group(0, group, &[]);
        pass.dispatch_workgroups(workgroups.min(ROW), workgroups.div_ceil(ROW), 1);
    }
}

fn dispatch_tiny(pass: &mut ComputePass, group: &BindGroup, count: usize) {
    pass.set_bind_group(0, group, &[]);
    (0..count).for_each(|_| pass.dispatch_workgroups(1, 1, 1));
}

pub fn run(gpu: &Gpu, results: &mut Results) -> Outcome {
    demo(gpu, results)?;
    launches(gpu, results)?;
    varied(gpu, results)?;
    round_trip(gpu, results)?;
    large_add(gpu, results)
}

fn demo(gpu: &Gpu, results: &mut Results) -> Outcome {
    let (len, additions) = (results.sizes.demo_len, results.sizes.demo_additions);
    let pipeline = gpu.pipeline(&add_source("f32"), 2, 4);
    let (a, b) = (gpu.upload(&input(len, 0)), gpu.upload(&input(len, 0)));
    let plain = || {
        let addition = |_| {
            let sum = gpu.storage(len);
            let group = gpu.bind(&pipeline, &[&a, &b, &sum]);
            gpu.submit(gpu.pass(&pipeline, |pass| dispatch_adds(pass, len, [&group])));
            gpu.wait(Wait::Block).map(|()| sum)
        };
        (0..additions).map(addition).collect()
    };
    let kept: Vec<_> = (0..additions).map(|_| gpu.storage(len)).collect();
    let groups: Vec<_> = kept.iter().map(|sum| gpu.bind(&pipeline, &[&a, &b, sum])).collect();
    let best = || {
        gpu.submit(gpu.pass(&pipeline, |pass| dispatch_adds(pass, len, &groups)));
        gpu.wait(Wait::Spin).map(|()| kept.clone())
    };
    let ways: [(_, _, &dyn Fn() -> Outcome<Vec<Buffer>>); 2] =
        [(1, "wgpu, plain", &plain), (2, "wgpu, best", &best)];
    for (seed, way, run) in ways {
        results.time(Work::Demo, way, run)?;
        gpu.write(&b, &input(len, seed));
        run()?.iter().try_for_each(|sum| verify(way, &gpu.read(sum)?, len, 2.0, seed))?;
    }
    Ok(())
}

fn launches(gpu: &Gpu, results: &mut Results) -> Outcome {
    let (count, pipeline) = (results.sizes.launches, gpu.pipeline(INCREMENT, 0, 0));
    let x = gpu.upload(&input(TINY, 0));
    let group = gpu.bind(&pipeline, &[&x]);
    for (way, batch, wait) in
        [("wgpu, plain", 1, Wait::Block), ("wgpu, best", BEST_BATCH, Wait::Spin)]
    {
        let run =
            || {
                for first in (0..count).step_by(batch) {
                    gpu.submit(gpu.pass(&pipeline, |pass| {
                        dispatch_tiny(pass, &group, batch.min(count - first))
                    }));
                }
                gpu.wait(wait)
            };
        results.time(Work::Launches, way, run)?;
        gpu.write(&x, &input(TINY, 0));
        run()?;
        verify(way, &gpu.read(&x)?, TINY, 1.0, count)?;
    }
    Ok(())
}

fn varied(gpu: &Gpu, results: &mut Results) -> Outcome {
    let (way, count, pipeline) = ("wgpu, best", results.sizes.launches, gpu.pipeline(OFFSET, 1, 4));
    let pair = [gpu.upload(&input(TINY, 0)), gpu.storage(TINY)];
    let groups = [0, 1].map(|from| gpu.bind(&pipeline, &[&pair[from], &pair[1 - from]]));
    let run = || {
        for first in (0..count).step_by(BEST_BATCH) {
            gpu.submit(gpu.pass(&pipeline, |pass| {
                for launch in first..count.min(first + BEST_BATCH) {
                    pass.set_immediates(0, &(amount(launch) as f32).to_ne_bytes());
                    dispatch_tiny(pass, &groups[launch % 2], 1);
                }
            }));
        }
        gpu.wait(Wait::Spin)
    };
    results.time(Work::Varied, way, run)?;
    gpu.write(&pair[0], &input(TINY, 0));
    run()?;
    verify(way, &gpu.read(&pair[count % 2])?, TINY, 1.0, (0..count).map(amount).sum())
}

fn round_trip(gpu: &Gpu, results: &mut Results) -> Outcome {
    let (count, pipeline) = (results.sizes.round_trips, gpu.pipeline(INCREMENT, 0, 0));
    let (x, kept) = (gpu.upload(&input(TINY, 0)), gpu.staging(TINY));
    let group = gpu.bind(&pipeline, &[&x]);
    for (way, wait) in [("wgpu, plain", Wait::Block), ("wgpu, best", Wait::Spin)] {
        let run = || {
            (0..count).try_fold(Vec::new(), |_, _| {
                let staging = if wait == Wait::Spin { kept.clone() } else { gpu.staging(TINY) };
                gpu.read_after(
                    gpu.pass(&pipeline, |pass| dispatch_tiny(pass, &group, 1)),
                    &x,
                    &staging,
                    wait,
                )
            })
        };
        results.time(Work::RoundTrip, way, run)?;
        gpu.write(&x, &input(TINY, 0));
        verify(way, &run()?, TINY, 1.0, count)?;
    }
    Ok(())
}

fn large_add(gpu: &Gpu, results: &mut Results) -> Outcome {
    let (len, count) = (results.sizes.large_len, results.sizes.large_additions);
    let (a, b) = (gpu.upload(&input(len, 0)), gpu.upload(&input(len, 1)));
    for (way, element, lanes) in [("wgpu, same kernel", "f32", 1), ("wgpu, vec4", "vec4<f32>", 4)] {
        let (pipeline, sum) = (gpu.pipeline(&add_source(element), 2, 4), gpu.storage(len));
        let group = gpu.bind(&pipeline, &[&a, &b, &sum]);
        results.time(Work::LargeAdd, way, || {
            gpu.submit(
                gpu.pass(&pipeline, |pass| dispatch_adds(pass, len / lanes, vec![&group; count])),
            );
            gpu.wait(Wait::Spin)
        })?;
        verify(way, &gpu.read(&sum)?, len, 2.0, 1)?;
    }
    Ok(())
}
