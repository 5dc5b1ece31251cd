//! Types that only inference knows.

use std::any::TypeId;
use std::marker::PhantomData;

use crate::lang::{Format, KernelType, KernelValue, SampledTexture, StorageTexture};
use wgweave_ir::Type;

/// Carries a type out of the witness, which is code that never runs.
pub struct Slot<T: ?Sized>(PhantomData<fn(&T)>);

impl<T: ?Sized> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Slot<T> {}

impl<T: ?Sized> Slot<T> {
    /// A slot whose type is yet to be inferred.
    pub const EMPTY: Self = Self(PhantomData);

    /// Fixes the slot's type. `slot.see(&x).0` can stand wherever `x` can, and rustc says the same
    /// of both.
    pub fn see(self, _: &T) -> &(T,) {
        unreachable!("the witness never runs")
    }
}

impl<T> Slot<T> {
    /// Fixes the slot's type to that of a function.
    pub fn pin(self, function: T) -> T {
        function
    }

    /// As `pin`, for what the pattern in `check` proves to be made by a constructor.
    pub fn constructed(self, value: T, _check: impl Fn(T) -> bool) -> (T,) {
        (value,)
    }

    /// The value, as the type that was inferred for it in the witness.
    pub fn typed(self, value: T) -> T {
        value
    }

    /// The type, as a value.
    pub fn id(self) -> TypeId
    where
        T: 'static,
    {
        TypeId::of::<T>()
    }

    /// The type, as a kernel has it.
    pub fn ty(self) -> Type
    where
        T: KernelType,
    {
        T::kernel_type()
    }

    /// Any value of the type, for rustc to find a method on.
    pub fn sample(self) -> T
    where
        T: Sample,
    {
        T::sample()
    }

    /// A value of the type, from the next scalars of a message.
    pub fn read(self, next: &mut dyn FnMut() -> u64) -> Option<T>
    where
        T: KernelValue,
    {
        crate::lang::encoding::from_scalars(next)
    }
}

/// The type of a function, which names its generic arguments too.
pub fn function_id<F: 'static>(_: F) -> TypeId {
    TypeId::of::<F>()
}

/// Stands for `[T]`, which has no values.
pub struct SliceOf<T>(PhantomData<T>);

macro_rules! referents {
    ($($pointer:ty => $referent:ty;)*) => {$(
        impl<T> Slot<$pointer> {
            /// The type behind a reference. It is found before [`SlotOfValue::referent`].
            pub fn referent(self) -> Slot<$referent> {
                Slot::EMPTY
            }
        }
    )*};
}

referents! {
    &T => T;
    &mut T => T;
    [T] => SliceOf<T>;
    &[T] => SliceOf<T>;
    &mut [T] => SliceOf<T>;
}

/// What a slot does where the methods for particular types do not apply.
pub trait SlotOfValue: Sized {
    /// It is no reference.
    fn referent(self) -> Self {
        self
    }

    /// It is generic, or has operators of its own.
    #[allow(clippy::wrong_self_convention)]
    fn is_primitive(self) -> bool {
        false
    }
}

impl<T: ?Sized> SlotOfValue for Slot<T> {}

/// A type whose operators are built into Rust. No bound implies it.
pub trait Primitive {}

macro_rules! primitives {
    ($($ty:ty)*) => {$(impl Primitive for $ty {})*};
}
primitives!(bool i32 u32 usize i64 u64 f32 f64);

impl<T: Primitive> Slot<T> {
    /// It is found before [`SlotOfValue::is_primitive`].
    pub fn is_primitive(self) -> bool {
        true
    }
}

/// What a method can be called on.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use values of type `{Self}`",
    label = "this is called on a `{Self}`",
    note = "add `#[derive(KernelValue)]` to a type of your own, or the bound `KernelValue` to a generic one"
)]
pub trait Sample {
    /// Any value.
    fn sample() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: KernelType> Sample for T {
    fn sample() -> Self {
        T::zero_value()
    }
}

impl<T> Sample for SliceOf<T> {
    fn sample() -> Self {
        Self(PhantomData)
    }
}

/// What a function's parameter can refer to.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use the type `{Self}`",
    label = "not a kernel type",
    note = "add `#[derive(KernelValue)]` to a type of your own, or the bound `KernelValue` to a generic one"
)]
pub trait Referent {
    /// The type, as a kernel has it.
    fn referent_type() -> Type;
}

#[diagnostic::do_not_recommend]
impl<T: KernelType> Referent for T {
    fn referent_type() -> Type {
        T::kernel_type()
    }
}

#[diagnostic::do_not_recommend]
impl<T: KernelType> Referent for [T] {
    fn referent_type() -> Type {
        Type::Slice(T::kernel_type().into())
    }
}

macro_rules! textures {
    ($($texture:ident: $storage:literal),*) => {$(
        impl<F: Format> Sample for $texture<F> {
            fn sample() -> Self {
                Self::from_fn([1, 1], |_, _| bytemuck::Zeroable::zeroed())
            }
        }

        impl<F: Format> Referent for $texture<F> {
            fn referent_type() -> Type {
                Type::Texture(wgweave_ir::TextureType { format: F::FORMAT, storage: $storage })
            }
        }
    )*};
}
textures!(SampledTexture: false, StorageTexture: true);

/// The type of a function that gives nothing.
pub fn unit_type() -> Type {
    Type::Unit
}
