//! A kernel that takes one byte in each invocation, beside one that takes one `f32`.

use wgweave::prelude::*;

use crate::Outcome;
use crate::case::{Data, Scale, time};

#[kernel]
fn invert(x: &[u8], out: &mut [u8]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = !x[i];
    }
}

#[kernel]
fn add(x: &[f32], y: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = x[i] + y[i];
    }
}

/// The bytes that each of the two reads and writes in a second.
pub fn bandwidths(
    device: &Device,
    data: &Data,
    scale: Scale,
    shows_wgsl: bool,
) -> Outcome<[f64; 2]> {
    let (len, bytes) =
        (scale.len(), bytemuck::cast_slice::<_, u8>(data.first("words", scale.len())?));
    let (x, mut out, grid) =
        (device.tensor(bytes)?, device.zeros(4 * len)?, Grid::threads(4 * len));
    if shows_wgsl {
        println!("{}", device.wgsl_on(&invert::kernel(), grid)?);
    }
    invert::launch(device, grid, &x, &mut out)?;
    if !out.to_vec()?.into_iter().eq(bytes.iter().map(|byte| !byte)) {
        return Err("the bytes are not inverted".into());
    }
    let (inverting, _) = time(device, scale, || invert::launch(device, grid, &x, &mut out))?;

    let floats =
        |name| Outcome::Ok(device.tensor::<f32>(bytemuck::cast_slice(data.first(name, len)?))?);
    let (x, y, mut out) = (floats("x")?, floats("y")?, device.zeros(len)?);
    let (adding, _) =
        time(device, scale, || add::launch(device, Grid::threads(len), &x, &y, &mut out))?;
    Ok([8.0 * len as f64 / inverting, 12.0 * len as f64 / adding])
}
