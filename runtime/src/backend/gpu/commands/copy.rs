//! Copies within a device, and clears that must keep their place. They are kernels: wgpu's own copy
//! would end the pass, which costs more than ten launches, and it moves only whole words. They have
//! no loops, and so need no loop alarm.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use crate::backend::gpu::{BatchId, BufferUse, Dispatched, Gpu, Purpose, Span};
use crate::lang::{KernelValue, UVec2, UVec4, global_id};
use crate::{Result, kernel};

const WORKGROUP: u32 = 256;

#[kernel(workgroup_size = WORKGROUP)]
fn copy<T: KernelValue>(source: &[T], target: &mut [T], from: u32, to: u32, count: u32) {
    let i = global_id().x;
    if i < count {
        target[(to + i) as usize] = source[(from + i) as usize];
    }
}

/// Each invocation has one word of `target`. A span starts at a word, `x`, and a byte of it, `y`.
#[kernel(workgroup_size = WORKGROUP)]
fn copy_bytes(source: &[u32], target: &mut [u32], from: UVec2, to: UVec2, last: UVec2) {
    let i = global_id().x;
    if i <= last.x - to.x {
        let mut word = target[(to.x + i) as usize];
        #[unroll]
        for byte in 0..4 {
            if (i > 0 || byte >= to.y) && (to.x + i < last.x || byte <= last.y) {
                let ahead = 4 + byte + from.y - to.y;
                let read = source[(from.x + i + ahead / 4 - 1) as usize] >> (ahead % 4 * 8);
                word = word & !(0xff << (8 * byte)) | (read & 0xff) << (8 * byte);
            }
        }
        target[(to.x + i) as usize] = word;
    }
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
            self.launch_in_place(&kernel, groups, &[], &[all], bytes.into())?;
        }
        Ok(())
    }

    /// The spans are equally long, and may overlap.
    pub fn copy(self: &Arc<Self>, from: Span<'_>, to: Span<'_>) -> Result<BatchId> {
        if from.bytes == 0 {
            return self.timeline.check().map(|()| 0);
        }
        if from.shares_allocation(to) {
            let between = self.allocate(from.bytes, 4, Purpose::Tensor)?;
            self.copy(from, between.whole())?;
            return self.copy(between.whole(), to);
        }
        let in_units = |unit| [from.offset, to.offset, from.bytes].map(|bytes| bytes / unit);
        let (kernel, unit, values): (_, u64, SmallVec<[_; 6]>) =
            match (from.offset | to.offset | from.bytes).trailing_zeros() {
                4.. => (copy::<UVec4>::kernel(), 16, in_units(16)[..].into()),
                2.. => (copy::<u32>::kernel(), 4, in_units(4)[..].into()),
                _ => {
                    let ends = [from.offset, to.offset, to.end() - 1].map(|at| [at / 4, at % 4]);
                    (copy_bytes::kernel(), 4, ends.as_flattened().into())
                }
            };
        let words: SmallVec<[_; 6]> = values.into_iter().map(|value| value as u32).collect();
        let threads = to.words().1 / unit;
        let buffers = [
            BufferUse::reading(from.allocation.whole()),
            BufferUse { span: to.allocation.whole(), writable: true, overwritten: to.is_whole() },
        ];
        let groups = Dispatched::Known([threads.div_ceil(WORKGROUP.into()) as u32, 1, 1]);
        self.launch_in_place(&kernel, groups, &words, &buffers, (2 * to.bytes).into())
    }
}
