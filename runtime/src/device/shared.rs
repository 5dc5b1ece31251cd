//! The wgpu buffers that have passed between a device and its application.

use std::hash::BuildHasher;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Storage;
use crate::Result;
use crate::backend::Allocation;

/// One buffer has one storage, however often it changes hands, or its uses could not be ordered.
#[derive(Default)]
pub(crate) struct SharedBuffers(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// By the buffer's hash, since a key that was the buffer would keep it alive.
    storages: FxHashMap<u64, Vec<Weak<Storage>>>,
    /// How many were alive when the dead were last removed.
    survivors: usize,
}

impl SharedBuffers {
    pub fn storage_of(
        &self,
        buffer: &wgpu::Buffer,
        make: impl FnOnce() -> Result<Arc<Storage>>,
    ) -> Result<Arc<Storage>> {
        let Known { storages, survivors } = &mut *self.0.lock();
        if storages.len() > 2 * *survivors {
            storages.retain(|_, candidates| candidates.iter().any(|it| it.strong_count() > 0));
            *survivors = storages.len();
        }
        let candidates = storages.entry(FxBuildHasher.hash_one(buffer)).or_default();
        candidates.retain(|storage| storage.strong_count() > 0);
        let holds_it = |storage: &Arc<Storage>| matches!(&storage.allocation, Allocation::Gpu(it) if it.shared_buffer() == Some(buffer));
        match candidates.iter().filter_map(Weak::upgrade).find(holds_it) {
            Some(storage) => Ok(storage),
            None => make().inspect(|storage| candidates.push(Arc::downgrade(storage))),
        }
    }
}
