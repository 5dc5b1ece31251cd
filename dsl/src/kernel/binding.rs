//! A kernel's arguments, as users see them.

use std::fmt;

use super::layout::Placement;
use crate::ir::ScalarType;

/// A buffer or parameter that a launch must supply. It displays as Rust, such as `y: &mut [f32]`.
#[derive(Clone, PartialEq, Eq)]
pub struct Binding {
    pub(super) name: String,
    pub(super) scalar_type: ScalarType,
    pub(super) placement: Placement,
}

/// What a [`Binding`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BindingKind {
    /// A `&Tensor`.
    ReadOnly,
    /// A `&mut Tensor`.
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
            Placement::Buffer(_) => BindingKind::ReadOnly,
            Placement::Parameter { .. } => BindingKind::Parameter,
        }
    }

    /// The type of the parameter, or of the tensor's elements.
    pub fn scalar_type(&self) -> ScalarType {
        self.scalar_type
    }

    /// A buffer's `@group` and `@binding` in the WGSL.
    pub fn slot(&self) -> Option<(u32, u32)> {
        match &self.placement {
            Placement::Buffer(buffer) => Some((buffer.slot.group, buffer.slot.binding)),
            Placement::Parameter { .. } => None,
        }
    }

    #[doc(hidden)]
    pub fn placement(&self) -> &Placement {
        &self.placement
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, scalar_type: ty, placement } = self;
        match placement {
            Placement::Buffer(buffer) if buffer.writable => write!(f, "{name}: &mut [{ty}]"),
            Placement::Buffer(_) => write!(f, "{name}: &[{ty}]"),
            Placement::Parameter { words } if words.len() == 1 => write!(f, "{name}: {ty}"),
            Placement::Parameter { words } => write!(f, "{name}: [{ty}; {}]", words.len()),
        }
    }
}

impl fmt::Debug for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
