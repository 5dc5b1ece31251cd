//! A kernel as the key of a cache of compiled programs.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;

use super::Kernel;

/// A cache's hold on a kernel, which can tell when only caches hold it.
pub struct Identity(Kernel);

impl Identity {
    /// One more hold on `kernel`.
    pub fn new(kernel: &Kernel) -> Self {
        kernel.shared.identities.fetch_add(1, Relaxed);
        Self(kernel.clone())
    }

    /// The kernel that it holds.
    pub fn kernel(&self) -> &Kernel {
        &self.0
    }

    /// Equal for kernels that [match](Self::matches).
    pub fn fingerprint(kernel: &Kernel) -> u64 {
        *kernel.shared.fingerprint.get_or_init(|| match kernel.module() {
            Some(module) => FxBuildHasher.hash_one(module),
            None => FxBuildHasher.hash_one((kernel.wgsl(), kernel.settings())),
        })
    }

    /// Whether one program serves both. It compares the IR, lines included, so it needs no WGSL.
    pub fn matches(&self, other: &Kernel) -> bool {
        self.0.is_like(other, || match (self.0.module(), other.module()) {
            (None, None) => (self.0.wgsl(), self.0.settings()) == (other.wgsl(), other.settings()),
            (a, b) => a == b,
        })
    }

    /// Whether `other` is a clone of this kernel, and not one that was built again.
    pub fn is_clone_of(&self, other: &Kernel) -> bool {
        Arc::ptr_eq(&self.0.shared, &other.shared)
    }

    /// Whether the program has dropped every clone of the kernel.
    pub fn is_dropped(&self) -> bool {
        Arc::strong_count(&self.0.shared) <= self.0.shared.identities.load(Relaxed)
    }

    /// About what a kernel takes once it is compiled: its IR, its text, and the driver's program.
    pub fn bytes(kernel: &Kernel) -> u64 {
        const PROGRAM: usize = 32 << 10;
        const NODE: usize = 1 << 10;
        const TABLE_SCALAR: usize = 64;
        const CHARACTER: usize = 64;
        let own = kernel.module().map_or_else(
            || CHARACTER * kernel.wgsl().len(),
            |module| {
                let scalars: usize = module.tables.iter().map(|table| table.scalars.len()).sum();
                NODE * module.nodes.len() + TABLE_SCALAR * scalars
            },
        );
        (PROGRAM + own) as u64
    }
}

impl Drop for Identity {
    fn drop(&mut self) {
        self.0.shared.identities.fetch_sub(1, Relaxed);
    }
}
