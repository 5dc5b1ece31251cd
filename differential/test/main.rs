//! Random kernels give on a device exactly what they give as plain Rust.
//!
//! `build.rs` writes the kernels. To repeat one, set `WGWEAVE_FUZZ_SEED` to its seed and
//! `WGWEAVE_FUZZ_KERNELS` to 1.

#[cfg(target_family = "wasm")]
#[macro_use]
extern crate wgweave_harness;

mod inputs;
#[path = "../generator/random.rs"]
mod random;

#[allow(warnings, clippy::all, arithmetic_overflow, overflowing_literals, unconditional_panic)]
mod generated {
    use super::Case;

    include!(concat!(env!("OUT_DIR"), "/kernels/cases.rs"));
}

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wgweave::prelude::*;

use generated::{CASES, Long, WIDTH};
use inputs::{INVOCATIONS, Inputs, row};

type Outcome<T> = Result<T, Box<dyn Error>>;
type Subject = fn(&[u32], &[Long], &[f32], &mut [u32]);

struct Case {
    seed: u64,
    source: &'static str,
    kernel: fn() -> Kernel,
    on_host: Subject,
}

impl Case {
    /// Gives the outputs, if both sides agree on them.
    fn check(&self, device: &Device) -> Outcome<Vec<u32>> {
        let kernel = unless_it_panics("building", || Ok((self.kernel)()))?;
        if let Some(error) = kernel.error() {
            return Err(format!("it does not build: {error}").into());
        }
        self.compare(device, &kernel)
            .map_err(|fault| format!("{fault}\n\n{}", kernel.wgsl()).into())
    }

    fn compare(&self, device: &Device, kernel: &Kernel) -> Outcome<Vec<u32>> {
        let inputs = Inputs::new(self.seed);
        let expected = unless_it_panics("plain Rust", || self.run_on_host(kernel, &inputs))?;
        let found = unless_it_panics("the launch", || run_on_device(device, kernel, &inputs))?;
        let wrong: Vec<_> =
            (0..INVOCATIONS).filter(|&k| row(&found, k) != row(&expected, k)).collect();
        if wrong.is_empty() {
            return Ok(found);
        }
        let mut report = format!("{} of {INVOCATIONS} invocations differ", wrong.len());
        for &k in wrong.iter().take(3) {
            report += &format!(
                "\ninvocation {k}\n  ints   {:?}\n  longs  {:?}\n  floats {:?}\n  \
                 Rust   {:?}\n  device {:?}",
                row(&inputs.ints, k),
                row(&inputs.longs, k),
                row(&inputs.floats, k),
                row(&expected, k),
                row(&found, k),
            );
        }
        Err(report.into())
    }

    fn run_on_host(&self, kernel: &Kernel, inputs: &Inputs) -> Outcome<Vec<u32>> {
        let mut out = vec![0; INVOCATIONS * WIDTH];
        wgweave::run_on_host(kernel, Grid::threads(INVOCATIONS), || {
            (self.on_host)(&inputs.ints, &inputs.longs, &inputs.floats, &mut out);
        })?;
        Ok(out)
    }
}

fn run_on_device(device: &Device, kernel: &Kernel, inputs: &Inputs) -> Outcome<Vec<u32>> {
    let (ints, longs) = (device.tensor(&inputs.ints)?, device.tensor(&inputs.longs)?);
    let (floats, mut out) = (device.tensor(&inputs.floats)?, device.zeros(INVOCATIONS * WIDTH)?);
    let args =
        named! { "ints" => &ints, "longs" => &longs, "floats" => &floats, "out" => &mut out };
    device.execute_named(kernel, Grid::threads(INVOCATIONS), args)?;
    Ok(out.to_vec()?)
}

/// A panic fails one seed, and the others still run.
fn unless_it_panics<T>(step: &str, run: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(format!("{step} panicked").into()))
}

/// Many invocations gave results of their own.
fn is_varied(outputs: &[u32]) -> bool {
    let mut rows: Vec<_> = outputs.chunks(WIDTH).collect();
    rows.sort_unstable();
    rows.dedup();
    rows.len() >= INVOCATIONS / 4
}

#[test]
fn random_kernels_give_what_rust_gives_on_the_gpu() {
    compare_all(Device::gpu);
}

#[test]
fn random_kernels_give_what_rust_gives_on_the_cpu() {
    compare_all(Device::cpu);
}

/// Plain Rust does not panic in them, so any finding is a false alarm.
#[test]
fn random_kernels_give_what_rust_gives_when_checked() {
    compare_all(Device::checked);
}

fn compare_all(open: fn() -> wgweave::Result<Device>) {
    let mut device = open().unwrap();
    let (mut failed, mut dull, mut first) = (Vec::new(), Vec::new(), None);
    for case in CASES {
        // If a driver crashes, `--nocapture` shows on which seed.
        eprint!("{} ", case.seed);
        match case.check(&device) {
            Ok(outputs) => dull.extend((!is_varied(&outputs)).then_some(case.seed)),
            Err(fault) => {
                eprintln!("\n\n==== seed {} ====\n{}\n{fault}", case.seed, case.source);
                failed.push(case.seed);
                first.get_or_insert(fault);
                // A kernel that loses the device must not fail the ones after it.
                device = open().unwrap();
            }
        }
    }
    let (count, info) = (CASES.len(), device.info());
    eprintln!("\n{count} kernels on {info}: {} failed, {} barely varied", failed.len(), dull.len());
    assert!(
        failed.is_empty(),
        "these seeds failed: {failed:?}, the first since {}",
        first.unwrap()
    );
    // By chance, a few kernels return at once or overwrite all that they read.
    assert!(dull.len() * 10 <= count, "the outputs of too many seeds barely vary: {dull:?}");
}
