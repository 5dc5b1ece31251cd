//! The types that existing WGSL declares, with their layouts.

use std::fmt;
use std::sync::Arc;

use naga::common::wgsl::TypeContext;
use naga::{ArraySize, TypeInner};
use wgweave_ir::{AXES, ScalarType};

use crate::wgsl::import::scalar_type;

/// The type of a [`Binding`](super::Binding) in existing WGSL. It displays as WGSL, and clones are
/// cheap.
///
/// It is a number, a struct with [`members`](Self::members), or a run of one
/// [`element`](Self::element): an array, a vector, or the columns of a matrix. A texture or a
/// sampler is none of these.
#[derive(Clone, PartialEq, Eq)]
pub struct WgslType(Arc<Described>);

#[derive(PartialEq, Eq)]
struct Described {
    name: String,
    size: usize,
    kind: Kind,
    /// The type that all its numbers have, if there is one.
    only_scalar: Option<ScalarType>,
}

#[derive(PartialEq, Eq)]
enum Kind {
    Scalar(ScalarType),
    Struct(Vec<(String, usize, WgslType)>),
    Run { element: WgslType, count: Option<usize>, stride: usize, is_vector: bool },
    Opaque,
}

impl WgslType {
    fn new(name: String, size: usize, kind: Kind) -> Self {
        let only_scalar = match &kind {
            Kind::Scalar(scalar) => Some(*scalar),
            Kind::Struct(members) => {
                let scalars = members.iter().map(|(.., ty)| ty.only_scalar());
                scalars.reduce(|a, b| a.filter(|_| a == b)).flatten()
            }
            Kind::Run { element, .. } => element.only_scalar(),
            Kind::Opaque => None,
        };
        Self(Arc::new(Described { name, size, kind, only_scalar }))
    }

    /// Each type of a module, by its index. A type's parts come before it.
    pub(super) fn all_of(module: &naga::Module) -> Vec<Self> {
        let mut all = Vec::new();
        for (handle, ty) in module.types.iter() {
            let name = module.to_ctx().type_to_string(handle);
            all.push(Self::describe(module, name, &ty.inner, &all));
        }
        all
    }

    fn describe(module: &naga::Module, name: String, inner: &TypeInner, known: &[Self]) -> Self {
        let part = |inner: TypeInner| {
            let name = module
                .to_ctx()
                .type_resolution_to_string(&naga::proc::TypeResolution::Value(inner.clone()));
            Self::describe(module, name, &inner, known)
        };
        let kind = match *inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                scalar_type(scalar).map_or(Kind::Opaque, Kind::Scalar)
            }
            TypeInner::Vector { size, scalar } => {
                let (element, count) = (part(TypeInner::Scalar(scalar)), Some(size as usize));
                Kind::Run { element, count, stride: scalar.width.into(), is_vector: true }
            }
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = (rows as usize).next_power_of_two() * usize::from(scalar.width);
                let element = part(TypeInner::Vector { size: rows, scalar });
                Kind::Run { element, count: Some(columns as usize), stride, is_vector: false }
            }
            TypeInner::Array { base, size, stride } => {
                let count = if let ArraySize::Constant(count) = size {
                    Some(count.get() as usize)
                } else {
                    None
                };
                Kind::Run {
                    element: known[base.index()].clone(),
                    count,
                    stride: stride as usize,
                    is_vector: false,
                }
            }
            TypeInner::Struct { ref members, .. } => {
                Kind::Struct(Vec::from_iter(members.iter().map(|it| {
                    (
                        it.name.clone().unwrap_or_default(),
                        it.offset as usize,
                        known[it.ty.index()].clone(),
                    )
                })))
            }
            _ => Kind::Opaque,
        };
        Self::new(name, inner.try_size(module.to_ctx()).unwrap_or(0) as usize, kind)
    }

    /// Its bytes, padding included. An array of any length counts as one element.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The type of a number, or of an atomic's.
    pub fn scalar(&self) -> Option<crate::lang::ScalarType> {
        self.own_scalar().map(Into::into)
    }

    /// The name, the offset in bytes and the type of each member of a struct.
    pub fn members(&self) -> impl Iterator<Item = (&str, usize, &Self)> {
        let members = if let Kind::Struct(members) = &self.0.kind { &members[..] } else { &[] };
        members.iter().map(|(name, offset, ty)| (&name[..], *offset, ty))
    }

    /// The type of its elements, and the bytes from one to the next.
    pub fn element(&self) -> Option<(&Self, usize)> {
        if let Kind::Run { element, stride, .. } = &self.0.kind {
            Some((element, *stride))
        } else {
            None
        }
    }

    /// How many elements it has, unless its buffer decides that.
    pub fn element_count(&self) -> Option<usize> {
        if let Kind::Run { count, .. } = self.0.kind { count } else { None }
    }

    pub(super) fn own_scalar(&self) -> Option<ScalarType> {
        if let Kind::Scalar(scalar) = self.0.kind { Some(scalar) } else { None }
    }

    pub(super) fn only_scalar(&self) -> Option<ScalarType> {
        self.0.only_scalar
    }

    pub(super) fn is_struct(&self) -> bool {
        matches!(self.0.kind, Kind::Struct(_))
    }

    pub(super) fn is_vector(&self) -> bool {
        matches!(self.0.kind, Kind::Run { is_vector: true, .. })
    }

    /// The stride of the array of any length that it is, or ends in.
    pub(super) fn trailing_stride(&self) -> Option<usize> {
        match self.element() {
            Some((_, stride)) => self.element_count().is_none().then_some(stride),
            None => self.members().last()?.2.trailing_stride(),
        }
    }

    /// The offset and type of each of its numbers that starts before `end`.
    pub(super) fn numbers(&self, end: usize) -> Vec<(usize, ScalarType)> {
        let mut numbers = Vec::new();
        self.add_numbers(0, end, &mut numbers);
        numbers
    }

    fn add_numbers(&self, start: usize, end: usize, numbers: &mut Vec<(usize, ScalarType)>) {
        match &self.0.kind {
            _ if start >= end => {}
            Kind::Scalar(scalar) => numbers.push((start, *scalar)),
            Kind::Struct(members) => {
                members.iter().for_each(|(_, at, ty)| ty.add_numbers(start + at, end, numbers))
            }
            Kind::Run { element, count, stride, .. } => {
                let starts = (start..end).step_by(*stride).take(count.unwrap_or(usize::MAX));
                starts.for_each(|start| element.add_numbers(start, end, numbers));
            }
            Kind::Opaque => {}
        }
    }

    /// The way to the number at an offset, such as `.lights[2].x`.
    pub(super) fn path_to(&self, offset: usize) -> String {
        if let Some((name, start, ty)) = self.members().filter(|it| it.1 <= offset).last() {
            return format!(".{name}{}", ty.path_to(offset - start));
        }
        match self.element() {
            Some((_, stride)) if self.is_vector() => format!(".{}", AXES[offset / stride % 4]),
            Some((element, stride)) => {
                format!("[{}]{}", offset / stride, element.path_to(offset % stride))
            }
            None => String::new(),
        }
    }
}

impl fmt::Display for WgslType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.name)
    }
}

impl fmt::Debug for WgslType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
