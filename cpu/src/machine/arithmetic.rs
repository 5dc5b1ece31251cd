//! The arithmetic that has vector instructions.

use wgweave_ir::{BinaryOp, Method, ScalarType, UnaryOp};

use super::simd::{Handler, Isa, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{ALL, Fused, Operation};

/// A scalar, as the low and the high word of a register's lane.
pub trait Number: Copy {
    const IS_LONG: bool = size_of::<Self>() == 8;

    fn join(low: u32, high: u32) -> Self;
    fn split(self) -> (u32, u32);
}

macro_rules! numbers {
    ($($ty:ty),*; $($long:ty),*) => {
        $(impl Number for $ty {
            #[inline(always)]
            fn join(low: u32, _: u32) -> Self {
                Self::from_ne_bytes(low.to_ne_bytes())
            }

            #[inline(always)]
            fn split(self) -> (u32, u32) {
                (u32::from_ne_bytes(self.to_ne_bytes()), 0)
            }
        })*
        $(impl Number for $long {
            #[inline(always)]
            fn join(low: u32, high: u32) -> Self {
                Self::from_ne_bytes((u64::from(high) << 32 | u64::from(low)).to_ne_bytes())
            }

            #[inline(always)]
            fn split(self) -> (u32, u32) {
                let bits = u64::from_ne_bytes(self.to_ne_bytes());
                (bits as u32, (bits >> 32) as u32)
            }
        })*
    };
}
numbers!(u32, i32, f32; u64, i64, f64);

impl Number for bool {
    #[inline(always)]
    fn join(low: u32, _: u32) -> Self {
        low != 0
    }

    #[inline(always)]
    fn split(self) -> (u32, u32) {
        (if self { ALL } else { 0 }, 0)
    }
}

/// Computes each lane from up to three operands. Those that `f` ignores are never loaded.
#[inline(always)]
fn map<T: Number, R: Number>(machine: &mut Machine<'_>, step: &Step, f: impl Fn([T; 3]) -> R) {
    let (rows, [a, a_high, b, b_high, c, c_high, ..], [low, high]) =
        (machine.rows, step.inputs, step.outputs);
    for k in machine.domain(step.over) {
        let (a, a_high, b, b_high) =
            (rows.row(a, k), rows.row(a_high, k), rows.row(b, k), rows.row(b_high, k));
        let (c, c_high, mut highs) = (rows.row(c, k), rows.row(c_high, k), Row::default());
        let lows = Row::from_fn(|l| {
            let operands = [
                T::join(a.0[l], a_high.0[l]),
                T::join(b.0[l], b_high.0[l]),
                T::join(c.0[l], c_high.0[l]),
            ];
            let (low, high) = f(operands).split();
            highs.0[l] = high;
            low
        });
        if R::IS_LONG {
            rows.set_row(high, k, highs);
        }
        rows.set_row(low, k, lows);
    }
}

/// A handler for the operands of one of several types, in which `T` is that type.
macro_rules! lanewise {
    ($simd:expr, $ty:expr, $($variant:ident $rust:ident)*, $operands:pat => $result:expr) => {
        match $ty {
            $(ScalarType::$variant => {
                type T = $rust;
                Some(handler!($simd, |machine, step| map(machine, step, #[inline(always)] |$operands: [T; 3]| $result)))
            })*
            _ => None,
        }
    };
}

/// `x as i32`, which the compiler would convert one lane at a time.
#[inline(always)]
fn to_i32(x: f32) -> i32 {
    let (is_large, within) =
        (x >= 2_147_483_648.0, if x > -2_147_483_648.0 { x } else { -2_147_483_648.0 });
    // SAFETY: it is no NaN, and in range.
    let near = unsafe { (if is_large || x.is_nan() { 0.0 } else { within }).to_int_unchecked() };
    if is_large { i32::MAX } else { near }
}

#[inline(always)]
fn to_u32(x: f32) -> u32 {
    let is_high = x >= 2_147_483_648.0;
    let rest = to_i32(if is_high { x - 2_147_483_648.0 } else { x }).max(0);
    rest as u32 | u32::from(is_high) << 31
}

/// `a / b`, or `a` if `b` is zero. There is no vector division of integers, and this one is exact.
#[inline(always)]
fn quotient(a: u32, b: u32) -> u32 {
    // SAFETY: the divisor is at least 2, so the quotient is below 2^31.
    let small: i32 = unsafe { (f64::from(a) / f64::from(b.max(2))).to_int_unchecked() };
    if b < 2 { a } else { small as u32 }
}

/// `None` for what is left to `methods`.
pub fn scalar(operation: Operation, ty: ScalarType, simd: Simd) -> Option<Handler> {
    use BinaryOp::*;
    use Operation::{Binary, Cast, Unary};
    use ScalarType::*;
    macro_rules! floats {
        ($($rest:tt)*) => { lanewise!(simd, ty, F32 f32 F64 f64, $($rest)*) };
    }
    macro_rules! single {
        ($($rest:tt)*) => { lanewise!(simd, ty, F32 f32, $($rest)*) };
    }
    // The sign changes no bits of these.
    macro_rules! wrapping {
        ($($rest:tt)*) => { lanewise!(simd, ty.unsigned(), U32 u32 U64 u64, $($rest)*) };
    }
    macro_rules! narrow {
        ($($rest:tt)*) => { lanewise!(simd, ty, U32 u32 I32 i32 F32 f32, $($rest)*) };
    }
    macro_rules! numbers {
        ($($rest:tt)*) => { lanewise!(simd, ty, U32 u32 I32 i32 F32 f32 U64 u64 I64 i64 F64 f64, $($rest)*) };
    }
    let is_float = ty.is_float();
    match operation {
        Unary(UnaryOp::Neg) => floats!([a, ..] => -a),
        Binary(Add) if is_float => floats!([a, b, _] => a + b),
        Binary(Sub) if is_float => floats!([a, b, _] => a - b),
        Binary(Mul) if is_float => floats!([a, b, _] => a * b),
        Binary(Div) if is_float => floats!([a, b, _] => a / b),
        Binary(Add) => wrapping!([a, b, _] => a.wrapping_add(b)),
        Binary(Sub) => wrapping!([a, b, _] => a.wrapping_sub(b)),
        Binary(Mul) => wrapping!([a, b, _] => a.wrapping_mul(b)),
        Binary(Shl) => wrapping!([a, b, _] => a.wrapping_shl(b.split().0)),
        Binary(Shr) => {
            lanewise!(simd, ty, U32 u32 I32 i32 U64 u64 I64 i64, [a, b, _] => a.wrapping_shr(b.split().0))
        }
        Binary(Div) => lanewise!(simd, ty, U32 u32, [a, b, _] => quotient(a, b)),
        Binary(Rem) => {
            lanewise!(simd, ty, U32 u32, [a, b, _] => a.wrapping_sub(quotient(a, b).wrapping_mul(b.max(1))))
        }
        Binary(BitAnd) => lanewise!(simd, ty, U32 u32, [a, b, _] => a & b),
        Binary(BitOr) => lanewise!(simd, ty, U32 u32, [a, b, _] => a | b),
        Binary(BitXor) => lanewise!(simd, ty, U32 u32, [a, b, _] => a ^ b),
        Binary(Eq) => numbers!([a, b, _] => a == b),
        Binary(Ne) => numbers!([a, b, _] => a != b),
        Binary(Lt) => numbers!([a, b, _] => a < b),
        Binary(Le) => numbers!([a, b, _] => a <= b),
        Cast(F32) => lanewise!(simd, ty, U32 u32 I32 i32 F64 f64, [a, ..] => a as f32),
        Cast(F64) => narrow!([a, ..] => f64::from(a)),
        Cast(I32) => single!([a, ..] => to_i32(a)),
        Cast(U32) => single!([a, ..] => to_u32(a)),
        Operation::Method(method) => match method {
            Method::min | Method::fast_min => narrow!([a, b, _] => a.min(b)),
            Method::max | Method::fast_max => narrow!([a, b, _] => a.max(b)),
            Method::clamp => {
                narrow!([a, low, high] => { let raised = if a < low { low } else { a }; if raised > high { high } else { raised } })
            }
            Method::abs => floats!([a, ..] => a.abs()),
            Method::sqrt => floats!([a, ..] => a.sqrt()),
            Method::mul_add => floats!([a, b, c] => a.mul_add(b, c)),
            Method::recip => single!([a, ..] => a.recip()),
            Method::inverse_sqrt => single!([a, ..] => a.sqrt().recip()),
            Method::floor => single!([a, ..] => a.floor()),
            Method::ceil => single!([a, ..] => a.ceil()),
            Method::trunc => single!([a, ..] => a.trunc()),
            Method::round => single!([a, ..] => a.round()),
            Method::fract => single!([a, ..] => a.fract()),
            Method::copysign => single!([a, b, _] => a.copysign(b)),
            Method::is_nan => single!([a, ..] => a.is_nan()),
            Method::saturating_sub => {
                lanewise!(simd, ty, U32 u32, [a, b, _] => a.saturating_sub(b))
            }
            Method::rotate_left => lanewise!(simd, ty, U32 u32, [a, b, _] => a.rotate_left(b)),
            _ => None,
        },
        _ => None,
    }
}

#[inline(always)]
fn map_four(machine: &mut Machine<'_>, step: &Step, f: impl Fn(f32, f32, f32, f32) -> f32) {
    let (rows, [a, b, c, d, ..], [out, _]) = (machine.rows, step.inputs, step.outputs);
    for k in machine.chunks() {
        let (a, b, c, d) = (rows.row(a, k), rows.row(b, k), rows.row(c, k), rows.row(d, k));
        let float = f32::from_bits;
        let lane =
            |l: usize| f(float(a.0[l]), float(b.0[l]), float(c.0[l]), float(d.0[l])).to_bits();
        rows.set_row(out, k, Row::from_fn(lane));
    }
}

pub fn fused(fused: Fused, simd: Simd) -> Handler {
    match fused {
        Fused::ProductPlus => handler!(simd, |m, step| map_four(m, step, |a, b, c, _| a * b + c)),
        Fused::ProductMinus => handler!(simd, |m, step| map_four(m, step, |a, b, c, _| a * b - c)),
        Fused::MinusProduct => handler!(simd, |m, step| map_four(m, step, |a, b, c, _| c - a * b)),
        Fused::SumOfProducts => {
            handler!(simd, |m, step| map_four(m, step, |a, b, c, d| a * b + c * d))
        }
        Fused::DifferenceOfProducts => {
            handler!(simd, |m, step| map_four(m, step, |a, b, c, d| a * b - c * d))
        }
    }
}

#[inline(always)]
pub fn pack<I: Isa, T: Number>(
    machine: &mut Machine<'_>,
    step: &Step,
    holds: impl Fn(T, T) -> bool,
) {
    let (rows, [a, b, ..], [out, _]) = (machine.rows, step.inputs, step.outputs);
    for chunk in machine.chunks() {
        let (a, b) = (rows.row(a, chunk), rows.row(b, chunk));
        let lane =
            |l: usize| u32::from(holds(T::join(a.0[l], 0), T::join(b.0[l], 0))).wrapping_neg();
        rows.set_word(out, chunk, I::signs(Row::from_fn(lane)));
    }
}

pub fn test(op: BinaryOp, ty: ScalarType, simd: Simd) -> Handler {
    macro_rules! by_type {
        ($symbol:tt) => {
            match ty {
                ScalarType::F32 => handler!(simd, |m, step| pack::<I, f32>(m, step, |a, b| a $symbol b)),
                ScalarType::I32 => handler!(simd, |m, step| pack::<I, i32>(m, step, |a, b| a $symbol b)),
                _ => handler!(simd, |m, step| pack::<I, u32>(m, step, |a, b| a $symbol b)),
            }
        };
    }
    match op {
        BinaryOp::Eq => by_type!(==),
        BinaryOp::Ne => by_type!(!=),
        BinaryOp::Lt => by_type!(<),
        _ => by_type!(<=),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats() -> impl Iterator<Item = f32> {
        let edges = [0.0, 1.0, 2_147_483_648.0, 4_294_967_296.0, f32::INFINITY];
        let near = edges.into_iter().flat_map(|it: f32| [it.next_down(), it, it.next_up()]);
        (0..u32::MAX).step_by(4099).map(f32::from_bits).chain(near.flat_map(|it| [it, -it]))
    }

    #[test]
    fn conversions_saturate_as_rust_does() {
        floats().for_each(|x| assert_eq!((to_i32(x), to_u32(x)), (x as i32, x as u32), "{x}"));
    }

    #[test]
    fn division_by_floats_is_exact() {
        let edges = || {
            (0..32)
                .flat_map(|bit| [1 << bit, (1 << bit) + 1, u32::MAX >> bit])
                .chain([0, 641, 6_700_417])
        };
        for (a, b) in edges().flat_map(|a| edges().map(move |b| (a, b))) {
            assert_eq!(quotient(a, b), a.checked_div(b).unwrap_or(a), "{a} / {b}");
        }
    }
}
