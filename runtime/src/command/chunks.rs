//! Spreads a large transfer over threads. One core copies memory at a fraction of the bus's speed.

use parking_lot::Mutex;

use crate::{Result, platform};

/// On an H100, more threads gain little, and chunks that are smaller or larger lose.
const MAX_THREADS: usize = 8;
const CHUNK_BYTES: usize = 2 << 20;

/// From this size on, chunks twice as large still keep every thread busy, and need fewer batches.
const LARGE_BYTES: usize = 128 << 20;

/// The elements in a chunk, of `len` in all. They are an even number, so chunks are whole words.
pub(crate) fn chunk_len(stride: usize, len: usize) -> usize {
    let bytes = if stride * len < LARGE_BYTES { CHUNK_BYTES } else { 2 * CHUNK_BYTES };
    (bytes / stride.max(1) / 2).max(1) * 2
}

/// Starts and finishes each chunk, until one fails. A thread starts its next chunk before it
/// finishes the last, so that the GPU copies one while the host copies the other.
pub(crate) fn in_parallel<Chunk, Started>(
    chunks: impl ExactSizeIterator<Item = Chunk> + Send,
    start: impl Fn(Chunk) -> Result<Started> + Sync,
    finish: impl Fn(Started) -> Result<()> + Sync,
) -> Result<()> {
    let threads = chunks.len().div_ceil(2);
    let left = Mutex::new(Ok(chunks));
    let next = || left.lock().as_mut().ok().and_then(Iterator::next);
    let work = || {
        let mut started = next().map(&start).transpose()?;
        while let Some(earlier) = started {
            started = next().map(&start).transpose()?;
            finish(earlier)?;
        }
        Ok(())
    };
    platform::on_threads("wgweave copy", threads.min(MAX_THREADS), &|| {
        if let Err(error) = work() {
            *left.lock() = Err(error);
        }
    });
    left.into_inner().map(drop)
}
