//! Every other operation on scalars, one lane at a time. Methods come from the IR's table.
//!
//! Lanes that are not running hold anything, so none of these may panic or take long.

use wgweave_dsl::lang::{IVec4, UVec4, Vec2, Vec4, math};
use wgweave_ir::{BinaryOp, Bits, Evaluator, Packing, ScalarType};

use super::simd::{Handler, Simd, handler};
use super::{Machine, Row, Step};
use crate::code::{ALL, LANES, Operation, Uniformity};

#[derive(Clone, Copy)]
pub struct Function {
    evaluate: Evaluator,
    /// The bits of a result's low word that are kept: all, or those that a true `bool` has.
    mask: u32,
}

pub fn handler() -> Handler {
    handler!(Simd::BASELINE, |machine, step| each_lane(machine, step))
}

fn each_lane(machine: &mut Machine<'_>, step: &Step) {
    let (rows, Function { evaluate, mask }) =
        (machine.rows, step.function.expect("it is linked with its function"));
    for k in machine.domain(step.over) {
        let (inputs, mut results) = (step.inputs.map(|input| rows.row(input, k)), [0; LANES]);
        let operand = |at: usize, lane: usize| {
            u64::from(inputs[2 * at + 1].0[lane]) << 32 | u64::from(inputs[2 * at].0[lane])
        };
        let lane = |lane: usize| evaluate(std::array::from_fn(|at| operand(at, lane)));
        match step.over {
            Uniformity::Uniform => results.fill(lane(0)),
            _ => results = std::array::from_fn(lane),
        }
        rows.set_row(step.outputs[1], k, Row::from_fn(|lane| (results[lane] >> 32) as u32));
        rows.set_row(step.outputs[0], k, Row::from_fn(|lane| results[lane] as u32 & mask));
    }
}

/// An [`Evaluator`] of typed operands.
macro_rules! of {
    (|$($name:ident: $ty:ty),*| $result:expr) => {
        |[$($name,)* ..]: [u64; 4]| {
            $(let $name = <$ty>::from_word($name);)*
            $result.to_word()
        }
    };
}

/// An expression in which `T` is the Rust type of a number.
macro_rules! for_type {
    ($ty:expr, $alias:ident, floats: $floats:expr, integers: $integers:expr) => {
        match $ty {
            ScalarType::U8 | ScalarType::U16 | ScalarType::I8 | ScalarType::I16 | ScalarType::Isize | ScalarType::BF16 => {
                unreachable!("it is lowered to the type that holds it")
            }
            ScalarType::F16 | ScalarType::F32 => for_type!(@as $alias f32, $floats),
            ScalarType::F64 => for_type!(@as $alias f64, $floats),
            ScalarType::Bool | ScalarType::U32 | ScalarType::Usize => for_type!(@as $alias u32, $integers),
            ScalarType::I32 => for_type!(@as $alias i32, $integers),
            ScalarType::U64 => for_type!(@as $alias u64, $integers),
            ScalarType::I64 => for_type!(@as $alias i64, $integers),
        }
    };
    ($ty:expr, $alias:ident, $any:expr) => { for_type!($ty, $alias, floats: $any, integers: $any) };
    (@as $alias:ident $rust:ty, $value:expr) => {{
        type $alias = $rust;
        $value
    }};
}

fn pack(packing: Packing, clamps: bool) -> Evaluator {
    macro_rules! of_vector {
        ($function:ident, $vector:ident, $($part:ident: $ty:ty),*) => {
            of!(|$($part: $ty),*| math::$function($vector::new($($part),*)))
        };
    }
    match packing {
        Packing::U8 if clamps => of_vector!(pack4x_u8_clamp, UVec4, x: u32, y: u32, z: u32, w: u32),
        Packing::I8 if clamps => of_vector!(pack4x_i8_clamp, IVec4, x: i32, y: i32, z: i32, w: i32),
        Packing::U8 => of_vector!(pack4x_u8, UVec4, x: u32, y: u32, z: u32, w: u32),
        Packing::I8 => of_vector!(pack4x_i8, IVec4, x: i32, y: i32, z: i32, w: i32),
        Packing::Unorm8 => of_vector!(pack4x8_unorm, Vec4, x: f32, y: f32, z: f32, w: f32),
        Packing::Snorm8 => of_vector!(pack4x8_snorm, Vec4, x: f32, y: f32, z: f32, w: f32),
        Packing::Unorm16 => of_vector!(pack2x16_unorm, Vec2, x: f32, y: f32),
        Packing::Snorm16 => of_vector!(pack2x16_snorm, Vec2, x: f32, y: f32),
        Packing::F16 => of_vector!(pack2x16_float, Vec2, x: f32, y: f32),
    }
}

fn unpack(packing: Packing) -> Evaluator {
    macro_rules! component {
        ($function:ident) => {
            of!(|packed: u32, k: u32| math::$function(packed)[k as usize])
        };
    }
    match packing {
        Packing::U8 => component!(unpack4x_u8),
        Packing::I8 => component!(unpack4x_i8),
        Packing::Unorm8 => component!(unpack4x8_unorm),
        Packing::Snorm8 => component!(unpack4x8_snorm),
        Packing::Unorm16 => component!(unpack2x16_unorm),
        Packing::Snorm16 => component!(unpack2x16_snorm),
        Packing::F16 => component!(unpack2x16_float),
    }
}

/// What `arithmetic` leaves. Of the operators, those are division and the remainder.
pub fn function(operation: Operation, ty: ScalarType) -> Function {
    let mut mask = u32::MAX;
    let evaluate: Evaluator = match operation {
        Operation::Method(method) => {
            if method.signature(ty).is_some_and(|it| it.result == ScalarType::Bool) {
                mask = ALL;
            }
            method.evaluator(ty).expect("the verifier allows only the methods that a type has")
        }
        Operation::Cast(to) => for_type!(ty, T, for_type!(to, R, of!(|a: T| a as R))),
        Operation::Binary(BinaryOp::Div) => for_type!(ty, T,
            floats: of!(|a: T, b: T| a / b),
            integers: of!(|a: T, b: T| a.checked_div(b).unwrap_or(a))),
        Operation::Binary(BinaryOp::Rem) => for_type!(ty, T,
            floats: of!(|a: T, b: T| a % b),
            integers: of!(|a: T, b: T| a.checked_rem(b).unwrap_or(0))),
        Operation::Pack { packing, clamps } => pack(packing, clamps),
        Operation::Unpack(packing) => unpack(packing),
        Operation::Unary(_) | Operation::Binary(_) => {
            unreachable!("{operation:?} on {ty} has vector instructions")
        }
    };
    Function { evaluate, mask }
}
