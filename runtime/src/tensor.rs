//! Typed, shaped data on a device.

use std::fmt;
use std::marker::PhantomData;

use wgweave_dsl::__private::{decode, encode};

use crate::gpu::BatchId;
use crate::lang::KernelValue;
use crate::storage::Storage;
use crate::{Device, Error, Result, Shape, Ticket};

/// Elements on a [`Device`], in row-major order. A kernel sees them as one slice.
///
/// A tensor is borrowed only during a call, and may be dropped while work that uses it is pending.
/// Its memory then goes back to the device's pool.
pub struct Tensor<T> {
    pub(crate) storage: Storage,
    shape: Shape,
    element: PhantomData<T>,
}

impl<T> Tensor<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.storage.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sizes of its axes, outermost first.
    pub fn shape(&self) -> &[usize] {
        self.shape.sizes()
    }

    /// The device that it lives on.
    pub fn device(&self) -> &Device {
        &self.storage.device
    }
}

impl<T: KernelValue> Tensor<T> {
    pub(crate) fn zeros(device: &Device, shape: Shape) -> Result<Self> {
        let (count, element) = (shape.element_count(), T::kernel_type());
        let (stride, limit) = (element.stride() as u128, device.info().max_tensor_bytes);
        let bytes = count.saturating_mul(stride);
        if bytes.max(stride) > u128::from(limit) {
            return Err(Error::TensorTooLarge { shape, bytes, limit });
        }
        let allocation = device.backend().allocate(bytes as u64, stride as u64)?;
        let storage = Storage::new(device, allocation, element, count as usize);
        Ok(Self { storage, shape, element: PhantomData })
    }

    /// Waits for the work recorded so far, and copies the elements to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read().wait()
    }

    /// Starts copying the elements, as they are at this point of the program, to the host.
    /// Wait for the ticket or await it. The tensor may be changed or dropped meanwhile.
    pub fn read(&self) -> Ticket<Vec<T>> {
        self.storage.read(self.len(), |bytes, len| {
            let invalid =
                |index| Error::InvalidElement { index, element: T::kernel_type().to_string() };
            decode(bytes, len).map_err(invalid)
        })
    }

    /// Replaces every element, after the work recorded so far has used the old ones.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        let bytes = self.encode(values)?;
        self.upload(&bytes).map(drop)
    }

    /// The bytes of `values`, if they fit this tensor.
    pub(crate) fn encode<'v>(&self, values: &'v [T]) -> Result<std::borrow::Cow<'v, [u8]>> {
        if values.len() != self.len() {
            return Err(Error::ShapeMismatch { shape: self.shape.clone(), len: values.len() });
        }
        encode(values).map_err(Error::UsizeTooLarge)
    }

    pub(crate) fn upload(&mut self, bytes: &[u8]) -> Result<BatchId> {
        self.storage.upload(bytes)
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor<{}>{}", self.storage.element, self.shape)
    }
}
