//! Evenly spaced numbers.

use wgweave::lang::math::convert;
use wgweave::prelude::*;

use crate::shape::check_len;
use crate::{Element, Error, Result};

/// The numbers from `start` up to but not including `end`, `step` apart.
///
/// A number that only the rounding of the arguments puts before `end` is left out, so 0 to 1 by
/// 0.01 gives a hundred.
///
/// ```
/// # let device = wgweave::Device::auto()?;
/// assert_eq!(wgweave_ops::arange(&device, 5, 0, -2)?.to_vec()?, [5, 3, 1]);
/// # Ok::<(), wgweave_ops::Error>(())
/// ```
pub fn arange<T: Element>(device: &Device, start: T, end: T, step: T) -> Result<Tensor<T>> {
    let [from, to, by] = [start, end, step].map(convert::<T, f64>);
    let steps = (to - from) / by;
    if !(steps.is_finite() && by.is_finite() && steps >= 0.0) {
        let rule = "all three must be finite, and the step must lead from the start to the end";
        return Err(Error::argument("arange", &format!("{start} to {end} by {step}"), rule));
    }
    let epsilon = if size_of::<T>() == 2 { f16::EPSILON.to_f32() } else { f32::EPSILON };
    // Whole numbers are taken to be exact. Any other may be half a unit in its last place off.
    let error = |x: f64| if x.fract() == 0.0 { 0.0 } else { x.abs() * f64::from(epsilon) / 2.0 };
    let doubt = (error(from) + error(to) + steps * error(by)) / by.abs();
    let least = if steps > 0.0 { 1 } else { 0 };
    let len = ((steps - doubt.min(0.5)).ceil() as usize).max(least);
    check_len("arange", &[len])?;
    let mut out = device.uninit(len)?;
    if len > 0 {
        let [start, step] = [start, step].map(convert::<T, T::Wide>);
        count_from::<T, T::Wide>::launch(device, Grid::threads(len), start, step, &mut out)?;
    }
    Ok(out)
}

#[kernel]
fn count_from<T: Numeric, Wide: Numeric>(start: Wide, step: Wide, out: &mut [T]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = convert::<Wide, T>(start + convert::<u32, Wide>(i as u32) * step);
    }
}
