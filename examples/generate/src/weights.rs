//! Where a network's weights come from.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use wgweave::TensorFile;
use wgweave::prelude::*;
use wgweave_ops as ops;

use crate::config::{EMBEDDINGS, OUTPUT};
use crate::{CONFIG, Config, Error, Result, WEIGHTS};

/// The file that lists the shards of a model which has several.
const INDEX: &str = "model.safetensors.index.json";

/// A source of named weights.
pub trait Weights {
    /// One of [`Config::tensors`], with the shape that is given there.
    fn load(&self, device: &Device, name: &str) -> Result<Tensor<f32>>;
}

/// The weights in a model's folder.
pub struct Stored {
    file: TensorFile,
    path: PathBuf,
}

impl Stored {
    /// Opens them, and checks that they are exactly those which `config` calls for.
    pub fn open(folder: &Path, config: Config) -> Result<Self> {
        let is_sharded = !folder.join(WEIGHTS).exists() && folder.join(INDEX).exists();
        let path = folder.join(if is_sharded { INDEX } else { WEIGHTS });
        let stored = Self { file: TensorFile::open(&path)?, path };
        stored.check(config)?;
        Ok(stored)
    }

    /// The file, or the index of the shards.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Tied embeddings are stored under either of their two names, or under both.
    fn stored_name<'a>(&self, name: &'a str) -> &'a str {
        let has = |name| self.file.shape(name).is_some();
        if name == EMBEDDINGS && !has(name) && has(OUTPUT) { OUTPUT } else { name }
    }

    fn check(&self, config: Config) -> Result<()> {
        let misfit = |fault: String| {
            let remedy = format!("take it and `{CONFIG}` from one Llama-style model");
            Error::file(&self.path, format!("{fault}; {remedy}"))
        };
        let mut needed = HashSet::from([OUTPUT.to_owned()]);
        for (name, shape) in config.tensors() {
            let found =
                self.file.shape(if config.is_tied { self.stored_name(&name) } else { &name });
            let found = found.ok_or_else(|| misfit(format!("has no tensor `{name}`")))?;
            if found != shape {
                return Err(misfit(format!("has `{name}` as {found:?}, and not {shape:?}")));
            }
            needed.insert(name);
        }
        // Older files hold the rotary frequencies, which the config gives too.
        let is_unknown = |name: &&str| !needed.contains(*name) && !name.ends_with(".inv_freq");
        match self.file.names().find(is_unknown) {
            Some(name) => Err(misfit(format!("has `{name}`, which the network has no place for"))),
            None => Ok(()),
        }
    }
}

impl Weights for Stored {
    fn load(&self, device: &Device, name: &str) -> Result<Tensor<f32>> {
        let name = self.stored_name(name);
        // Most models are in `bf16`, which the device widens sooner than the host does.
        match self.file.load::<bf16>(device, name) {
            Ok(narrow) => Ok(ops::cast(&narrow)?),
            Err(wgweave::Error::StoredTensor { .. }) => Ok(self.file.load(device, name)?),
            Err(error) => Err(error.into()),
        }
    }
}
