//! Tensors in safetensors files.
//!
//! - `open`, `load`, `save`: the calls that use a file.
//! - `source`: where a tensor's bytes are meanwhile.
//! - `dtype`: the format's types.

mod dtype;
mod load;
mod open;
mod save;
mod source;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use safetensors::Dtype;
use source::Source;

use crate::command::capture;
use crate::lang::KernelValue;
use crate::{Error, Result, Tensor};

/// Loading and saving hold this much of a file in the host's memory at a time.
const PIECE_BYTES: usize = 32 << 20;

/// Named tensors, as a [safetensors](https://github.com/huggingface/safetensors) file holds them.
///
/// ```
/// # use wgweave::{Device, TensorFile};
/// # let device = Device::auto()?;
/// # let path = std::env::temp_dir().join("wgweave-example.safetensors");
/// let mut file = TensorFile::new();
/// file.insert("weights", &device.tensor_with_shape([2, 2], &[1.0f32, 2.0, 3.0, 4.0])?)?;
/// file.save(&path)?;
///
/// let weights = TensorFile::open(&path)?.load::<f32>(&device, "weights")?;
/// assert_eq!(weights.shape(), [2, 2]);
/// # std::fs::remove_file(path).unwrap();
/// # Ok::<(), wgweave::Error>(())
/// ```
#[derive(Default)]
pub struct TensorFile {
    /// Where it was read from.
    path: Option<PathBuf>,
    entries: BTreeMap<String, Entry>,
    metadata: BTreeMap<String, String>,
}

struct Entry {
    dtype: Dtype,
    shape: Vec<usize>,
    /// The tensors of one file share it.
    source: Arc<Source>,
    start: u64,
    bytes: usize,
}

impl Entry {
    fn read<'a>(&'a self, offset: usize, len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        self.source.read(self.start + offset as u64, len, buffer)
    }
}

impl TensorFile {
    /// One with no tensors.
    pub fn new() -> Self {
        Self::default()
    }

    /// The names of its tensors, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// The shape of a tensor, if it has one of that name.
    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        Some(&self.entries.get(name)?.shape)
    }

    /// The keys and values of its metadata, sorted.
    pub fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        self.metadata.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Adds to its metadata, in place of any value that the key had.
    pub fn set_metadata(&mut self, key: &str, value: &str) {
        self.metadata.insert(key.to_owned(), value.to_owned());
    }

    /// Waits for a tensor, and keeps its elements in the host's memory under this name, in place of
    /// any that had it. They are `bool`, `f16`, `f32`, `f64`, `i32`, `u32`, `i64` or `u64`.
    pub fn insert<T: KernelValue>(&mut self, name: &str, tensor: &Tensor<T>) -> Result<()> {
        if name == "__metadata__" {
            return Err(
                self.fault(name, "has the name of the format's own entry; choose another".into())
            );
        }
        let (ty, region) = (T::kernel_type(), &tensor.region);
        let dtype = dtype::of(&ty).ok_or_else(|| {
            self.fault(
                name,
                format!(
                    "cannot be of `{ty}`; use a tensor of floats, or of integers of a fixed width"
                ),
            )
        })?;
        capture::forbid(tensor.device(), "read a tensor")?;
        let (stride, stored) = (T::PLACED.stride(), dtype.bitsize() / 8);
        let mut kept = bytemuck::allocation::try_zeroed_vec(tensor.len() * stored)
            .map_err(|()| Error::OutOfMemory { bytes: (tensor.len() * stored) as u64 })?;
        region.download(kept.chunks_mut(region.chunk_bytes() / stride * stored), |to, from| {
            match dtype {
                Dtype::BOOL => to
                    .iter_mut()
                    .zip(from.chunks(stride))
                    .for_each(|(to, word)| *to = (word != [0; 4]).into()),
                _ => to.copy_from_slice(from),
            }
            Ok(())
        })?;
        let (shape, bytes) = (tensor.shape().to_vec(), kept.len());
        let entry = Entry { dtype, shape, source: Arc::new(Source::Memory(kept)), start: 0, bytes };
        self.entries.insert(name.to_owned(), entry);
        Ok(())
    }

    fn fault(&self, name: &str, detail: String) -> Error {
        Error::StoredTensor { path: self.path.clone(), name: name.to_owned(), detail }
    }
}

impl fmt::Debug for TensorFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(self.entries.iter().map(|(name, it)| (name, (it.dtype, &it.shape))))
            .finish()
    }
}
