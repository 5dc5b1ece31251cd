//! Times one case at one size, by each clock in turn.

use std::time::{Duration, Instant};

use wgweave::prelude::*;

use super::case::{Case, End};
use super::kernels::{READS, add_up, write_pattern};
use super::memory::{self, Piece};
use crate::Outcome;

/// Long enough for a GPU to leave its idle clocks.
const WARM_UP: Duration = Duration::from_millis(50);

pub struct Row<'c> {
    pub case: &'c Case,
    pub bytes: u64,
    /// How many tensors the size was split into.
    pub pieces: usize,
    pub by_host: Speed,
    pub by_gpu: Option<Speed>,
}

/// In GB/s. The mean is of the times.
#[derive(Clone, Copy)]
pub struct Speed {
    pub mean: f64,
    pub best: f64,
}

impl Speed {
    /// `None` if a run had nothing that the clock could see.
    fn of(bytes: u64, times: &[Duration]) -> Option<Self> {
        let speed = |time: Duration| bytes as f64 / time.as_secs_f64() / 1e9;
        let best = times.iter().copied().min().filter(|time| !time.is_zero())?;
        Some(Self {
            mean: speed(times.iter().sum::<Duration>() / times.len() as u32),
            best: speed(best),
        })
    }
}

/// The work on one piece.
enum Job {
    Copy { from: Piece, to: Piece },
    Read { source: Tensor<u32>, sums: Tensor<u32> },
    Write { target: Tensor<u32>, seed: u32 },
}

impl Job {
    fn fill(&mut self, new_seed: u32) -> Outcome {
        match self {
            Self::Copy { from, .. } => from.fill(new_seed)?,
            Self::Read { source, .. } => Piece::Device(source.view(..)?).fill(new_seed)?,
            Self::Write { seed, .. } => *seed = new_seed,
        }
        Ok(())
    }

    fn run(&mut self) -> Outcome {
        match self {
            Self::Copy { from, to } => to.copy_from(from)?,
            Self::Read { source, sums } => {
                add_up::launch(source.device(), Grid::threads(sums.len()), source, sums)?
            }
            Self::Write { target, seed } => write_pattern::launch(
                &target.device().clone(),
                Grid::threads(target.len() / 4),
                *seed,
                target,
            )?,
        }
        Ok(())
    }

    fn verify(&self, seed: u32) -> Outcome {
        match self {
            Self::Copy { to, .. } => to.verify(seed),
            Self::Write { target, .. } => memory::verify(&target.to_vec()?, seed),
            Self::Read { source, sums } => {
                let mut expected = vec![0u32; sums.len()];
                for (index, word) in memory::patterned(source.len(), seed).enumerate() {
                    let sum = &mut expected[index / 4 % sums.len()];
                    *sum = sum.wrapping_add(word);
                }
                if sums.to_vec()? == expected {
                    Ok(())
                } else {
                    Err("the kernel's sums are wrong".into())
                }
            }
        }
    }
}

/// The jobs of each way. The ways run at once.
fn jobs(case: &Case, lens: &[usize]) -> Outcome<Vec<Vec<Job>>> {
    let each = |job: &dyn Fn(usize) -> Outcome<Job>| {
        lens.iter().map(|&len| job(len)).collect::<Outcome<Vec<_>>>()
    };
    let copies = |from: &End, to: &End| {
        each(&|len| Ok(Job::Copy { from: Piece::new(from, len)?, to: Piece::new(to, len)? }))
    };
    let zeros = |len: usize| case.devices()[0].zeros(len);
    Ok(match case {
        Case::OneWay(from, to) => vec![copies(from, to)?],
        Case::BothWays(a, b) => vec![copies(a, b)?, copies(b, a)?],
        Case::KernelRead(_) => {
            vec![each(&|len| {
                Ok(Job::Read { source: zeros(len)?, sums: zeros(len.div_ceil(4 * READS))? })
            })?]
        }
        Case::KernelWrite(_) => vec![each(&|len| Ok(Job::Write { target: zeros(len)?, seed: 0 }))?],
    })
}

/// From the first call until every device has finished.
fn run(ways: &mut [Vec<Job>], devices: &[&Device]) -> Outcome<Duration> {
    let (start, run_way) =
        (Instant::now(), |way: &mut Vec<Job>| way.iter_mut().try_for_each(Job::run));
    match ways {
        [there, back] => std::thread::scope(|scope| {
            let back = scope.spawn(|| run_way(back));
            run_way(there).and(back.join().map_err(|_| "a transfer's thread panicked")?)
        }),
        _ => ways.iter_mut().try_for_each(run_way),
    }?;
    devices.iter().try_for_each(|device| device.synchronize())?;
    Ok(start.elapsed())
}

fn gpu_time(ways: &mut [Vec<Job>], devices: &[&Device]) -> Outcome<Duration> {
    let profilers =
        devices.iter().map(|device| device.profiler()).collect::<Result<Vec<_>, _>>()?;
    run(ways, devices)?;
    profilers.into_iter().map(|profiler| Ok(profiler.finish()?.device_time())).sum()
}

pub fn measure(case: &Case, bytes: u64, repeats: usize, verifies: bool) -> Outcome<Row<'_>> {
    /// wgpu stages an upload of up to this size itself, out of the timestamps' sight.
    const UNTIMED_BYTES: u64 = 64 << 10;

    let (lens, devices) = (memory::piece_lens(case, bytes), case.devices());
    let mut ways = jobs(case, &lens)?;
    let (moved, count) = (bytes * ways.len() as u64, (lens.len() * ways.len()) as u32);
    ways.iter_mut().flatten().zip(0..).try_for_each(|(job, seed)| job.fill(seed))?;
    // The first run also compiles, and makes staging buffers.
    run(&mut ways, &devices)?;
    let start = Instant::now();
    while start.elapsed() < WARM_UP {
        run(&mut ways, &devices)?;
    }

    let by_host = (0..repeats).map(|_| run(&mut ways, &devices)).collect::<Outcome<Vec<_>>>()?;
    let [a, b] = case.ends();
    let uploads = a != b && (*b != End::Host || matches!(case, Case::BothWays(..)));
    let is_timed = devices.iter().all(|device| device.info().has_timestamps)
        && !(uploads && bytes <= UNTIMED_BYTES);
    let timed_runs = if is_timed && !devices.is_empty() { repeats } else { 0 };
    let by_gpu =
        (0..timed_runs).map(|_| gpu_time(&mut ways, &devices)).collect::<Outcome<Vec<_>>>()?;

    // With new seeds, nothing that an earlier run left can pass.
    if verifies {
        ways.iter_mut().flatten().zip(count..).try_for_each(|(job, seed)| job.fill(seed))?;
        run(&mut ways, &devices)?;
        ways.iter().flatten().zip(count..).try_for_each(|(job, seed)| job.verify(seed))?;
    }
    drop(ways);
    devices.iter().try_for_each(|device| device.release_memory())?;
    let by_host = Speed::of(moved, &by_host)
        .ok_or("it is too quick for the host's clock; choose a larger size")?;
    Ok(Row { case, bytes, pieces: lens.len(), by_host, by_gpu: Speed::of(moved, &by_gpu) })
}
