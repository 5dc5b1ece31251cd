//! The wgpu buffers that have passed between a device and its application.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Storage;
use crate::Result;
use crate::backend::Allocation;

/// One buffer has one storage, however often it changes hands, or its uses could not be ordered.
#[derive(Default)]
pub(crate) struct SharedBuffers(Mutex<Vec<Weak<Storage>>>);

impl SharedBuffers {
    pub fn storage_of(
        &self,
        buffer: &wgpu::Buffer,
        make: impl FnOnce() -> Result<Arc<Storage>>,
    ) -> Result<Arc<Storage>> {
        let mut known = self.0.lock();
        known.retain(|storage| storage.strong_count() > 0);
        let mut alive = known.iter().filter_map(Weak::upgrade);
        if let Some(storage) = alive.find(|storage| matches!(&storage.allocation, Allocation::Gpu(it) if it.buffer() == Some(buffer))) {
            return Ok(storage);
        }
        make().inspect(|storage| known.push(Arc::downgrade(storage)))
    }
}
