//! Everyday kernels beside ISPC, two larger ones beside plain rayon loops, and what a launch costs.

use std::path::Path;
use std::time::Instant;

use rayon::prelude::*;
use wgweave::lang::random::Philox;
use wgweave::prelude::*;

use crate::case::{Case, Data, Input::*, Output, Scale};
use crate::ispc::Ispc;
use crate::staged::staged;
use crate::tracer::{Ray, radiance, scene, trace};
use crate::varied::sha256;
use crate::{Bench, Outcome, engine, everyday};

pub fn run(bench: &mut Bench, library: Option<&Path>) -> Outcome {
    let ispc = library.map(Ispc::load).transpose()?;
    if ispc.is_none() && !bench.is_smoke {
        return Err("run `bench/build-ispc LIBRARY`, and pass `--ispc LIBRARY`".into());
    }
    let (device, scale) = (Device::cpu()?, if bench.is_smoke { Scale::Smoke } else { Scale::Full });
    let len = scale.of(1 << 22, 1 << 12);
    let data = Data::new(len);
    println!("{}\n\n{:<20}{:>10}{:>10}{:>8}", device.info(), "", "ours, ms", "ISPC", "speed");
    let mut speeds = Vec::new();
    for case in cases(scale, len) {
        let ours = case.run(&device, &data, scale)?;
        let Some(ispc) = &ispc else {
            case.compare(&ours.output, &case.run(&Device::checked()?, &data, scale)?.output)?;
            println!("{} is right", case.name);
            continue;
        };
        let mut output = vec![0; ours.output.len()];
        // SAFETY: `cases` gives each kernel a size that `data` holds.
        let theirs = bench.time(|| unsafe { ispc.launch(&case, &data, &mut output) })?;
        case.compare(&ours.output, &output)?;
        speeds.push(report(&case.name, ours.seconds, theirs));
    }
    let mean = speeds.iter().product::<f64>().powf(1.0 / speeds.len() as f64);
    bench.least("the geometric mean", mean, 0.6);
    bench.least("the slowest", speeds.into_iter().fold(f64::INFINITY, f64::min), 0.3);

    println!("\n{:<20}{:>10}{:>10}{:>8}", "", "ours, ms", "rayon", "speed");
    let speeds = [path_tracer(bench, &device, scale)?, digests(bench, &device, scale, &data, len)?];
    bench.least("the path tracer", speeds[0], 1.0);
    bench.least("SHA-256", speeds[1], 0.5);
    engine::tiny_launch(bench, &device, None)?;
    first_launch(bench, &device)
}

/// Prints a row of the table, and gives our speed as a multiple of theirs.
fn report(name: &str, ours: f64, theirs: f64) -> f64 {
    println!("{name:<20}{:>10.2}{:>10.2}{:>7.2}×", ours * 1e3, theirs * 1e3, theirs / ours);
    theirs / ours
}

/// The GPU's cases that `everyday.ispc` has too, at sizes for a CPU.
fn cases(scale: Scale, len: usize) -> Vec<Case> {
    let (side, rows, bodies, m) = (len.isqrt(), len / 16, scale.of(8192, 256), scale.of(512, 32));
    let (x, y) = (Floats("x", len), Floats("y", len));
    let resized = |mut case: Case| {
        (case.threads, case.inputs) = match &*case.name {
            "nbody" => ([bodies, 1, 1], vec![Floats("x", 4 * bodies)]),
            "matmul" => ([m, m, 1], vec![Usize(m), x, y]),
            "options" => ([len / 8, 1, 1], vec![x, y]),
            "mandelbrot" => ([side, side, 1], vec![Usize(side)]),
            "spmv" => ([rows, 1, 1], vec![Words("starts", rows + 1), Words("columns", len), x, y]),
            "sampling" => ([len / 32, 1, 1], vec![]),
            "blur" => ([side, side, 1], vec![I32(side as i32), x, y]),
            "median" => ([side, side, 1], vec![Usize(side), x]),
            _ => return None,
        };
        let len = case.threads.iter().product();
        Some(case.giving(Output::Floats(len)))
    };
    everyday::cases(scale).into_iter().filter_map(resized).collect()
}

fn path_tracer(bench: &Bench, device: &Device, scale: Scale) -> Outcome<f64> {
    let ([width, height], samples) = ([scale.of(512, 32), scale.of(256, 16)], 4);
    let (scene, grid) = (scene(), Grid::threads([width, height]));
    let (spheres, mut light) = (device.tensor(&scene)?, device.zeros([height, width])?);
    trace::launch(device, grid, 0, samples, &spheres, &mut light)?;
    let found: Vec<Vec3> = light.to_vec()?;
    let ours = bench.time(|| Ok(trace::launch(device, grid, 0, samples, &spheres, &mut light)?))?;

    let (size, tilt) = (Vec2::new(width as f32, height as f32), Quat::from_rotation_x(-0.17));
    let pixel = |number: usize| {
        let (mut random, mut sum) = (Philox::new(0, number as u32), Vec3::ZERO);
        let corner = Vec2::new((number % width) as f32, (number / width) as f32);
        for _ in 0..samples {
            let at = (corner + Vec2::new(random.uniform(), random.uniform()) - size / 2.0) / size.y;
            let direction = tilt * Vec3::new(at.x, -at.y, -2.2).normalize();
            sum +=
                radiance(&scene, Ray { origin: Vec3::new(0.0, 2.2, 8.5), direction }, &mut random);
        }
        sum
    };
    let mut expected = Vec::new();
    let theirs = bench.time(|| {
        (0..width * height).into_par_iter().map(pixel).collect_into_vec(&mut expected);
        Ok(())
    })?;
    // A path that grazes a sphere may go either way.
    let wrong = found.iter().zip(&expected).filter(|(a, b)| !a.abs_diff_eq(**b, 0.01)).count();
    if wrong > found.len() / 50 {
        return Err(format!("the path tracer: {wrong} of {} pixels differ", found.len()).into());
    }
    Ok(report("the path tracer", ours, theirs))
}

fn digests(bench: &Bench, device: &Device, scale: Scale, data: &Data, len: usize) -> Outcome<f64> {
    const TASK: usize = 256;
    let (kernel, blocks) = (sha256::kernel(), data.first("words", len)?);
    let case = Case::new(kernel.clone(), [len / 16], [Words("words", len)]);
    let case = case.giving(Output::Words(len / 16));
    let (ours, mut expected) = (case.run(device, data, scale)?, vec![0; len / 16]);
    let theirs = bench.time(|| {
        let tasks = expected.par_chunks_mut(TASK).zip(blocks.par_chunks(16 * TASK));
        Ok(tasks.try_for_each(|(out, blocks)| {
            wgweave::run_on_host(&kernel, Grid::threads(TASK), || sha256(blocks, out))
        })?)
    })?;
    case.compare(&ours.output, &expected)?;
    Ok(report("SHA-256", ours.seconds, theirs))
}

fn first_launch(bench: &mut Bench, device: &Device) -> Outcome {
    let (grid, x) = (Grid::groups(1), Vec::from_iter((0..4096).map(|i| (i % 17) as f32)));
    let (input, mut times) = (device.tensor(&x)?, Vec::new());
    for round in 0..if bench.is_smoke { 1 } else { 9 } {
        let (mut y, mut expected) = (device.zeros::<f32>(x.len())?, vec![0.0; x.len()]);
        let start = Instant::now();
        staged::launch(device, grid, round, 1, 0.5, &input, &mut y)?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        let on_host = || staged(round, 1, 0.5, &x, &mut expected);
        wgweave::run_on_host(&staged::kernel(round, 1), grid, on_host)?;
        // Every invocation writes the first element.
        if y.to_vec()?[1..] != expected[1..] {
            return Err("the kernel of 200 lines gave wrong values".into());
        }
    }
    times.sort_by(f64::total_cmp);
    println!("\nthe first launch of a new kernel of 200 lines");
    bench.target("ms", times[times.len() / 2], 10.0);
    Ok(())
}
