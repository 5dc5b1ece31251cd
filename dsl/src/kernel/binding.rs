//! A kernel's arguments, as users see them.

use std::fmt;
use std::sync::Arc;

use wgweave_ir::{Literal, ScalarType, TextureFormat, TextureShape, TextureType, Type};

use super::WgslType;
use super::fit::{Declared, Misfit};
use super::layout::Placement;

/// A buffer, texture or parameter that a launch must supply. It displays as Rust, such as `y: &mut [f32]`.
#[derive(Clone, PartialEq, Eq)]
pub struct Binding {
    pub(super) name: String,
    /// That of the parameter, of the texture, or of the buffer's elements. It is `()` for a type of
    /// existing WGSL that Rust has no name for.
    pub(super) ty: Type,
    pub(super) placement: Placement,
    /// For a kernel from WGSL.
    pub(super) declared: Option<Arc<Declared>>,
}

/// What a [`Binding`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BindingKind {
    /// A `&Tensor` or a `&Texture`.
    ReadOnly,
    /// A `&mut Tensor` or a `&mut Texture`.
    ReadWrite,
    /// A value.
    Parameter,
    /// The value of an `override` of existing WGSL. The kernel is compiled once for each.
    Override,
    /// A `Sampler`, for existing WGSL.
    Sampler,
}

impl Binding {
    /// The name that `execute_named` binds it by: the user's own, even if the WGSL's differs.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a parameter, or a buffer that is read or written.
    pub fn kind(&self) -> BindingKind {
        match &self.placement {
            Placement::Buffer(buffer) if buffer.writable => BindingKind::ReadWrite,
            Placement::Texture(texture) if texture.is_written() => BindingKind::ReadWrite,
            Placement::Buffer(_) | Placement::Texture(_) | Placement::Unused => {
                BindingKind::ReadOnly
            }
            Placement::Parameter(_) | Placement::Uniform { .. } => BindingKind::Parameter,
            Placement::Override => BindingKind::Override,
            Placement::Sampler { .. } => BindingKind::Sampler,
        }
    }

    /// The type of the parameter, of the texture, or of the buffer's elements, as Rust spells it.
    /// A struct, a texture or a sampler of existing WGSL keeps its own spelling.
    pub fn type_name(&self) -> String {
        match self.wgsl_type() {
            Some(declared) if self.ty == Type::Unit => declared.to_string(),
            _ => self.ty.to_string(),
        }
    }

    /// For a kernel from WGSL, the type that the shader declares, with its layout.
    pub fn wgsl_type(&self) -> Option<&WgslType> {
        Some(&self.declared.as_ref()?.ty)
    }

    /// The `@group` and `@binding` of a buffer, a texture or a sampler in the WGSL.
    pub fn slot(&self) -> Option<(u32, u32)> {
        let slot = match &self.placement {
            Placement::Buffer(buffer) => buffer.slot,
            Placement::Texture(texture) => texture.slot,
            Placement::Sampler { slot, .. } => *slot,
            Placement::Parameter(_)
            | Placement::Uniform { .. }
            | Placement::Override
            | Placement::Unused => {
                return None;
            }
        };
        Some((slot.group, slot.binding))
    }

    /// It takes a tensor or a texture.
    #[doc(hidden)]
    pub fn is_resource(&self) -> bool {
        matches!(self.placement, Placement::Buffer(_) | Placement::Texture(_))
    }

    /// Whether a parameter takes a `given`, a buffer a tensor of them, or a texture one of that type.
    #[doc(hidden)]
    pub fn check(&self, given: &Type) -> Result<(), Misfit> {
        let fits = match (&self.placement, &self.declared, &self.ty, given) {
            (Placement::Texture(_), _, Type::Texture(own), Type::Texture(given)) => {
                *own == TextureType { storage: own.storage, ..*given }
            }
            (Placement::Texture(layout), .., Type::Texture(given)) => layout.takes(given),
            (.., Type::Texture(_) | Type::Unit) => false,
            (Placement::Buffer(_), Some(declared), ..) => return declared.check_tensor(given),
            (Placement::Uniform { .. }, Some(declared), ..) => {
                return declared.place_value(given).map(drop);
            }
            (Placement::Buffer(buffer), _, Type::Vector(own, _), Type::Scalar(scalar)) => {
                buffer.shape.is_none() && own == scalar
            }
            (.., own, given) => own == given,
        };
        if fits { Ok(()) } else { Err(Misfit::Type) }
    }

    /// The type of a texture that it takes. Of several, it is the one that loses least.
    #[doc(hidden)]
    pub fn fitting_texture(&self) -> Option<TextureType> {
        let shapes = [TextureShape::D2, TextureShape::D3, TextureShape::D2Array];
        let all = TextureFormat::ALL
            .iter()
            .rev()
            .flat_map(|&format| shapes.map(|shape| TextureType { format, shape, storage: false }));
        all.into_iter().find(|&ty| self.check(&Type::Texture(ty)).is_ok())
    }

    /// Puts the value of a parameter, which `check` has passed, among the words of a launch.
    #[doc(hidden)]
    pub fn put(&self, ty: &Type, given: &[u32], words: &mut [u32]) {
        if let Placement::Parameter(own) = &self.placement {
            return words[own.clone()]
                .iter_mut()
                .zip(given)
                .for_each(|(word, &value)| *word = value);
        }
        let (bytes, mut given) = (bytemuck::cast_slice_mut::<_, u8>(words), given.iter().copied());
        self.for_each_place(ty, |scalar, offset| {
            let bits = Literal::bits_from_words(scalar, &mut given).to_le_bytes();
            offset.inspect(|&at| {
                bytes[at..][..scalar.bytes()].copy_from_slice(&bits[..scalar.bytes()])
            });
        });
    }

    /// The reverse of `put`, as the bits of each scalar.
    pub(super) fn get(&self, ty: &Type, words: &[u32]) -> Vec<u64> {
        let mut scalars = Vec::new();
        if let Placement::Parameter(own) = &self.placement {
            let mut words = words[own.clone()].iter().copied();
            ty.for_each_scalar(&mut |it| scalars.push(Literal::bits_from_words(it, &mut words)));
        }
        self.for_each_place(ty, |scalar, offset| {
            let (mut bits, bytes) = ([0; 8], bytemuck::cast_slice::<_, u8>(words));
            offset.inspect(|&at| {
                bits[..scalar.bytes()].copy_from_slice(&bytes[at..][..scalar.bytes()])
            });
            scalars.push(u64::from_le_bytes(bits));
        });
        scalars
    }

    /// For a uniform, visits each scalar of a value with its byte among the words of a launch.
    fn for_each_place(&self, ty: &Type, mut visit: impl FnMut(ScalarType, Option<usize>)) {
        if let (Placement::Uniform { offset, .. }, Some(declared)) =
            (&self.placement, &self.declared)
            && let Ok(offsets) = declared.place_value(ty)
        {
            let mut offsets = offsets.iter();
            ty.for_each_scalar(&mut |scalar| {
                visit(scalar, offsets.next().and_then(|at| Some(offset + (*at)?)))
            });
        }
    }

    #[doc(hidden)]
    pub fn has_type_of(&self, other: &Self) -> bool {
        self.ty == other.ty
            && (self.ty.scalar().is_some()
                || self.declared == other.declared
                || self.ty != Type::Unit && self.declared.is_none())
    }

    #[doc(hidden)]
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    #[doc(hidden)]
    pub fn placement(&self) -> &Placement {
        &self.placement
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, ty) = (&self.name, self.type_name());
        let reference = if self.kind() == BindingKind::ReadWrite { "&mut " } else { "&" };
        match &self.placement {
            Placement::Buffer(buffer) => match &buffer.shape {
                Some(axes) => write!(f, "{name}: {reference}NdSlice<{ty}, {}>", axes.len()),
                None => write!(f, "{name}: {reference}[{ty}]"),
            },
            Placement::Unused => write!(f, "{name}: &[{ty}]"),
            Placement::Texture(_) => write!(f, "{name}: {reference}{ty}"),
            _ => write!(f, "{name}: {ty}"),
        }
    }
}

impl fmt::Debug for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
