//! An application's own wgpu device, and buffers that pass both ways.

use std::sync::Arc;

use crate::backend::gpu::{self, Gpu};
use crate::backend::{Allocation, Backend, ByteSize};
use crate::command::Region;
use crate::command::capture;
use crate::device::Storage;
use crate::lang::KernelValue;
use crate::reports::Suspects;
use crate::{Device, Error, Result, Shape, Tensor};

impl Device {
    /// Runs kernels on an application's own device and queue, within their features and limits.
    ///
    /// The application's handlers of errors and of device loss stay in place. wgweave polls the
    /// device, so wgpu's callbacks may run on its threads, and must not call wgweave or panic.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        Backend::on_gpu(Gpu::join(device, queue)?).map(Self::new)
    }

    /// The wgpu device and queue that it runs on. `None` for a device that does not use wgpu.
    pub fn as_wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.backend().gpu().map(|gpu| gpu.handles())
    }

    /// Submits the work recorded so far, without waiting for it. Call it before submitting wgpu
    /// commands of your own that use a tensor's buffer, so that they come after that work.
    pub fn flush(&self) -> Result<()> {
        capture::forbid(self, "flush the device")?;
        self.backend().flush()
    }

    /// The start of a buffer of this wgpu device, as a tensor, with no copy.
    ///
    /// The buffer needs the usages `STORAGE`, `COPY_SRC` and `COPY_DST`. The tensor's commands come
    /// after what has been submitted to the queue when they are called. Its elements must lie as
    /// [`TypeLayout`](crate::lang::TypeLayout) says, which for a struct may not be as in Rust.
    pub fn tensor_from_wgpu<T: KernelValue>(
        &self,
        buffer: &wgpu::Buffer,
        shape: impl Into<Shape>,
    ) -> Result<Tensor<T>> {
        let gpu = self.backend().gpu().ok_or(Error::NotWgpu)?;
        let (shape, element) = (shape.into(), T::kernel_type());
        let len = Tensor::<T>::len_of(self, &shape)?;
        let bytes = len as u64 * element.stride() as u64;
        if bytes == 0 {
            return self.zeros(shape);
        }
        let adopt = || {
            let allocation = gpu.adopt(buffer, bytes.next_multiple_of(4))?;
            Ok(Storage::new(self, Allocation::Gpu(allocation)))
        };
        let storage = self.shared_buffers().storage_of(buffer, adopt)?;
        if let held = storage.allocation.bytes()
            && held < bytes
        {
            let detail = format!(
                "it is already a tensor of {held} bytes, and the shape needs {bytes}; make the largest tensor first"
            );
            return Err(Error::ForeignBuffer { detail });
        }
        Ok(Tensor::of_region(Region::new(storage, element, len, bytes), shape))
    }
}

impl<T> Tensor<T> {
    /// The part of a wgpu buffer that holds the elements, with no copy. It has the usages `STORAGE`,
    /// `COPY_SRC`, `COPY_DST`, `VERTEX`, `INDEX` and `INDIRECT`, unless it was the application's.
    ///
    /// This [flushes](Device::flush) the device. The buffer never returns to the pool, so a clone
    /// of it stays yours after the tensor is dropped.
    pub fn as_wgpu(&self) -> Result<wgpu::BufferSlice<'_>> {
        let span = self.region.span();
        Ok(self.region.share_buffer()?.slice(span.offset..span.offset + span.bytes))
    }
}

impl Region {
    /// The GPU and its allocation, once nothing stands against sharing that.
    fn shareable(&self, action: &'static str) -> Result<(&Arc<Gpu>, &gpu::Allocation)> {
        capture::forbid(self.device(), action)?;
        self.storage.check_valid(None, &mut Suspects::default())?;
        match (self.backend().gpu(), &self.storage.allocation) {
            (Some(gpu), Allocation::Gpu(allocation)) => Ok((gpu, allocation)),
            _ => Err(Error::NotWgpu),
        }
    }

    /// The whole buffer that it lies in, which from now on is the application's too.
    pub(crate) fn share_buffer(&self) -> Result<&wgpu::Buffer> {
        let (gpu, allocation) = self.shareable("share a tensor's buffer")?;
        let buffer = gpu.share(allocation)?;
        // The application may be what writes it.
        self.storage.written_by(&Suspects::default(), false);
        self.device().shared_buffers().storage_of(buffer, || Ok(Arc::clone(&self.storage)))?;
        Ok(buffer)
    }

    pub(crate) fn share_texture(&self) -> Result<wgpu::TextureView> {
        let (gpu, allocation) = self.shareable("share a texture")?;
        gpu.share_texture(allocation)
    }
}
