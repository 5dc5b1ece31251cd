//! Computes the value of a row of the table of methods, on the host.

/// Computes a method from the [`Bits`] of its operands. It never panics, and never takes long.
pub type Evaluator = fn([u64; 4]) -> u64;

/// A scalar, in the low bits of a `u64`. A `bool` is all ones or all zeros.
pub trait Bits: Copy {
    fn from_word(bits: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! bits {
    ($($ty:ty: $from:expr, $to:expr;)*) => {$(
        impl Bits for $ty {
            #[inline]
            fn from_word(bits: u64) -> Self {
                $from(bits)
            }

            #[inline]
            fn to_word(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

bits! {
    bool: |bits| bits != 0, |x| if x { u64::MAX } else { 0 };
    u32: |bits| bits as u32, u64::from;
    i32: |bits| bits as i32, |x| u64::from(x as u32);
    u64: u64::from, u64::from;
    i64: |bits| bits as i64, |x| x as u64;
    f32: |bits| f32::from_bits(bits as u32), |x: f32| x.to_bits().into();
    f64: f64::from_bits, f64::to_bits;
}

/// The methods that floats and integers share, where an integer's would panic.
pub(crate) trait Total: Sized {
    fn div_euclid_or_self(self, other: Self) -> Self;
    fn rem_euclid_or_zero(self, other: Self) -> Self;
    fn abs_or_wrap(self) -> Self;
}

macro_rules! total {
    ($($($ty:ty)*: $div:expr, $rem:expr, $abs:expr;)*) => {$($(
        impl Total for $ty {
            #[inline]
            fn div_euclid_or_self(self, other: Self) -> Self {
                $div(self, other)
            }

            #[inline]
            fn rem_euclid_or_zero(self, other: Self) -> Self {
                $rem(self, other)
            }

            #[inline]
            fn abs_or_wrap(self) -> Self {
                $abs(self)
            }
        }
    )*)*};
}

total! {
    f32 f64: Self::div_euclid, Self::rem_euclid, Self::abs;
    i32 i64 u32 u64:
        |x: Self, other| x.checked_div_euclid(other).unwrap_or(x),
        |x: Self, other| x.checked_rem_euclid(other).unwrap_or(0),
        |x: Self| x.abs_diff(0) as Self;
}

#[inline]
pub(crate) fn dot_of_bytes(a: u32, b: u32, widen: fn(u8) -> i32) -> i32 {
    a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| widen(a) * widen(b)).sum()
}

/// The [`Evaluator`] of one row, for whichever type of its group `$ty` is.
macro_rules! evaluator {
    (@types $ty:expr, [$($variant:ident $rust:ident)*] $row:tt) => {
        $(if $ty == ScalarType::$variant {
            type T = $rust;
            Some(evaluator!(@row $row) as Evaluator)
        } else)* {
            None
        }
    };
    (@row [$name:ident($($parameter:ident: $of:ident),*)]) => {
        evaluator!(@row [$name($($parameter: $of),*) |x $(, $parameter)*| x.$name($($parameter),*)])
    };
    (@row [$name:ident($($parameter:ident: $of:ident),*) $value:expr]) => {
        |operands: [u64; 4]| {
            fn typed<R>(value: impl Fn(T $(, $of)*) -> R) -> impl Fn(T $(, $of)*) -> R {
                value
            }
            let [x $(, $parameter)*, ..] = operands;
            typed($value)(T::from_word(x) $(, $of::from_word($parameter))*).to_word()
        }
    };
    (Ordered $($rest:tt)*) => { evaluator!(Numbers $($rest)*) };
    (Numbers $ty:expr, $row:tt) => {
        evaluator!(@types $ty, [I32 i32 U32 u32 I64 i64 U64 u64 F32 f32 F64 f64] $row)
    };
    (Signed $ty:expr, $row:tt) => { evaluator!(@types $ty, [I32 i32 I64 i64 F32 f32 F64 f64] $row) };
    (Floats $ty:expr, $row:tt) => { evaluator!(@types $ty, [F32 f32 F64 f64] $row) };
    (ConcreteFloats $($rest:tt)*) => { evaluator!(Floats $($rest)*) };
    (WideFloats $($rest:tt)*) => { evaluator!(Floats $($rest)*) };
    (LibraryFloats $($rest:tt)*) => { evaluator!(Floats $($rest)*) };
    (Integers $ty:expr, $row:tt) => { evaluator!(@types $ty, [I32 i32 U32 u32 I64 i64 U64 u64] $row) };
    (ConcreteIntegers $($rest:tt)*) => { evaluator!(Integers $($rest)*) };
    (SizedIntegers $($rest:tt)*) => { evaluator!(Integers $($rest)*) };
    (EachInteger $($rest:tt)*) => { evaluator!(Integers $($rest)*) };
    (OverflowTests $($rest:tt)*) => { evaluator!(Integers $($rest)*) };
    (SignedIntegers $ty:expr, $row:tt) => { evaluator!(@types $ty, [I32 i32 I64 i64] $row) };
    (UnsignedIntegers $ty:expr, $row:tt) => { evaluator!(@types $ty, [U32 u32 U64 u64] $row) };
    (LibraryF32 $ty:expr, $row:tt) => { evaluator!(@types $ty, [F32 f32] $row) };
    (LibraryWords $ty:expr, $row:tt) => { evaluator!(@types $ty, [U32 u32] $row) };
}
pub(crate) use evaluator;
