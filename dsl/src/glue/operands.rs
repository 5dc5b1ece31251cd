//! The types that literals and paths can have.

use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};

use crate::lang::encoding::{Sink, Source, for_each_scalar, read_part, write_part};
pub use crate::lang::operators::{Comparable, Equatable};
use crate::lang::placement::Extent;
use crate::lang::{BufferElement, KernelValue, Scalar, bits_of};
use crate::trace::{Tracer, Value};
use wgweave_ir::Type;

/// Tells whether an enum's `==` compares variants, as a derived one does.
pub struct EqualityOf<T>(pub PhantomData<T>);

impl<T: PartialEq> EqualityOf<T> {
    /// It is found before [`NoEquality::is_plain`].
    pub fn is_plain(&self, variants: &[T]) -> bool {
        let numbered = || variants.iter().enumerate();
        numbered()
            .all(|(i, a)| numbered().all(|(j, b)| (a == b) == (i == j) && (a != b) == (i != j)))
    }
}

/// For an enum with no `==`.
pub trait NoEquality<T> {
    /// There is none to be wrong.
    fn is_plain(&self, _: &[T]) -> bool {
        true
    }
}

impl<T> NoEquality<T> for EqualityOf<T> {}

/// The type of a literal.
#[diagnostic::on_unimplemented(
    message = "this literal is a `{Self}`, which kernels cannot use",
    note = "kernels have integers of up to 64 bits"
)]
pub trait LiteralType: KernelValue {}

macro_rules! literal_types {
    ($($ty:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl LiteralType for $ty {}
    )*};
}
literal_types!(bool i8 u8 i16 u16 i32 u32 isize usize i64 u64 f32 f64);

/// What a path in a kernel can name: a local, or a Rust constant.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use values of type `{Self}`",
    label = "this is a `{Self}`",
    note = "kernels have `bool`, numbers of up to 64 bits, vectors, matrices, arrays, tuples, `Option`, and types with `#[derive(KernelValue)]`"
)]
pub trait Named {
    /// The local, or the value of the constant that has this name.
    #[track_caller]
    fn resolve(&self, tracer: &Tracer, name: Option<&str>) -> Value;
}

#[diagnostic::do_not_recommend]
impl Named for Value {
    fn resolve(&self, tracer: &Tracer, _: Option<&str>) -> Value {
        tracer.current(*self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: KernelValue> Named for T {
    fn resolve(&self, tracer: &Tracer, name: Option<&str>) -> Value {
        tracer.constant_from_bits(T::kernel_type(), &bits_of(std::slice::from_ref(self)), name)
    }
}

#[diagnostic::do_not_recommend]
impl<T: KernelValue> Named for &[T] {
    fn resolve(&self, tracer: &Tracer, name: Option<&str>) -> Value {
        let ty = Type::array(T::kernel_type(), self.len());
        tracer.borrow(tracer.constant_from_bits(ty, &bits_of(self), name))
    }
}

#[diagnostic::do_not_recommend]
impl<T: KernelValue, const N: usize> Named for &[T; N] {
    fn resolve(&self, tracer: &Tracer, name: Option<&str>) -> Value {
        tracer.borrow((**self).resolve(tracer, name))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Named for Range<T> {
    fn resolve(&self, tracer: &Tracer, _: Option<&str>) -> Value {
        tracer.range(Some(tracer.constant(self.start)), Some(tracer.constant(self.end)), false)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Named for RangeInclusive<T> {
    fn resolve(&self, tracer: &Tracer, _: Option<&str>) -> Value {
        tracer.range(Some(tracer.constant(*self.start())), Some(tracer.constant(*self.end())), true)
    }
}

impl Tracer {
    /// The variant `None`, as the constant that has these `bits` if its type is a `KernelValue`.
    #[track_caller]
    pub fn none_of(&self, ty: Option<Type>, bits: Option<Vec<u64>>) -> Value {
        match (ty, bits) {
            (Some(ty), Some(bits)) => self.constant_from_bits(ty, &bits, None),
            (ty, _) => self.none(ty),
        }
    }

    /// A value of the host.
    #[track_caller]
    pub fn constant<T: KernelValue>(&self, value: T) -> Value {
        value.resolve(self, None)
    }

    /// The `const` or `static` of this name. A large one is borrowed, since each copy takes stack.
    #[track_caller]
    pub fn named_constant(&self, name: &str, named: &impl Named) -> Value {
        named.resolve(self, Some(name))
    }

    /// `value as T`
    #[track_caller]
    pub fn cast<T: Scalar>(&self, value: Value) -> Value {
        self.cast_to(T::TYPE.into(), value)
    }

    /// A literal, of the type that rustc inferred.
    #[track_caller]
    pub fn literal<T: LiteralType>(&self, value: T) -> Value {
        self.constant(value)
    }

    /// The local or constant that a path names, without reading it.
    #[track_caller]
    pub fn path(&self, named: impl Named) -> Value {
        named.resolve(self, None)
    }

    /// The current value of what a path names.
    #[track_caller]
    pub fn read(&self, named: impl Named) -> Value {
        self.load(named.resolve(self, None))
    }
}

/// Visits the scalars of some value.
pub type Flatten<'a> = dyn Fn(&mut dyn FnMut(u64)) + 'a;

/// A [`KernelValue`], with all that generated code asks of one under a single name. rustc then
/// reports a wrong type once.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use values of type `{Self}`",
    label = "not a kernel type",
    note = "add `#[derive(KernelValue)]` to a type of your own, or the bound `KernelValue` to a generic one"
)]
#[allow(missing_docs)]
pub trait Field: Sized {
    const EXTENT: Extent;
    fn field_type() -> Type;
    fn zero() -> Self;
    fn write(self, sink: &mut impl Sink);
    fn read(source: &mut impl Source) -> Option<Self>;
    fn pass<A>(self, make: fn(Type, &Flatten<'_>) -> A) -> A;
}

#[diagnostic::do_not_recommend]
impl<T: KernelValue> Field for T {
    const EXTENT: Extent = T::PLACED.extent();

    fn field_type() -> Type {
        T::kernel_type()
    }

    fn zero() -> Self {
        T::zero_value()
    }

    #[inline]
    fn write(self, sink: &mut impl Sink) {
        write_part(&self, sink);
    }

    #[inline]
    fn read(source: &mut impl Source) -> Option<Self> {
        read_part(source)
    }

    fn pass<A>(self, make: fn(Type, &Flatten<'_>) -> A) -> A {
        make(T::kernel_type(), &|visit| for_each_scalar(&self, visit))
    }
}

/// The type of a buffer's elements.
pub fn element_type<T: BufferElement>() -> Type {
    T::kernel_type()
}

/// What a `#[vertex]` function can return.
#[diagnostic::on_unimplemented(
    message = "a `#[vertex]` function cannot return `{Self}`",
    label = "this is no position",
    note = "return the position as a `Vec4`, or `(Vec4, T)` to pass a `T` to the fragment function"
)]
pub trait VertexResult {}

impl VertexResult for crate::lang::Vec4 {}

#[diagnostic::do_not_recommend]
impl<T: KernelValue> VertexResult for (crate::lang::Vec4, T) {}

/// Makes rustc check the result of a `#[vertex]` function.
pub fn vertex_result<T: VertexResult>() {}
