//! The methods of numbers and atomics, under Rust's names.

use std::ops::Neg;

use super::open::tracer_of;
use super::{Expr, IntoExpr, Var};
use crate::lang::{Atomic, AtomicInteger, Float, Integer, Number};

macro_rules! methods {
    ($like:literal: $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        #[doc = concat!("As `", $like, "::", stringify!($name), "`.")]
        #[track_caller]
        pub fn $name(self $(, $argument: impl IntoExpr<$ty>)*) -> Expr<$result> {
            let tracer = tracer_of(self.value);
            let arguments = [$($argument.into_value(&tracer)),*];
            Expr::new(tracer.method(stringify!($name), self.value, &arguments))
        }
    )*};
}

impl<T: Number> Expr<T> {
    methods! { "f32":
        min(other: T) -> T; max(other: T) -> T; clamp(low: T, high: T) -> T; rem_euclid(rhs: T) -> T;
    }
}

impl<T: Number + Neg> Expr<T> {
    methods! { "f32": abs() -> T; signum() -> T; }
}

impl<T: Float> Expr<T> {
    methods! { "f32":
        floor() -> T; ceil() -> T; round() -> T; trunc() -> T; fract() -> T; recip() -> T;
        sqrt() -> T; exp() -> T; exp2() -> T; ln() -> T; log2() -> T; log10() -> T;
        sin() -> T; cos() -> T; tan() -> T; asin() -> T; acos() -> T; atan() -> T;
        sinh() -> T; cosh() -> T; tanh() -> T; to_degrees() -> T; to_radians() -> T;
        copysign(sign: T) -> T; powf(exponent: T) -> T; powi(exponent: i32) -> T;
        atan2(x: T) -> T; mul_add(factor: T, term: T) -> T;
        is_nan() -> bool; is_finite() -> bool; is_infinite() -> bool;
        is_sign_negative() -> bool; is_sign_positive() -> bool;
    }
}

impl Expr<f32> {
    methods! { "f32": to_bits() -> u32; }

    /// As `f32::from_bits`.
    #[track_caller]
    pub fn from_bits(bits: Expr<u32>) -> Self {
        Self::new(tracer_of(bits.value).associated::<f32>("from_bits", bits.value, &[]))
    }
}

impl<T: Integer> Expr<T> {
    methods! { "u32":
        saturating_add(rhs: T) -> T; saturating_sub(rhs: T) -> T;
        pow(exponent: u32) -> T; count_ones() -> u32;
    }
}

// Not for `usize`, whose results would depend on its width.
impl<T: AtomicInteger> Expr<T> {
    methods! { "u32":
        rotate_left(count: u32) -> T; rotate_right(count: u32) -> T; reverse_bits() -> T;
        leading_zeros() -> u32; trailing_zeros() -> u32;
    }
}

impl Expr<i32> {
    methods! { "i32": abs_diff(other: i32) -> u32; }
}

impl Expr<u32> {
    methods! { "u32":
        abs_diff(other: u32) -> u32; div_ceil(rhs: u32) -> u32; is_multiple_of(rhs: u32) -> bool;
    }
}

impl Expr<usize> {
    methods! { "usize":
        abs_diff(other: usize) -> usize; div_ceil(rhs: usize) -> usize;
        is_multiple_of(rhs: usize) -> bool;
    }
}

impl<T: AtomicInteger> Var<Atomic<T>> {
    methods! { "Atomic":
        load() -> T; swap(value: T) -> T; compare_and_swap(current: T, new: T) -> T;
        fetch_add(value: T) -> T; fetch_sub(value: T) -> T;
        fetch_min(value: T) -> T; fetch_max(value: T) -> T;
        fetch_and(value: T) -> T; fetch_or(value: T) -> T; fetch_xor(value: T) -> T;
    }

    /// As `Atomic::store`.
    #[track_caller]
    pub fn store(self, value: impl IntoExpr<T>) {
        let tracer = tracer_of(self.value);
        tracer.method("store", self.value, &[value.into_value(&tracer)]);
    }
}
