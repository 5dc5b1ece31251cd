//! Random weights, to time and test without a download. `speed/seeded.py` makes the same ones.

use wgweave::prelude::*;

use crate::{Config, Error, Result, Weights};

/// Weights that depend on nothing but their names and shapes. `f16` and `bf16` hold them exactly.
#[derive(Clone, Copy, Debug)]
pub struct Seeded(pub Config);

/// Each value is `lowest` plus from 0 to 127 steps, by a hash of its index.
#[kernel]
fn scatter(seed: u32, lowest: f32, step: f32, values: &mut [f32]) {
    let i = global_id().x;
    if (i as usize) < values.len() {
        let mut hash = i.wrapping_add(seed);
        for _ in 0..3 {
            hash = (hash ^ (hash >> 15)).wrapping_mul(0x2c1b_3c6d);
        }
        values[i as usize] = lowest + (hash >> 25) as f32 * step;
    }
}

impl Weights for Seeded {
    fn load(&self, device: &Device, name: &str) -> Result<Tensor<f32>> {
        let found = self.0.tensors().find(|(known, _)| known == name);
        let (_, shape) = found.ok_or_else(|| Error::Request(format!("no weight is `{name}`")))?;
        // A product keeps its input's size, roughly. Queries are smaller, since sharp attention
        // would magnify every rounding from layer to layer.
        let (lowest, step) = match shape[..] {
            [_, columns] => {
                let divisor = if name.contains("q_proj") { 128 } else { 32 };
                let step = 1.0 / (divisor << (columns.ilog2() / 2)) as f32;
                (-63.5 * step, step)
            }
            _ => (0.5, 1.0 / 128.0),
        };
        let seed = name
            .bytes()
            .fold(0u32, |seed, byte| (seed ^ u32::from(byte)).wrapping_mul(0x2c1b_3c6d));
        let mut values = device.uninit(&shape[..])?;
        scatter::launch(device, Grid::threads(values.len()), seed, lowest, step, &mut values)?;
        Ok(values)
    }
}
