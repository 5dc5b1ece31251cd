//! Textures and samplers, in wgpu's terms.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wgpu::naga::{ImageClass, ImageDimension, ScalarKind, StorageAccess};
use wgpu::{BindingType, TextureSampleType, TextureUsages, TextureViewDimension};
use wgpu_naga_bridge::map_storage_format_from_naga;
use wgweave_dsl::__private::{
    Edge, Sampling, TextureFormat, TextureLayout, TextureShape, TextureType, storage_format,
};

use super::blocks::Memory;
use crate::backend::gpu::batch::contents::{Read, Write};
use crate::backend::gpu::{Allocation, Gpu, one_line};
use crate::platform::IN_BROWSER;
use crate::{Error, Result};

pub(crate) fn wgpu_format(format: TextureFormat) -> wgpu::TextureFormat {
    map_storage_format_from_naga(storage_format(format))
}

pub(crate) fn binding(layout: &TextureLayout) -> BindingType {
    let view_dimension = match (layout.dimension, layout.is_array) {
        (ImageDimension::D1, _) => TextureViewDimension::D1,
        (ImageDimension::D2, false) => TextureViewDimension::D2,
        (ImageDimension::D2, true) => TextureViewDimension::D2Array,
        (ImageDimension::D3, _) => TextureViewDimension::D3,
        (ImageDimension::Cube, false) => TextureViewDimension::Cube,
        (ImageDimension::Cube, true) => TextureViewDimension::CubeArray,
    };
    let sample_type = match layout.class {
        ImageClass::Storage { format, access } => {
            let access = match access {
                _ if access.contains(StorageAccess::ATOMIC) => wgpu::StorageTextureAccess::Atomic,
                StorageAccess::LOAD => wgpu::StorageTextureAccess::ReadOnly,
                StorageAccess::STORE => wgpu::StorageTextureAccess::WriteOnly,
                _ => wgpu::StorageTextureAccess::ReadWrite,
            };
            return BindingType::StorageTexture {
                access,
                format: map_storage_format_from_naga(format),
                view_dimension,
            };
        }
        ImageClass::Sampled { kind: ScalarKind::Uint, .. } => TextureSampleType::Uint,
        ImageClass::Sampled { kind: ScalarKind::Sint, .. } => TextureSampleType::Sint,
        ImageClass::Depth { .. } => TextureSampleType::Depth,
        _ => TextureSampleType::Float { filterable: layout.is_filtered },
    };
    let multisampled = matches!(
        layout.class,
        ImageClass::Sampled { multi: true, .. } | ImageClass::Depth { multi: true }
    );
    BindingType::Texture { sample_type, view_dimension, multisampled }
}

pub(crate) fn sampler_binding(sampling: Sampling) -> BindingType {
    BindingType::Sampler(match sampling {
        Sampling { comparison: Some(_), .. } => wgpu::SamplerBindingType::Comparison,
        Sampling { blends: true, .. } => wgpu::SamplerBindingType::Filtering,
        Sampling { blends: false, .. } => wgpu::SamplerBindingType::NonFiltering,
    })
}

pub(crate) fn sampler(
    device: &wgpu::Device,
    Sampling { edge, blends, comparison }: Sampling,
) -> wgpu::Sampler {
    use wgpu::CompareFunction::*;
    let mode = match edge {
        Edge::Clamp => wgpu::AddressMode::ClampToEdge,
        Edge::Repeat => wgpu::AddressMode::Repeat,
        Edge::Mirror => wgpu::AddressMode::MirrorRepeat,
    };
    let (filter, mipmap_filter) = match blends {
        true => (wgpu::FilterMode::Linear, wgpu::MipmapFilterMode::Linear),
        false => (wgpu::FilterMode::Nearest, wgpu::MipmapFilterMode::Nearest),
    };
    let functions = [Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always];
    device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: mode,
        address_mode_v: mode,
        address_mode_w: mode,
        mag_filter: filter,
        min_filter: filter,
        mipmap_filter,
        compare: functions.into_iter().find(|&function| Some(function as u8) == comparison),
        ..Default::default()
    })
}

/// How many rows it has, in all its layers.
pub(crate) fn row_count(texture: &wgpu::Texture) -> u64 {
    u64::from(texture.height()) * u64::from(texture.depth_or_array_layers())
}

/// The layout of `bytes` that hold the texture's rows at equal distances.
fn rows(texture: &wgpu::Texture, bytes: u64) -> wgpu::TexelCopyBufferLayout {
    let bytes_per_row = Some((bytes / row_count(texture)) as u32);
    wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row, rows_per_image: Some(texture.height()) }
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
    /// The size of a copy of a texture, whose rows are padded.
    fn texture_bytes(&self, ty: TextureType, size: [u32; 3]) -> Result<u64> {
        let row_bytes = u64::from(size[0]) * ty.format.pixel().stride() as u64;
        let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT.into());
        let (flat, layers) =
            (self.limits.max_texture_dimension_2d, self.limits.max_texture_array_layers);
        let sides = if ty.shape == TextureShape::D3 {
            [self.limits.max_texture_dimension_3d; 3]
        } else {
            [flat, flat, layers]
        };
        self.info.texture_bytes((ty.shape, size), sides, pitch)
    }

    /// In a browser, wgpu panics at some of these, and the rest would be refused too late.
    pub fn check_storage_texture(&self, binding: &BindingType) -> Result<(), String> {
        let &BindingType::StorageTexture { access, format, .. } = binding else { return Ok(()) };
        let features = self.device.features();
        if access == wgpu::StorageTextureAccess::Atomic
            && !features.contains(wgpu::Features::TEXTURE_ATOMIC)
        {
            return Err(
                "it has no atomic operations on a texture; use a buffer of atomics".to_owned()
            );
        }
        let can_store = || self.allowed_usage(format).contains(TextureUsages::STORAGE_BINDING);
        match !IN_BROWSER || features.contains(format.required_features()) && can_store() {
            true => Ok(()),
            false => Err(format!(
                "it cannot store to a texture of `{format:?}`; use four channels, or 32 bits"
            )),
        }
    }

    fn allowed_usage(&self, format: wgpu::TextureFormat) -> TextureUsages {
        let features = self.device.features();
        let allowed = match &self.adapter {
            Some(adapter)
                if features.contains(wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES) =>
            {
                adapter.get_texture_format_features(format)
            }
            _ => format.guaranteed_format_features(features),
        };
        allowed.allowed_usages
    }

    /// Every usage that kernels and renderers have for a texture, as far as its format allows.
    fn texture_usage(&self, ty: TextureType) -> TextureUsages {
        let features = self.device.features();
        let mut wanted = TextureUsages::TEXTURE_BINDING
            | TextureUsages::STORAGE_BINDING
            | TextureUsages::COPY_SRC
            | TextureUsages::COPY_DST;
        wanted.set(TextureUsages::RENDER_ATTACHMENT, ty.shape != TextureShape::D3);
        wanted
            .set(TextureUsages::STORAGE_ATOMIC, features.contains(wgpu::Features::TEXTURE_ATOMIC));
        wanted & self.allowed_usage(wgpu_format(ty.format))
    }

    pub fn allocate_texture(
        self: &Arc<Self>,
        ty: TextureType,
        size: [u32; 3],
    ) -> Result<Allocation> {
        self.timeline.check()?;
        let (bytes, [width, height, depth_or_array_layers]) = (self.texture_bytes(ty, size)?, size);
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers },
            mip_level_count: 1,
            sample_count: 1,
            dimension: view_dimension(ty.shape).compatible_texture_dimension(),
            format: wgpu_format(ty.format),
            usage: self.texture_usage(ty),
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        let texture = self.allocating(bytes, || self.device.create_texture(&descriptor))?;
        let view = self.allocating(bytes, || first_level(&texture, ty.shape))?;
        Ok(self.adopt_memory(Memory::Texture(view), bytes, bytes, bytes))
    }

    /// The first level of an application's texture, whose format and dimension are those of `ty`.
    pub fn adopt_texture(
        self: &Arc<Self>,
        texture: &wgpu::Texture,
        ty: TextureType,
    ) -> Result<Allocation> {
        let bytes = self.texture_bytes(
            ty,
            [texture.width(), texture.height(), texture.depth_or_array_layers()],
        )?;
        let view = self.catching(|| first_level(texture, ty.shape)).map_err(unusable)?;
        self.adopt_view(view, bytes)
    }

    /// A profile counts `bytes` for it.
    pub fn adopt_view(self: &Arc<Self>, view: wgpu::TextureView, bytes: u64) -> Result<Allocation> {
        self.flush()?;
        // Only a submission tells whether a texture is this device's, and alive.
        let probe = self.catching(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let state = match view.texture().usage() {
                usage if usage.contains(TextureUsages::TEXTURE_BINDING) => {
                    wgpu::TextureUses::RESOURCE
                }
                usage if usage.contains(TextureUsages::STORAGE_BINDING) => {
                    wgpu::TextureUses::STORAGE_WRITE_ONLY
                }
                usage if usage.contains(TextureUsages::COPY_SRC) => wgpu::TextureUses::COPY_SRC,
                usage if usage.contains(TextureUsages::COPY_DST) => wgpu::TextureUses::COPY_DST,
                _ => return false,
            };
            let transition =
                wgpu::TextureTransition { texture: view.texture(), selector: None, state };
            encoder.transition_resources(std::iter::empty(), [transition].into_iter());
            self.queue.submit([encoder.finish()]);
            true
        });
        if !probe.map_err(unusable)? {
            let detail =
                "it can be neither bound nor copied; create it with the usage TEXTURE_BINDING"
                    .to_owned();
            return Err(Error::ForeignTexture { detail });
        }
        let allocation = self.adopt_memory(Memory::Texture(view), bytes, bytes, bytes);
        allocation.is_shared_texture.store(true, Relaxed);
        Ok(allocation)
    }

    /// Afterwards, what the application submits sees the texture as a read would.
    pub fn share_texture(&self, allocation: &Allocation) -> Result<wgpu::TextureView> {
        allocation.is_shared_texture.store(true, Relaxed);
        self.flush()?;
        match &self.recording.lock().blocks[allocation].memory {
            Memory::Texture(view) => Ok(view.clone()),
            Memory::Buffer(_) => unreachable!("a texture's memory is a texture"),
        }
    }
}

/// wgpu's own words for why it refuses a texture.
pub(crate) fn unusable(error: wgpu::Error) -> Error {
    Error::ForeignTexture { detail: one_line(&error) }
}

fn view_dimension(shape: TextureShape) -> TextureViewDimension {
    match shape {
        TextureShape::D2 => TextureViewDimension::D2,
        TextureShape::D3 => TextureViewDimension::D3,
        TextureShape::D2Array => TextureViewDimension::D2Array,
    }
}

fn first_level(texture: &wgpu::Texture, shape: TextureShape) -> wgpu::TextureView {
    let (dimension, mip_level_count) = (Some(view_dimension(shape)), Some(1));
    texture.create_view(&wgpu::TextureViewDescriptor {
        dimension,
        mip_level_count,
        ..Default::default()
    })
}
