//! The product of decoding, a row by a transposed matrix, in each type of weight and beside NumPy.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wgweave::lang::random::Philox;
use wgweave::prelude::*;
use wgweave_ops::{Bits, FloatElement, Linear, Matmul, Quantised, cast};

use crate::{Bench, Outcome};

const INPUTS: usize = 576;
/// As NumPy's side has.
const WARM_UP: Duration = Duration::from_millis(200);

pub fn run(bench: &mut Bench, python: &str) -> Outcome {
    let (device, outputs) = (Device::cpu()?, if bench.is_smoke { 64 } else { 16384 });
    let mut random = Philox::new(0, 0);
    let mut numbers = |rows| {
        let values = Vec::from_iter((0..rows * INPUTS).map(|_| random.uniform() - 0.5));
        device.tensor(&values)?.reshape([rows, INPUTS])
    };
    let (x, weight) = (&numbers(1)?, &numbers(outputs)?);
    println!("{}\n\n1×{INPUTS} by {outputs}×{INPUTS}ᵀ{:>8}{:>8}", device.info(), "µs", "GB/s");
    let report = |way: &str, bits: f64, seconds: f64| {
        let bytes = (outputs * INPUTS) as f64 * bits / 8.0;
        println!("  {way:<17}{:>8.0}{:>8.1}", seconds * 1e6, bytes / seconds / 1e9);
        seconds
    };

    let singles = time(bench, x, weight, || Matmul::new(x, weight).transpose_b().run())?;
    let singles = report("f32", 32.0, singles);
    let (x16, weight16) = (&cast::<f16>(x)?, &cast::<f16>(weight)?);
    let halves = time(bench, x16, weight16, || Matmul::new(x16, weight16).transpose_b().run())?;
    let halves = report("f16", 16.0, halves);
    for (way, bits, size) in [("8 bits", Bits::Eight, 8.5), ("4 bits", Bits::Four, 4.5)] {
        let small = &Quantised::new(weight, bits)?;
        report(way, size, time(bench, x, &small.dequantise()?, || Linear::new(x, small).run())?);
    }
    if !bench.is_smoke {
        let (version, seconds) = numpy(python, outputs)?;
        let theirs = report(&format!("NumPy {version}"), 32.0, seconds);
        bench.target("f32 / NumPy", singles / theirs, 1.25);
    }
    bench.target("f16 / f32", halves / singles, 1.0);
    Ok(())
}

/// Checks a product against sums in `f64`, and gives its seconds.
fn time<T: FloatElement>(
    bench: &Bench,
    x: &Tensor<T>,
    weight: &Tensor<T>,
    product: impl Fn() -> wgweave_ops::Result<Tensor<T>>,
) -> Outcome<f64> {
    let read = |tensor: &Tensor<T>| -> Outcome<Vec<f32>> { Ok(cast(tensor)?.to_vec()?) };
    let (x, weight, found) = (read(x)?, read(weight)?, read(&product()?)?);
    let is_right = |(row, &found): (&[f32], &f32)| {
        let exact: f64 = row.iter().zip(&x).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
        (f64::from(found) - exact).abs() < 1e-3 * exact.abs().max(1.0)
    };
    if found.len() * INPUTS != weight.len() || !weight.chunks(INPUTS).zip(&found).all(is_right) {
        return Err("a product gave wrong values".into());
    }
    let start = Instant::now();
    while !bench.is_smoke && start.elapsed() < WARM_UP {
        product()?;
    }
    bench.time(|| Ok(product().map(drop)?))
}

/// Its version, and its seconds.
fn numpy(python: &str, outputs: usize) -> Outcome<(String, f64)> {
    let mut command = Command::new(python);
    command.args(["-c", include_str!("product.py"), &outputs.to_string(), &INPUTS.to_string()]);
    let printed = command.stderr(Stdio::inherit()).output().map(|it| it.stdout).unwrap_or_default();
    let printed = String::from_utf8(printed)?;
    let (version, seconds) = (printed.trim().split_once(' '))
        .ok_or_else(|| format!("`{python}` could not time NumPy; see --python"))?;
    Ok((version.to_owned(), seconds.parse()?))
}
