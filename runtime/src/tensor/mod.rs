//! Typed, shaped data on a device.
//!
//! - `create`: making one.
//! - `view`, `reshape`: other tensors of the same memory.
//! - `decode`: its bytes as the host's values.
//! - `display`, `words`: those values as text.
//! - `mapped`: those values, lent with no copy.
//! - `texture`, `sampler`: images, and how existing WGSL reads them.

mod create;
mod decode;
mod display;
mod mapped;
mod reshape;
mod sampler;
mod texture;
mod view;
mod words;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) use decode::Source;
pub use mapped::Mapped;
pub use sampler::Sampler;
pub use texture::{ForeignTexture, Texture};
use wgweave_dsl::__private::{check_encodable, encode_into, has_pointer_sized, plain_bytes};

use crate::backend::HostBytes;
use crate::command::chunks::{chunk_len, in_parallel};
use crate::command::{Lease, Region, Step, capture, observe};
use crate::lang::KernelValue;
use crate::{Device, Error, Result, Shape, Ticket};

const READ_ASYNC: &str = "`tensor.read().await`";

/// Elements on a [`Device`], in row-major order. A kernel sees them as one slice.
///
/// A tensor is borrowed only during a call, and may be dropped while work that uses it is pending.
/// Its memory goes back to the device's pool once no view or sequence uses it. To give it a second
/// owner, [`share`](Self::share) it.
pub struct Tensor<T> {
    pub(crate) region: Region,
    shape: Shape,
    /// Keeps a recording from giving its memory to another tensor.
    pub(crate) lease: Option<Arc<Lease>>,
    element: PhantomData<T>,
}

impl<T> Tensor<T> {
    pub(crate) fn of_region(region: Region, shape: Shape) -> Self {
        Self { region, shape, lease: None, element: PhantomData }
    }

    /// Another tensor of some of its memory.
    fn alias(&self, region: Region, shape: Shape) -> Self {
        Self { lease: self.lease.clone(), ..Self::of_region(region, shape) }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.region.len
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
        self.region.device()
    }

    fn check_len(&self, len: usize) -> Result<()> {
        self.shape.check_holds(len)
    }
}

impl Shape {
    pub(crate) fn check_holds(&self, len: usize) -> Result<()> {
        match self.element_count() == len as u128 {
            true => Ok(()),
            false => Err(Error::ShapeMismatch { shape: self.clone(), len }),
        }
    }
}

impl<T: KernelValue> Tensor<T> {
    /// The number of elements, if the device can hold a tensor of this shape.
    pub(crate) fn len_of(device: &Device, shape: &Shape) -> Result<usize> {
        let (count, ty) = (shape.element_count(), T::kernel_type());
        let (stride, limit) = (ty.stride() as u128, device.info().max_tensor_bytes(&ty));
        let bytes = count.saturating_mul(stride);
        if bytes.max(stride) > u128::from(limit) {
            return Err(Error::too_large(shape.clone(), bytes, limit));
        }
        Ok(count as usize)
    }

    pub(crate) fn zeros(device: &Device, shape: Shape) -> Result<Self> {
        let region = Region::zeros(device, T::kernel_type(), Self::len_of(device, &shape)?)?;
        capture::created(&region);
        observe::created(&region)?;
        Ok(Self::of_region(region, shape))
    }

    fn uninit(device: &Device, shape: Shape, step: fn(Region) -> Step) -> Result<Self> {
        let len = Self::len_of(device, &shape)?;
        let (region, lease) = capture::leased(device, T::kernel_type(), len, step)?;
        region.storage.allocation.forget_writes();
        observe::created(&region)?;
        Ok(Self { lease: lease.map(Arc::new), ..Self::of_region(region, shape) })
    }

    /// Waits for the work recorded so far, and copies the elements to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        capture::forbid(self.device(), "read a tensor")?;
        self.device().check_can_block("`to_vec`", READ_ASYNC)?;
        Source::Device(&self.region).to_vec(self.len())
    }

    /// Waits for the work recorded so far, and gives the element of a tensor that has just one.
    pub fn item(&self) -> Result<T> {
        if self.len() != 1 {
            return Err(Error::NotOneElement { shape: self.shape.clone() });
        }
        self.device().check_can_block("`item`", READ_ASYNC)?;
        Ok(self.to_vec()?[0])
    }

    /// As [`to_vec`](Self::to_vec), into a slice of as many elements.
    /// For large tensors this is the fastest way.
    pub fn read_into(&self, values: &mut [T]) -> Result<()> {
        capture::forbid(self.device(), "read a tensor")?;
        self.device().check_can_block("reading into a slice", READ_ASYNC)?;
        self.check_len(values.len())?;
        Source::Device(&self.region).read_into(values)
    }

    /// Starts copying the elements, as they are at this point of the program, to the host.
    /// Wait for the ticket or await it. The tensor may be changed or dropped meanwhile.
    pub fn read(&self) -> Ticket<Vec<T>> {
        let len = self.len();
        Ticket::of_read(&self.region, move |bytes| Source::Staging(bytes).to_vec(len))
    }

    /// Replaces every element, after the work recorded so far has used the old ones.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        self.with_bytes(values, |bytes| self.region.write(bytes))
    }

    /// Replaces every element with those of a tensor of the same length, on any device.
    ///
    /// Within a device this is recorded, as a launch is, and the two may be overlapping views.
    /// From another device the elements pass through the host, and it waits for that device.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        self.check_len(source.len())?;
        self.region.copy(&source.region)
    }

    /// Exchanges its elements with those of a tensor of the same length and device.
    ///
    /// Unlike `std::mem::swap`, this is a command, so a [sequence](Device::record) repeats it. Two
    /// whole tensors trade their memory, and their views follow them. Elements are copied only for
    /// a part of a tensor, for one that [shares its buffer](Self::as_wgpu), and for a small one
    /// among thousands.
    pub fn swap_with(&mut self, other: &mut Self) -> Result<()> {
        self.check_len(other.len())?;
        let (a, b) = (&self.region, &other.region);
        if a.device() != b.device() {
            return Err(Error::SwapBetweenDevices);
        }
        a.swap(b)
    }

    /// A copy with memory of its own, on this or another device.
    pub fn copy_to(&self, device: &Device) -> Result<Self> {
        let mut copy = Self::zeros(device, self.shape.clone())?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// Lends the bytes of `values`, if they fit this tensor.
    pub(crate) fn with_bytes<R>(
        &self,
        values: &[T],
        act: impl FnOnce(HostBytes<'_>) -> Result<R>,
    ) -> Result<R> {
        self.check_len(values.len())?;
        if let Some(bytes) = plain_bytes(values) {
            return act(HostBytes::Plain(bytes));
        }
        let stride = T::PLACED.stride();
        if has_pointer_sized::<T>() {
            let check = |chunk| check_encodable(chunk).map_err(Error::too_wide);
            in_parallel(values.chunks(chunk_len(stride, values.len())), Ok, check)?;
        }
        let encode = &|first: usize, bytes: &mut [u8]| encode_into(&values[first..], bytes);
        act(HostBytes::Encoded { encode, stride, start: 0, len: values.len() * stride })
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.region, self.shape)
    }
}
