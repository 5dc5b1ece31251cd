//! Sampling by the Gumbel-max trick: with Gumbel noise added to each logit, the greatest is at a
//! position drawn from their softmax. So it is one reduction, which many workgroups share.

use wgweave::prelude::*;

use super::Random;
use super::stream::{Stream, fraction};
use crate::gradient::constant;
use crate::kernels::GROUP;
use crate::reduce::team::{Team, across, tree};
use crate::shape::check;
use crate::{Error, FloatElement, Operator, Result, argmax};

/// The most teams that share a row. One team then chooses among their winners.
const MAX_PARTS: usize = 1024;

impl Random {
    /// For each row of the last axis, a position drawn from `softmax(logits / temperature)`. The
    /// result lacks that axis. A temperature of zero gives [`argmax`], and draws nothing.
    ///
    /// A logit of −∞ is never drawn. A row that has only those, or a NaN or +∞, is an error of
    /// whatever reads the result, unless the temperature is zero.
    ///
    /// ```
    /// # use wgweave_ops as ops;
    /// # let device = wgweave::Device::auto()?;
    /// let logits = device.tensor_with_shape([1, 3], &[f32::NEG_INFINITY, 2.0, 1.0])?;
    /// let token = ops::Random::new(&device, 7)?.sample(&logits, 0.8)?;
    /// assert!(matches!(token.to_vec()?[..], [1 | 2]));
    /// # Ok::<(), ops::Error>(())
    /// ```
    pub fn sample<T: FloatElement>(
        &mut self,
        logits: &Tensor<T>,
        temperature: f32,
    ) -> Result<Tensor<u32>> {
        let (len, shape) = self.check_logits("sample", logits, temperature)?;
        if temperature == 0.0 {
            return argmax(logits, -1);
        }
        let (device, rows, blocks) = (logits.device(), logits.len() / len, len.div_ceil(4));
        let lanes = Team::lanes_for(blocks, 1);
        let parts = blocks.div_ceil(lanes).min(MAX_PARTS);
        constant(|| {
            let winners = self.draw("sample", [rows, parts].into(), |stream, winners| {
                let grid = Team::grid(winners.len(), GROUP, lanes);
                sample_parts::<T>::launch(
                    device,
                    grid,
                    lanes,
                    len,
                    parts,
                    temperature,
                    stream,
                    logits,
                    winners,
                )
            })?;
            let (mut out, lanes) = (device.uninit(shape)?, Team::lanes_for(parts, 1));
            if rows > 0 {
                let grid = Team::grid(rows, GROUP, lanes);
                sample_rows::launch(device, grid, lanes, parts, &winners, &mut out)?;
            }
            Ok(out)
        })
    }

    /// Gives the length of a row, and the shape of the result.
    pub(super) fn check_logits<'t, T>(
        &self,
        name: &str,
        logits: &'t Tensor<T>,
        temperature: f32,
    ) -> Result<(usize, &'t [usize])> {
        check(name, self.stream.device(), logits)?;
        if !(0.0..f32::INFINITY).contains(&temperature) {
            let rule = "it must be finite, and zero or more";
            return Err(Error::argument(name, &format!("the temperature {temperature}"), rule));
        }
        match logits.shape().split_last() {
            Some((&len, rows)) if len > 0 => Ok((len, rows)),
            _ => Err(Error::shape(name, logits.shape(), "its last axis must hold a logit or more")),
        }
    }
}

/// The noise is kept apart, since adding it to a large logit would round it away.
#[derive(Clone, Copy, KernelValue)]
struct Candidate {
    logit: f32,
    noise: f32,
    position: u32,
}

/// Keeps the candidate whose logit and noise add up to more.
struct Winner;

#[function]
impl Operator<Candidate> for Winner {
    fn identity() -> Candidate {
        Candidate { logit: f32::NEG_INFINITY, noise: 0.0, position: 0 }
    }

    fn combine(left: Candidate, right: Candidate) -> Candidate {
        let wins = if left.logit == right.logit {
            left.noise >= right.noise
        } else {
            left.logit - right.logit >= right.noise - left.noise
        };
        if wins { left } else { right }
    }
}

#[function]
fn gumbel(word: u32) -> f32 {
    // A rare token wins on a tiny `u`, where a GPU's `ln(1 - u)` has no correct digits.
    let u = fraction(word);
    let exponential =
        if u < 0.03 { u * (1.0 + u * (0.5 + u * (1.0 / 3.0 + u * 0.25))) } else { -(1.0 - u).ln() };
    -exponential.ln()
}

/// This invocation's team, and its place in that.
#[function]
fn team_and_lane(lanes: usize) -> (usize, usize) {
    let thread = local_index() as usize;
    (workgroup_id().x as usize * (GROUP / lanes) + thread / lanes, thread % lanes)
}

/// A team of `lanes` invocations finds the winner of one of the `parts` of a row.
#[kernel(workgroup_size = GROUP)]
fn sample_parts<T: Float>(
    #[comptime] lanes: usize,
    len: usize,
    parts: usize,
    temperature: f32,
    stream: &[Stream],
    logits: &[T],
    winners: &mut [Candidate],
) {
    let (team, lane) = team_and_lane(lanes);
    let (row, blocks) = (team.min(winners.len() - 1) / parts, len.div_ceil(4));
    // Past this, the noise could overflow, and only the noise counts in any case.
    let temperature = temperature.min(1e36);
    let mut best = Winner::identity();
    for block in (team % parts * lanes + lane..blocks).step_by(parts * lanes) {
        let words = stream[0].words(row * blocks + block);
        let own = tree::<Candidate, Winner>(4, |k| {
            let position = 4 * block + k;
            let logit = logits[row * len + position.min(len - 1)].to_f32();
            // As +∞, a NaN wins, and so is reported.
            let logit = if logit.is_nan() { f32::INFINITY } else { logit };
            Candidate {
                logit: if position < len { logit } else { f32::NEG_INFINITY },
                noise: temperature * gumbel(words[k]),
                position: position as u32,
            }
        });
        best = Winner::combine(best, own);
    }
    let best = across::<Candidate, Winner>(GROUP, lanes, 1, best);
    if lane == 0 && team < winners.len() {
        winners[team] = best;
    }
}

/// A team of `lanes` invocations chooses among the winners of the `parts` of a row.
#[kernel(workgroup_size = GROUP)]
fn sample_rows(#[comptime] lanes: usize, parts: usize, winners: &[Candidate], out: &mut [u32]) {
    let (row, lane) = team_and_lane(lanes);
    let start = row.min(out.len() - 1) * parts;
    let own = (lane..parts).step_by(lanes).map(|part| winners[start + part]);
    let own = own.fold(Winner::identity(), Winner::combine);
    let best = across::<Candidate, Winner>(GROUP, lanes, 1, own);
    if lane == 0 && row < out.len() {
        out[row] = best.position;
        assert!(
            best.logit.is_finite(),
            "`sample` cannot draw from row {row}, whose logits hold a NaN or +inf, or are all -inf"
        );
    }
}
