//! The float functions of `math` as steps, and the other float methods that have vector instructions.

use wgweave_ir::{BinaryOp, Method, ScalarType};

use super::arithmetic::Number;
use super::simd::{Handler, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{LANES, Operation};
use crate::math;

/// Computes each lane from one or two operands. With `rare`, that replaces each NaN.
#[inline(always)]
fn map<T: Number + PartialOrd>(
    machine: &mut Machine<'_>,
    step: &Step,
    usual: impl Fn(T, T) -> T,
    rare: Option<fn(T, T) -> T>,
) {
    let (rows, [a, a_high, b, b_high, ..], [low, high]) = (machine.rows, step.inputs, step.outputs);
    for k in machine.domain(step.over) {
        let (a, a_high, b, b_high) =
            (rows.row(a, k), rows.row(a_high, k), rows.row(b, k), rows.row(b_high, k));
        let (mut lows, mut highs, mut nans) = (Row::default(), Row::default(), 0);
        for l in 0..LANES {
            let result = usual(T::join(a.0[l], a_high.0[l]), T::join(b.0[l], b_high.0[l]));
            (lows.0[l], highs.0[l]) = result.split();
            nans |= u32::from(result.partial_cmp(&result).is_none());
        }
        if let Some(rare) = rare.filter(|_| nans != 0) {
            [lows, highs] = replace_nans(machine, step, k, [lows, highs], rare);
        }
        if T::IS_LONG {
            rows.set_row(high, k, highs);
        }
        rows.set_row(low, k, lows);
    }
}

#[cold]
#[inline(never)]
fn replace_nans<T: Number + PartialOrd>(
    machine: &Machine<'_>,
    step: &Step,
    k: usize,
    [mut lows, mut highs]: [Row; 2],
    rare: fn(T, T) -> T,
) -> [Row; 2] {
    for l in 0..LANES {
        let word = |input: usize| machine.rows.lane(step.inputs[input], k, l);
        let found = T::join(lows.0[l], highs.0[l]);
        if found.partial_cmp(&found).is_none() {
            (lows.0[l], highs.0[l]) =
                rare(T::join(word(0), word(1)), T::join(word(2), word(3))).split();
        }
    }
    [lows, highs]
}

/// Squares and multiplies in the order of Rust's own, and so gives its bits.
#[inline(always)]
fn powi(machine: &mut Machine<'_>, step: &Step) {
    let (rows, [bases, _, exponents, ..], [out, _]) = (machine.rows, step.inputs, step.outputs);
    for k in machine.domain(step.over) {
        let (mut squares, exponents) = (rows.row(bases, k), rows.row(exponents, k));
        let (mut products, float) = (Row::splat(1f32.to_bits()), f32::from_bits);
        let sizes = Row::from_fn(|l| (exponents.0[l] as i32).unsigned_abs());
        for bit in 0..u32::BITS - sizes.0.iter().fold(0, |all, it| all | it).leading_zeros() {
            products = Row::from_fn(|l| {
                let factor = if sizes.0[l] >> bit & 1 == 1 { float(squares.0[l]) } else { 1.0 };
                (float(products.0[l]) * factor).to_bits()
            });
            squares = Row::from_fn(|l| (float(squares.0[l]) * float(squares.0[l])).to_bits());
        }
        let power = |l: usize| match (exponents.0[l] as i32) < 0 {
            true => float(products.0[l]).recip().to_bits(),
            false => products.0[l],
        };
        rows.set_row(out, k, Row::from_fn(power));
    }
}

#[inline(always)]
fn rem_euclid(x: f32, y: f32) -> f32 {
    let rest = math::rem(x, y);
    if rest < 0.0 { rest + y.abs() } else { rest }
}

/// `None` for what is left to `methods`. The checked device leaves all of these to it.
pub fn function(operation: Operation, ty: ScalarType, simd: Simd) -> Option<Handler> {
    macro_rules! of {
        ($ty:ty, |$a:ident, $b:pat_param| $usual:expr, $rare:expr) => {{
            type T = $ty;
            handler!(simd, |m, step| map::<T>(
                m,
                step,
                #[inline(always)]
                |$a, $b| $usual,
                $rare
            ))
        }};
    }
    macro_rules! single {
        (|$a:ident, $b:pat_param| $usual:expr) => { single!(|$a, $b| $usual, None) };
        ($($rest:tt)*) => { (ty == ScalarType::F32).then(|| of!(f32, $($rest)*)) };
    }
    // Handlers of `f64` would add too much to a browser's download.
    macro_rules! both {
        (|$a:ident, $b:pat_param| $usual:expr) => { both!(|$a, $b| $usual, None) };
        ($($rest:tt)*) => {
            match ty == ScalarType::F64 && !cfg!(target_family = "wasm") {
                true => Some(of!(f64, $($rest)*)),
                false => single!($($rest)*),
            }
        };
    }
    let method = match operation {
        Operation::Method(method) => method,
        Operation::Binary(BinaryOp::Rem) => {
            return single!(|a, b| math::rem(a, b), Some(|a, b| a % b));
        }
        _ => return None,
    };
    match method {
        Method::exp => both!(|a, _| math::exp(a)),
        Method::exp2 => both!(|a, _| math::exp2(a)),
        Method::tanh | Method::fast_tanh => both!(|a, _| math::tanh(a)),
        Method::ln => both!(|a, _| math::ln(a)),
        Method::sin | Method::fast_sin => both!(|a, _| math::sin(a), Some(|a, _| a.sin())),
        Method::cos | Method::fast_cos => both!(|a, _| math::cos(a), Some(|a, _| a.cos())),
        Method::powf | Method::fast_pow => single!(|a, b| math::powf(a, b), Some(T::powf)),
        // A browser downloads every handler, so there the rarer functions go a lane at a time.
        _ if cfg!(target_family = "wasm") => None,
        Method::exp_m1 => both!(|a, _| math::exp_m1(a)),
        Method::sinh => both!(|a, _| math::sinh(a), Some(|a, _| a.sinh())),
        Method::cosh => both!(|a, _| math::cosh(a), Some(|a, _| a.cosh())),
        Method::log2 => both!(|a, _| math::log2(a)),
        Method::ln_1p => both!(|a, _| math::ln_1p(a)),
        Method::asinh => both!(|a, _| math::asinh(a), Some(|a, _| a.asinh())),
        Method::acosh => both!(|a, _| math::acosh(a), Some(|a, _| a.acosh())),
        Method::atanh => both!(|a, _| math::atanh(a)),
        Method::tan => both!(|a, _| math::tan(a), Some(|a, _| a.tan())),
        Method::asin => both!(|a, _| math::asin(a)),
        Method::acos => both!(|a, _| math::acos(a)),
        Method::atan => both!(|a, _| math::atan(a)),
        Method::atan2 => both!(|a, b| math::atan2(a, b), Some(T::atan2)),
        Method::log10 => single!(|a, _| math::log10(a)),
        Method::log => single!(|a, b| math::log(a, b)),
        Method::cbrt => single!(|a, _| math::cbrt(a)),
        Method::hypot => single!(|a, b| math::hypot(a, b), Some(T::hypot)),
        Method::powi => (ty == ScalarType::F32).then(|| handler!(simd, |m, step| powi(m, step))),
        Method::rem_euclid => single!(|a, b| rem_euclid(a, b), Some(T::rem_euclid)),
        Method::signum => both!(|a, _| a.signum()),
        Method::round_ties_even => both!(|a, _| a.round_ties_even()),
        Method::to_degrees => single!(|a, _| a.to_degrees()),
        Method::to_radians => single!(|a, _| a.to_radians()),
        _ => None,
    }
}
