//! Finds how a pond's surface started, from how it looks after the waves have run. The gradient of
//! the error goes back through every step of the simulation, and no backward kernel is written here.
//!
//! `cargo run --release --example inverse`

#[path = "../picture.rs"]
mod picture;
mod plot;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use wgweave::prelude::*;

/// Recovers the starting state of a wave simulation from its end, by gradient descent.
#[derive(Parser)]
#[command(name = "inverse")]
struct Options {
    /// Cells along each side of the pond
    #[arg(long, default_value_t = 128, value_parser = value_parser!(u32).range(16..=2048))]
    size: u32,
    /// Steps of the simulation
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=100_000))]
    steps: u32,
    /// Rounds of gradient descent
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=1_000_000))]
    rounds: u32,
    /// Fail unless the guess ends this near the true start, as a fraction of its size
    #[arg(long, value_name = "ERROR")]
    require: Option<f32>,
    /// Where to draw the true start, the end, the guess and the loss
    #[arg(long, value_name = "FILE.png", default_value = "inverse.png")]
    output: PathBuf,
}

/// The square of how many cells a wave crosses in a step.
const STIFFNESS: f32 = 0.25;
/// The size of a step of descent, and how much of the last one it keeps.
const RATE: f32 = 0.1;
const MOMENTUM: f32 = 0.8;

/// A cell is its height and its speed. The water is stiffer where it is high, and the edges stay still.
#[kernel(workgroup_size = [16, 16])]
fn ripple(now: &NdSlice<Vec2, 2>, next: &mut NdSlice<Vec2, 2>) {
    let ([rows, columns], row, column) =
        (now.shape(), global_id().y as usize, global_id().x as usize);
    if row > 0 && column > 0 && row < rows - 1 && column < columns - 1 {
        let own = now[[row, column]];
        let around = now[[row - 1, column]].x
            + now[[row + 1, column]].x
            + now[[row, column - 1]].x
            + now[[row, column + 1]].x;
        let speed = own.y + STIFFNESS * (1.0 + 0.02 * own.x.tanh()) * (around - 4.0 * own.x);
        next[[row, column]] = Vec2::new(own.x + speed, speed);
    }
}

#[kernel]
fn at_rest(heights: &[f32], cells: &mut [Vec2]) {
    let i = global_id().x as usize;
    if i < cells.len() {
        cells[i] = Vec2::new(heights[i], 0.0);
    }
}

#[kernel]
fn squared_error(cells: &[Vec2], wanted: &[Vec2], total: &[Atomic<f32>]) {
    let i = global_id().x as usize;
    if i < cells.len() {
        total[0].fetch_add(cells[i].distance_squared(wanted[i]));
    }
}

#[kernel]
fn descend(gradient: &[f32], velocity: &mut [f32], heights: &mut [f32]) {
    let i = global_id().x as usize;
    if i < heights.len() {
        velocity[i] = MOMENTUM * velocity[i] - RATE * gradient[i];
        heights[i] += velocity[i];
    }
}

fn simulate(heights: &Tensor<f32>, steps: u32) -> wgweave::Result<Tensor<Vec2>> {
    let (device, shape) = (heights.device(), heights.shape());
    let mut now = device.zeros(shape)?;
    at_rest::launch(device, Grid::threads(heights.len()), heights, &mut now)?;
    for _ in 0..steps {
        let mut next = device.zeros(shape)?;
        ripple::launch(device, Grid::threads([shape[1], shape[0]]), &now, &mut next)?;
        now = next;
    }
    Ok(now)
}

/// Improves the guess once, and gives the loss that it had.
fn improve(
    guess: &mut Tensor<f32>,
    velocity: &mut Tensor<f32>,
    end: &Tensor<Vec2>,
    steps: u32,
) -> wgweave::Result<f32> {
    let (device, grid) = (end.device(), Grid::threads(end.len()));
    let (tape, mut loss) = (Tape::new(device), device.zeros(1)?);
    tape.watch(guess);
    tape.record_checkpointed(|| {
        squared_error::launch(device, grid, &simulate(guess, steps)?, end, &mut loss)
    })?;
    let gradient = tape.backward(&loss)?.of(guess)?;
    drop(tape);
    descend::launch(device, grid, &gradient, velocity, guess)?;
    Ok(loss.to_vec()?[0])
}

/// Two drops and a curved trough.
fn face(size: usize) -> Vec<f32> {
    let bump = |distance: f32, width: f32| (-(distance / width).powi(2)).exp();
    let height = |cell: usize| {
        let at = Vec2::new((cell % size) as f32, (cell / size) as f32) / size as f32 - 0.5;
        let eyes = bump(Vec2::new(at.x.abs() - 0.14, at.y + 0.13).length(), 0.06);
        eyes - bump(at.length() - 0.24, 0.04) * bump(at.x.atan2(at.y), 0.9)
    };
    (0..size * size).map(height).collect()
}

fn run(Options { size, steps, rounds, require, output }: Options) -> Result<(), Box<dyn Error>> {
    let (device, size) = (Device::auto()?, size as usize);
    println!("{}", device.info());
    let start = face(size);
    let end = simulate(&device.tensor_with_shape([size; 2], &start)?, steps)?;

    let (mut guess, mut velocity, mut losses) =
        (device.zeros([size; 2])?, device.zeros([size; 2])?, Vec::new());
    let style = ProgressStyle::with_template("{bar:40} round {pos}/{len}, loss {msg}")?;
    let (bar, clock) = (ProgressBar::new(rounds.into()).with_style(style), Instant::now());
    for round in 0..rounds {
        let loss = improve(&mut guess, &mut velocity, &end, steps)?;
        if !loss.is_finite() {
            return Err(format!("the loss of round {round} is {loss}; take fewer --steps").into());
        }
        bar.set_message(format!("{loss:.2e}"));
        bar.inc(1);
        losses.push(loss);
    }
    bar.finish_and_clear();

    let (guess, seconds) = (guess.to_vec()?, clock.elapsed().as_secs_f64());
    let missed: f32 = guess.iter().zip(&start).map(|(a, b)| (a - b).powi(2)).sum();
    let error = (missed / start.iter().map(|it| it * it).sum::<f32>()).sqrt();
    println!(
        "{rounds} rounds took {seconds:.2} s, and the loss went from {:.2e} to {:.2e}.",
        losses[0],
        losses[losses.len() - 1]
    );
    println!("The guess is within {:.1}% of the true start.", 100.0 * error);

    let seen = Vec::from_iter(end.to_vec()?.iter().map(|cell| cell.x));
    picture::write_png(&output, plot::SIZE, &plot::panels(size, [&start, &seen, &guess], &losses))?;
    println!(
        "`{}` shows the true start, the end, the guess, and the loss with a line for each power of ten.",
        output.display()
    );
    match require {
        Some(most) if error >= most => {
            Err(format!("that is not within {most}; take more --rounds").into())
        }
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    let outcome = run(Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
