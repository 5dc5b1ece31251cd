//! What is passed for one binding, and what comes back.

use wgweave::__private::ir::{Literal, ScalarType};
use wgweave::{Arg, Binding, BindingKind, Device, Sampler, Tensor, TensorFile};

use super::layout::Layout;
use super::texture::{self, AnyTexture};
use super::{json, parse_size, stored};
use crate::Outcome;

/// Where the user has put a value.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    Text(&'a str),
    /// With the name of the tensor.
    Stored(&'a TensorFile, &'a str),
}

pub enum Argument {
    /// With the count of its last array, if the shader leaves that open.
    Buffer(Tensor<u8>, Layout, Option<usize>),
    Texture(Box<dyn AnyTexture>, Layout),
    /// Those of a uniform.
    Bytes(Vec<u8>),
    Override(Literal),
    Sampler(Sampler),
}

impl Given<'_> {
    /// For `zeros`, the sizes that follow it.
    pub fn zeros(self) -> Result<Option<Vec<u32>>, String> {
        let Self::Text(text) = self else { return Ok(None) };
        match text.strip_prefix("zeros:") {
            Some(size) => parse_size(size).map(|size| Some(size.0)),
            None => Ok((text == "zeros").then(Vec::new)),
        }
    }

    /// Its bytes, whose length settles any open array of `layout`.
    pub fn bytes(self, layout: &mut Layout) -> Outcome<Vec<u8>> {
        match self {
            Self::Text("zeros") => Ok(vec![0; layout.size()]),
            Self::Text(text) => Ok(json::read(layout, &json::parse(text)?)?),
            Self::Stored(file, name) => stored::read(file, name, layout),
        }
    }
}

impl Argument {
    pub fn new(device: &Device, binding: &Binding, given: Given<'_>) -> Outcome<Self> {
        let Some(mut layout) = binding.wgsl_type().and_then(Layout::of) else {
            return match binding.kind() {
                BindingKind::Sampler => sampler(given).map(Self::Sampler),
                _ => texture::new(device, binding, given)
                    .map(|(texture, layout)| Self::Texture(texture, layout)),
            };
        };
        match (binding.kind(), &layout) {
            (BindingKind::Override, &Layout::Number(scalar)) => {
                let mut bits = given.bytes(&mut layout)?;
                bits.resize(8, 0);
                let value = Literal::from_bits(scalar, bytemuck::pod_read_unaligned(&bits));
                Ok(Self::Override(value.unwrap_or(Literal::Bool(false))))
            }
            (BindingKind::Parameter, _) => given.bytes(&mut layout).map(Self::Bytes),
            _ => buffer(device, layout, given),
        }
    }

    pub fn arg(&mut self) -> Arg<'_> {
        match self {
            Self::Buffer(tensor, ..) => tensor.into(),
            Self::Texture(texture, _) => texture.arg(),
            Self::Bytes(bytes) => Arg::from(&bytes[..]),
            Self::Sampler(sampler) => (*sampler).into(),
            &mut Self::Override(value) => match value {
                Literal::Bool(value) => value.into(),
                Literal::I32(value) => value.into(),
                Literal::U32(value) => value.into(),
                Literal::I64(value) => value.into(),
                Literal::U64(value) => value.into(),
                Literal::F16(value) => value.into(),
                Literal::F32(value) => value.into(),
                other => other.cast(ScalarType::F64).float().unwrap_or_default().into(),
            },
        }
    }

    /// Its elements along each axis, if the user chose that.
    pub fn extent(&self) -> Option<[u32; 3]> {
        match self {
            Self::Buffer(_, _, count) => Some([u32::try_from((*count)?).ok()?, 1, 1]),
            Self::Texture(texture, _) => Some(texture.extent()),
            _ => None,
        }
    }

    /// What a buffer or a texture holds.
    pub fn read(&self) -> Outcome<(&Layout, Vec<u8>)> {
        match self {
            Self::Buffer(tensor, layout, _) => Ok((layout, tensor.to_vec()?)),
            Self::Texture(texture, layout) => Ok((layout, texture.bytes()?)),
            _ => Err("only a buffer or a texture can be read".into()),
        }
    }
}

fn buffer(device: &Device, mut layout: Layout, given: Given<'_>) -> Outcome<Argument> {
    let (fixed, each) = (layout.number_count(), layout.open_array().map(|it| it.1.number_count()));
    let bytes = match (given.zeros()?, layout.open_array()) {
        (Some(sizes), Some((count, ..))) if !sizes.is_empty() => {
            *count = Some(
                sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size as usize)),
            );
            None
        }
        (Some(_), Some(_)) => {
            return Err("the shader leaves its length open; write `zeros:1000`".into());
        }
        (Some(sizes), None) if !sizes.is_empty() => {
            return Err("the shader fixes its size; write `zeros`".into());
        }
        (Some(_), None) => None,
        (None, _) => Some(given.bytes(&mut layout)?),
    };
    // A binding is whole words, and padding would lengthen an open array.
    let size = if each.is_some() { layout.size() } else { layout.size().next_multiple_of(4) };
    let mut tensor = device.zeros::<u8>(size)?;
    bytes.map(|bytes| tensor.write_at(0, &bytes)).transpose()?;
    let count = each.map(|each| (layout.number_count() - fixed) / each);
    Ok(Argument::Buffer(tensor, layout, count))
}

fn sampler(given: Given<'_>) -> Outcome<Sampler> {
    const ADVICE: &str =
        "a sampler is `linear` or `nearest`, and then perhaps `,clamp`, `,repeat` or `,mirror`";
    let Given::Text(text) = given else { return Err(ADVICE.into()) };
    let (filter, edge) = text.split_once(',').unwrap_or((text, "clamp"));
    let sampler = match filter.trim() {
        "linear" => Sampler::LINEAR,
        "nearest" => Sampler::NEAREST,
        _ => return Err(ADVICE.into()),
    };
    match edge.trim() {
        "clamp" => Ok(sampler),
        "repeat" => Ok(sampler.repeating()),
        "mirror" => Ok(sampler.mirrored()),
        _ => Err(ADVICE.into()),
    }
}
