//! Textures that pass between wgweave and an application's own wgpu code.

use wgweave_dsl::__private::{TextureShape, TextureType, Type};

use crate::backend::Allocation;
use crate::backend::gpu::texture::wgpu_format;
use crate::command::Region;
use crate::device::Storage;
use crate::lang::Format;
use crate::{Device, Error, ForeignTexture, Result, Texture};

impl Device {
    /// A two-dimensional texture of this wgpu device, with no copy. Of several levels it is the first.
    ///
    /// Its format must be `F`. It needs a usage only to be used that way: `TEXTURE_BINDING` to be
    /// sampled, `STORAGE_BINDING` to be stored to, `COPY_SRC` to be read and `COPY_DST` to be written.
    /// Its commands come after what has been submitted to the queue when they are called.
    pub fn texture_from_wgpu<F: Format>(&self, texture: &wgpu::Texture) -> Result<Texture<F>> {
        self.adopt_texture(texture)
    }

    /// As [`texture_from_wgpu`](Self::texture_from_wgpu), for one with a depth or with layers.
    pub fn texture_3d_from_wgpu<F: Format>(
        &self,
        texture: &wgpu::Texture,
    ) -> Result<Texture<F, 3>> {
        self.adopt_texture(texture)
    }

    /// A view of any texture of this wgpu device, for a launch by name, with no copy: a cube, a
    /// depth buffer, one level of several, or a format that no [`Format`] names. wgpu checks it
    /// against the binding.
    pub fn texture_view_from_wgpu(&self, view: &wgpu::TextureView) -> Result<ForeignTexture> {
        const BYTES: u64 = 4;
        let allocation =
            self.backend().gpu().ok_or(Error::NotWgpu)?.adopt_view(view.clone(), BYTES)?;
        let storage = Storage::new(self, Allocation::Gpu(allocation));
        Ok(ForeignTexture { region: Region::new(storage, Type::Unit, 1, BYTES) })
    }

    fn adopt_texture<F: Format, const AXES: usize>(
        &self,
        texture: &wgpu::Texture,
    ) -> Result<Texture<F, AXES>> {
        let gpu = self.backend().gpu().ok_or(Error::NotWgpu)?;
        let refuse = |detail| Err(Error::ForeignTexture { detail });
        let extent = [texture.width(), texture.height(), texture.depth_or_array_layers()];
        let shape = match (texture.dimension(), AXES) {
            _ if texture.format() != wgpu_format(F::FORMAT) => {
                let (found, wanted) = (texture.format(), F::FORMAT);
                return refuse(format!(
                    "its format is `{found:?}`, and not `{wanted:?}`; name that one, or use `texture_view_from_wgpu`"
                ));
            }
            _ if texture.sample_count() > 1
                || texture.dimension() == wgpu::TextureDimension::D1 =>
            {
                return refuse(
                    "it has one axis, or several samples; use `texture_view_from_wgpu`".to_owned(),
                );
            }
            (wgpu::TextureDimension::D2, 2) if extent[2] == 1 => TextureShape::D2,
            (_, 2) => {
                return refuse("it has a depth, or layers; use `texture_3d_from_wgpu`".to_owned());
            }
            (wgpu::TextureDimension::D2, _) => TextureShape::D2Array,
            _ => TextureShape::D3,
        };
        let ty = TextureType { format: F::FORMAT, shape, storage: false };
        let allocation = Allocation::Gpu(gpu.adopt_texture(texture, ty)?);
        Ok(Texture::of(
            self,
            allocation,
            (ty, std::array::from_fn(|axis| extent[axis])),
            texture.usage(),
        ))
    }
}

impl<F, const AXES: usize> Texture<F, AXES> {
    /// A view of all of it, with no copy, to sample or to draw to. `view.texture()` is the texture.
    /// Unless that was the application's, it can be sampled and copied, and as far as its format
    /// allows, be stored to and drawn to.
    ///
    /// This [flushes](Device::flush) the device.
    pub fn as_wgpu(&self) -> Result<wgpu::TextureView> {
        self.region.share_texture()
    }
}
