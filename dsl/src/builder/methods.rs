//! The methods of numbers, options and atomics, under Rust's names.

use super::{Expr, IntoExpr, Var};
use crate::lang::{Atomic, AtomicValue, Float, Integer, KernelValue, Numeric, Signed};

macro_rules! methods {
    ($like:literal: $($($name:ident)*: $parameters:tt -> $result:ty;)*) => {
        $($(methods!(@one $like $name $parameters $result);)*)*
    };
    (@one $like:literal $name:ident ($($argument:ident: $ty:ty),*) $result:ty) => {
        #[doc = concat!("As `", $like, "::", stringify!($name), "`.")]
        #[track_caller]
        pub fn $name(self $(, $argument: impl IntoExpr<$ty>)*) -> Expr<$result> {
            let tracer = self.tracer();
            Expr::of(tracer.method(stringify!($name), &[self.value $(, $argument.into_value(&tracer))*]))
        }
    };
}

impl<T: Numeric> Expr<T> {
    methods! { "f32":
        min max midpoint rem_euclid div_euclid: (other: T) -> T;
        clamp: (low: T, high: T) -> T;
    }
}

impl<T: Signed> Expr<T> {
    methods! { "f32": abs signum: () -> T; }
}

impl<T: Float> Expr<T> {
    methods! { "f32":
        floor ceil round round_ties_even trunc fract recip sqrt cbrt to_degrees to_radians: () -> T;
        exp exp2 exp_m1 ln ln_1p log2 log10: () -> T;
        sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh: () -> T;
        sin_cos: () -> (T, T);
        copysign powf atan2 hypot log: (other: T) -> T;
        powi: (exponent: i32) -> T;
        mul_add: (factor: T, term: T) -> T;
        is_nan is_finite is_infinite is_normal is_subnormal is_sign_negative is_sign_positive: () -> bool;
    }
}

macro_rules! wide_floats {
    ($($float:ty, $bits:ty;)*) => {$(
        impl Expr<$float> {
            methods! { "f32": to_bits: () -> $bits; next_up next_down: () -> $float; }
        }

        impl Expr<$bits> {
            /// The float that has these bits, as `from_bits` gives it.
            #[track_caller]
            pub fn bits_to_float(self) -> Expr<$float> {
                let ty = <$float as crate::lang::Scalar>::TYPE;
                Expr::of(self.tracer().associated(ty, "from_bits", &[self.value]))
            }
        }
    )*};
}

wide_floats! {
    f32, u32;
    f64, u64;
}

impl<T: Integer> Expr<T> {
    methods! { "i32":
        wrapping_add wrapping_sub wrapping_mul wrapping_div wrapping_rem: (other: T) -> T;
        saturating_add saturating_sub saturating_mul saturating_div: (other: T) -> T;
        overflowing_add overflowing_sub overflowing_mul: (other: T) -> (T, bool);
        checked_add checked_sub checked_mul checked_div checked_rem: (other: T) -> Option<T>;
        pow wrapping_pow saturating_pow: (exponent: u32) -> T;
        checked_pow: (exponent: u32) -> Option<T>;
        wrapping_shl wrapping_shr unbounded_shl unbounded_shr: (count: u32) -> T;
        wrapping_neg isqrt: () -> T;
        count_ones trailing_ones ilog2 ilog10: () -> u32;
        ilog: (base: T) -> u32;
    }
}

// Not for `usize`, whose results would depend on its width.
macro_rules! sized_integers {
    ($($ty:ty)*) => {$(
        impl Expr<$ty> {
            methods! { "i32":
                rotate_left rotate_right: (count: u32) -> $ty;
                reverse_bits swap_bytes: () -> $ty;
                count_zeros leading_zeros leading_ones trailing_zeros: () -> u32;
            }
        }
    )*};
}
sized_integers!(i32 u32 i64 u64);

macro_rules! by_sign {
    ($($unsigned:ty $(, $signed:ty)?;)*) => {$(
        impl Expr<$unsigned> {
            methods! { "u32":
                abs_diff div_ceil next_multiple_of: (other: $unsigned) -> $unsigned;
                is_multiple_of: (other: $unsigned) -> bool;
                is_power_of_two: () -> bool;
                next_power_of_two: () -> $unsigned;
            }
        }

        $(impl Expr<$signed> {
            methods! { "i32":
                abs_diff: (other: $signed) -> $unsigned;
                unsigned_abs: () -> $unsigned;
                is_positive is_negative: () -> bool;
            }
        })?
    )*};
}

by_sign! {
    u32, i32;
    u64, i64;
    usize;
}

impl<T: KernelValue> Expr<Option<T>> {
    methods! { "Option": is_some is_none: () -> bool; unwrap: () -> T; unwrap_or: (default: T) -> T; }
}

impl<T: AtomicValue> Var<Atomic<T>> {
    methods! { "Atomic":
        load: () -> T;
        swap fetch_add fetch_sub fetch_min fetch_max: (value: T) -> T;
        compare_and_swap: (current: T, new: T) -> T;
    }

    /// As `Atomic::store`.
    #[track_caller]
    pub fn store(self, value: impl IntoExpr<T>) {
        let tracer = self.tracer();
        tracer.method("store", &[self.value, value.into_value(&tracer)]);
    }
}

impl<T: AtomicValue + Integer> Var<Atomic<T>> {
    methods! { "Atomic": fetch_and fetch_or fetch_xor: (value: T) -> T; }
}
