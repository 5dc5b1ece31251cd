//! How a contender times, checks and reports its work. The CubeCL peer compiles this file too, and
//! `pytorch.py` mirrors it.
//!
//! A contender is a process. Its arguments are `full` or `smoke`, then the starts of the names of
//! the work that is wanted. It prints a line for each case: work, way and seconds, between tabs.
//! A line for its memory has `N bytes` in place of the seconds.

use std::time::{Duration, Instant};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The elements of a tiny launch: 1 KiB, and one workgroup.
pub const TINY: usize = 256;
pub const DEMO_ADDITIONS: usize = 20;

/// `m`, `k`, `n`, and whether the second factor is transposed.
pub type Product = ([usize; 3], bool);

pub const PRODUCTS: [Product; 9] = [
    ([4096, 4096, 4096], false),
    ([1000, 1000, 1000], false),
    ([4097, 4097, 4097], false),
    ([1, 4096, 4096], false),
    ([1, 4096, 4096], true),
    ([32, 384, 1536], true),
    ([32, 1536, 384], true),
    ([8192, 384, 1536], true),
    ([8192, 1536, 384], true),
];

pub fn product_name(element: &str, ([m, k, n], is_transposed): Product) -> String {
    format!("matmul {element} {m}×{k}×{n}{}", if is_transposed { "ᵀ" } else { "" })
}

pub struct Bench {
    pub is_smoke: bool,
    wanted: Vec<String>,
}

impl Bench {
    pub fn new(arguments: &[String]) -> Outcome<Self> {
        match arguments.split_first() {
            Some((mode, wanted)) if mode == "full" || mode == "smoke" => {
                Ok(Self { is_smoke: mode == "smoke", wanted: wanted.to_vec() })
            }
            _ => Err("the first argument is `full` or `smoke`".into()),
        }
    }

    pub fn wants(&self, work: &str) -> bool {
        self.wanted.is_empty() || self.wanted.iter().any(|start| work.starts_with(start))
    }

    /// A smoke run keeps a size's remainder, and so its awkwardness.
    pub fn size(&self, full: usize) -> usize {
        if self.is_smoke && full > 64 { 32 + full % 32 } else { full }
    }

    /// Times `run`, repeated until a sample takes 10 ms, with one `wait` at the end of each sample.
    /// It reports the time only if `check` accepts the last output.
    pub fn case<T>(
        &self,
        (work, way): (&str, &str),
        mut run: impl FnMut() -> Outcome<T>,
        wait: impl Fn() -> Outcome,
        check: impl FnOnce(T) -> Outcome,
    ) -> Outcome {
        if !self.wants(work) {
            return Ok(());
        }
        let mut sample = |repeats: u32| {
            let start = Instant::now();
            (1..repeats).try_for_each(|_| run().map(drop))?;
            let output = run()?;
            wait().map(|()| (start.elapsed(), output))
        };
        let least = Duration::from_millis(if self.is_smoke { 0 } else { 10 });
        sample(1)?;
        let (mut repeats, mut time) = (1, sample(1)?.0);
        while time < least {
            repeats *= 2;
            time = sample(repeats)?.0;
        }
        let samples = if self.is_smoke {
            1
        } else if time > 20 * least {
            3
        } else {
            15
        };
        let mut line = format!("{work}\t{way}");
        for _ in 0..samples {
            line += &format!("\t{:e}", sample(repeats)?.0.as_secs_f64() / f64::from(repeats));
        }
        check(sample(1)?.1).map_err(|error| format!("{work}, {way}: {error}"))?;
        println!("{line}");
        Ok(())
    }
}

pub fn words(len: usize, seed: u32) -> Vec<u32> {
    let scramble = |index: u32| {
        let word = (index ^ seed.wrapping_mul(0x9e37_79b9)).wrapping_mul(0x85eb_ca6b);
        let word = (word ^ word >> 15).wrapping_mul(0xc2b2_ae35);
        word ^ word >> 13
    };
    (0..len as u32).map(scramble).collect()
}

/// From −1 to 1, with every bit in use, since a GPU runs faster on tidy numbers.
pub fn floats(len: usize, seed: u32) -> Vec<f32> {
    words(len, seed).into_iter().map(|word| word as i32 as f32 / 2f32.powi(31)).collect()
}

/// Compares every element, allowing `slack`.
pub fn check_all(
    found: &[f32],
    len: usize,
    slack: f64,
    expected: impl Fn(usize) -> f64,
) -> Outcome {
    check_at(found, len, 0..len, |at| (expected(at), slack))
}

/// Compares the first, the last and 254 other elements, where a reference is slow.
pub fn check_some(found: &[f32], len: usize, expected: impl Fn(usize) -> (f64, f64)) -> Outcome {
    let others = words(254, 9).into_iter().map(|word| word as usize % len);
    check_at(found, len, others.chain([0, len - 1]), expected)
}

fn check_at(
    found: &[f32],
    len: usize,
    mut places: impl Iterator<Item = usize>,
    expected: impl Fn(usize) -> (f64, f64),
) -> Outcome {
    if found.len() != len {
        return Err(format!("there are {} elements, not {len}", found.len()).into());
    }
    places.try_for_each(|at| match (f64::from(found[at]), expected(at)) {
        (found, (expected, slack)) if (found - expected).abs() <= slack => Ok(()),
        (found, (expected, _)) => Err(format!("element {at} is {found}, not {expected}").into()),
    })
}

pub fn check_sum(found: &[f32], values: &[f32]) -> Outcome {
    check_all(found, 1, 0.1, |_| values.iter().map(|&x| f64::from(x)).sum())
}

/// `epsilon` is that of the result's type. Factors that were rounded to fewer bits do not pass.
pub fn check_product(
    found: &[f32],
    [a, b]: [&[f32]; 2],
    product: Product,
    epsilon: f64,
) -> Outcome {
    let ([m, k, n], is_transposed) = product;
    check_some(found, m * n, |at| {
        let right = |step| if is_transposed { b[at % n * k + step] } else { b[step * n + at % n] };
        let sum: f64 =
            (0..k).map(|step| f64::from(a[at / n * k + step]) * f64::from(right(step))).sum();
        (sum, 1e-3 + epsilon * sum.abs())
    })
}
