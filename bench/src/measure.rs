//! The work, its inputs, and how it is timed.

use std::time::{Duration, Instant};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The elements of a tiny launch: 1 KiB, and one workgroup.
pub const TINY: usize = 256;

#[derive(Clone, Copy)]
pub struct Sizes {
    pub demo_len: usize,
    pub demo_additions: usize,
    pub launches: usize,
    pub round_trips: usize,
    pub large_len: usize,
    pub large_additions: usize,
    /// Of a long kernel's loop.
    pub iterations: u32,
    pub samples: usize,
    pub warm_up: Duration,
}

impl Sizes {
    pub const FULL: Self = Self {
        demo_len: 1_000_000,
        demo_additions: 20,
        launches: 10_000,
        round_trips: 100,
        large_len: 64 << 20,
        large_additions: 20,
        iterations: 500_000,
        samples: 31,
        warm_up: Duration::from_millis(200),
    };

    pub const SMOKE: Self = Self {
        demo_len: 1000,
        demo_additions: 3,
        launches: 300,
        round_trips: 2,
        large_len: 1 << 16,
        large_additions: 2,
        iterations: 100,
        samples: 1,
        warm_up: Duration::ZERO,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Work {
    /// Additions, each into a new output.
    Demo,
    /// Dependent launches of `x += 1`.
    Launches,
    /// Dependent launches of `to = from + k`, swapping the tensors and changing `k` each time.
    Varied,
    /// `x += 1`, then `x` read back.
    RoundTrip,
    /// One large addition, repeated.
    LargeAdd,
    /// Two long, independent sequences.
    Overlap,
    /// From ordinary memory into a tensor.
    Upload,
    /// From a tensor into ordinary memory that exists.
    Download,
    /// From a tensor into newly allocated memory.
    DownloadNew,
}

impl Work {
    pub const ALL: [Self; 9] = [
        Self::Demo,
        Self::Launches,
        Self::Varied,
        Self::RoundTrip,
        Self::LargeAdd,
        Self::Overlap,
        Self::Upload,
        Self::Download,
        Self::DownloadNew,
    ];
}

pub struct Case {
    pub work: Work,
    pub way: String,
    /// In seconds, fastest first.
    samples: Vec<f64>,
}

impl Case {
    pub fn percentile(&self, percent: usize) -> f64 {
        self.samples[(self.samples.len() - 1) * percent / 100]
    }
}

pub struct Results {
    pub sizes: Sizes,
    pub wanted: Vec<Work>,
    pub cases: Vec<Case>,
}

impl Results {
    pub fn new(sizes: Sizes, wanted: &[Work]) -> Self {
        Self { sizes, wanted: wanted.to_vec(), cases: Vec::new() }
    }

    pub fn add(&mut self, work: Work, way: &str, mut samples: Vec<f64>) {
        samples.sort_by(f64::total_cmp);
        eprintln!("{work:?}, {way}: {:.1} µs a sample", samples[samples.len() / 2] * 1e6);
        self.cases.push(Case { work, way: way.to_owned(), samples });
    }

    /// Warms up, then times `run`. What it returns is dropped off the clock. Work that is not
    /// wanted runs once, for the check that follows it.
    pub fn time<T>(
        &mut self,
        work: Work,
        way: &str,
        mut run: impl FnMut() -> Outcome<T>,
    ) -> Outcome {
        if !self.wanted.contains(&work) {
            return run().map(drop);
        }
        let start = Instant::now();
        while run().map(|_| start.elapsed() < self.sizes.warm_up)? {}
        let samples = (0..self.sizes.samples).map(|_| {
            let start = Instant::now();
            run().map(|_| start.elapsed().as_secs_f64())
        });
        let samples = samples.collect::<Outcome<_>>()?;
        self.add(work, way, samples);
        Ok(())
    }
}

/// Varied whole numbers, so that sums are exact. Each seed gives other values everywhere.
pub fn input(len: usize, seed: usize) -> Vec<f32> {
    (0..len).map(|i| (i.wrapping_mul(7919) % 1009 + seed) as f32).collect()
}

/// Checks that `found` is `input(len, 0)` times `factor`, plus `offset`.
pub fn verify(way: &str, found: &[f32], len: usize, factor: f32, offset: usize) -> Outcome {
    let expected = input(len, 0).into_iter().map(|x| x * factor + offset as f32);
    if expected.eq(found.iter().copied()) {
        Ok(())
    } else {
        Err(format!("{way} gave wrong values").into())
    }
}

/// The `k` of each varied launch.
pub fn amount(launch: usize) -> usize {
    launch % 7
}
