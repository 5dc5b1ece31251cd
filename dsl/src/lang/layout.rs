//! Tells users where a type's bytes lie in a buffer.

use std::fmt;

use wgweave_ir::Type;

use super::KernelValue;

/// Where the bytes of a [`KernelValue`] lie in a tensor, for a program that shares its buffer.
///
/// ```
/// # extern crate wgweave_dsl as wgweave;
/// use wgweave::lang::{KernelValue, TypeLayout, Vec3};
///
/// #[derive(Clone, Copy, KernelValue)]
/// struct Ray {
///     origin: Vec3,
///     direction: Vec3,
/// }
///
/// let layout = TypeLayout::of::<Ray>();
/// assert_eq!((layout.stride(), layout.offset("direction")), (32, Some(16)));
/// assert!(!layout.is_same_on_host());
/// ```
#[derive(Clone)]
pub struct TypeLayout {
    ty: Type,
    is_same_on_host: bool,
}

impl TypeLayout {
    /// That of a `Tensor<T>`.
    pub fn of<T: KernelValue>() -> Self {
        Self { ty: T::kernel_type(), is_same_on_host: T::PLACED.is_plain() }
    }

    /// The bytes from one element of the tensor to the next.
    pub fn stride(&self) -> usize {
        self.ty.stride()
    }

    /// The bytes from the start of an element to one of its parts, if it has that part. The path
    /// is names of fields and positions in arrays, with dots between: `"corners.2.x"`.
    pub fn offset(&self, path: &str) -> Option<usize> {
        let step = |(offset, ty): (usize, Type), name: &str| {
            let numbered = || name.parse().ok().filter(|&at| Some(at) < ty.part_count());
            let position = ty.field_position(name).or_else(numbered)?;
            Some((offset + ty.part_offset(position), ty.part(position)?))
        };
        Some(path.split('.').try_fold((0, self.ty.clone()), step)?.0)
    }

    /// The name and offset of each field of a struct, a tuple, a vector or a matrix, in order.
    pub fn fields(&self) -> impl Iterator<Item = (&str, usize)> {
        (0..).map_while(|at| Some((self.ty.field_name(at)?, self.ty.part_offset(at))))
    }

    /// Whether a slice of the type has the very bytes of a tensor, so that transfers convert nothing.
    /// That holds for numbers, and for what is made of them in the same order with no padding.
    pub fn is_same_on_host(&self) -> bool {
        self.is_same_on_host
    }
}

impl fmt::Debug for TypeLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypeLayout")
            .field("type", &format_args!("{}", self.ty))
            .field("stride", &self.stride())
            .field("fields", &Vec::from_iter(self.fields()))
            .field("is_same_on_host", &self.is_same_on_host)
            .finish()
    }
}
