//! Typed, shaped data on a device.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::gpu::{Allocation, BatchId};
use crate::lang::{Element, ScalarType};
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

/// A tensor without its Rust type, as a launch sees it.
pub(crate) struct Storage {
    pub allocation: Allocation,
    pub device: Device,
    pub element: ScalarType,
    pub len: usize,
    /// The failure of a command that should have written it.
    pub poison: Mutex<Option<Arc<Error>>>,
}

impl Storage {
    /// Refuses to let stale data be read, by the host or as the argument `name`.
    pub fn check_valid(&self, name: Option<&str>) -> Result<()> {
        match self.poison.lock().clone() {
            Some(cause) => Err(Error::Poisoned { name: name.map(str::to_owned), cause }),
            None => Ok(()),
        }
    }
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

impl<T: Element> Tensor<T> {
    pub(crate) fn zeros(device: &Device, shape: Shape) -> Result<Self> {
        let count = shape.element_count();
        let (bytes, limit) =
            (count.saturating_mul(size_of::<T>() as u128), device.info().max_tensor_bytes);
        if bytes > u128::from(limit) {
            return Err(Error::TensorTooLarge { shape, bytes, limit });
        }
        let storage = Storage {
            allocation: device.backend().allocate(bytes as u64)?,
            device: device.clone(),
            element: T::TYPE,
            len: count as usize,
            poison: Mutex::new(None),
        };
        Ok(Self { storage, shape, element: PhantomData })
    }

    /// Waits for the work recorded so far, and copies the elements to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read().wait()
    }

    /// Starts copying the elements, as they are at this point of the program, to the host.
    /// Wait for the ticket or await it. The tensor may be changed or dropped meanwhile.
    pub fn read(&self) -> Ticket<Vec<T>> {
        let backend = self.device().backend();
        let read =
            self.storage.check_valid(None).and_then(|()| backend.read(&self.storage.allocation));
        Ticket::of_read(self.device(), read)
    }

    /// Replaces every element, after the work recorded so far has used the old ones.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        self.check_len(values)?;
        self.upload(values).map(drop)
    }

    pub(crate) fn check_len(&self, values: &[T]) -> Result<()> {
        if values.len() != self.len() {
            return Err(Error::ShapeMismatch { shape: self.shape.clone(), len: values.len() });
        }
        Ok(())
    }

    pub(crate) fn upload(&mut self, values: &[T]) -> Result<BatchId> {
        let backend = self.device().backend();
        let batch = backend.upload(&self.storage.allocation, bytemuck::cast_slice(values))?;
        *self.storage.poison.get_mut() = None;
        Ok(batch)
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor<{}>{}", self.storage.element, self.shape)
    }
}
