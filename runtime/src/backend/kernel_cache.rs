//! What a device has compiled for each kernel. That is kept while the program holds the kernel, and
//! for a while after, in case the program builds an equal one.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wgweave_dsl::__private::Identity;

use crate::Kernel;

/// Dropped kernels go once this much has been added, or half of what is kept if that is more.
const BYTES_BETWEEN_SWEEPS: u64 = 64 << 20;

pub(crate) struct KernelCache<Compiled>(RwLock<Entries<Compiled>>);

struct Entries<Compiled> {
    by_fingerprint: FxHashMap<u64, SmallVec<[Entry<Compiled>; 1]>>,
    /// After the last sweep.
    kept_bytes: u64,
    added_bytes: u64,
}

struct Entry<Compiled> {
    identity: Identity,
    compiled: Compiled,
    /// An equal kernel has used it since the last sweep.
    is_wanted: AtomicBool,
}

impl<Compiled> Default for KernelCache<Compiled> {
    fn default() -> Self {
        let by_fingerprint = FxHashMap::default();
        Self(RwLock::new(Entries { by_fingerprint, kept_bytes: 0, added_bytes: 0 }))
    }
}

impl<Compiled> KernelCache<Compiled> {
    pub fn get<T>(&self, kernel: &Kernel, look: impl FnOnce(&Compiled) -> T) -> Option<T> {
        let fingerprint = Identity::fingerprint(kernel);
        self.0.read().find(fingerprint, kernel).map(look)
    }

    /// Adds a kernel, and gives what it has let go of to make room. `None` if it has the kernel.
    pub fn insert(&self, kernel: &Kernel, compiled: Compiled) -> Option<Vec<Compiled>> {
        let (fingerprint, mut entries) = (Identity::fingerprint(kernel), self.0.write());
        if entries.find(fingerprint, kernel).is_some() {
            return None;
        }
        let is_due = entries.added_bytes >= BYTES_BETWEEN_SWEEPS.max(entries.kept_bytes / 2);
        let evicted = if is_due { entries.sweep(true) } else { Vec::new() };
        entries.added_bytes += Identity::bytes(kernel);
        let entry = Entry { identity: Identity::new(kernel), compiled, is_wanted: false.into() };
        entries.by_fingerprint.entry(fingerprint).or_default().push(entry);
        Some(evicted)
    }

    /// Lets go of every kernel that the program has dropped.
    pub fn release(&self) -> Vec<Compiled> {
        self.0.write().sweep(false)
    }
}

impl<Compiled> Entries<Compiled> {
    fn find(&self, fingerprint: u64, kernel: &Kernel) -> Option<&Compiled> {
        let candidates = self.by_fingerprint.get(&fingerprint)?;
        let entry = candidates.iter().find(|entry| entry.identity.matches(kernel))?;
        if !entry.identity.is_clone_of(kernel) {
            entry.is_wanted.store(true, Relaxed);
        }
        Some(&entry.compiled)
    }

    fn sweep(&mut self, spares_wanted: bool) -> Vec<Compiled> {
        let (mut evicted, mut kept_bytes) = (Vec::new(), 0);
        self.by_fingerprint.retain(|_, entries| {
            for entry in std::mem::take(entries) {
                let is_spared = entry.is_wanted.swap(false, Relaxed) && spares_wanted;
                if is_spared || !entry.identity.is_dropped() {
                    kept_bytes += Identity::bytes(entry.identity.kernel());
                    entries.push(entry);
                } else {
                    evicted.push(entry.compiled);
                }
            }
            !entries.is_empty()
        });
        (self.kept_bytes, self.added_bytes) = (kept_bytes, 0);
        evicted
    }
}
