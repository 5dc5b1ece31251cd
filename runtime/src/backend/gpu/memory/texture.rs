//! Textures and samplers, in wgpu's terms.

use std::sync::Arc;

use wgpu::{BindingType, TextureSampleType, TextureUsages, TextureViewDimension};
use wgweave_dsl::__private::{Edge, TextureFormat, TextureLayout};

use super::blocks::Memory;
use crate::Result;
use crate::backend::gpu::batch::contents::{Read, Write};
use crate::backend::gpu::{Allocation, Gpu};

fn wgpu_format(format: TextureFormat) -> wgpu::TextureFormat {
    match format {
        TextureFormat::Rgba8Unorm => wgpu::TextureFormat::Rgba8Unorm,
        TextureFormat::Rgba16Float => wgpu::TextureFormat::Rgba16Float,
        TextureFormat::Rgba32Float => wgpu::TextureFormat::Rgba32Float,
        TextureFormat::R32Float => wgpu::TextureFormat::R32Float,
        TextureFormat::R32Uint => wgpu::TextureFormat::R32Uint,
    }
}

pub(crate) fn binding(&TextureLayout { ty, is_sampled, .. }: &TextureLayout) -> BindingType {
    let view_dimension = TextureViewDimension::D2;
    let sample_type = match ty.format {
        _ if ty.storage => {
            let (access, format) = (wgpu::StorageTextureAccess::WriteOnly, wgpu_format(ty.format));
            return BindingType::StorageTexture { access, format, view_dimension };
        }
        TextureFormat::R32Uint => TextureSampleType::Uint,
        _ => TextureSampleType::Float { filterable: is_sampled },
    };
    BindingType::Texture { sample_type, view_dimension, multisampled: false }
}

pub(crate) fn sampler(device: &wgpu::Device, edge: Edge) -> wgpu::Sampler {
    let mode = match edge {
        Edge::Clamp => wgpu::AddressMode::ClampToEdge,
        Edge::Repeat => wgpu::AddressMode::Repeat,
    };
    device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: mode,
        address_mode_v: mode,
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        ..Default::default()
    })
}

/// The layout of `bytes` that hold the texture's rows at equal distances.
fn rows(texture: &wgpu::Texture, bytes: u64) -> wgpu::TexelCopyBufferLayout {
    let bytes_per_row = Some((bytes / u64::from(texture.height())) as u32);
    wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row, rows_per_image: None }
}

pub(crate) fn copy_out(encoder: &mut wgpu::CommandEncoder, texture: &wgpu::Texture, read: &Read) {
    let target =
        wgpu::TexelCopyBufferInfo { buffer: &read.staging, layout: rows(texture, read.bytes) };
    encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
}

pub(crate) fn copy_in(encoder: &mut wgpu::CommandEncoder, texture: &wgpu::Texture, write: &Write) {
    let layout = wgpu::TexelCopyBufferLayout { offset: write.from, ..rows(texture, write.bytes) };
    let source = wgpu::TexelCopyBufferInfo { buffer: &write.staging, layout };
    encoder.copy_buffer_to_texture(source, texture.as_image_copy(), texture.size());
}

impl Gpu {
    /// The bytes from one row to the next, in a copy of a texture.
    fn row_pitch(row_bytes: usize) -> usize {
        row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize)
    }

    pub fn allocate_texture(
        self: &Arc<Self>,
        format: TextureFormat,
        size: [u32; 2],
        pixel_bytes: usize,
    ) -> Result<Allocation> {
        self.timeline.check()?;
        let [width, height] = size;
        let bytes = self.info.texture_bytes(size, Self::row_pitch(width as usize * pixel_bytes))?;
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu_format(format),
            usage: TextureUsages::TEXTURE_BINDING
                | TextureUsages::STORAGE_BINDING
                | TextureUsages::COPY_SRC
                | TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        let texture = self.allocating(bytes, || self.device.create_texture(&descriptor))?;
        let view = self.allocating(bytes, || texture.create_view(&Default::default()))?;
        Ok(self.adopt_memory(Memory::Texture(view), bytes, bytes, bytes))
    }
}
