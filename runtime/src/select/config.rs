//! How a selector chooses.

use std::fmt;
use std::time::Duration;

/// How a [`Selector`](super::Selector) chooses. With no GPU, or past the memory cap, each one
/// chooses the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// The GPU.
    PreferGpu,
    /// The CPU.
    PreferCpu,
    /// The GPU for work of at least [`Config::flop_threshold`].
    Threshold,
    /// Whichever should be faster, from a measurement of this machine, counting transfers.
    #[default]
    Automatic,
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PreferGpu => "prefer the GPU",
            Self::PreferCpu => "prefer the CPU",
            Self::Threshold => "FLOP threshold",
            Self::Automatic => "automatic",
        })
    }
}

/// The settings of a [`Selector`](super::Selector). Take a preset, and change its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// From here on, [`Strategy::Threshold`] chooses the GPU.
    pub flop_threshold: u64,
    /// Work that needs more bytes stays on the CPU.
    pub gpu_memory_cap: u64,
    /// The least that [`Strategy::Automatic`] charges for starting the GPU and waiting for it.
    pub dispatch_overhead: Duration,
}

impl Config {
    /// For models: 1,000,000 FLOPs, 1 GiB and 50 µs.
    pub fn inference() -> Self {
        Self {
            flop_threshold: 1_000_000,
            gpu_memory_cap: 1 << 30,
            dispatch_overhead: Duration::from_micros(50),
        }
    }
}

/// 100,000 FLOPs, 256 MiB and 100 µs.
impl Default for Config {
    fn default() -> Self {
        Self {
            flop_threshold: 100_000,
            gpu_memory_cap: 256 << 20,
            dispatch_overhead: Duration::from_micros(100),
        }
    }
}
