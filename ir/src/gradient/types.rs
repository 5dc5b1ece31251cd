//! Which types have a gradient, and what holds it.

use std::sync::Arc;

use crate::{Argument, Module, ScalarType, Type};

pub fn has_floats(ty: &Type) -> bool {
    ty.contains(&mut |part| match part {
        Type::Texture(texture) => texture.format.read_as().is_float(),
        _ => part.innermost().is_some_and(ScalarType::is_float),
    })
}

/// The same type, with `f32` for each float of 16 bits, in which a sum of gradients would lose most
/// of its terms. Its integers mean nothing.
pub fn gradient_type(ty: &Type) -> Type {
    let is_half = |scalar| matches!(scalar, ScalarType::F16 | ScalarType::BF16);
    match *ty {
        _ if !ty.contains(&mut |part| part.innermost().is_some_and(is_half)) => ty.clone(),
        Type::Scalar(_) => ScalarType::F32.into(),
        Type::Vector(_, len) => Type::Vector(ScalarType::F32, len),
        Type::Matrix(_, size) => Type::Matrix(ScalarType::F32, size),
        Type::Array(ref element, len) => Type::array(gradient_type(element), len),
        Type::Slice(ref element) => Type::Slice(Arc::new(gradient_type(element))),
        Type::Record(ref record) => {
            let fields = record.fields.iter().map(|it| (it.name.clone(), gradient_type(&it.ty)));
            Type::record(record.kind.clone(), fields)
        }
        Type::Unit | Type::Atomic(_) | Type::Enum(_) | Type::Cooperative(_) | Type::Texture(_) => {
            ty.clone()
        }
    }
}

impl Module {
    /// Adds an argument under the nearest free name, and gives its index.
    pub(super) fn add_argument(&mut self, mut argument: Argument) -> usize {
        while self.arguments.iter().any(|it| it.name == argument.name) {
            argument.name.push('_');
        }
        self.arguments.push(argument);
        self.arguments.len() - 1
    }
}
