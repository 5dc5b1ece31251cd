//! What a piece of work costs.

use std::fmt;

/// Where work runs, or where its data is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Processor {
    /// The CPU, whose memory is the host's.
    Cpu,
    /// The GPU.
    Gpu,
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Cpu { "CPU" } else { "GPU" })
    }
}

/// Work that can state its cost.
pub trait Operation {
    /// Its arithmetic operations, on floats or integers. A multiply-add is two.
    fn flops(&self) -> u64;

    /// The size of all that it reads and writes.
    fn memory_bytes(&self) -> u64;

    /// Its calls of functions such as `sin` and `ln`, which cost the CPU far more than a FLOP.
    fn special_functions(&self) -> u64 {
        0
    }

    /// Where its inputs are, and where its outputs are wanted.
    fn data_on(&self) -> Processor {
        Processor::Cpu
    }

    /// What must travel, there and back, if it runs on the other processor.
    fn transfer_bytes(&self) -> u64 {
        self.memory_bytes()
    }
}

/// An [`Operation`] that is only its figures. Each field is what the method of that name gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Cost {
    pub flops: u64,
    pub memory_bytes: u64,
    pub special_functions: u64,
    pub data_on: Processor,
    pub transfer_bytes: u64,
}

impl Cost {
    /// Of work on the host's data, each byte of which would travel once.
    pub fn new(flops: u64, memory_bytes: u64) -> Self {
        Self {
            flops,
            memory_bytes,
            special_functions: 0,
            data_on: Processor::Cpu,
            transfer_bytes: memory_bytes,
        }
    }
}

impl Operation for Cost {
    fn flops(&self) -> u64 {
        self.flops
    }

    fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    fn special_functions(&self) -> u64 {
        self.special_functions
    }

    fn data_on(&self) -> Processor {
        self.data_on
    }

    fn transfer_bytes(&self) -> u64 {
        self.transfer_bytes
    }
}
