//! Where the numbers of a buffer, a uniform or a texture lie among its bytes.

use wgweave::__private::ir::ScalarType;
use wgweave::WgslType;

#[derive(Clone)]
pub enum Layout {
    Number(ScalarType),
    /// Each member with its offset, and the size with its padding.
    Struct(Vec<(String, usize, Layout)>, usize),
    /// An array, a vector or a matrix. The count of a buffer's last array is open at first.
    Run {
        element: Box<Layout>,
        count: Option<usize>,
        stride: usize,
    },
}

impl Layout {
    /// `None` for a texture or a sampler.
    pub fn of(ty: &WgslType) -> Option<Self> {
        if let Some((element, stride)) = ty.element() {
            return Some(Self::Run {
                element: Self::of(element)?.into(),
                count: ty.element_count(),
                stride,
            });
        }
        let members =
            ty.members().map(|(name, offset, ty)| Some((name.to_owned(), offset, Self::of(ty)?)));
        match members.collect::<Option<Vec<_>>>()? {
            members if members.is_empty() => Some(Self::Number(ty.scalar()?.into())),
            members => Some(Self::Struct(members, ty.size())),
        }
    }

    /// This many of it, with no padding between.
    pub fn repeated(self, count: usize) -> Self {
        Self::Run { stride: self.size(), element: self.into(), count: Some(count) }
    }

    /// The array whose count is open: its count, and its element with the stride.
    pub fn open_array(&mut self) -> Option<(&mut Option<usize>, &Self, usize)> {
        match self {
            Self::Run { element, count: count @ None, stride } => Some((count, element, *stride)),
            Self::Struct(members, _) => members.last_mut()?.2.open_array(),
            _ => None,
        }
    }

    /// An open array counts as empty, here and in the other measures.
    pub fn size(&self) -> usize {
        match self {
            Self::Number(scalar) => scalar.bytes(),
            Self::Struct(members, size) => members
                .last()
                .map_or(0, |(_, offset, last)| offset.saturating_add(last.size()))
                .max(*size),
            Self::Run { count, stride, .. } => count.unwrap_or(0).saturating_mul(*stride),
        }
    }

    pub fn number_count(&self) -> usize {
        match self {
            Self::Number(_) => 1,
            Self::Struct(members, _) => members.iter().map(|it| it.2.number_count()).sum(),
            Self::Run { element, count, .. } => count.unwrap_or(0) * element.number_count(),
        }
    }

    /// The type that all its numbers have, if there is one, and the shape of a tensor of them.
    pub fn as_tensor(&self) -> Option<(ScalarType, Vec<usize>)> {
        match self {
            Self::Number(scalar) => Some((*scalar, Vec::new())),
            Self::Struct(members, _) if members.len() == 1 => members[0].2.as_tensor(),
            Self::Struct(members, _) => {
                let scalars = members.iter().map(|it| Some(it.2.as_tensor()?.0));
                Some((scalars.reduce(|a, b| a.filter(|_| a == b))??, vec![self.number_count()]))
            }
            Self::Run { element, count, .. } => element
                .as_tensor()
                .map(|(scalar, shape)| (scalar, [vec![count.unwrap_or(0)], shape].concat())),
        }
    }

    /// Visits the offset and type of each number, in order.
    pub fn for_each_number(&self, start: usize, visit: &mut impl FnMut(usize, ScalarType)) {
        match self {
            Self::Number(scalar) => visit(start, *scalar),
            Self::Struct(members, _) => {
                members.iter().for_each(|(_, offset, it)| it.for_each_number(start + offset, visit))
            }
            Self::Run { element, count, stride } => {
                (0..count.unwrap_or(0))
                    .for_each(|index| element.for_each_number(start + index * stride, visit));
            }
        }
    }

    /// Sets the count of any open array, so that the whole has this many numbers.
    pub fn fit_numbers(&mut self, given: usize) -> Result<(), String> {
        let fixed = self.number_count();
        let Some((count, element, _)) = self.open_array() else {
            return if given == fixed {
                Ok(())
            } else {
                Err(format!("it takes {fixed} numbers, and was given {given}"))
            };
        };
        let each = element.number_count();
        let rest = given.checked_sub(fixed).filter(|rest| rest % each == 0 && *rest > 0);
        let before = if fixed == 0 { String::new() } else { format!("{fixed} numbers, and then ") };
        *count = Some(rest.ok_or_else(|| format!("it takes {before}one or more elements of {each} numbers each, and was given {given}"))? / each);
        Ok(())
    }

    /// Sets the count of any open array, so that the whole fills this many bytes.
    pub fn fit_bytes(&mut self, bytes: usize) {
        match self {
            Self::Run { count: count @ None, stride, .. } => *count = Some(bytes / *stride),
            Self::Struct(members, _) => members
                .last_mut()
                .into_iter()
                .for_each(|(_, offset, last)| last.fit_bytes(bytes.saturating_sub(*offset))),
            _ => {}
        }
    }
}
