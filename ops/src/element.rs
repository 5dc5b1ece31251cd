//! The numbers that operations take.

use wgweave::prelude::*;

/// What reductions and sorts take: an [`Element`], `i64` or `u64`. Those of `f64` are in
/// [`double`](crate::double). A number of 64 bits needs a [feature](wgweave::Feature) of the device,
/// and is an error that names it where that is missing.
#[diagnostic::on_unimplemented(
    note = "sums and sorts take `f32`, `f16`, and integers of 32 and 64 bits; those of `f64` are in `wgweave_ops::double`"
)]
pub trait Number: AnyNumber {}

/// `f32`, `f16`, `i32` or `u32`. Sums of `f16` are kept in `f32`, and integers wrap.
#[diagnostic::on_unimplemented(note = "operations take `f32`, `f16`, `i32` and `u32`")]
pub trait Element: Number + sealed::Widen {}

/// `f32` or `f16`. An operation computes in `f32`, and rounds its result once.
#[diagnostic::on_unimplemented(note = "convert the tensor first: `cast::<f32>(&x)`")]
pub trait FloatElement: Element<Wide = f32> + Float + Single {}

pub(crate) use sealed::{AnyNumber, Single};

mod sealed {
    use wgweave::prelude::*;

    /// A float that is no vector, which rustc can tell only of a trait of this crate.
    #[function]
    pub trait Single: Float {}

    #[function]
    impl Single for f32 {}
    #[function]
    impl Single for f16 {}

    pub trait Widen {
        /// What an elementwise operation computes in.
        type Wide: super::Element + wgweave::lang::AtomicValue;
    }

    /// A [`Number`](super::Number), or `f64`.
    pub trait AnyNumber: Numeric {
        /// What a reduction keeps its sums and comparisons in.
        type Total: AnyNumber;
    }
}

macro_rules! numbers {
    ($($ty:ty: $total:ty),*) => {$(
        impl AnyNumber for $ty {
            type Total = $total;
        }
    )*};
}
numbers!(f32: f32, f16: f32, i32: i32, u32: u32, f64: f64, i64: i64, u64: u64);

macro_rules! elements {
    ($($ty:ty: $wide:ty),*) => {$(
        impl Number for $ty {}
        impl Element for $ty {}

        impl sealed::Widen for $ty {
            type Wide = $wide;
        }
    )*};
}
elements!(f32: f32, f16: f32, i32: i32, u32: u32);

impl Number for i64 {}
impl Number for u64 {}

impl FloatElement for f32 {}
impl FloatElement for f16 {}
