//! The memory of tensors and textures on the CPU.

use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use wgweave_cpu::__private::Written;
use wgweave_dsl::__private::{Lent, TextureType};

use super::Cpu;
use super::transfer::in_parts;
use crate::backend::{ByteSize, size_class};
use crate::{Error, MemoryStats, Result};

/// Vectors that start on a cache line never straddle two.
const ALIGNMENT: usize = 64;

/// With room to be aligned. Asking the allocator for that would make it write every page.
pub(super) type Block = Box<[u8]>;

pub(crate) struct Allocation {
    cpu: Arc<Cpu>,
    contents: RwLock<Contents>,
    bytes: u64,
    /// The width, height and depth of a texture.
    pub(super) size: [u32; 3],
}

pub(crate) struct Contents {
    memory: Memory,
    len: usize,
    /// It still holds a former owner's data.
    needs_zeros: bool,
    /// On the checked device, for a tensor that began uninitialised.
    pub(super) written: Option<Written>,
}

/// An allocation that nothing can write any more.
pub(crate) struct Snapshot(Allocation);

impl Snapshot {
    /// Every byte of it has been written.
    pub(super) fn of(allocation: Allocation) -> Self {
        Self(allocation)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the snapshot owns the allocation and never hands it out, so nothing takes its lock
        // for writing while `self` is borrowed.
        unsafe { &*self.0.contents.data_ptr() }.bytes()
    }
}

enum Memory {
    Own(Block),
    /// A slice of the user's, and whether it may be written.
    Lent(NonNull<u8>, bool),
}

// SAFETY: a lent pointer stands for a `&[u8]` or a `&mut [u8]`, which are `Send`.
unsafe impl Send for Memory {}
// SAFETY: a lent pointer stands for a `&[u8]` or a `&mut [u8]`, which are `Sync`.
unsafe impl Sync for Memory {}

impl Contents {
    pub fn bytes(&self) -> &[u8] {
        match &self.memory {
            Memory::Own(block) => &block[block.as_ptr().align_offset(ALIGNMENT)..][..self.len],
            // SAFETY: the caller of `lend` keeps it borrowed, and the lock orders its uses.
            Memory::Lent(start, _) => unsafe {
                std::slice::from_raw_parts(start.as_ptr(), self.len)
            },
        }
    }

    pub(super) fn split(&mut self) -> (&mut [u8], Option<&Written>) {
        let bytes = match &mut self.memory {
            Memory::Own(block) => {
                let start = block.as_ptr().align_offset(ALIGNMENT);
                &mut block[start..][..self.len]
            }
            // SAFETY: as in `bytes`, and it was lent exclusively.
            Memory::Lent(start, true) => unsafe {
                std::slice::from_raw_parts_mut(start.as_ptr(), self.len)
            },
            Memory::Lent(_, false) => unreachable!("a shared slice is bound as read-only"),
        };
        (bytes, self.written.as_ref())
    }
}

impl Allocation {
    /// A reader may hold it several times, as the tasks of one thread can.
    pub fn shared(&self) -> RwLockReadGuard<'_, Contents> {
        let contents = self.contents.read_recursive();
        if !contents.needs_zeros {
            return contents;
        }
        drop(contents);
        RwLockWriteGuard::downgrade(self.exclusive(false))
    }

    /// If the caller `overwrites` all of it, it may hold anything until then.
    pub(super) fn exclusive(&self, overwrites: bool) -> RwLockWriteGuard<'_, Contents> {
        let mut contents = self.contents.write();
        if std::mem::take(&mut contents.needs_zeros) && !overwrites {
            in_parts(contents.split().0, |_, part| part.fill(0));
        }
        contents
    }

    /// # Safety
    ///
    /// Every byte must be written, or zeroed again, before anything reads it.
    pub unsafe fn forgo_zeros(&self) {
        self.contents.write().needs_zeros = false;
    }

    pub fn forget_writes(&self) {
        if self.cpu.step_budget.is_some() {
            self.contents.write().written = Some(Written::new(self.bytes as usize));
        }
    }
}

impl ByteSize for Allocation {
    fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Memory::Own(block) = &mut self.contents.get_mut().memory {
            let (mut pool, size) = (self.cpu.pool.lock(), size_class(self.bytes));
            pool.release(size);
            // Of equal ranks the newest comes first, which is the likeliest to be in a cache.
            pool.put(size, std::mem::take(block), 0, false);
            let keep = pool.limit();
            pool.shrink(keep);
        }
    }
}

impl Cpu {
    pub fn allocate(self: &Arc<Self>, bytes: u64) -> Result<Allocation> {
        let size = size_class(bytes);
        let pooled = self.pool.lock().take(size, false, |_| true);
        let needs_zeros = pooled.is_some();
        let create = || {
            let block =
                bytemuck::allocation::try_zeroed_slice_box(size as usize + ALIGNMENT).ok()?;
            self.pool.lock().note_created(size);
            Some(block)
        };
        let block = pooled.or_else(create).or_else(|| {
            self.pool.lock().shrink(0);
            create()
        });
        Ok(self.hold(
            Memory::Own(block.ok_or(Error::OutOfMemory { bytes })?),
            bytes as usize,
            needs_zeros,
        ))
    }

    pub fn allocate_texture(
        self: &Arc<Self>,
        ty: TextureType,
        size: [u32; 3],
    ) -> Result<Allocation> {
        let (sides, row_bytes) = (
            [self.info.limits.texture_side; 3],
            u64::from(size[0]) * ty.format.pixel().stride() as u64,
        );
        let mut texture =
            self.allocate(self.info.texture_bytes((ty.shape, size), sides, row_bytes)?)?;
        texture.size = size;
        Ok(texture)
    }

    /// The user's bytes as an allocation, with no copy.
    ///
    /// # Safety
    ///
    /// The allocation must be dropped before the borrow ends.
    pub unsafe fn lend(self: &Arc<Self>, bytes: Lent<'_>) -> Allocation {
        let (slice, is_writable) = match bytes {
            Lent::Shared(bytes) => (NonNull::from(bytes), false),
            Lent::Exclusive(bytes) => (NonNull::from(bytes), true),
        };
        self.hold(Memory::Lent(slice.cast(), is_writable), slice.len(), false)
    }

    fn hold(self: &Arc<Self>, memory: Memory, len: usize, needs_zeros: bool) -> Allocation {
        let contents = RwLock::new(Contents { memory, len, needs_zeros, written: None });
        Allocation { cpu: Arc::clone(self), contents, bytes: len as u64, size: [0; 3] }
    }

    /// The zeros are written only if something would see them.
    pub fn zero(&self, allocation: &Allocation) -> Result<()> {
        let mut contents = allocation.contents.write();
        contents.needs_zeros = true;
        contents.written.iter().for_each(|written| written.set(0..contents.len, false));
        Ok(())
    }

    /// Both are tensors' own, so neither is lent.
    pub fn exchange(&self, a: &Allocation, b: &Allocation) -> Result<bool> {
        // Every command locks in the order of addresses, so that no two wait for each other.
        let (first, second) = if std::ptr::from_ref(a) < b { (a, b) } else { (b, a) };
        std::mem::swap(&mut *first.contents.write(), &mut *second.contents.write());
        Ok(true)
    }

    pub fn memory(&self) -> MemoryStats {
        self.pool.lock().stats()
    }

    pub fn limit_pool(&self, bytes: u64) {
        let mut pool = self.pool.lock();
        pool.set_limit(bytes);
        pool.shrink(bytes);
    }

    pub fn release_memory(&self) -> Result<()> {
        self.pool.lock().shrink(0);
        self.programs.release();
        Ok(())
    }
}
