//! Uploads a stored tensor, a piece at a time.

use std::ops::RangeBounds;

use wgweave_dsl::__private::ir::ScalarType;

use super::dtype::{Widening, same_bytes};
use super::{Entry, PIECE_BYTES, TensorFile};
use crate::backend::HostBytes;
use crate::error::{advice, nearest};
use crate::lang::KernelValue;
use crate::{Device, Error, Result, Shape, Tensor};

impl TensorFile {
    /// Uploads a tensor. `T` is the type that is stored, or one that holds all its values:
    ///
    /// | stored | loads as |
    /// |---|---|
    /// | `f16`, `bf16` | `f32` |
    /// | `f8_e8m0` | `f32`, `bf16` |
    /// | any other float of 8, 6 or 4 bits | `f32`, `f16`, `bf16` |
    /// | `bool` | `bool`, `u8`, `u32`, `i32` |
    /// | `u8`, `u16` | `u32`, `i32` |
    /// | `i8`, `i16` | `i32` |
    /// | `c64` | `Vec2` |
    pub fn load<T: KernelValue>(&self, device: &Device, name: &str) -> Result<Tensor<T>> {
        let entry = self.entry(name)?;
        self.upload(device, name, entry, 0, entry.shape.as_slice().into())
    }

    /// As [`load`](Self::load), for a range along the first axis. Only that part is read.
    pub fn load_rows<T: KernelValue>(
        &self,
        device: &Device,
        name: &str,
        rows: impl RangeBounds<usize>,
    ) -> Result<Tensor<T>> {
        let entry = self.entry(name)?;
        let (elements, shape) = Shape::from(entry.shape.as_slice()).rows(rows)?;
        self.upload(device, name, entry, elements.start, shape)
    }

    fn entry(&self, name: &str) -> Result<&Entry> {
        self.entries.get(name).ok_or_else(|| {
            let known: Vec<_> = self.entries.keys().cloned().collect();
            let advice = advice("it has", nearest(name, &known).as_deref(), &known);
            self.fault(name, format!("is not there; {advice}"))
        })
    }

    /// A tensor of the entry's elements from `first` on.
    fn upload<T: KernelValue>(
        &self,
        device: &Device,
        name: &str,
        entry: &Entry,
        first: usize,
        shape: Shape,
    ) -> Result<Tensor<T>> {
        let widening = self.widening::<T>(name, entry)?;
        let loaded = device.zeros::<T>(shape).map_err(|mut error| {
            if let Error::TensorTooLarge { remedy, .. } = &mut error {
                *remedy = "load a range of its rows at a time, with `TensorFile::load_rows`";
            }
            error
        })?;
        let (bits, stride, buffer) = (entry.dtype.bitsize(), T::PLACED.stride(), &mut Vec::new());
        let most = 8 * PIECE_BYTES / bits;
        for start in (0..loaded.len()).step_by(most) {
            let (len, bit) = (most.min(loaded.len() - start), (first + start) * bits);
            let stored = entry.read(bit / 8, (bit % 8 + len * bits).div_ceil(8), buffer)?;
            let target = loaded.region.part(start..start + len)?;
            let Some((widening, to)) = &widening else {
                target.write(HostBytes::Plain(stored))?;
                continue;
            };
            let encode = &|at: usize, out: &mut [u8]| {
                widening.convert(stored, bit % 8 + at * bits, *to, out)
            };
            target.write(HostBytes::Encoded { encode, stride, start: 0, len: len * stride })?;
        }
        Ok(loaded)
    }

    /// `None` if the stored bytes are those of `T`.
    fn widening<T: KernelValue>(
        &self,
        name: &str,
        entry: &Entry,
    ) -> Result<Option<(Widening, ScalarType)>> {
        let (wanted, same, widening) =
            (T::kernel_type(), same_bytes(entry.dtype), Widening::of(entry.dtype));
        let wider = widening.as_ref().map_or(&[][..], |it| it.targets);
        if same.as_ref() == Some(&wanted) {
            return Ok(None);
        }
        if let Some(&to) = wider.iter().find(|&&scalar| wanted == scalar.into()) {
            return Ok(widening.zip(Some(to)));
        }
        let choices =
            same.iter().map(ToString::to_string).chain(wider.iter().map(ToString::to_string));
        let (stored, choices) = (entry.dtype.to_string().to_lowercase(), Vec::from_iter(choices));
        let remedy = match &choices[..] {
            [only] if *only == stored => {
                "load it as the type that it holds, or convert the file".to_owned()
            }
            _ => format!("load it as `{}`, and convert that on the device", choices.join("` or `")),
        };
        Err(self.fault(name, format!("holds `{stored}`, and was loaded as `{wanted}`; {remedy}")))
    }
}
