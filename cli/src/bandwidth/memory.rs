//! A size's worth of words at one end, in pieces that every device of the case can hold.

use wgweave::{DeviceKind, Tensor};

use super::case::{Case, End};
use super::kernels::pattern;
use crate::host::Host;
use crate::{Outcome, size};

pub enum Piece {
    Host(Vec<u32>),
    Device(Tensor<u32>),
}

/// Refuses a size that the host would be killed for, since it grants memory that it does not have.
pub fn check_fits(cases: &[Case], bytes: u64) -> Outcome {
    let available = Host::detect().available_bytes;
    let is_on_host =
        |end: &&End| end.device().is_none_or(|it| it.info().kind != DeviceKind::Discrete);
    for case in cases {
        // One more piece holds the pattern.
        let copies = case.holders().into_iter().filter(is_on_host).count() as u64;
        let needed = bytes.saturating_mul(copies).saturating_add(piece_bytes(case).min(bytes));
        // A system that does not tell has 0.
        if (1..needed).contains(&available) {
            let (size, needed, available) =
                (size::exact(bytes), size::rounded(needed), size::rounded(available));
            return Err(format!("the size {size} is too large: `{case}` would need {needed} of the host's memory, and {available} is available; choose smaller `--sizes`").into());
        }
    }
    Ok(())
}

/// Whole MiB, and few enough for the pattern's index.
fn piece_bytes(case: &Case) -> u64 {
    let limits = case.devices().into_iter().map(|device| device.info().limits.tensor_bytes);
    (limits.fold(4 << 30, u64::min) >> 20).max(1) << 20
}

/// The words in each piece.
pub fn piece_lens(case: &Case, bytes: u64) -> Vec<usize> {
    let most = piece_bytes(case);
    (0..bytes.div_ceil(most)).map(|k| (most.min(bytes - k * most) / 4) as usize).collect()
}

pub fn patterned(len: usize, seed: u32) -> impl Iterator<Item = u32> {
    (0..len as u32).map(move |index| pattern(index, seed))
}

impl Piece {
    pub fn new(end: &End, len: usize) -> Outcome<Self> {
        Ok(match end.device() {
            None => Self::Host(vec![0; len]),
            Some(device) => Self::Device(device.zeros(len)?),
        })
    }

    pub fn fill(&mut self, seed: u32) -> Outcome {
        match self {
            Self::Host(words) => {
                words.iter_mut().zip(0..).for_each(|(word, index)| *word = pattern(index, seed))
            }
            Self::Device(tensor) => {
                tensor.write(&patterned(tensor.len(), seed).collect::<Vec<_>>())?
            }
        }
        Ok(())
    }

    pub fn copy_from(&mut self, source: &Self) -> Outcome {
        match (source, self) {
            (Self::Host(from), Self::Host(to)) => to.copy_from_slice(from),
            (Self::Host(from), Self::Device(to)) => to.write(from)?,
            (Self::Device(from), Self::Host(to)) => from.read_into(to)?,
            (Self::Device(from), Self::Device(to)) => to.copy_from(from)?,
        }
        Ok(())
    }

    pub fn verify(&self, seed: u32) -> Outcome {
        match self {
            Self::Host(words) => verify(words, seed),
            Self::Device(tensor) => verify(&tensor.to_vec()?, seed),
        }
    }
}

pub fn verify(words: &[u32], seed: u32) -> Outcome {
    match words.iter().zip(patterned(words.len(), seed)).position(|(&found, sent)| found != sent) {
        None => Ok(()),
        Some(index) => Err(format!(
            "the word at byte {} arrived wrong; suspect the driver or the hardware",
            4 * index
        )
        .into()),
    }
}
