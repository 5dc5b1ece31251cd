//! Makes host values of the bytes that are read, a chunk at a time.

use std::mem::MaybeUninit;

use wgweave_dsl::__private::{decode_into, from_plain_bytes};

use crate::command::Region;
use crate::command::chunks::{chunk_len, in_parallel};
use crate::lang::KernelValue;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// Yet to be copied from the device.
    Device(&'a Region),
    Staging(&'a [u8]),
}

impl Source<'_> {
    /// It has as many elements as `out`.
    pub fn read_into<T: KernelValue>(self, out: &mut [T]) -> Result<()> {
        self.fill(out, |out, values| out.copy_from_slice(values))
    }

    /// The threads that fill the vector are the first to touch it, which spreads its page faults.
    pub fn to_vec<T: KernelValue>(self, len: usize) -> Result<Vec<T>> {
        let mut values = Vec::new();
        let bytes = len as u64 * size_of::<T>() as u64;
        values.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes })?;
        self.fill(
            &mut values.spare_capacity_mut()[..len],
            |out: &mut [MaybeUninit<T>], values| {
                out.write_copy_of_slice(values);
            },
        )?;
        // SAFETY: `fill` succeeds only once each of these `len` slots has been through the closure,
        // and `write_copy_of_slice` sets all that it is given or panics.
        unsafe { values.set_len(len) };
        Ok(values)
    }

    fn fill<T: KernelValue, Slot: Send>(
        self,
        out: &mut [Slot],
        put: impl Fn(&mut [Slot], &[T]) + Copy + Sync,
    ) -> Result<()> {
        if let Self::Device(region) = self
            && region.device().is_cpu()
        {
            return region.peek(|bytes| Source::Staging(bytes).fill(out, put));
        }
        let stride = T::PLACED.stride();
        let len = chunk_len(stride, out.len());
        let targets = out.chunks_mut(len).enumerate();
        let take = |(k, out): (usize, &mut [Slot]), bytes: &[u8]| {
            if let Some(values) = from_plain_bytes(bytes) {
                put(out, values);
                return Ok(());
            }
            let put = |slot: &mut Slot, value| put(std::slice::from_mut(slot), &[value]);
            decode_into(bytes, out, put).map_err(|index| {
                let (index, element) = (k * len + index, T::kernel_type().to_string());
                Error::InvalidElement { index, element }
            })
        };
        match self {
            Self::Device(region) => region.download(targets, take),
            Self::Staging(bytes) => in_parallel(targets, Ok, |(k, out): (usize, &mut [Slot])| {
                let bytes = &bytes[k * len * stride..][..out.len() * stride];
                take((k, out), bytes)
            }),
        }
    }
}
