//! Fits a small network to a wavy surface. A step is one sequence, and nothing comes back from the
//! device until the last has run.
//!
//! `cargo run --release --example train_mlp`

mod check;
mod network;
mod plot;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, value_parser};
use network::Network;
use wgweave::prelude::*;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Fits a small network to sin(3x)·cos(2y), checks its gradients, and plots its loss.
#[derive(Parser)]
#[command(name = "train_mlp")]
struct Options {
    /// Steps of Adam, each on all the points
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..=10_000_000))]
    steps: u32,
    /// Points on the surface
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u32).range(8..=1_000_000))]
    points: u32,
    /// Fail unless the loss ends below this
    #[arg(long, value_name = "LOSS")]
    require: Option<f32>,
    /// Where to plot the loss
    #[arg(long, value_name = "FILE.svg", default_value = "loss.svg")]
    output: PathBuf,
}

/// The first step's learning rate. It falls to zero, so that the loss settles.
const RATE: f32 = 0.02;

/// Running means of a parameter's gradient, and of its square.
#[derive(Clone, Copy, KernelValue)]
struct Moments {
    mean: f32,
    square: f32,
}

#[kernel(workgroup_size = 64)]
fn adam(step: u32, steps: u32, gradients: &[f32], moments: &mut [Moments], values: &mut [f32]) {
    let i = global_id().x as usize;
    if i < values.len() {
        let mean = 0.9 * moments[i].mean + 0.1 * gradients[i];
        let square = 0.99 * moments[i].square + 0.01 * gradients[i] * gradients[i];
        moments[i] = Moments { mean, square };

        // Both began at zero, which makes them too small at first.
        let count = (step + 1) as f32;
        let mean = mean / (1.0 - 0.9f32.powf(count));
        let square = square / (1.0 - 0.99f32.powf(count));
        let rate = RATE * (1.0 - step as f32 / steps as f32);
        values[i] -= rate * mean / (square.sqrt() + 1e-8);
    }
}

#[kernel(workgroup_size = 1)]
fn note_loss(step: u32, loss: &[f32], losses: &mut [f32]) {
    losses[step as usize] = loss[0];
}

/// The loss before each step.
fn train(
    network: &mut Network,
    inputs: &Tensor<f32>,
    targets: &Tensor<f32>,
    steps: u32,
) -> wgweave::Result<Vec<f32>> {
    // What outlasts a step is made before recording.
    let device = inputs.device();
    let mut losses = device.zeros(steps as usize)?;
    let moments = network.layers.iter().flatten().map(|values| device.zeros(values.len()));
    let mut moments = moments.collect::<Result<Vec<_>, _>>()?;

    let one_step = device.record("step", |recorder| {
        let (loss, gradients) = network.loss_and_gradients(inputs, targets)?;
        note_loss::launch(device, Grid::groups(1), 0, &loss, &mut losses)?;
        recorder.expose("step")?;
        let parameters = network.layers.iter_mut().flatten().zip(&mut moments);
        for ((values, moments), gradients) in parameters.zip(gradients.iter().flatten()) {
            adam::launch(
                device,
                Grid::threads(values.len()),
                0,
                steps,
                gradients,
                moments,
                values,
            )?;
            recorder.expose("step")?;
        }
        Ok(())
    })?;

    let pipeline = AsyncPipeline::new(device, 16)?;
    for step in 0..steps {
        pipeline.submit_sequence(&one_step, named! { "step" => step })?;
    }
    pipeline.wait_all()?;
    losses.to_vec()
}

/// Numbers from −1 to 1, the same in every run.
fn random_numbers() -> impl FnMut() -> f32 {
    let mut state = 1u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    }
}

fn run(Options { steps, points, require, output }: Options) -> Outcome {
    let (device, mut random) = (Device::auto()?, random_numbers());
    let mut network = Network::new(&device, &mut random)?;
    let places = Vec::from_iter((0..points).map(|_| [random(), random()]));
    let heights = Vec::from_iter(places.iter().map(|[x, y]| (3.0 * x).sin() * (2.0 * y).cos()));
    let inputs = device.tensor_with_shape([places.len(), 2], places.as_flattened())?;
    let targets = device.tensor_with_shape([heights.len(), 1], &heights)?;

    println!("{}", device.info());
    check::gradients(&network, &inputs, &targets)?;

    let start = Instant::now();
    let losses = train(&mut network, &inputs, &targets, steps)?;
    let (seconds, first, last) =
        (start.elapsed().as_secs_f64(), losses[0], losses[losses.len() - 1]);
    if let Some(step) = losses.iter().position(|loss| !loss.is_normal()) {
        return Err(format!("the loss of step {step} is {}", losses[step]).into());
    }
    println!(
        "{steps} steps took {seconds:.3} s, and the loss went from {first:.2e} to {last:.2e}."
    );

    std::fs::write(&output, plot::svg(&losses)?)
        .map_err(|error| format!("`{}` cannot be written: {error}", output.display()))?;
    println!("The plot is in `{}`.", output.display());
    match require {
        Some(most) if last >= most => {
            Err(format!("the loss is not below {most}; take more --steps").into())
        }
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    let outcome = run(Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
