//! Times the compiler: tracing, optimising and printing a 200-line kernel, and how that time grows
//! with a kernel's size and shape. It needs no GPU.

#[path = "../../tests/suite/optimiser/shapes.rs"]
mod shapes;
mod staged;

use std::cell::OnceCell;
use std::process::ExitCode;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use wgweave::prelude::*;

const TARGET_SECONDS: f64 = 2e-3;
/// A larger kernel may take this much longer for each line, since it no longer fits in the cache.
/// Quadratic time would be 10 and 100 times longer for each.
const LINEAR: f64 = 4.0;

fn long_kernel(lines: u32) -> Kernel {
    static ROUND: AtomicU32 = AtomicU32::new(0);
    staged::staged::kernel(ROUND.fetch_add(1, Relaxed), lines as usize / 200)
}

fn seconds_of(work: impl FnOnce() -> wgweave::Result<()>) -> wgweave::Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// The median of at least five runs that together take half a second.
fn median(run: impl Fn() -> wgweave::Result<f64>) -> wgweave::Result<f64> {
    let (mut runs, start) = (Vec::new(), Instant::now());
    while runs.len() < 5 || start.elapsed().as_secs_f64() < 0.5 {
        runs.push(run()?);
    }
    runs.sort_by(f64::total_cmp);
    Ok(runs[runs.len() / 2])
}

/// Prints the times at 1, 10 and 100 times `size`. Gives the first, and whether they are linear.
fn row(
    name: &str,
    size: u32,
    seconds: impl Fn(u32) -> wgweave::Result<f64>,
) -> wgweave::Result<(f64, bool)> {
    let at = |factor| median(|| seconds(size * factor));
    let (one, ten, hundred) = (at(1)?, at(10)?, at(100)?);
    let is_linear = ten <= 10.0 * LINEAR * one && hundred <= 100.0 * LINEAR * one;
    let times = [one, ten, hundred].map(|seconds| format!("{:>10.2}", seconds * 1e3)).concat();
    println!(
        "{:<44}{times}{}",
        format!("{size} {name}"),
        if is_linear { "" } else { "  not linear" }
    );
    Ok((one, is_linear))
}

fn main() -> wgweave::Result<ExitCode> {
    use shapes::*;
    let device = Device::cpu()?;
    let print = |build: &dyn Fn() -> Kernel| seconds_of(|| device.wgsl(&build()).map(drop));
    let heading = |title| println!("\n{title:<44}{:>9}×{:>9}×{:>9}×", 1, 10, 100);
    let shapes = [ARMS, CONDITIONS, SHARED_CONDITIONS, IFS, HELPERS, VARIABLES];

    heading("traced, optimised and printed, ms");
    let (seconds, mut is_linear) = row("lines", 200, |lines| print(&|| long_kernel(lines)))?;
    for shape in &shapes {
        is_linear &=
            row(shape.name, 200, |size| print(&|| kernel(|b, x| (shape.build)(b, x, size))))?.1;
    }

    heading("traced and compiled for the CPU, ms");
    for shape in &shapes {
        let compile = |size| {
            // A device keeps what it has compiled, so each run gets a new one.
            let (device, built) = (Device::cpu()?, OnceCell::new());
            let (x, mut out) = (device.tensor(&[5u32])?, device.zeros::<u32>(1)?);
            let mut launch = || {
                let kernel = built.get_or_init(|| kernel(|b, x| (shape.build)(b, x, size)));
                let args = named! { "x" => &x, "out" => &mut out };
                device.execute_named(kernel, Grid::threads(1), args)?;
                assert_eq!(out.to_vec()?, [(shape.in_rust)(5, size)]);
                Ok(())
            };
            // The second launch takes only the kernel's own time.
            Ok(seconds_of(&mut launch)? - seconds_of(&mut launch)?)
        };
        is_linear &= row(shape.name, 40, compile)?.1;
    }
    if seconds > TARGET_SECONDS {
        println!("\n200 lines took more than {} ms", TARGET_SECONDS * 1e3);
    }
    Ok(u8::from(seconds > TARGET_SECONDS || !is_linear).into())
}
