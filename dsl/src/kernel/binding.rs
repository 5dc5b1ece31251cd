//! A kernel's arguments, as users see them.

use std::fmt;

use super::layout::Placement;
use wgweave_ir::Type;

/// A buffer, texture or parameter that a launch must supply. It displays as Rust, such as `y: &mut [f32]`.
#[derive(Clone, PartialEq, Eq)]
pub struct Binding {
    pub(super) name: String,
    /// That of the parameter, of the texture, or of the buffer's elements.
    pub(super) ty: Type,
    pub(super) placement: Placement,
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
            Placement::Texture(texture) if texture.ty.storage => BindingKind::ReadWrite,
            Placement::Buffer(_) | Placement::Texture(_) => BindingKind::ReadOnly,
            Placement::Parameter { .. } => BindingKind::Parameter,
        }
    }

    /// The type of the parameter, of the texture, or of the buffer's elements, as Rust spells it.
    pub fn type_name(&self) -> String {
        self.ty.to_string()
    }

    /// The `@group` and `@binding` of a buffer or texture in the WGSL.
    pub fn slot(&self) -> Option<(u32, u32)> {
        let slot = match &self.placement {
            Placement::Buffer(buffer) => buffer.slot,
            Placement::Texture(texture) => texture.slot,
            Placement::Parameter { .. } => return None,
        };
        Some((slot.group, slot.binding))
    }

    /// Whether a parameter takes a `given`, or a buffer takes a tensor of them.
    #[doc(hidden)]
    pub fn accepts(&self, given: &Type) -> bool {
        let ty = &self.ty;
        let is_vector_of = |vector: &Type, scalar: &Type| matches!((vector, scalar), (Type::Vector(own, _), Type::Scalar(other)) if own == other);
        given == ty
            || match &self.placement {
                Placement::Buffer(buffer) => {
                    buffer.mixed || buffer.shape.is_none() && is_vector_of(ty, given)
                }
                Placement::Parameter { by_scalars, .. } => {
                    *by_scalars
                        && given.innermost() == ty.innermost()
                        && given.scalar_count() == ty.scalar_count()
                }
                Placement::Texture(_) => false,
            }
    }

    #[doc(hidden)]
    pub fn has_type_of(&self, other: &Self) -> bool {
        self.ty == other.ty
    }

    #[doc(hidden)]
    pub fn placement(&self) -> &Placement {
        &self.placement
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, ty, placement } = self;
        match placement {
            Placement::Buffer(buffer) => {
                write!(f, "{name}: &{}", if buffer.writable { "mut " } else { "" })?;
                match &buffer.shape {
                    Some(axes) => write!(f, "NdSlice<{ty}, {}>", axes.len()),
                    None => write!(f, "[{ty}]"),
                }
            }
            Placement::Texture(texture) if texture.ty.storage => write!(f, "{name}: &mut {ty}"),
            Placement::Texture(_) => write!(f, "{name}: &{ty}"),
            Placement::Parameter { .. } => write!(f, "{name}: {ty}"),
        }
    }
}

impl fmt::Debug for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
