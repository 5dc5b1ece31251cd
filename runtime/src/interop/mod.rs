//! Other crates' devices, arrays and files.

#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "safetensors")]
mod safetensors;
mod textures;
mod wgpu;

#[cfg(feature = "safetensors")]
pub use self::safetensors::TensorFile;
