//! Copies to, from and within the CPU device.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use wgweave_cpu::__private::on_threads;

use super::memory::Contents;
use super::{Cpu, Snapshot, Span};
use crate::backend::{Activity, BatchId, HostBytes};
use crate::{ActivityKind, Result};

/// About as long to copy as a thread takes to wake.
const PART_BYTES: usize = 512 << 10;

/// Spreads work on `bytes` over the cores. Each part comes with its offset.
pub(super) fn in_parts(bytes: &mut [u8], work: impl Fn(usize, &mut [u8]) + Sync) {
    let (threads, parts) =
        (bytes.len() / PART_BYTES, Mutex::new(bytes.chunks_mut(PART_BYTES).enumerate()));
    let next = || parts.lock().next();
    on_threads(threads, &|_| {
        std::iter::from_fn(next).for_each(|(k, part)| work(k * PART_BYTES, part))
    });
}

impl Span<'_> {
    pub(super) fn range(self) -> Range<usize> {
        self.offset as usize..self.end() as usize
    }
}

fn put(target: &mut Contents, range: Range<usize>, bytes: HostBytes<'_>) {
    let (all, written) = target.split();
    in_parts(&mut all[range.clone()], |offset, part| {
        bytes
            .part(offset, part.len())
            .for_each_piece(|at, piece| part[at..][..piece.len()].copy_from_slice(piece))
    });
    written.inspect(|written| written.set(range, true));
}

impl Cpu {
    pub fn upload(&self, target: Span<'_>, bytes: HostBytes<'_>) -> Result<BatchId> {
        let upload =
            || put(&mut target.allocation.exclusive(target.is_whole()), target.range(), bytes);
        self.timed(|| Activity::transfer(ActivityKind::Upload, 1, target.bytes), upload);
        Ok(0)
    }

    pub fn peek<T>(&self, source: Span<'_>, look: impl FnOnce(&[u8]) -> T) -> T {
        let look = || look(&source.allocation.shared().bytes()[source.range()]);
        self.timed(|| Activity::transfer(ActivityKind::Download, 1, source.bytes), look)
    }

    /// A copy, which later commands leave alone.
    pub fn read(self: &Arc<Self>, source: Span<'_>) -> Result<Arc<Snapshot>> {
        let copy = self.allocate(source.bytes)?;
        self.peek(source, |bytes| {
            put(&mut copy.exclusive(true), 0..bytes.len(), HostBytes::Plain(bytes))
        });
        Ok(Snapshot::of(copy).into())
    }

    pub fn copy(&self, from: Span<'_>, to: Span<'_>) -> Result<BatchId> {
        let name = || Activity::kernel(&"copy".into(), 1, (2 * to.bytes).into());
        self.timed(name, || {
            if from.shares_allocation(to) {
                let mut both = to.allocation.exclusive(false);
                let unwritten = unwritten(&both, from);
                both.split().0.copy_within(from.range(), to.offset as usize);
                return note_copied(&both, to, &unwritten);
            }
            // Every command locks in the order of addresses, so that no two wait for each other.
            let early = (std::ptr::from_ref(from.allocation) < to.allocation)
                .then(|| from.allocation.shared());
            let mut target = to.allocation.exclusive(to.is_whole());
            let source = early.unwrap_or_else(|| from.allocation.shared());
            put(&mut target, to.range(), HostBytes::Plain(&source.bytes()[from.range()]));
            note_copied(&target, to, &unwritten(&source, from));
        });
        Ok(0)
    }
}

/// The offsets in a span of the bytes that are uninitialised.
fn unwritten(contents: &Contents, span: Span<'_>) -> Vec<usize> {
    let Some(written) = &contents.written else { return Vec::new() };
    (0..span.bytes as usize)
        .filter(|at| !written.has(span.offset as usize + at..span.offset as usize + at + 1))
        .collect()
}

/// In a tensor that began uninitialised, a copy of nothing is still nothing.
fn note_copied(contents: &Contents, span: Span<'_>, unwritten: &[usize]) {
    if let Some(written) = &contents.written {
        written.set(span.range(), true);
        unwritten
            .iter()
            .map(|at| span.offset as usize + at)
            .for_each(|at| written.set(at..at + 1, false));
    }
}
