//! Chooses the CPU or the GPU for some work, says why, and runs kernels on host slices there.
//!
//! ```
//! use wgweave::prelude::*;
//! use wgweave::select::{Selector, Strategy};
//!
//! #[kernel]
//! fn scale(by: f32, x: &mut [f32]) {
//!     let i = global_id().x as usize;
//!     if i < x.len() {
//!         x[i] *= by;
//!     }
//! }
//!
//! let (selector, mut x) = (Selector::new(Strategy::Automatic)?, [1.0f32, 2.0]);
//! let args = named! { "by" => 3.0f32, "x" => &mut x };
//! let selection = selector.run(&scale::kernel(), Grid::threads(2), args)?;
//! assert_eq!(x, [3.0, 6.0]);
//! println!("{selection}");
//! # Ok::<(), wgweave::Error>(())
//! ```

mod calibration;
mod config;
mod estimate;
mod operation;
mod run;
mod selection;

use std::fmt::Write;
use std::sync::OnceLock;
use std::time::Duration;

use calibration::Calibration;
pub use calibration::Capabilities;
pub use config::{Config, Strategy};
pub use operation::{Cost, Operation, Processor};
pub use selection::Selection;
use selection::{Bytes, Rate, Reason};
use wgweave_dsl::__private::NotOnCpu;

use crate::{Args, Device, Error, Grid, Kernel, Result};

/// Chooses between this machine's CPU and its GPU, if it has one.
#[derive(Debug)]
pub struct Selector {
    strategy: Strategy,
    config: Config,
    cpu: Side,
    gpu: Option<Side>,
}

#[derive(Debug)]
struct Side {
    device: Device,
    calibration: OnceLock<Calibration>,
}

impl Side {
    fn new(device: Device) -> Self {
        Self { device, calibration: OnceLock::new() }
    }

    fn calibration(&self) -> Result<&Calibration> {
        if let Some(known) = self.calibration.get() {
            return Ok(known);
        }
        self.device.check_can_block("measuring a GPU", "a strategy other than `Automatic`")?;
        let measured = Calibration::measure(&self.device)?;
        Ok(self.calibration.get_or_init(|| measured))
    }
}

impl Selector {
    /// With the default [`Config`], and the GPU that [`Device::auto`] would take, if any.
    pub fn new(strategy: Strategy) -> Result<Self> {
        Error::unless_blocking(
            "`Selector::new`",
            "`Selector::between`, with `Device::gpu_async().await.ok()`",
        )?;
        Ok(Self::between(strategy, Device::cpu()?, Device::real_gpu()?))
    }

    /// With the default [`Config`], and devices of your choice.
    pub fn between(strategy: Strategy, cpu: Device, gpu: Option<Device>) -> Self {
        Self { strategy, config: Config::default(), cpu: Side::new(cpu), gpu: gpu.map(Side::new) }
    }

    /// This selector with other settings.
    #[must_use]
    pub fn with_config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Its settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The device of a processor, unless that is the GPU and there is none.
    pub fn device(&self, processor: Processor) -> Option<&Device> {
        self.side(processor).map(|side| &side.device)
    }

    fn side(&self, processor: Processor) -> Option<&Side> {
        match processor {
            Processor::Cpu => Some(&self.cpu),
            Processor::Gpu => self.gpu.as_ref(),
        }
    }

    /// Where to run one operation. The first automatic choice measures the machine.
    pub fn select(&self, operation: &dyn Operation) -> Result<Selection> {
        self.select_batch(&[operation])
    }

    /// Where to run several operations in a row. Their costs add up, but they wait for the GPU once.
    pub fn select_batch(&self, operations: &[&dyn Operation]) -> Result<Selection> {
        use Processor::*;
        let total = |of: fn(&dyn Operation) -> u64| {
            operations.iter().map(|&it| of(it)).fold(0, u64::saturating_add)
        };
        let (flops, bytes) = (total(|it| it.flops()), total(|it| it.memory_bytes()));
        let Config { flop_threshold: threshold, gpu_memory_cap: cap, dispatch_overhead } =
            self.config;
        let (processor, reason) = match (self.strategy, &self.gpu) {
            (Strategy::PreferCpu, _) => (Cpu, Reason::Preferred),
            (_, None) => (Cpu, Reason::NoGpu),
            _ if bytes > cap => (Cpu, Reason::OverCap { bytes, cap }),
            (Strategy::PreferGpu, _) => (Gpu, Reason::Preferred),
            (Strategy::Threshold, _) => {
                (if flops >= threshold { Gpu } else { Cpu }, Reason::Threshold { flops, threshold })
            }
            (Strategy::Automatic, Some(gpu)) => {
                let (on_cpu, on_gpu) = (self.cpu.calibration()?, gpu.calibration()?);
                let moving = |to| {
                    let elsewhere = operations.iter().filter(|it| it.data_on() != to);
                    elsewhere.map(|it| on_gpu.moving(it.transfer_bytes())).sum::<f64>()
                };
                let working =
                    |on: &Calibration| operations.iter().map(|&it| on.working(it)).sum::<f64>();
                // Fetching from the GPU waits for it too.
                let fetches = operations.iter().any(|it| it.data_on() == Gpu);
                let waiting = on_gpu.round_trip.max(dispatch_overhead.as_secs_f64());
                let cpu = on_cpu.round_trip
                    + working(on_cpu)
                    + moving(Cpu)
                    + if fetches { waiting } else { 0.0 };
                let gpu = waiting + working(on_gpu) + moving(Gpu);
                let times =
                    [cpu, gpu].map(|it| Duration::try_from_secs_f64(it).unwrap_or(Duration::MAX));
                (if gpu < cpu { Gpu } else { Cpu }, Reason::Expected(times))
            }
        };
        Ok(Selection { processor, reason })
    }

    /// Runs a kernel on values and host slices, wherever its [estimated](Cost::of_launch) cost says,
    /// and waits for it. The CPU works on the slices in place, so after a failed assertion they
    /// may be partly written.
    pub fn run(&self, kernel: &Kernel, grid: Grid, args: Args<'_>) -> Result<Selection> {
        let cost = Cost::of_launch(kernel, grid, &args)?;
        self.run_as(&cost, kernel, grid, args)
    }

    /// As [`run`](Self::run), with your own statement of what it costs.
    pub fn run_as(
        &self,
        cost: &dyn Operation,
        kernel: &Kernel,
        grid: Grid,
        args: Args<'_>,
    ) -> Result<Selection> {
        let selected = self.select(cost)?;
        let is_on_cpu = kernel.cpu_function().is_some()
            || !matches!(kernel.on_cpu(), Some(Err(NotOnCpu::Uses(_))));
        let fits = |gpu: &Side| {
            Ok::<_, Error>(gpu.device.info().check_fits(kernel, kernel.features()).is_ok())
        };
        let (selection, side) = match (selected.processor, &self.gpu) {
            (Processor::Gpu, Some(gpu)) if fits(gpu)? || !is_on_cpu => (selected, gpu),
            (Processor::Gpu, _) => {
                (Selection { processor: Processor::Cpu, reason: Reason::BeyondGpu }, &self.cpu)
            }
            (_, Some(gpu)) if !is_on_cpu => {
                (Selection { processor: Processor::Gpu, reason: Reason::FromWgsl }, gpu)
            }
            _ => (selected, &self.cpu),
        };
        run::on_slices(&side.device, kernel, grid, args).map(|()| selection)
    }

    /// What a processor can do, as measured once. `None` if that is the GPU and there is none.
    pub fn capabilities(&self, processor: Processor) -> Result<Option<Capabilities>> {
        let of = |side: &Side| Ok(side.calibration()?.capabilities(side.device.info()));
        self.side(processor).map(of).transpose()
    }

    /// Its settings and both processors' capabilities, to print.
    pub fn summary(&self) -> Result<String> {
        let Config { flop_threshold, gpu_memory_cap, dispatch_overhead } = self.config;
        let mut text = format!(
            "strategy: {}\n  threshold {flop_threshold} FLOPs, GPU memory cap {}, dispatch overhead {dispatch_overhead:?}",
            self.strategy,
            Bytes(gpu_memory_cap),
        );
        for processor in [Processor::Cpu, Processor::Gpu] {
            let Some(it) = self.capabilities(processor)? else {
                let _ = write!(text, "\n{processor}: none");
                continue;
            };
            let (compute, memory) =
                (Rate(it.flops_per_second, "FLOP"), Rate(it.bytes_per_second, "B"));
            let _ = write!(
                text,
                "\n{processor}: {}\n  launch {:.1?}, {compute}, memory {memory}",
                it.device, it.launch
            );
            text.extend(
                it.transfer_bytes_per_second.map(|rate| format!(", transfers {}", Rate(rate, "B"))),
            );
        }
        Ok(text)
    }
}
