//! The methods of numbers, options and atomics, under Rust's names.

use super::{Expr, IntoExpr, Var};
use crate::lang::{
    Atomic, AtomicElement, AtomicValue, Float, Integer, KernelValue, Numeric, Signed,
};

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

/// Takes the table of methods, and gives each group to the types that have it.
macro_rules! from_table {
    ($($group:ident {$($name:ident $parameters:tt -> $result:ident $cost:tt $(= $value:expr)?;)*})*) => {
        $(from_table!(@group $group [$($name $parameters $result)*]);)*
    };
    (@group Ordered $rows:tt) => { from_table!(@generic "f32" Numeric $rows); };
    (@group Numbers $rows:tt) => { from_table!(@generic "f32" Numeric $rows); };
    (@group Signed $rows:tt) => { from_table!(@generic "f32" Signed $rows); };
    (@group Floats $rows:tt) => { from_table!(@generic "f32" Float $rows); };
    (@group ConcreteFloats $rows:tt) => { from_table!(@generic "f32" Float $rows); };
    (@group WideFloats $rows:tt) => { from_table!(@each "f32" [f32 u32, f64 u64] $rows); };
    (@group Integers $rows:tt) => { from_table!(@generic "i32" Integer $rows); };
    (@group ConcreteIntegers $rows:tt) => { from_table!(@generic "i32" Integer $rows); };
    (@group SizedIntegers $rows:tt) => { from_table!(@each "i32" [i8 u8, u8 u8, i16 u16, u16 u16, i32 u32, u32 u32, i64 u64, u64 u64] $rows); };
    (@group EachInteger $rows:tt) => {
        from_table!(@each "i32" [i8 u8, u8 u8, i16 u16, u16 u16, i32 u32, u32 u32, i64 u64, u64 u64, isize usize, usize usize] $rows);
    };
    (@group SignedIntegers $rows:tt) => { from_table!(@each "i32" [i8 u8, i16 u16, i32 u32, i64 u64, isize usize] $rows); };
    (@group UnsignedIntegers $rows:tt) => { from_table!(@each "u32" [u8 u8, u16 u16, u32 u32, u64 u64, usize usize] $rows); };
    (@group OverflowTests $rows:tt) => {};
    (@group LibraryFloats $rows:tt) => {};
    (@group LibraryF32 $rows:tt) => {};
    (@group LibraryWords $rows:tt) => {};
    (@generic $like:literal $bound:ident $rows:tt) => {
        impl<T: $bound> Expr<T> {
            from_table!(@rows $like T T $rows);
        }
    };
    (@each $like:literal [$($ty:ident $unsigned:ident),*] $rows:tt) => {$(
        impl Expr<$ty> {
            from_table!(@rows $like $ty $unsigned $rows);
        }
    )*};
    (@rows $like:literal $ty:ident $unsigned:ident [$($name:ident($($argument:ident: $of:ident),*) $result:ident)*]) => {$(
        methods!(@one $like $name ($($argument: from_table!(@type $of $ty $unsigned)),*) from_table!(@type $result $ty $unsigned));
    )*};
    (@type T $ty:ident $unsigned:ident) => { $ty };
    (@type U $ty:ident $unsigned:ident) => { $unsigned };
    (@type $other:ident $ty:ident $unsigned:ident) => { $other };
}
wgweave_ir::with_methods!(from_table);

// The tracer makes the methods below from those of the table.

impl<T: Float> Expr<T> {
    methods! { "f32": sin_cos: () -> (T, T); }
}

macro_rules! from_bits {
    ($($float:ty, $bits:ty;)*) => {$(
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

from_bits! {
    f32, u32;
    f64, u64;
}

impl<T: Integer> Expr<T> {
    methods! { "i32":
        wrapping_add wrapping_sub wrapping_mul wrapping_div wrapping_rem: (other: T) -> T;
        saturating_mul saturating_div: (other: T) -> T;
        overflowing_add overflowing_sub overflowing_mul: (other: T) -> (T, bool);
        checked_add checked_sub checked_mul checked_div checked_rem: (other: T) -> Option<T>;
        wrapping_pow saturating_pow: (exponent: u32) -> T;
        checked_pow: (exponent: u32) -> Option<T>;
        wrapping_shl wrapping_shr: (count: u32) -> T;
        wrapping_neg: () -> T;
    }
}

impl<T: KernelValue> Expr<Option<T>> {
    methods! { "Option": is_some is_none: () -> bool; unwrap: () -> T; unwrap_or: (default: T) -> T; }
}

impl<T: KernelValue, E: KernelValue> Expr<Result<T, E>> {
    methods! { "Result": is_ok is_err: () -> bool; unwrap: () -> T; unwrap_or: (default: T) -> T; }
}

impl<T: AtomicValue> Var<Atomic<T>> {
    methods! { "Atomic": swap: (value: T) -> T; compare_and_swap: (current: T, new: T) -> T; }
}

impl<T: AtomicElement> Var<Atomic<T>> {
    methods! { "Atomic": load: () -> T; fetch_add fetch_sub fetch_min fetch_max: (value: T) -> T; }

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
