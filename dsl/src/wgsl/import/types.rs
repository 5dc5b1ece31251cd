//! naga's types, as the IR's. A struct keeps its offsets.

use std::any::TypeId;
use std::sync::Arc;

use naga::proc::IndexableLength;
use naga::{Handle, ImageDimension, StorageFormat, StructMember, TypeInner};
use wgweave_ir::{Field, Record, RecordKind, ScalarType, TextureFormat, TextureShape, Type};

use super::{Import, Importer};

pub(crate) fn scalar_type(scalar: naga::Scalar) -> Option<ScalarType> {
    Some(match scalar {
        naga::Scalar::BOOL => ScalarType::Bool,
        naga::Scalar::F16 => ScalarType::F16,
        naga::Scalar::F32 => ScalarType::F32,
        naga::Scalar::F64 => ScalarType::F64,
        naga::Scalar::I16 => ScalarType::I16,
        naga::Scalar::U16 => ScalarType::U16,
        naga::Scalar::I32 => ScalarType::I32,
        naga::Scalar::U32 => ScalarType::U32,
        naga::Scalar::I64 => ScalarType::I64,
        naga::Scalar::U64 => ScalarType::U64,
        _ => return None,
    })
}

/// naga's name for a format.
pub fn storage_format(format: TextureFormat) -> StorageFormat {
    macro_rules! same_name {
        ($($name:ident: $channels:literal $stored:ident $read:ident;)*) => {
            match format {
                $(TextureFormat::$name => StorageFormat::$name,)*
            }
        };
    }
    wgweave_ir::with_texture_formats!(same_name)
}

pub(crate) fn texture_shape(dimension: ImageDimension, is_array: bool) -> Option<TextureShape> {
    match (dimension, is_array) {
        (ImageDimension::D2, false) => Some(TextureShape::D2),
        (ImageDimension::D2, true) => Some(TextureShape::D2Array),
        (ImageDimension::D3, false) => Some(TextureShape::D3),
        _ => None,
    }
}

pub(super) fn scalar(scalar: naga::Scalar) -> Import<ScalarType> {
    scalar_type(scalar).filter(|it| !it.is_small()).ok_or_else(|| "16-bit integers".to_owned())
}

impl Importer<'_, '_> {
    pub(super) fn ty(&mut self, handle: Handle<naga::Type>) -> Import<Type> {
        if let Some(known) = &self.types[handle.index()] {
            return Ok(known.clone());
        }
        let naga::Type { name, inner } = &self.source.types[handle];
        let ty = self.deeper(|this| match inner {
            TypeInner::Struct { members, span } => this.record(name.as_deref(), members, *span),
            other => this.unnamed_type(other),
        })?;
        self.types[handle.index()] = Some(ty.clone());
        Ok(ty)
    }

    pub(super) fn unnamed_type(&mut self, inner: &TypeInner) -> Import<Type> {
        Ok(match *inner {
            TypeInner::Scalar(of) => scalar(of)?.into(),
            TypeInner::Atomic(of) => Type::Atomic(scalar(of)?),
            TypeInner::Vector { size, scalar: of } => Type::Vector(scalar(of)?, size as usize),
            TypeInner::Matrix { columns, rows, scalar: of } => {
                Type::array(Type::Vector(scalar(of)?, rows as usize), columns as usize)
            }
            TypeInner::Array { base, size, .. } => match size.resolve(self.source.to_ctx()) {
                Ok(IndexableLength::Known(len)) => Type::array(self.ty(base)?, len as usize),
                Ok(IndexableLength::Dynamic) => Type::Slice(self.ty(base)?.into()),
                Err(_) => return Err("an array whose length is no positive number".to_owned()),
            },
            _ => return Err("ray queries".to_owned()),
        })
    }

    pub(super) fn record(
        &mut self,
        name: Option<&str>,
        members: &[StructMember],
        size: u32,
    ) -> Import<Type> {
        let field = |member: &StructMember| {
            let name = member.name.clone().unwrap_or_default().into();
            Ok(Field { name, ty: self.ty(member.ty)?, offset: member.offset as usize })
        };
        let fields = members.iter().map(field).collect::<Import<_>>()?;
        let kind = RecordKind::Struct(
            TypeId::of::<naga::Type>(),
            name.unwrap_or_default().to_owned().into(),
        );
        // The size has all its padding already.
        Ok(Type::Record(Arc::new(Record { kind, fields, size: size as usize, alignment: 1 })))
    }
}
