//! Every other operation on scalars, one lane at a time, by Rust's own methods.
//!
//! Lanes that are not running hold anything, so none of these may panic or take long.

use wgweave_dsl::__private::ir::{BinaryOp, Method, ScalarType};
use wgweave_dsl::lang::{IVec4, UVec4, Vec2, Vec4, math};

use super::arithmetic::Number;
use super::simd::{Handler, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{LANES, Operation, Spread};

/// Takes the low and the high word of four operands.
pub type Function = fn(&[u32; 8]) -> (u32, u32);

pub fn handler() -> Handler {
    handler!(Simd::BASELINE, |machine, step| each_lane(machine, step))
}

fn each_lane(machine: &mut Machine<'_>, step: &Step) {
    let (rows, function) = (machine.rows, step.function.expect("it is linked with its function"));
    for k in machine.domain(step.over) {
        let (inputs, mut results) = (step.inputs.map(|input| rows.row(input, k)), [(0, 0); LANES]);
        let lane = |lane: usize| function(&std::array::from_fn(|input| inputs[input].0[lane]));
        match step.over {
            Spread::Uniform => results.fill(lane(0)),
            _ => results = std::array::from_fn(lane),
        }
        rows.set_row(step.outputs[1], k, Row::from_fn(|lane| results[lane].1));
        rows.set_row(step.outputs[0], k, Row::from_fn(|lane| results[lane].0));
    }
}

/// A [`Function`] of typed operands.
macro_rules! of {
    (|$($name:ident: $ty:ty),*| $result:expr) => {
        Some(|words: &[u32; 8]| {
            let mut pairs = words.as_chunks::<2>().0.iter();
            $(let $name = pairs.next().map_or(<$ty>::default(), |&[low, high]| Number::join(low, high));)*
            Number::split($result)
        })
    };
}

/// The methods that are Rust's own, by their parameters after the receiver, and then the others.
macro_rules! methods {
    ($method:expr; $($($name:ident)* : ($($other:ty)?);)* => $($rest:tt)*) => {{
        let mut found: Option<Function> = None;
        $(methods!(@each found, $method, ($($other)?), $($name)*);)*
        found.or_else(|| match $method { $($rest)* })
    }};
    (@each $found:ident, $method:expr, (), $($name:ident)*) => {
        $(if $method == Method::$name { $found = of!(|a: T| a.$name()); })*
    };
    (@each $found:ident, $method:expr, ($other:ty), $($name:ident)*) => {
        $(if $method == Method::$name { $found = of!(|a: T, b: $other| a.$name(b)); })*
    };
}

macro_rules! any_number {
    ($to:expr) => {
        match $to {
            ScalarType::I32 => of!(|a: T| a as i32),
            ScalarType::I64 => of!(|a: T| a as i64),
            ScalarType::U64 => of!(|a: T| a as u64),
            ScalarType::F32 => of!(|a: T| a as f32),
            ScalarType::F64 => of!(|a: T| a as f64),
            _ => of!(|a: T| a as u32),
        }
    };
}

macro_rules! floats {
    ($($name:ident $ty:ty),*) => {$(
        fn $name(operation: Operation) -> Option<Function> {
            use Method::*;
            type T = $ty;
            let method = match operation {
                Operation::Method(method) => method,
                Operation::Cast(to) => return any_number!(to),
                _ => return of!(|a: T, b: T| a % b),
            };
            methods! { method;
                signum floor ceil round round_ties_even trunc fract recip cbrt next_up next_down: ();
                exp exp2 exp_m1 ln ln_1p log2 log10 to_degrees to_radians: ();
                sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh: ();
                is_nan is_finite is_infinite is_normal is_subnormal is_sign_negative is_sign_positive: ();
                min max rem_euclid div_euclid midpoint copysign powf atan2 hypot log: (T);
                powi: (i32);
                =>
                clamp => of!(|a: T, low: T, high: T| if a > high { high } else if a < low { low } else { a }),
                fast_min => of!(|a: T, b: T| a.min(b)),
                fast_max => of!(|a: T, b: T| a.max(b)),
                _ => None,
            }
        }
    )*};
}
floats!(of_f32 f32, of_f64 f64);

macro_rules! integers {
    ($($name:ident $ty:ty, $of_sign:ident;)*) => {$(
        fn $name(operation: Operation) -> Option<Function> {
            use Method::*;
            type T = $ty;
            let method = match operation {
                Operation::Method(method) => method,
                Operation::Cast(to) => return any_number!(to),
                Operation::Binary(BinaryOp::Div) => return of!(|a: T, b: T| a.checked_div(b).unwrap_or(a)),
                _ => return of!(|a: T, b: T| a.checked_rem(b).unwrap_or(0)),
            };
            methods! { method;
                reverse_bits swap_bytes count_ones count_zeros: ();
                leading_zeros leading_ones trailing_zeros trailing_ones: ();
                min max midpoint saturating_add saturating_sub abs_diff: (T);
                rotate_left rotate_right unbounded_shl unbounded_shr: (u32);
                =>
                clamp => of!(|a: T, low: T, high: T| a.max(low).min(high)),
                div_euclid => of!(|a: T, b: T| a.checked_div_euclid(b).unwrap_or(a)),
                rem_euclid => of!(|a: T, b: T| a.checked_rem_euclid(b).unwrap_or(0)),
                ilog2 => of!(|a: T| a.checked_ilog2().unwrap_or(0)),
                ilog10 => of!(|a: T| a.checked_ilog10().unwrap_or(0)),
                ilog => of!(|a: T, base: T| a.checked_ilog(base).unwrap_or(0)),
                pow => of!(|a: T, n: u32| a.wrapping_pow(n)),
                add_overflows => of!(|a: T, b: T| a.checked_add(b).is_none()),
                sub_overflows => of!(|a: T, b: T| a.checked_sub(b).is_none()),
                mul_overflows => of!(|a: T, b: T| a.checked_mul(b).is_none()),
                pow_overflows => of!(|a: T, n: u32| a.checked_pow(n).is_none()),
                _ => $of_sign!(method),
            }
        }
    )*};
}

macro_rules! signed {
    ($method:expr) => {
        methods! { $method;
            signum is_positive is_negative unsigned_abs: ();
            =>
            abs => of!(|a: T| a.wrapping_abs()),
            isqrt => of!(|a: T| a.checked_isqrt().unwrap_or(0)),
            _ => None,
        }
    };
}

macro_rules! unsigned {
    ($method:expr) => {
        methods! { $method;
            isqrt is_power_of_two: ();
            is_multiple_of: (T);
            =>
            next_power_of_two => of!(|a: T| a.checked_next_power_of_two().unwrap_or(0)),
            div_ceil => of!(|a: T, b: T| a.div_ceil(b.max(1))),
            next_multiple_of => of!(|a: T, b: T| a.div_ceil(b.max(1)).wrapping_mul(b)),
            _ => None,
        }
    };
}

integers! {
    of_i32 i32, signed;
    of_i64 i64, signed;
    of_u32 u32, unsigned;
    of_u64 u64, unsigned;
}

/// The functions of `lang::math`. One that gives a vector takes the component to give.
fn of_library(method: Method) -> Option<Function> {
    macro_rules! library {
        ($($($name:ident)* : $shape:tt;)*) => {
            match method {
                $($(Method::$name => library!(@one $name $shape),)*)*
                _ => None,
            }
        };
        (@one $name:ident ($($operand:ident $ty:ty),*)) => { of!(|$($operand: $ty),*| math::$name($($operand),*)) };
        (@one $name:ident [$vector:ident $($part:ident $ty:ty),*]) => { of!(|$($part: $ty),*| math::$name($vector::new($($part),*))) };
        (@one $name:ident component) => { of!(|packed: u32, k: u32| math::$name(packed)[k as usize]) };
    }
    library! {
        fast_sin fast_cos fast_tanh: (x f32);
        fast_pow: (x f32, y f32);
        first_leading_bit first_trailing_bit: (x u32);
        dot4_u8_packed dot4_i8_packed: (a u32, b u32);
        extract_bits: (x u32, offset u32, count u32);
        insert_bits: (x u32, bits u32, offset u32, count u32);
        pack4x_u8 pack4x_u8_clamp: [UVec4 x u32, y u32, z u32, w u32];
        pack4x_i8 pack4x_i8_clamp: [IVec4 x i32, y i32, z i32, w i32];
        pack4x8_unorm pack4x8_snorm: [Vec4 x f32, y f32, z f32, w f32];
        pack2x16_unorm pack2x16_snorm: [Vec2 x f32, y f32];
        unpack4x_u8 unpack4x_i8 unpack4x8_unorm unpack4x8_snorm: component;
        unpack2x16_unorm unpack2x16_snorm: component;
    }
}

/// What `arithmetic` leaves. Of the operators, those are division and the remainder.
pub fn function(operation: Operation, ty: ScalarType) -> Function {
    let own = match ty {
        ScalarType::F32 => of_f32(operation),
        ScalarType::F64 => of_f64(operation),
        ScalarType::I32 => of_i32(operation),
        ScalarType::I64 => of_i64(operation),
        ScalarType::U64 => of_u64(operation),
        _ => of_u32(operation),
    };
    match (own, operation) {
        (None, Operation::Method(method)) if let Some(function) = of_library(method) => function,
        _ => own.unwrap_or_else(|| unreachable!("the tracer records no {operation:?} on {ty}")),
    }
}
