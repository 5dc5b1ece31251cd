//! On random kernels, reverse mode and forward mode agree with finite differences of plain Rust in `f64`.
//!
//! `WGWEAVE_GRADIENT_SEED` is the first seed (0), and `WGWEAVE_GRADIENT_KERNELS` is their count.

mod formulas;
mod kernel;
mod program;
#[path = "../generator/random.rs"]
mod random;
mod reference;

use std::collections::BTreeMap;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wgweave::prelude::*;

use program::{FEW, INVOCATIONS, Program};
use random::Random;
use reference::{Inputs, weight};

const INPUTS: [&str; 4] = ["a", "x", "own", "cells"];
const OUTPUTS: [&str; 4] = ["out", "appended", "own", "cells"];

trait Real: Float + Into<f64> {
    /// Of a gradient, as a fraction of the largest.
    const TOLERANCE: f64;
}

impl Real for f32 {
    const TOLERANCE: f64 = 1e-3;
}

impl Real for f64 {
    const TOLERANCE: f64 = 1e-6;
}

/// A program, with inputs at which it is smooth and not chaotic.
struct Case {
    program: Program,
    inputs: Inputs,
    counts: Vec<u32>,
    gradient: Vec<f64>,
}

fn differences(program: &Program, inputs: &Inputs, counts: &[u32], step: f64) -> Vec<f64> {
    let slope = |position| {
        let [low, high] = [-step, step].map(|by| {
            let mut moved = inputs.clone();
            moved.floats().skip(position).take(1).for_each(|it| *it += by);
            reference::run(program, &moved, counts).loss
        });
        (high - low) / (2.0 * step)
    };
    (0..inputs.clone().floats().count()).map(slope).collect()
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(1.0, |most, it| it.abs().max(most))
}

/// It is chosen by the reference alone. Every input is exact in `f32`.
fn case(seed: u64, has_atomics: bool) -> Case {
    let found = (0..).map(|attempt: u64| seed + ((attempt / 4) << 40)).zip(0..).find_map(
        |(own, attempt)| {
            let (program, mut random) =
                (Program::new(own, has_atomics), Random::new(!own ^ attempt << 32));
            let inputs = Inputs::from_fn(|| random.below(1 << 16) as f64 / 32768.0 - 1.0);
            let counts = Vec::from_iter((0..INVOCATIONS).map(|_| random.below(14) as u32));
            let outcome = reference::run(&program, &inputs, &counts);
            if outcome.margin < 1e-3 || outcome.largest > 50.0 {
                return None;
            }
            let [gradient, coarse] =
                [1e-6, 1e-4].map(|step| differences(&program, &inputs, &counts, step));
            let is_tame =
                gradient.iter().zip(coarse).all(|(a, b)| (a - b).abs() < 1e-4 * largest(&gradient));
            (is_tame && largest(&gradient) < 1e4).then_some(Case {
                program,
                inputs,
                counts,
                gradient,
            })
        },
    );
    found.expect("the attempts never run out")
}

#[kernel(workgroup_size = 1)]
fn weigh<T: Float, U: Float>(weights: &[T], values: &[U], loss: &mut [T]) {
    for k in 0..values.len() {
        loss[0] += weights[k] * Vector2::splat(values[k]).cast::<T>().x;
    }
}

/// The tensors of one launch, or their tangents.
struct Tensors<T> {
    floats: BTreeMap<&'static str, Tensor<T>>,
    totals: Tensor<f32>,
}

impl<T: Real> Tensors<T> {
    fn new(device: &Device, inputs: &Inputs) -> wgweave::Result<Self> {
        let zeros = vec![0.0; INVOCATIONS];
        let all = [
            ("x", &inputs.x),
            ("own", &inputs.own),
            ("cells", &inputs.cells),
            ("out", &zeros),
            ("appended", &zeros),
        ];
        let floats = all.into_iter().map(|(name, values)| Ok((name, upload(device, values)?)));
        Ok(Self { floats: floats.collect::<wgweave::Result<_>>()?, totals: device.zeros(FEW)? })
    }

    fn bind<'a>(&'a mut self, kernel: &Kernel, prefix: &str, args: &mut Args<'a>) {
        let floats =
            self.floats.iter_mut().map(|(name, tensor)| (*name, wgweave::Arg::from(tensor)));
        let all = floats
            .chain([("totals", (&mut self.totals).into())])
            .map(|(name, it)| (format!("{prefix}{name}"), it));
        args.extend(all.filter(|(name, _)| kernel.bindings().iter().any(|it| it.name() == name)));
    }

    fn loss(&self) -> wgweave::Result<Tensor<T>> {
        let (device, one) = (self.totals.device(), Grid::threads(1));
        let weights =
            |name, len| upload::<T>(device, &Vec::from_iter((0..len).map(|at| weight(name, at))));
        let mut loss = device.zeros(1)?;
        for name in OUTPUTS {
            let values = &self.floats[name];
            weigh::<T, T>::launch(device, one, &weights(name, values.len())?, values, &mut loss)?;
        }
        weigh::<T, f32>::launch(device, one, &weights("totals", FEW)?, &self.totals, &mut loss)?;
        Ok(loss)
    }
}

fn upload<T: Real>(device: &Device, values: &[f64]) -> wgweave::Result<Tensor<T>> {
    device.tensor(&Vec::from_iter(values.iter().map(|&it| T::from_f32(it as f32))))
}

fn check<T: Real>(device: &Device, kernel: &Kernel, case: &Case) -> Result<(), Box<dyn Error>> {
    let (grid, counts, a) = (
        Grid::threads(INVOCATIONS),
        device.tensor(&case.counts)?,
        T::from_f32(case.inputs.a as f32),
    );
    let margin = T::TOLERANCE * largest(&case.gradient);

    let (tape, mut tensors, mut counter) =
        (Tape::new(device), Tensors::<T>::new(device, &case.inputs)?, device.zeros::<u32>(1)?);
    tape.watch_parameter("a");
    INPUTS[1..].iter().for_each(|name| tape.watch(&tensors.floats[name]));
    let loss = tape.record(|| {
        let mut args = named! { "a" => a, "counts" => &counts, "counter" => &mut counter };
        tensors.bind(kernel, "", &mut args);
        device.execute_named(kernel, grid, args)?;
        tensors.loss()
    })?;
    let gradients = tape.backward(&loss)?;
    let mut reverse = gradients.of_parameter::<T>("a")?.to_vec()?;
    for name in &INPUTS[1..] {
        reverse.extend(gradients.of(&tensors.floats[name])?.to_vec()?);
    }
    for (position, (&found, expected)) in reverse.iter().zip(&case.gradient).enumerate() {
        if !is_within(found.into() - expected, margin) {
            return Err(format!(
                "float {position} has the gradient {}, not {expected}",
                found.into()
            )
            .into());
        }
    }

    let (tangent, mut random) =
        (kernel.tangent(&INPUTS)?, Random::new(case.counts.iter().sum::<u32>().into()));
    let direction = Inputs::from_fn(|| random.below(9) as f64 / 4.0 - 1.0);
    let (mut tensors, mut tangents) =
        (Tensors::<T>::new(device, &case.inputs)?, Tensors::<T>::new(device, &direction)?);
    counter.write(&[0])?;
    let mut args = named! { "a" => a, "tangent_a" => T::from_f32(direction.a as f32), "counts" => &counts, "counter" => &mut counter };
    tensors.bind(&tangent, "", &mut args);
    tangents.bind(&tangent, "tangent_", &mut args);
    device.execute_named(&tangent, grid, args)?;
    let found: f64 = tangents.loss()?.to_vec()?[0].into();
    let along = |gradient: &mut dyn Iterator<Item = f64>| {
        direction.clone().floats().zip(gradient).map(|(by, it)| *by * it).sum::<f64>()
    };
    for expected in
        [along(&mut case.gradient.iter().copied()), along(&mut reverse.iter().map(|&it| it.into()))]
    {
        if !is_within(found - expected, 4.0 * margin) {
            return Err(format!("the tangent is {found}, not {expected}").into());
        }
    }
    Ok(())
}

/// A NaN is not.
fn is_within(error: f64, margin: f64) -> bool {
    error.abs() <= margin
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a setting is a whole number"))
}

fn check_seeds<T: Real>(device: &Device, default_count: u64) {
    let first = setting("WGWEAVE_GRADIENT_SEED", 0);
    let (next, end) =
        (AtomicU64::new(first), first + setting("WGWEAVE_GRADIENT_KERNELS", default_count));
    let failed = std::sync::Mutex::new(Vec::new());
    let work = || {
        for seed in
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&seed| seed < end)
        {
            // The only atomic float is an `f32`.
            let case = case(seed, size_of::<T>() == 4);
            let kernel = kernel::build::<T>(&case.program).unwrap();
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                check::<T>(device, &kernel, &case).map_err(|it| it.to_string())
            }));
            if let Err(fault) = outcome.unwrap_or_else(|_| Err("it panicked".to_owned())) {
                let mut failed = failed.lock().unwrap();
                eprintln!("seed {seed}: {fault}");
                if failed.is_empty() {
                    eprintln!("{kernel}");
                }
                failed.push(seed);
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, Into::into);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these seeds fail on {}: {failed:?}", device.info());
}

#[test]
fn gradients_are_right_on_the_gpu() {
    check_seeds::<f32>(&Device::gpu().unwrap(), 12);
}

#[test]
fn gradients_of_f64_are_right_on_the_cpu() {
    check_seeds::<f64>(&Device::cpu().unwrap(), 60);
}

#[test]
fn backward_kernels_have_no_race() {
    check_seeds::<f32>(&Device::checked().unwrap(), 60);
}
