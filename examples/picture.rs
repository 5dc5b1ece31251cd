//! Saves the pictures that the examples make.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

/// A pixel is red, green and blue, and then alpha if it has four channels.
pub fn write_png<const CHANNELS: usize>(
    path: &Path,
    [width, height]: [u32; 2],
    pixels: &[[u8; CHANNELS]],
) -> Result<(), String> {
    let write = || -> Result<(), Box<dyn Error>> {
        let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), width, height);
        encoder.set_color(if CHANNELS == 4 { png::ColorType::Rgba } else { png::ColorType::Rgb });
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels.as_flattened())?;
        Ok(writer.finish()?)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}
