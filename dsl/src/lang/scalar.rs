//! The numbers and `bool`, as kernel types.

use std::fmt;

use half::{bf16, f16};

use super::encoding::{Sink, Source};
use super::placement::Placed;
use super::{KernelType, KernelValue};
use crate::lang::operators::{Arithmetic, Comparable, Convertible, Equatable};
use wgweave_ir::{Type, isize_bits, isize_of_bits};

/// The IR has its own enum, which back ends match exhaustively. This one can gain variants.
macro_rules! scalar_types {
    ($($(#[$doc:meta])* $variant:ident,)*) => {
        /// A type that is not made of others.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum ScalarType {
            $($(#[$doc])* $variant,)*
        }

        #[doc(hidden)]
        impl From<ScalarType> for wgweave_ir::ScalarType {
            #[inline]
            fn from(ty: ScalarType) -> Self {
                match ty {
                    $(ScalarType::$variant => Self::$variant,)*
                }
            }
        }

        #[doc(hidden)]
        impl From<wgweave_ir::ScalarType> for ScalarType {
            fn from(ty: wgweave_ir::ScalarType) -> Self {
                match ty {
                    $(wgweave_ir::ScalarType::$variant => Self::$variant,)*
                }
            }
        }
    };
}

scalar_types! {
    /// `bool`
    Bool,
    /// `i32`
    I32,
    /// `u32`
    U32,
    /// `usize`, which is 32 bits wide in a kernel.
    Usize,
    /// `i64`
    I64,
    /// `u64`
    U64,
    /// `f16`
    F16,
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// `i8`
    I8,
    /// `u8`
    U8,
    /// `i16`
    I16,
    /// `u16`
    U16,
    /// `isize`, which is 32 bits wide in a kernel.
    Isize,
    /// `bf16`
    BF16,
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        wgweave_ir::ScalarType::from(*self).fmt(f)
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A type that is not made of others: `bool`, an integer of up to 64 bits, `f16`, `bf16`, `f32` or
/// `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not one of a kernel's numbers",
    label = "not a scalar",
    note = "kernels have `bool`, integers of up to 64 bits, `f16`, `bf16`, `f32` and `f64`"
)]
pub trait Scalar:
    sealed::Sealed
    + KernelValue
    + Arithmetic
    + Equatable
    + Comparable
    + Convertible
    + Default
    + PartialOrd
    + fmt::Debug
    + fmt::Display
{
    /// This type, as a value.
    const TYPE: ScalarType;
}

macro_rules! scalars {
    ($($rust:ty: $variant:ident, $placed:ident, $to_bits:expr, $from_bits:expr;)*) => {$(
        impl sealed::Sealed for $rust {}
        #[diagnostic::do_not_recommend]
        impl Arithmetic for $rust {}
        #[diagnostic::do_not_recommend]
        impl Equatable for $rust {}
        #[diagnostic::do_not_recommend]
        impl Comparable for $rust {}
        #[diagnostic::do_not_recommend]
        impl Convertible for $rust {}

        #[diagnostic::do_not_recommend]
        impl Scalar for $rust {
            const TYPE: ScalarType = ScalarType::$variant;
        }

        #[diagnostic::do_not_recommend]
        impl KernelType for $rust {
            fn kernel_type() -> Type {
                Type::Scalar(Self::TYPE.into())
            }

            fn zero_value() -> Self {
                Self::default()
            }
        }

        #[diagnostic::do_not_recommend]
        impl KernelValue for $rust {
            const PLACED: Placed<Self> = Placed::$placed();

            #[inline]
            fn flatten(&self, sink: &mut impl Sink) {
                sink.put_scalar(Self::TYPE.into(), $to_bits(*self), const { Self::PLACED.stride() });
            }

            #[inline]
            fn unflatten(source: &mut impl Source) -> Option<Self> {
                Some($from_bits(source.take(const { Self::PLACED.stride() })))
            }
        }
    )*};
}

scalars! {
    bool: Bool, word, u64::from, |bits| bits != 0;
    usize: Usize, word, widen_usize, narrow_usize;
    isize: Isize, word, widen_isize, narrow_isize;
    i8: I8, number, |x| u64::from(x as u8), |bits| bits as i8;
    u8: U8, number, u64::from, |bits| bits as u8;
    i16: I16, number, |x| u64::from(x as u16), |bits| bits as i16;
    u16: U16, number, u64::from, |bits| bits as u16;
    bf16: BF16, number, |x: bf16| x.to_bits().into(), |bits| bf16::from_bits(bits as u16);
    i32: I32, number, |x| u64::from(x as u32), |bits| bits as i32;
    u32: U32, number, u64::from, |bits| bits as u32;
    i64: I64, number, |x| x as u64, |bits| bits as i64;
    u64: U64, number, u64::from, u64::from;
    f16: F16, number, |x: f16| x.to_bits().into(), |bits| f16::from_bits(bits as u16);
    f32: F32, number, |x: f32| x.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: F64, number, f64::to_bits, f64::from_bits;
}

// The limits of `usize` and `isize` are the limits on both sides, so that they work as sentinels.

#[inline]
fn widen_usize(value: usize) -> u64 {
    if value == usize::MAX { u64::MAX } else { value as u64 }
}

#[inline]
fn narrow_usize(bits: u64) -> usize {
    if bits == u32::MAX.into() { usize::MAX } else { bits as usize }
}

#[inline]
fn widen_isize(value: isize) -> u64 {
    isize_bits(match value {
        isize::MAX => i32::MAX.into(),
        isize::MIN => i32::MIN.into(),
        _ => value as i64,
    })
}

#[inline]
fn narrow_isize(bits: u64) -> isize {
    match isize_of_bits(bits) {
        value if value == i32::MAX.into() => isize::MAX,
        value if value == i32::MIN.into() => isize::MIN,
        value => value as isize,
    }
}
