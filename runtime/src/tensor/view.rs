//! Tensors that share another's memory, and the reads and writes of a part that they allow.

use std::ops::{Bound, Range, RangeBounds};

use super::{Shape, Tensor};
use crate::lang::KernelValue;
use crate::{Error, Result};

/// Wide, so that no bound overflows.
fn within(start: u128, end: u128, len: usize) -> Result<Range<usize>> {
    match start <= end && end <= len as u128 {
        true => Ok(start as usize..end as usize),
        false => Err(Error::OutOfRange { start, end, len }),
    }
}

impl Shape {
    /// The elements and the shape of a range along the first axis.
    pub(crate) fn rows(&self, range: impl RangeBounds<usize>) -> Result<(Range<usize>, Self)> {
        let (&rows, rest) = self.sizes().split_first().unwrap_or((&1, &[]));
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => rows as u128,
        };
        let (range, row) = (within(start, end, rows)?, self.element_count() as usize / rows.max(1));
        Ok((range.start * row..range.end * row, [&[range.len()], rest].concat().into()))
    }
}

impl<T> Tensor<T> {
    /// A range along the first axis, as a tensor of the same memory: a write to one shows in the
    /// other. A launch refuses two tensors that overlap, if it may write either.
    ///
    /// A kernel uses the view in place if it starts at a multiple of
    /// [`view_alignment`](crate::DeviceLimits::view_alignment) bytes, which 256 always is. If not,
    /// or if the kernel only reads it and writes another part, the launch works on a copy.
    ///
    /// ```
    /// # let device = wgweave::Device::auto()?;
    /// let grid = device.tensor_with_shape([3, 2], &[1, 2, 3, 4, 5, 6])?;
    /// grid.view(1..2)?.write(&[0, 0])?;
    /// assert_eq!(grid.view(1..)?.to_vec()?, [0, 0, 5, 6]);
    /// # Ok::<(), wgweave::Error>(())
    /// ```
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (elements, shape) = self.shape.rows(range)?;
        Ok(self.alias(self.region.part(elements)?, shape))
    }

    /// The same bytes as elements of another type, as a tensor of the same memory. It keeps its
    /// shape if the elements are as large, and otherwise has one axis.
    ///
    /// The bytes are those of each type's [layout](crate::lang::TypeLayout). This is how the
    /// bytes of a file or of `bytemuck::cast_slice` become structs, with no copy on the host.
    ///
    /// ```
    /// # let device = wgweave::Device::auto()?;
    /// let bytes = device.tensor(&[1u8, 0, 2, 1])?;
    /// assert_eq!(bytes.reinterpret::<u16>()?.to_vec()?, [1, 258]);
    /// # Ok::<(), wgweave::Error>(())
    /// ```
    pub fn reinterpret<U: KernelValue>(&self) -> Result<Tensor<U>> {
        let region = self.region.reinterpret(U::kernel_type())?;
        let shape = if region.len == self.len() { self.shape.clone() } else { region.len.into() };
        Tensor::<U>::len_of(self.device(), &shape)?;
        Ok(Tensor { lease: self.lease.clone(), ..Tensor::of_region(region, shape) })
    }

    pub(super) fn elements(&self, start: usize, len: usize) -> Result<Self> {
        let range = within(start as u128, start as u128 + len as u128, self.len())?;
        Ok(self.alias(self.region.part(range)?, len.into()))
    }
}

impl<T: KernelValue> Tensor<T> {
    /// Replaces the elements from `start` on, counted in row-major order, and leaves the others.
    pub fn write_at(&mut self, start: usize, values: &[T]) -> Result<()> {
        self.elements(start, values.len())?.write(values)
    }

    /// Fills `values` with the elements from `start` on, counted in row-major order.
    pub fn read_at(&self, start: usize, values: &mut [T]) -> Result<()> {
        self.elements(start, values.len())?.read_into(values)
    }
}
