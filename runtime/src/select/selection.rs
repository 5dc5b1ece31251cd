//! A choice, and its reason in words.

use std::fmt;
use std::time::Duration;

use super::Processor;

/// What a [`Selector`](super::Selector) chose. It displays with its reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selection {
    pub(super) processor: Processor,
    pub(super) reason: Reason,
}

/// Put into words only when asked, which would take as long as a small launch does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    Preferred,
    NoGpu,
    OverCap {
        bytes: u64,
        cap: u64,
    },
    Threshold {
        flops: u64,
        threshold: u64,
    },
    /// On the CPU, and on the GPU.
    Expected([Duration; 2]),
    BeyondGpu,
    FromWgsl,
}

impl Selection {
    /// Where the work should run, or ran.
    pub fn processor(&self) -> Processor {
        self.processor
    }

    /// Why, such as "there is no GPU".
    pub fn reason(&self) -> String {
        match self.reason {
            Reason::Preferred => "the strategy prefers it".to_owned(),
            Reason::NoGpu => "there is no GPU".to_owned(),
            Reason::OverCap { bytes, cap } => {
                format!("{} is more than the GPU's memory cap of {}", Bytes(bytes), Bytes(cap))
            }
            Reason::Threshold { flops, threshold } => {
                let side = if flops >= threshold { "reach" } else { "are below" };
                format!("{flops} FLOPs {side} the threshold of {threshold}")
            }
            Reason::Expected([cpu, gpu]) => {
                format!(
                    "the work should take {cpu:.1?} on the CPU and {gpu:.1?} on the GPU, with transfers"
                )
            }
            Reason::BeyondGpu => {
                "the kernel needs a feature or a size that the GPU lacks".to_owned()
            }
            Reason::FromWgsl => "the WGSL uses something that only a GPU has".to_owned(),
        }
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, since {}", self.processor, self.reason())
    }
}

/// Exact, so that a size never reads the same as the cap that it passes.
pub(super) struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = if self.0 == 0 { 0 } else { (self.0.trailing_zeros() / 10).min(3) };
        write!(f, "{} {}", self.0 >> (10 * steps), ["B", "KiB", "MiB", "GiB"][steps as usize])
    }
}

/// So many of a unit each second.
pub(super) struct Rate(pub f64, pub &'static str);

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} G{}/s", self.0 / 1e9, self.1)
    }
}
