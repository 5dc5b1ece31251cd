//! Gradients: generated backward kernels beside those written by hand, and whole passes on a tape.
//!
//! - `kernels`: the forward kernels, and their backward kernels by hand.
//! - `backward`, `taped`, `transformer`: the cases.

mod backward;
mod kernels;
mod taped;
mod transformer;

use crate::harness::{Outcome, floats};
use crate::ours::Ours;

impl Ours<'_> {
    pub fn gradients(&self) -> Outcome {
        self.backward_kernels()?;
        self.taped_options()?;
        self.wave()?;
        self.transformer()
    }
}

fn wide(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&it| it.into()).collect()
}

/// Compares a gradient with a central difference of `loss` in `f64`, along a random direction. One
/// wrong element among millions would pass, but no wrong kind of them.
fn check_along(gradient: &[f32], at: &[f32], loss: impl Fn(&[f64]) -> f64) -> Outcome {
    const STEP: f64 = 1e-6;
    let direction = wide(&floats(at.len(), 77));
    let [low, high] = [-STEP, STEP].map(|by| {
        loss(&Vec::from_iter(at.iter().zip(&direction).map(|(&x, d)| f64::from(x) + by * d)))
    });
    let terms = gradient.iter().zip(&direction).map(|(&g, d)| f64::from(g) * d);
    let (found, size) = (terms.clone().sum::<f64>(), terms.map(|it| it * it).sum::<f64>().sqrt());
    let expected = (high - low) / (2.0 * STEP);
    match (found - expected).abs() <= 1e-3 * size {
        true => Ok(()),
        false => Err(format!("the slope along a direction is {found}, not {expected}").into()),
    }
}
