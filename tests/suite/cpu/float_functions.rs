//! The CPU's float functions are near Rust's, and the checked device's are Rust's.

use wgweave::prelude::*;

const COUNT: usize = 30;
/// Those from here on give Rust's own bits on the CPU too.
const FIRST_EXACT: usize = 24;

#[function]
#[rustfmt::skip]
fn every_function<T: Float>(x: T, y: T, power: i32) -> [T; COUNT] {
    [
        x.exp(), x.exp2(), x.exp_m1(), x.sinh(), x.cosh(), x.tanh(),
        x.ln(), x.log2(), x.log10(), x.ln_1p(), x.log(y), x.cbrt(),
        x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(),
        x.asinh(), x.acosh(), x.atanh(), x.atan2(y), x.hypot(y), x.powf(y),
        x % y, x.rem_euclid(y), x.powi(power), x.signum(), x.round_ties_even(), x.to_degrees(),
    ]
}

#[kernel]
fn apply<T: Float>(x: &[T], y: &[T], out: &mut [T]) {
    let i = global_id().x as usize;
    if i < x.len() {
        let results = every_function(x[i], y[i], i as i32 % 23 - 11);
        for k in 0..COUNT {
            out[i * COUNT + k] = results[k];
        }
    }
}

/// `place` numbers the floats of a sign in order.
fn check<T: Float + Into<f64>>(of: fn(f64) -> T, place: fn(T) -> u64) -> wgweave::Result<()> {
    // Usual lanes lie beside those that are left to `std`.
    let sizes = [0.0, 1e-310, 1e-41, 0.3, 0.75, 1.0, 2.0, 3.0, 7.5, 89.0, 710.0, 5e6, 1e30, 1e300];
    let sizes = sizes.into_iter().chain([f64::INFINITY, f64::NAN]);
    let values = Vec::from_iter(sizes.flat_map(|it| [of(it), of(-it)]));
    let (x, y): (Vec<T>, Vec<T>) =
        values.iter().flat_map(|&y| values.iter().map(move |&x| (x, y))).unzip();
    for (device, units) in [(Device::cpu()?, 5), (Device::checked()?, 0)] {
        let (inputs, mut out) =
            ([device.tensor(&x)?, device.tensor(&y)?], device.zeros(x.len() * COUNT)?);
        apply::<T>::launch(&device, Grid::threads(x.len()), &inputs[0], &inputs[1], &mut out)?;
        for (i, found) in out.to_vec()?.chunks(COUNT).enumerate() {
            for (k, expected) in
                every_function(x[i], y[i], i as i32 % 23 - 11).into_iter().enumerate()
            {
                let [x, y, wide_found, wide]: [f64; 4] =
                    [x[i], y[i], found[k], expected].map(Into::into);
                let allowed =
                    if k >= FIRST_EXACT || wide == 0.0 || wide.is_infinite() { 0 } else { units };
                let is_near = place(found[k]).abs_diff(place(expected)) <= allowed;
                assert!(
                    if wide.is_nan() { wide_found.is_nan() } else { is_near },
                    "function {k} of {x:e} and {y:e} is {wide_found:e}, not {wide:e}, on {}",
                    device.info()
                );
            }
        }
    }
    Ok(())
}

#[test]
fn functions_keep_their_bound_and_special_values() -> wgweave::Result<()> {
    check::<f32>(|it| it as f32, |it| it.to_bits().into())?;
    check::<f64>(|it| it, f64::to_bits)
}
