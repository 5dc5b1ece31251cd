//! A tensor's or texture's hold on a block.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use wgpu::BufferUsages;

use super::blocks::{Block, Blocks, Memory, Purpose};
use super::slabs::{MAX_BLOCK_BYTES, MAX_OWN_BLOCKS, Slabs};
use crate::backend::gpu::Gpu;
use crate::backend::gpu::batch::record::Recording;
use crate::backend::{ByteSize, size_class};
use crate::{Error, Result};

/// Up to this size, another buffer costs less than ending a batch in order to reuse one.
const CHEAP_BYTES: u64 = 256 << 10;

/// Up to this size, a GPU clears a buffer in less time than the host takes to end a batch.
const QUICK_BYTES: u64 = 64 << 20;

/// An empty tensor is bound as one element, which may be this large if it is seen as vectors.
const LARGEST_VECTOR: u64 = 32;

const FOR_KERNELS: BufferUsages = (BufferUsages::STORAGE.union(BufferUsages::INDIRECT))
    .union(BufferUsages::COPY_SRC.union(BufferUsages::COPY_DST));
const FOR_DRAWING: BufferUsages = BufferUsages::VERTEX.union(BufferUsages::INDEX);

/// What wgpu adds to a buffer that can be drawn.
const DRAWING_PADDING: u64 = 4;

pub(crate) struct Allocation {
    gpu: Arc<Gpu>,
    /// Finds its block, which is used only under the recording's lock.
    pub(super) key: u64,
    bytes: u64,
    padded_bytes: u64,
    /// Its block was in use by the open batch when it was made, and it has not been zeroed since.
    pub began_busy: AtomicBool,
    pub is_texture: bool,
    /// It is a texture that the application holds too, so another allocation may be the same one.
    pub is_shared_texture: AtomicBool,
    /// It is a loop alarm, which a profile leaves out.
    pub is_alarm: bool,
    /// That of its block, or 0. A tensor can leave a slab, and never enters one.
    slab: AtomicU64,
    /// Its buffer, once an application holds that too. It is set under the recording's lock.
    pub(super) shared: OnceLock<wgpu::Buffer>,
    /// It was zeroed after the open batch had used it, so a clear cannot go to the batch's front.
    pub needs_zeros_in_order: AtomicBool,
}

impl ByteSize for Allocation {
    fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl Allocation {
    pub fn shared_buffer(&self) -> Option<&wgpu::Buffer> {
        self.shared.get()
    }

    pub fn slab(&self) -> Option<u64> {
        Some(self.slab.load(Relaxed)).filter(|&id| id != 0)
    }

    /// No kernel writes padding, so a buffer that has some is still cleared.
    ///
    /// # Safety
    ///
    /// Every byte must be written, or zeroed again, before anything reads it.
    pub unsafe fn forgo_zeros(&self) {
        if self.bytes == self.padded_bytes {
            self.gpu.recording.lock().blocks[self].needs_zeros = false;
        }
    }

    /// Bindings and copies are whole words, and never empty. Binding no more than this keeps an
    /// index that is out of range away from the rest of the block.
    pub fn padded_bytes(&self) -> u64 {
        self.padded_bytes
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let recording = &mut *self.gpu.recording.lock();
        let Blocks { held, pool, slabs, .. } = &mut recording.blocks;
        let Some(block) = held.remove(&self.key) else { return };
        let unwanted = if let Some(slab) = block.slab {
            pool.release_bytes(block.size);
            slabs.put(slab, block)
        } else if self.is_texture || self.shared.get().is_some() {
            pool.release(block.size);
            let is_shared = !self.is_texture || self.is_shared_texture.load(Relaxed);
            vec![Block { is_shared, ..block }]
        } else {
            pool.release(block.size);
            let is_tensor = block.purpose == Purpose::Tensor;
            let waits = block.size <= CHEAP_BYTES
                && if is_tensor { block.read_in } else { block.used_in }
                    > self.gpu.timeline.submitted();
            let (size, rank) = (block.size, block.id);
            pool.put(size, Block { needs_zeros: true, ..block }, rank, waits);
            pool.shrink(pool.limit())
        };
        self.gpu.retire(recording, unwanted);
    }
}

impl Gpu {
    /// Memory that reads as zeros, for elements that are `stride` bytes apart.
    pub fn allocate(
        self: &Arc<Self>,
        bytes: u64,
        stride: u64,
        purpose: Purpose,
    ) -> Result<Allocation> {
        let padded_bytes = if bytes == 0 { stride.max(LARGEST_VECTOR) } else { bytes };
        self.allocate_padded(bytes, padded_bytes.next_multiple_of(4), purpose, true)
    }

    fn allocate_padded(
        self: &Arc<Self>,
        bytes: u64,
        padded_bytes: u64,
        purpose: Purpose,
        may_share: bool,
    ) -> Result<Allocation> {
        self.timeline.check()?;
        let largest = self.info.limits.tensor_bytes - DRAWING_PADDING;
        let size = size_class(padded_bytes).min(largest).max(padded_bytes);
        loop {
            let submitted = self.timeline.submitted();
            let is_ready = |block: &Block| size > CHEAP_BYTES || block.used_in <= submitted;
            let mut recording = self.recording.lock();
            let Recording { batch, blocks, .. } = &mut *recording;
            if let Some(block) = blocks.pool.take(size, purpose == Purpose::Transfer, is_ready) {
                let is_busy = block.used_in == batch.id;
                let allocation = self.hold(blocks, Block { purpose, ..block }, bytes, padded_bytes);
                allocation.needs_zeros_in_order.store(is_busy && size <= QUICK_BYTES, Relaxed);
                allocation.began_busy.store(is_busy && size <= CHEAP_BYTES, Relaxed);
                return Ok(allocation);
            }
            if !(may_share && size <= MAX_BLOCK_BYTES && blocks.pool.held_blocks >= MAX_OWN_BLOCKS)
            {
                drop(recording);
                let memory = Memory::Buffer(self.create_tensor_buffer(size)?);
                let allocation = self.adopt_memory(memory, size, bytes, padded_bytes);
                self.recording.lock().blocks[&allocation].purpose = purpose;
                return Ok(allocation);
            }
            if let Some(block) = blocks.slabs.take(size, is_ready) {
                blocks.pool.hold_bytes(size);
                return Ok(self.hold(blocks, block, bytes, padded_bytes));
            }
            drop(recording);
            let stride = size.next_multiple_of(self.info.limits.view_alignment.into());
            let buffer = self.create_buffer(Slabs::bytes_for(stride).min(largest), FOR_KERNELS)?;
            let Blocks { pool, slabs, ids, .. } = &mut self.recording.lock().blocks;
            pool.created += 1;
            slabs.add(ids, &buffer, size, stride);
        }
    }

    fn create_tensor_buffer(&self, size: u64) -> Result<wgpu::Buffer> {
        match self.create_buffer(size, FOR_KERNELS | FOR_DRAWING) {
            // The driver may refuse the largest size once wgpu has padded it.
            Err(Error::OutOfMemory { .. })
                if size + DRAWING_PADDING > self.limits.max_buffer_size =>
            {
                self.create_buffer(size, FOR_KERNELS)
            }
            created => created,
        }
    }

    /// An allocation of new memory, which takes `size` bytes.
    pub(super) fn adopt_memory(
        self: &Arc<Self>,
        memory: Memory,
        size: u64,
        bytes: u64,
        padded_bytes: u64,
    ) -> Allocation {
        let blocks = &mut self.recording.lock().blocks;
        blocks.pool.note_created(size);
        let block = Block::new(blocks.ids.next(), memory, size);
        self.hold(blocks, block, bytes, padded_bytes)
    }

    fn hold(
        self: &Arc<Self>,
        blocks: &mut Blocks,
        block: Block,
        bytes: u64,
        padded_bytes: u64,
    ) -> Allocation {
        let allocation = Allocation {
            gpu: Arc::clone(self),
            key: blocks.ids.next(),
            bytes,
            padded_bytes,
            began_busy: false.into(),
            is_texture: block.buffer().is_none(),
            is_shared_texture: false.into(),
            is_alarm: false,
            slab: block.slab.unwrap_or(0).into(),
            shared: OnceLock::new(),
            needs_zeros_in_order: false.into(),
        };
        blocks.held.insert(allocation.key, block);
        allocation
    }

    /// Has two equally long allocations trade blocks, unless one is in a slab or is shared.
    pub fn exchange(&self, a: &Allocation, b: &Allocation) -> Result<bool> {
        self.timeline.check()?;
        let blocks = &mut self.recording.lock().blocks;
        let can_move = [a, b].iter().all(|it| it.slab().is_none() && it.shared.get().is_none());
        if can_move {
            trade(blocks, a, b);
        }
        Ok(can_move)
    }

    /// Before an upload to all of a small tensor that holds nothing yet, gives it a block that the
    /// open batch does not use, so that the upload can join that batch.
    pub fn leave_busy_block(self: &Arc<Self>, allocation: &Allocation) -> Result<()> {
        let is_busy = || {
            let Recording { batch, blocks, .. } = &*self.recording.lock();
            blocks[allocation].needs_zeros && blocks[allocation].bound_in == batch.id
        };
        if allocation.began_busy.swap(false, Relaxed) && is_busy() {
            let (bytes, padded_bytes) = (allocation.bytes, allocation.padded_bytes);
            let other = self.allocate_padded(bytes, padded_bytes, Purpose::Transfer, false)?;
            let blocks = &mut self.recording.lock().blocks;
            // Neither holds anything, so no other thread can tell them apart.
            if blocks[allocation].needs_zeros
                && allocation.slab().is_none()
                && allocation.shared.get().is_none()
            {
                trade(blocks, allocation, &other);
            }
        }
        Ok(())
    }

    /// Moves a tensor that is in a slab to a buffer of its own.
    pub fn leave_slab(self: &Arc<Self>, allocation: &Allocation) -> Result<()> {
        if allocation.slab().is_some() {
            let own = self.allocate_padded(
                allocation.bytes,
                allocation.padded_bytes,
                Purpose::Tensor,
                false,
            )?;
            self.copy(allocation.whole(), own.whole())?;
            let mut recording = self.recording.lock();
            // Another thread may have moved it meanwhile.
            if allocation.slab.swap(0, Relaxed) != 0 {
                trade(&mut recording.blocks, allocation, &own);
            }
        }
        Ok(())
    }
}

fn trade(blocks: &mut Blocks, a: &Allocation, b: &Allocation) {
    if let [Some(a), Some(b)] = blocks.held.get_disjoint_mut([&a.key, &b.key]) {
        std::mem::swap(a, b);
    }
}
