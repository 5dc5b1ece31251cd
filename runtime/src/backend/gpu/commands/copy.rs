//! Copies within a device, and clears that must keep their place. They are kernels: wgpu's own copy
//! would end the pass, which costs more than ten launches, and it moves only whole words. They have
//! no loops, and so need no loop alarm.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::{SmallVec, smallvec};
use wgweave_dsl::__private::Placement;

use crate::backend::gpu::{BatchId, BufferUse, Dispatched, Gpu, Span};
use crate::lang::{KernelValue, UVec4, global_id};
use crate::{Kernel, Result, function, kernel};

const WORKGROUP: u32 = 256;

#[kernel(workgroup_size = WORKGROUP)]
fn copy<T: KernelValue>(source: &[T], target: &mut [T], from: u32, to: u32, count: u32) {
    let i = global_id().x;
    if i < count {
        target[(to + i) as usize] = source[(from + i) as usize];
    }
}

/// Counts in halves of words. Each invocation has one word of `target`.
#[kernel(workgroup_size = WORKGROUP)]
fn copy_halves(source: &[u32], target: &mut [u32], from: u32, to: u32, count: u32) {
    let word = to / 2 + global_id().x;
    if word <= (to + count - 1) / 2 {
        let (old, position) = (target[word as usize], (2 * word).wrapping_sub(to));
        let low = if position < count { half_at(source, from + position) } else { old & 0xffff };
        let position = position.wrapping_add(1);
        let high = if position < count { half_at(source, from + position) } else { old >> 16 };
        target[word as usize] = (high << 16) | low;
    }
}

#[function]
fn half_at(words: &[u32], at: u32) -> u32 {
    (words[at as usize / 2] >> (at % 2 * 16)) & 0xffff
}

#[kernel(workgroup_size = WORKGROUP)]
fn clear(words: &mut [u32]) {
    let i = global_id().x as usize;
    if i < words.len() {
        words[i] = 0;
    }
}

impl Gpu {
    /// Writes the zeros that a use needs with a kernel, if wgpu's own clear would end the batch.
    pub fn clear_in_order(&self, used: &BufferUse<'_>) -> Result<()> {
        let allocation = used.span.allocation;
        let is_owed = allocation.needs_zeros_in_order.load(Relaxed)
            && allocation.needs_zeros_in_order.swap(false, Relaxed)
            && used.needs_clear(&self.recording.lock().blocks[allocation]);
        if is_owed {
            let (kernel, bytes) = (clear::kernel(), allocation.padded_bytes());
            let groups = Dispatched::Known([(bytes / 4).div_ceil(WORKGROUP.into()) as u32, 1, 1]);
            let all = BufferUse { span: allocation.whole(), writable: true, overwritten: true };
            self.launch_in_place(&kernel, groups, &[], &[all], bytes)?;
        }
        Ok(())
    }

    /// The spans are equally long, and may overlap.
    pub fn copy(self: &Arc<Self>, from: Span<'_>, to: Span<'_>) -> Result<BatchId> {
        if from.bytes == 0 {
            return self.timeline.check().map(|()| 0);
        }
        if from.shares_allocation(to) {
            let between = self.allocate(from.bytes, 4)?;
            self.copy(from, between.whole())?;
            return self.copy(between.whole(), to);
        }
        let (kernel, unit) = match (from.offset | to.offset | from.bytes).trailing_zeros() {
            4.. => (copy::<UVec4>::kernel(), 16),
            2.. => (copy::<u32>::kernel(), 4),
            _ => (copy_halves::kernel(), 2),
        };
        let values = [from.offset, to.offset, from.bytes].map(|bytes| (bytes / unit) as u32);
        let threads = to.words().1 / unit.max(4);
        let buffers = [
            BufferUse::reading(from.allocation.whole()),
            BufferUse { span: to.allocation.whole(), writable: true, overwritten: to.is_whole() },
        ];
        let groups = Dispatched::Known([threads.div_ceil(WORKGROUP.into()) as u32, 1, 1]);
        self.launch_in_place(&kernel, groups, &words_of(&kernel, values)?, &buffers, 2 * to.bytes)
    }
}

fn words_of(kernel: &Kernel, values: [u32; 3]) -> Result<SmallVec<[u32; 4]>> {
    let mut all = smallvec![0; kernel.layout()?.words];
    let places = kernel.bindings().iter().filter_map(|binding| match binding.placement() {
        Placement::Parameter { words, .. } => words.first(),
        _ => None,
    });
    places.zip(values).for_each(|(&place, value)| all[place] = value);
    Ok(all)
}
