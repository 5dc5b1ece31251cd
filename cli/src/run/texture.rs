//! The arguments that are textures, whose formats are known only when the command runs.

use serde_json::Value;
use wgweave::__private::ir::{ScalarType, with_texture_formats};
use wgweave::__private::{TextureFormat, TextureShape, TextureType, Type};
use wgweave::lang::{self, Format};
use wgweave::{Arg, Binding, Device, Texture};

use super::argument::Given;
use super::layout::Layout;
use super::{Size, json, stored};
use crate::Outcome;

pub trait AnyTexture {
    fn arg(&mut self) -> Arg<'_>;
    fn extent(&self) -> [u32; 3];
    fn bytes(&self) -> wgweave::Result<Vec<u8>>;
    fn fill(&mut self, bytes: &[u8]) -> wgweave::Result<()>;
}

impl<F: Format, const AXES: usize> AnyTexture for Texture<F, AXES> {
    fn arg(&mut self) -> Arg<'_> {
        self.into()
    }

    fn extent(&self) -> [u32; 3] {
        Size(self.size().into()).padded()
    }

    fn bytes(&self) -> wgweave::Result<Vec<u8>> {
        Ok(bytemuck::cast_slice(&self.to_vec()?).to_vec())
    }

    fn fill(&mut self, bytes: &[u8]) -> wgweave::Result<()> {
        self.write(&bytemuck::pod_collect_to_vec(bytes))
    }
}

fn blank<F: Format>(
    device: &Device,
    shape: TextureShape,
    size: [u32; 3],
) -> wgweave::Result<Box<dyn AnyTexture>> {
    Ok(match shape {
        TextureShape::D2 => Box::new(device.blank_texture::<F>([size[0], size[1]])?),
        TextureShape::D3 => Box::new(device.blank_texture_3d::<F>(size)?),
        TextureShape::D2Array => Box::new(device.blank_texture_array::<F>(size)?),
    })
}

/// The shape of nested lists, by the first of each.
fn shape_of(value: &Value) -> Vec<usize> {
    std::iter::successors(value.as_array(), |items| items.first()?.as_array())
        .map(Vec::len)
        .collect()
}

/// A texture's pixels are its channels as it stores them. Where the shader leaves the format open,
/// those have 32 bits, or 8 for a stored tensor of bytes.
pub fn new(
    device: &Device,
    binding: &Binding,
    given: Given<'_>,
) -> Outcome<(Box<dyn AnyTexture>, Layout)> {
    let widest = binding.fitting_texture().ok_or_else(|| {
        format!("the command cannot make a `{}`; launch it from Rust", binding.type_name())
    })?;
    let (zeros, axes) = (given.zeros()?, widest.shape.axes());
    let (shape, has_bytes) = match (given, &zeros) {
        (_, Some(sizes)) => (
            sizes.iter().rev().map(|&it| it as usize).chain([widest.format.channels()]).collect(),
            false,
        ),
        (Given::Text(text), None) => (shape_of(&json::parse(text)?), false),
        (Given::Stored(file, name), None) => (
            file.shape(name).ok_or_else(|| format!("there is no stored tensor `{name}`"))?.to_vec(),
            stored::holds_bytes(file, name),
        ),
    };
    if shape.len() != axes + 1 && (shape.len() != axes || zeros.is_some()) {
        let example = if axes == 2 {
            "`zeros:64x48`, or rows of pixels"
        } else {
            "`zeros:64x48x8`, or slices of rows of pixels"
        };
        return Err(format!("it is a texture with {axes} axes; give {example}").into());
    }
    let channels = shape.get(axes).copied().unwrap_or(1);
    let candidates =
        TextureFormat::ALL.iter().rev().map(|&format| TextureType { format, ..widest });
    let fitting = candidates.filter(|ty| {
        ty.format.channels() == channels && binding.check(&Type::Texture(*ty)).is_ok()
    });
    let format = fitting
        .min_by_key(|ty| has_bytes && ty.format.stored() != ScalarType::U8)
        .map(|ty| ty.format);
    let format = format.ok_or_else(|| {
        format!(
            "no pixel of a `{}` has {channels} channels; give {}",
            binding.type_name(),
            widest.format.channels()
        )
    })?;

    let mut layout = Layout::Number(format.stored());
    for &count in [channels].iter().filter(|&&it| it > 1).chain(shape[..axes].iter().rev()) {
        layout = layout.repeated(count);
    }
    let size =
        Size(shape[..axes].iter().rev().map(|&it| u32::try_from(it).unwrap_or(u32::MAX)).collect())
            .padded();
    macro_rules! of_format {
        ($($name:ident: $channels:literal $stored:ident $read:ident;)*) => {
            match format {
                $(TextureFormat::$name => blank::<lang::$name>(device, widest.shape, size)?,)*
            }
        };
    }
    let mut texture = with_texture_formats!(of_format);
    if zeros.is_none() {
        texture.fill(&given.bytes(&mut layout)?)?;
    }
    Ok((texture, layout))
}
