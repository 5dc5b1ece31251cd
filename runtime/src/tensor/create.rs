//! The ways to make a tensor or a texture.

use wgweave_dsl::__private::TextureShape;

use super::{Tensor, Texture};
use crate::command::Step;
use crate::lang::{Format, KernelValue};
use crate::{Device, Result, Shape};

impl Device {
    /// A one-dimensional tensor holding a copy of `values`.
    pub fn tensor<T: KernelValue>(&self, values: &[T]) -> Result<Tensor<T>> {
        self.tensor_with_shape(values.len(), values)
    }

    /// A tensor holding a copy of `values`, in row-major order.
    pub fn tensor_with_shape<T: KernelValue>(
        &self,
        shape: impl Into<Shape>,
        values: &[T],
    ) -> Result<Tensor<T>> {
        let shape = shape.into();
        shape.check_holds(values.len())?;
        let mut tensor = self.zeros(shape)?;
        tensor.write(values)?;
        Ok(tensor)
    }

    /// A tensor of zeros, given a length or a shape such as `[2, 3]`.
    ///
    /// This is also the way to make an output: the zeros are never written if the first kernel to
    /// use the tensor is seen to overwrite it.
    pub fn zeros<T: KernelValue>(&self, shape: impl Into<Shape>) -> Result<Tensor<T>> {
        Tensor::zeros(self, shape.into())
    }

    /// A tensor that is meant to be written before it is read. It holds zeros like any other, but
    /// the [checked](Self::checked) device reports a kernel that reads an element which nothing wrote.
    ///
    /// A [sequence](Self::record) gives it the memory of one that the recording has dropped.
    pub fn uninit<T: KernelValue>(&self, shape: impl Into<Shape>) -> Result<Tensor<T>> {
        Tensor::uninit(self, shape.into(), Step::Uninit)
    }

    /// As [`uninit`](Self::uninit), without the zeros. For a kernel that is bound by memory, and is
    /// not seen to overwrite its output, that saves up to a third of its time.
    ///
    /// It gets its zeros after all if its elements have padding, or if the first launch to write it
    /// can fail, as one with an `assert!` can.
    ///
    /// # Safety
    ///
    /// Unless that launch fails, every element must be written before anything reads it. Until then
    /// it holds whatever a dropped tensor of this device left, which no other tensor ever shows.
    pub unsafe fn uncleared<T: KernelValue>(&self, shape: impl Into<Shape>) -> Result<Tensor<T>> {
        if T::kernel_type().has_padding() {
            return self.uninit(shape);
        }
        let tensor = Tensor::uninit(self, shape.into(), Step::Uncleared)?;
        // SAFETY: the caller writes every element before it is read, and elements are all its bytes.
        unsafe { tensor.region.storage.forgo_zeros() };
        Ok(tensor)
    }

    /// A texture of this width and height, holding a copy of `pixels`, row by row.
    pub fn texture<F: Format>(&self, size: [u32; 2], pixels: &[F::Pixel]) -> Result<Texture<F>> {
        let mut texture = self.blank_texture(size)?;
        texture.write(pixels)?;
        Ok(texture)
    }

    /// A texture of this width and height, whose pixels are zeros.
    pub fn blank_texture<F: Format>(&self, size: [u32; 2]) -> Result<Texture<F>> {
        Texture::blank(self, size, TextureShape::D2)
    }

    /// As [`texture`](Self::texture), with a depth. The pixels lie row by row, then slice by slice.
    pub fn texture_3d<F: Format>(
        &self,
        size: [u32; 3],
        pixels: &[F::Pixel],
    ) -> Result<Texture<F, 3>> {
        let mut texture = self.blank_texture_3d(size)?;
        texture.write(pixels)?;
        Ok(texture)
    }

    /// As [`blank_texture`](Self::blank_texture), with a depth.
    pub fn blank_texture_3d<F: Format>(&self, size: [u32; 3]) -> Result<Texture<F, 3>> {
        Texture::blank(self, size, TextureShape::D3)
    }

    /// Blank layers of two dimensions, for a `texture_2d_array` of existing WGSL. The last size
    /// is their number.
    pub fn blank_texture_array<F: Format>(&self, size: [u32; 3]) -> Result<Texture<F, 3>> {
        Texture::blank(self, size, TextureShape::D2Array)
    }
}
