//! Types that only inference knows.

use std::any::TypeId;
use std::marker::PhantomData;

use crate::lang::{
    Format, KernelType, KernelValue, SampledTexture, SampledTexture3d, StorageTexture,
    StorageTexture3d, WorkgroupArray, bits_of,
};
use crate::trace::Made;
use wgweave_ir::{TextureShape, TextureType, Type};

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

    /// The reference, to the type that was inferred for its referent in the witness.
    pub fn lent(self, value: &T) -> &T {
        value
    }

    /// A receiver for rustc to find a method on, in code that never runs.
    pub fn never<'a>(self) -> &'a T {
        unreachable!("a twin is looked for, and never called")
    }
}

impl<T> Slot<T> {
    /// Fixes the slot's type to that of a function.
    pub fn pin(self, function: T) -> T {
        function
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

    /// What is known of a type that is being constructed, given what `described` has found.
    pub fn made(self, ty: Option<Type>) -> Made {
        Made { ty, name: std::any::type_name::<T>(), has_destructor: std::mem::needs_drop::<T>() }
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

/// Gives what a function returns as an `impl Iterator` the type of its items, in the witness.
pub fn iterator_of<Item>(_: impl IntoIterator<Item = Item>) {}

macro_rules! closures {
    ($($name:ident($($argument:ident)*))*) => {$(
        /// Gives what a function returns as an `impl Fn` its signature, in the witness.
        pub fn $name<$($argument,)* R>(_: impl FnOnce($($argument),*) -> R) {}
    )*};
}
closures!(closure_of_0() closure_of_1(A) closure_of_2(A B) closure_of_3(A B C) closure_of_4(A B C D));

macro_rules! referents {
    ($($twice:ty),*; $($once:ty),*) => {
        $(impl<T: ?Sized> Slot<$twice> {
            /// The type behind two references. It is found before those of the traits.
            pub fn referent(self) -> Slot<T> {
                Slot::EMPTY
            }
        })*

        $(impl<T: ?Sized> SlotOfReference<T> for Slot<$once> {})*
    };
}
referents!(&&T, &&mut T, &mut &T, &mut &mut T; &T, &mut T);

/// A slot whose type is a reference to `T`.
pub trait SlotOfReference<T: ?Sized>: Sized {
    /// The type behind it. It is found before [`SlotOfValue::referent`].
    fn referent(self) -> Slot<T> {
        Slot::EMPTY
    }
}

/// What a slot does where the methods for particular types do not apply.
pub trait SlotOfValue: Copy {
    /// It is no reference.
    fn referent(&self) -> Self {
        *self
    }

    /// It is generic, or has operators of its own.
    fn is_primitive(&self) -> bool {
        false
    }

    /// No variable of WGSL can hold it.
    fn described(&self) -> Option<Type> {
        None
    }

    /// It is no `KernelValue`.
    fn bits_of_none(&self, _: impl Sized) -> Option<Vec<u64>> {
        None
    }
}

impl<T: ?Sized> SlotOfValue for Slot<T> {}

impl<T: Referent + ?Sized> Slot<T> {
    /// The type, as a kernel has it. It is found before [`SlotOfValue::described`].
    pub fn described(self) -> Option<Type> {
        Some(T::referent_type())
    }
}

impl<T: KernelValue> Slot<T> {
    /// It is found before [`SlotOfValue::bits_of_none`].
    pub fn bits_of_none(self, none: T) -> Option<Vec<u64>> {
        Some(bits_of(&[none]))
    }
}

/// A type whose operators are built into Rust. No bound implies it.
pub trait Primitive {}

macro_rules! primitives {
    ($($ty:ty)*) => {$(impl Primitive for $ty {})*};
}
primitives!(bool i8 u8 i16 u16 i32 u32 isize usize i64 u64 f32 f64);

impl<T: Primitive> Slot<T> {
    /// It is found before [`SlotOfValue::is_primitive`].
    pub fn is_primitive(self) -> bool {
        true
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

#[diagnostic::do_not_recommend]
impl<T: KernelType> Referent for WorkgroupArray<T> {
    fn referent_type() -> Type {
        <[T]>::referent_type()
    }
}

macro_rules! textures {
    ($($texture:ident: $shape:ident $storage:literal),*) => {$(
        impl<F: Format> Referent for $texture<F> {
            fn referent_type() -> Type {
                Type::Texture(TextureType { format: F::FORMAT, shape: TextureShape::$shape, storage: $storage })
            }
        }
    )*};
}
textures!(SampledTexture: D2 false, StorageTexture: D2 true, SampledTexture3d: D3 false, StorageTexture3d: D3 true);

/// The type of a function that gives nothing.
pub fn unit_type() -> Option<Type> {
    Some(Type::Unit)
}

/// The type is `T`. As a bound, this lets rustc infer either from the other.
pub trait Is<T> {}

impl<T> Is<T> for T {}
