//! What can be passed by name, besides tensors. It is here because only the crate of `KernelValue`
//! can promise that no slice is one.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::{Field, Flatten};
use crate::lang::KernelValue;
use crate::lang::encoding::{decode_into, encode, plain_bytes_mut};
use wgweave_ir::{TooWide, Type};

/// Takes the type, number and contents of a slice's elements.
pub type OfSlice<'a, A> = fn(Type, usize, HostSlice<'a>) -> A;

/// In place of bytes, each gives a number that does not fit.
#[allow(missing_docs)]
pub enum HostSlice<'a> {
    Shared(Result<Cow<'a, [u8]>, TooWide>),
    Exclusive(Exclusive<'a>),
}

type Untyped = NonNull<[()]>;

/// A `&mut [T]` without its type. A `Box<dyn _>` would keep every argument borrowed until it is
/// dropped.
pub struct Exclusive<'a> {
    values: Untyped,
    /// The elements as a buffer holds them, unless the slice does.
    copy: Vec<u8>,
    open: unsafe fn(Untyped, &mut Vec<u8>) -> Result<&mut [u8], TooWide>,
    close: unsafe fn(Untyped, &[u8]) -> Result<(), usize>,
    borrow: PhantomData<&'a mut ()>,
}

// SAFETY: it stands for a `&mut [T]`, and a `KernelValue` is `Send`.
unsafe impl Send for Exclusive<'_> {}
// SAFETY: it stands for a `&mut [T]`, and a `KernelValue` is `Sync`.
unsafe impl Sync for Exclusive<'_> {}

impl<'a> Exclusive<'a> {
    fn new<T: KernelValue>(values: &'a mut [T]) -> Self {
        fn retyped<A, B>(slice: NonNull<[A]>) -> NonNull<[B]> {
            NonNull::slice_from_raw_parts(slice.cast(), slice.len())
        }
        Self {
            values: retyped(values.into()),
            copy: Vec::new(),
            open: |values, copy| {
                // SAFETY: these are the `T`s from above, which `self` borrows for as long as `copy`.
                let values = unsafe { retyped::<_, T>(values).as_mut() };
                if !T::PLACED.is_plain() {
                    *copy = encode(values)?.into_owned();
                }
                Ok(plain_bytes_mut(values).unwrap_or(copy))
            },
            close: |values, copy| {
                // SAFETY: these are the `T`s that `new` was given, which `self` borrows exclusively.
                let values = unsafe { retyped::<_, T>(values).as_mut() };
                if !T::PLACED.is_plain() {
                    // The slice stays as it was if any element is invalid.
                    let mut decoded = values.to_vec();
                    decode_into(copy, &mut decoded, |slot, value| *slot = value)?;
                    values.copy_from_slice(&decoded);
                }
                Ok(())
            },
            borrow: PhantomData,
        }
    }

    /// Its elements as a buffer holds them: the slice itself, or a copy.
    pub fn open(&mut self) -> Result<&mut [u8], TooWide> {
        // SAFETY: `new` made the function for these values.
        unsafe { (self.open)(self.values, &mut self.copy) }
    }

    /// After `open`, puts any copy back, or gives the index of an element that is no valid value.
    pub fn close(&mut self) -> Result<(), usize> {
        // SAFETY: `new` made the function for these values.
        unsafe { (self.close)(self.values, &self.copy) }
    }
}

/// A value, or a slice of values.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed by name",
    label = "this is a `{Self}`",
    note = "pass a value of a kernel's type, a reference to a `Tensor` or a `Texture`, or, to a sequence or a selector, a slice"
)]
#[allow(missing_docs)]
pub trait HostData<'a> {
    fn pass<A>(self, of_value: fn(Type, &Flatten<'_>) -> A, of_slice: OfSlice<'a, A>) -> A;
}

#[diagnostic::do_not_recommend]
impl<'a, T: KernelValue> HostData<'a> for T {
    fn pass<A>(self, of_value: fn(Type, &Flatten<'_>) -> A, _: OfSlice<'a, A>) -> A {
        Field::pass(self, of_value)
    }
}

macro_rules! slices {
    ($($slice:ty $(| $len:ident)?),*) => {$(
        impl<'a, T: KernelValue $(, const $len: usize)?> HostData<'a> for &'a $slice {
            fn pass<A>(self, _: fn(Type, &Flatten<'_>) -> A, of_slice: OfSlice<'a, A>) -> A {
                of_slice(T::kernel_type(), self.len(), HostSlice::Shared(encode(&self[..])))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, T: KernelValue $(, const $len: usize)?> HostData<'a> for &'a mut $slice {
            fn pass<A>(self, _: fn(Type, &Flatten<'_>) -> A, of_slice: OfSlice<'a, A>) -> A {
                of_slice(T::kernel_type(), self.len(), HostSlice::Exclusive(Exclusive::new(self)))
            }
        }
    )*};
}
slices!([T], Vec<T>, [T; N] | N);
