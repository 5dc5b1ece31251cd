//! Times a few small kernels on a device, to tell how long other work would take there.

use std::time::Duration;

use super::run::on_slices;
use super::{Cost, Operation};
use crate::lang::global_id;
use crate::platform::Instant;
use crate::{Args, Device, DeviceInfo, Grid, Kernel, Result, kernel, named};

/// The elements at which each curve is measured. It stops early on a slow device.
const SIZES: [usize; 5] = [1 << 9, 1 << 12, 1 << 15, 1 << 18, 1 << 21];
const LONG_ENOUGH: f64 = 1e-3;
const SAMPLES: usize = 5;
/// The launches that one wait for a GPU is spread over.
const IN_A_ROW: usize = 8;

/// What a processor can do, as a [`Selector`](super::Selector) measured it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capabilities {
    /// Its name, features and limits.
    pub device: DeviceInfo,
    /// The time of a tiny kernel on host slices, from the call to the result.
    pub launch: Duration,
    /// Of a loop of dependent multiply-adds.
    pub flops_per_second: f64,
    /// Of a kernel that streams through a few megabytes of its own memory.
    pub bytes_per_second: f64,
    /// To and from the host, unless it works in the host's memory.
    pub transfer_bytes_per_second: Option<f64>,
}

/// Seconds for an amount of work, joined by straight lines. Small work gets fewer cores and more
/// cache than large work does, so no single rate would fit.
#[derive(Debug, Default)]
struct Curve(Vec<(f64, f64)>);

impl Curve {
    /// `sample` gives the amount and the seconds for a number of elements.
    fn measure(mut sample: impl FnMut(usize) -> Result<(f64, f64)>) -> Result<Self> {
        let mut points = Vec::new();
        for len in SIZES {
            let (amount, seconds) = sample(len)?;
            points.push((amount, seconds.max(points.last().map_or(1e-9, |&(_, less)| less))));
            if seconds > LONG_ENOUGH {
                break;
            }
        }
        Ok(Self(points))
    }

    fn seconds(&self, amount: u64) -> f64 {
        let (amount, mut before) = (amount as f64, (0.0, 0.0));
        for &(more, longer) in &self.0 {
            if amount <= more {
                return before.1 + (longer - before.1) * (amount - before.0) / (more - before.0);
            }
            before = (more, longer);
        }
        self.rate().map_or(0.0, |rate| amount / rate)
    }

    fn rate(&self) -> Option<f64> {
        self.0.last().map(|(amount, seconds)| amount / seconds)
    }
}

/// All times are in seconds.
#[derive(Debug)]
pub(super) struct Calibration {
    pub round_trip: f64,
    /// What one more launch adds.
    launch: f64,
    compute: Curve,
    special: Curve,
    memory: Curve,
    transfer: Curve,
}

#[kernel]
fn stream(x: &[f32], y: &mut [f32]) {
    let i = global_id().x as usize;
    if i < y.len() {
        y[i] += x[i];
    }
}

#[kernel]
fn churn(#[comptime] is_special: bool, iterations: u32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x as usize;
    if i < y.len() {
        let (mut value, term) = (y[i], x[i]);
        for _ in 0..iterations {
            value = if is_special { value.sin() } else { (value * 0.5 + term) * 0.25 + term };
        }
        y[i] = value;
    }
}

/// The median, after a first run that compiles and allocates.
fn time(mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    run()?;
    let mut samples = [0.0; SAMPLES];
    for sample in &mut samples {
        let start = Instant::now();
        run()?;
        *sample = start.elapsed().as_secs_f64();
    }
    samples.sort_by(f64::total_cmp);
    Ok(samples[SAMPLES / 2])
}

/// Of `stream`, with its data on the host.
fn time_on_slices(device: &Device, len: usize) -> Result<f64> {
    let (x, mut y) = (vec![0.5f32; len], vec![0.5f32; len]);
    time(|| {
        on_slices(
            device,
            &stream::kernel(),
            Grid::threads(len),
            named! { "x" => &x, "y" => &mut y },
        )
    })
}

/// The cost and the time of one launch among several, with its data on the device.
fn time_on_tensors(
    device: &Device,
    kernel: &Kernel,
    len: usize,
    iterations: Option<u32>,
) -> Result<(Cost, f64)> {
    let (values, grid) = (vec![0.5f32; len], Grid::threads(len));
    let (x, mut y) = (device.tensor(&values)?, device.tensor(&values)?);
    let own =
        || Args::from_iter(iterations.map(|iterations| ("iterations", iterations))).with("x", &x);
    let cost = Cost::of_launch(kernel, grid, &own().with("y", &mut y))?;
    let mut in_a_row = |count| {
        time(|| {
            (0..count)
                .try_for_each(|_| device.execute_named(kernel, grid, own().with("y", &mut y)))?;
            device.backend().synchronize()
        })
    };
    // A GPU's wait is no part of a launch.
    let seconds = match device.is_cpu() || device.info().is_software() {
        true => in_a_row(1)?,
        false => (in_a_row(1 + IN_A_ROW)? - in_a_row(1)?) / IN_A_ROW as f64,
    };
    Ok((cost, seconds))
}

impl Calibration {
    pub fn measure(device: &Device) -> Result<Self> {
        let round_trip = time_on_slices(device, 16)?;
        let launch = time_on_tensors(device, &stream::kernel(), 16, None)?.1.max(0.0);
        let curve = |kernel: Kernel, iterations, amount: fn(Cost) -> u64| {
            Curve::measure(|len| {
                let (cost, seconds) = time_on_tensors(device, &kernel, len, iterations)?;
                Ok((amount(cost) as f64, seconds - launch))
            })
        };
        let memory = curve(stream::kernel(), None, |cost| cost.memory_bytes)?;
        // Both slices go there, and one comes back.
        let moved = |len: usize| {
            Ok((
                12.0 * len as f64,
                time_on_slices(device, len)? - round_trip - memory.seconds(8 * len as u64),
            ))
        };
        Ok(Self {
            round_trip,
            launch,
            compute: curve(churn::kernel(false), Some(128), |cost| cost.flops)?,
            special: curve(churn::kernel(true), Some(8), |cost| cost.special_functions)?,
            transfer: if device.is_cpu() { Curve::default() } else { Curve::measure(moved)? },
            memory,
        })
    }

    pub fn working(&self, operation: &dyn Operation) -> f64 {
        let computing = self.compute.seconds(operation.flops())
            + self.special.seconds(operation.special_functions());
        self.launch + computing.max(self.memory.seconds(operation.memory_bytes()))
    }

    pub fn moving(&self, bytes: u64) -> f64 {
        self.transfer.seconds(bytes)
    }

    pub fn capabilities(&self, device: &DeviceInfo) -> Capabilities {
        Capabilities {
            device: device.clone(),
            launch: Duration::from_secs_f64(self.round_trip),
            flops_per_second: self.compute.rate().unwrap_or(0.0),
            bytes_per_second: self.memory.rate().unwrap_or(0.0),
            transfer_bytes_per_second: self.transfer.rate(),
        }
    }
}
