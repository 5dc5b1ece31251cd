//! Tensors in safetensors files.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use wgweave_dsl::__private::ir::ScalarType;
use wgweave_dsl::__private::{Type, encode};

use crate::error::{advice, nearest};
use crate::lang::KernelValue;
use crate::platform::files;
use crate::{Device, Error, Result, Tensor, tensor};

/// The metadata that says how wgweave wrote a file. Files without it are read too.
const VERSION: (&str, &str) = ("wgweave_format", "1");

/// Named tensors on the host, as a [safetensors](https://github.com/huggingface/safetensors) file
/// holds them. Their elements are `f16`, `f32`, `f64`, `i32`, `u32`, `i64` or `u64`.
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
    metadata: HashMap<String, String>,
}

struct Entry {
    dtype: Dtype,
    shape: Vec<usize>,
    /// The tensors of one file share its bytes.
    source: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl Entry {
    fn bytes(&self) -> &[u8] {
        &self.source[self.range.clone()]
    }
}

impl TensorFile {
    /// One with no tensors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a whole file into the host's memory, and checks it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let source = files::read(path)
            .map_err(|error| Error::file(path, format!("cannot be read: {error}")))?;
        let (header, contents) = SafeTensors::read_metadata(&source).map_err(|error| {
            Error::file(
                path,
                format!(
                    "is damaged, or is no safetensors file ({error}); copy or download it again"
                ),
            )
        })?;
        // The header follows its own length.
        let (start, source) = (size_of::<u64>() + header, Arc::new(source));
        let entries = contents.tensors().into_iter().map(|(name, it)| {
            let range = start + it.data_offsets.0..start + it.data_offsets.1;
            (
                name,
                Entry {
                    dtype: it.dtype,
                    shape: it.shape.clone(),
                    source: Arc::clone(&source),
                    range,
                },
            )
        });
        let metadata = contents.metadata().clone().unwrap_or_default();
        Ok(Self { path: Some(path.to_owned()), entries: entries.collect(), metadata })
    }

    /// The names of its tensors, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// The shape of a tensor, if it has one of that name.
    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        Some(&self.entries.get(name)?.shape)
    }

    /// Uploads a tensor. `T` is the type that is stored, or `f32` for `f16` and `bf16`, which is exact.
    pub fn load<T: KernelValue>(&self, device: &Device, name: &str) -> Result<Tensor<T>> {
        let Some(entry) = self.entries.get(name) else {
            let known: Vec<_> = self.entries.keys().cloned().collect();
            let advice = advice("it has", nearest(name, &known).as_deref(), &known);
            return Err(self.fault(name, format!("is not there; {advice}")));
        };
        let widen = match (entry.dtype, self.dtype::<T>(name)?) {
            (stored, wanted) if stored == wanted => None,
            (Dtype::F16, Dtype::F32) => {
                Some((|it| f16::from_le_bytes(it).to_f32()) as fn([u8; 2]) -> f32)
            }
            (Dtype::BF16, Dtype::F32) => {
                Some((|it| bf16::from_le_bytes(it).to_f32()) as fn([u8; 2]) -> f32)
            }
            (stored, _) => {
                let (stored, wanted) = (stored.to_string().to_lowercase(), T::kernel_type());
                return Err(self.fault(name, format!("holds `{stored}`, and was loaded as `{wanted}`; load it as the type that it holds, or convert the file")));
            }
        };
        let loaded = device.zeros(entry.shape.as_slice())?;
        match widen {
            None => tensor::write(&loaded.region, entry.bytes())?,
            Some(widen) => {
                let values: Vec<_> =
                    entry.bytes().as_chunks().0.iter().copied().map(widen).collect();
                tensor::write(&loaded.region, bytemuck::cast_slice(&values))?;
            }
        }
        Ok(loaded)
    }

    /// Waits for a tensor, and keeps its elements under this name, in place of any that had it.
    pub fn insert<T: KernelValue>(&mut self, name: &str, tensor: &Tensor<T>) -> Result<()> {
        if name == "__metadata__" {
            return Err(
                self.fault(name, "has the name of the format's own entry; choose another".into())
            );
        }
        let (dtype, shape) = (self.dtype::<T>(name)?, tensor.shape().to_vec());
        let bytes = encode(&tensor.to_vec()?).map_err(Error::UsizeTooLarge)?.into_owned();
        let entry = Entry { dtype, shape, range: 0..bytes.len(), source: Arc::new(bytes) };
        self.entries.insert(name.to_owned(), entry);
        Ok(())
    }

    /// Writes every tensor, and any metadata that was read. An existing file is replaced whole or
    /// not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, mut metadata) = (path.as_ref(), self.metadata.clone());
        metadata.insert(VERSION.0.to_owned(), VERSION.1.to_owned());
        let views = self.entries.iter().map(|(name, entry)| {
            TensorView::new(entry.dtype, entry.shape.clone(), entry.bytes())
                .map(|view| (name, view))
        });
        let write = |path: &Path| {
            (views.collect::<Result<Vec<_>, _>>())
                .and_then(|views| safetensors::serialize_to_file(views, Some(metadata), path))
                .map_err(std::io::Error::other)
        };
        files::replace(path, write)
            .map_err(|error| Error::file(path, format!("cannot be written: {error}")))
    }

    fn dtype<T: KernelValue>(&self, name: &str) -> Result<Dtype> {
        Ok(match T::kernel_type() {
            Type::Scalar(ScalarType::F16) => Dtype::F16,
            Type::Scalar(ScalarType::F32) => Dtype::F32,
            Type::Scalar(ScalarType::F64) => Dtype::F64,
            Type::Scalar(ScalarType::I32) => Dtype::I32,
            Type::Scalar(ScalarType::U32) => Dtype::U32,
            Type::Scalar(ScalarType::I64) => Dtype::I64,
            Type::Scalar(ScalarType::U64) => Dtype::U64,
            other => return Err(self.fault(name, format!("cannot be of `{other}`; use a tensor of floats, or of integers of a fixed width"))),
        })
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
