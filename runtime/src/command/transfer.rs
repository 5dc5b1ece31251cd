//! Moves a region's bytes: from the host, to it, and to another region on any device.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::Region;
use super::chunks::{chunk_len, in_parallel};
use crate::Result;
use crate::backend::{BatchId, HostBytes, Readback};
use crate::reports::Suspects;

impl Region {
    pub fn chunk_bytes(&self) -> usize {
        chunk_len(self.element.stride(), self.len) * self.element.stride()
    }

    fn is_one_chunk(&self) -> bool {
        self.is_texture()
            || self.device().is_cpu()
            || self.len <= chunk_len(self.element.stride(), self.len)
    }

    /// The bytes are copied before this returns.
    pub fn upload(&self, bytes: HostBytes<'_>) -> Result<BatchId> {
        if self.is_one_chunk() {
            let batch = self.backend().upload(self.span(), bytes)?;
            self.written_by(&Suspects::default());
            return Ok(batch);
        }
        let _span = tracing::debug_span!("upload", bytes = bytes.len()).entered();
        let size = self.chunk_bytes();
        let chunk = |offset: usize| bytes.part(offset, size.min(bytes.len() - offset));
        self.fill(|put| in_parallel((0..bytes.len()).step_by(size), |at| put(at, chunk(at)), Ok))
    }

    /// Has `source` put every chunk, each at its offset. A failure halfway poisons the storage.
    fn fill(
        &self,
        source: impl FnOnce(&(dyn Fn(usize, HostBytes<'_>) -> Result<()> + Sync)) -> Result<()>,
    ) -> Result<BatchId> {
        let (backend, has_changed) = (self.backend(), AtomicBool::new(false));
        let filled = source(&|offset, bytes| {
            let batch = backend.upload(self.span().part(offset, bytes.len()), bytes)?;
            has_changed.store(true, Relaxed);
            backend.submit_with_backpressure(batch)
        });
        match &filled {
            Ok(()) => self.written_by(&Suspects::default()),
            Err(error) if has_changed.into_inner() => self.storage.poison(error),
            Err(_) => {}
        }
        filled.map(|()| backend.newest_batch())
    }

    /// Records a copy of all of it to one staging buffer, and adds its suspects.
    pub fn read(&self, suspects: &mut Suspects) -> Result<Readback> {
        self.storage.check_valid(None, suspects)?;
        self.backend().read(self.span())
    }

    /// Waits for its bytes, and lends them all at once. The CPU's are not copied.
    pub fn peek<T>(&self, look: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let mut suspects = Suspects::default();
        self.storage.check_valid(None, &mut suspects)?;
        self.device().settle_reports();
        suspects.check()?;
        self.backend().peek(self.span(), look)?
    }

    /// Waits for its bytes, and hands each chunk of them to `take`, with one of `targets`.
    pub fn download<Target>(
        &self,
        targets: impl ExactSizeIterator<Item = Target> + Send,
        take: impl Fn(Target, &[u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (backend, size, mut suspects) =
            (self.backend(), self.chunk_bytes(), Suspects::default());
        let _span = tracing::debug_span!("download", bytes = self.bytes()).entered();
        self.storage.check_valid(None, &mut suspects)?;
        if self.len == 0 {
            backend.synchronize()?;
            self.device().settle_reports();
            suspects.check()?;
        }
        let start = |(k, target): (usize, Target)| {
            let bytes = size.min(self.bytes() as usize - k * size);
            let readback = backend.read(self.span().part(k * size, bytes))?;
            backend.submit_through(readback.batch());
            Ok((readback, target))
        };
        in_parallel(targets.enumerate(), start, |(readback, target): (Readback, Target)| {
            backend.wait(readback.batch())?;
            // Every suspect was recorded before this read, and so has run.
            self.device().settle_reports();
            suspects.check()?;
            readback.with_bytes(|bytes| take(target, bytes))?
        })
    }

    /// `source` is as long. From another device the bytes pass through the host, and this waits.
    pub fn copy_from(&self, source: &Region, suspects: &mut Suspects) -> Result<BatchId> {
        if source.device() != self.device() {
            let offsets = (0..self.bytes() as usize).step_by(self.chunk_bytes().max(1));
            return self.fill(|put| {
                source.download(offsets, |at, bytes| put(at, HostBytes::Plain(bytes)))
            });
        }
        let mut own = Suspects::default();
        source.storage.check_valid(None, &mut own)?;
        let batch = self.backend().copy(source.span(), self.span())?;
        self.written_by(&own);
        suspects.inherit(&mut own);
        Ok(batch)
    }

    /// `other` is as long, and on the same device. Whole tensors trade their memory.
    pub fn swap_with(&self, other: &Region, suspects: &mut Suspects) -> Result<BatchId> {
        let are_whole = self.span().is_whole() && other.span().is_whole();
        if are_whole
            && (self.address() == other.address() || self.storage.exchange(&other.storage)?)
        {
            return Ok(0);
        }
        other.storage.check_valid(None, &mut Suspects::default())?;
        let own = self.snapshot(suspects)?;
        self.copy_from(other, suspects)?;
        other.copy_from(&own, suspects).inspect_err(|error| other.storage.poison(error))
    }

    /// A copy on the same device, which later commands leave alone.
    pub fn snapshot(&self, suspects: &mut Suspects) -> Result<Region> {
        let copy = Region::zeros(self.device(), self.element.clone(), self.len)?;
        copy.copy_from(self, suspects).map(|_| copy)
    }
}
