//! Models with random weights, to time and test without a download.

use std::path::Path;

use wgweave::{Device, TensorFile};

use crate::{CONFIG, Config, Error, Result, WEIGHTS};

/// Numbers that depend on nothing but the seed that it holds.
#[derive(Clone, Debug)]
pub struct Random(pub u64);

impl Random {
    /// The next one from `0..end`.
    pub fn below(&mut self, end: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (((self.0 >> 32) * u64::from(end)) >> 32) as u32
    }

    fn within(&mut self, bound: f32) -> f32 {
        (self.below(1 << 24) as f32 / (1 << 23) as f32 - 1.0) * bound
    }
}

/// Writes the [`CONFIG`] and [`WEIGHTS`] of such a model into a folder.
pub fn write_seeded_model(folder: &Path, config: Config) -> Result<()> {
    let (device, mut file, mut random) = (Device::cpu()?, TensorFile::new(), Random(1));
    for (name, shape) in config.tensors() {
        // These keep the states near a size of 1, as trained weights do.
        let middle = if name.ends_with("LayerNorm.weight") { 1.0 } else { 0.0 };
        let bound = (3.0 / shape[shape.len() - 1] as f32).sqrt();
        let values = (0..shape.iter().product()).map(|_: usize| middle + random.within(bound));
        file.insert(&name, &device.tensor_with_shape(&shape[..], &Vec::from_iter(values))?)?;
    }
    file.save(folder.join(WEIGHTS))?;
    let path = folder.join(CONFIG);
    std::fs::write(&path, config.to_json().to_string()).map_err(|it| Error::unwritable(&path, it))
}
