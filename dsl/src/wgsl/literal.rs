//! Constants, each written with its type.

use super::Printer;
use super::code::Code;
use crate::ir::{Literal, ScalarType};

pub(super) fn integer(value: i128, ty: ScalarType) -> String {
    match ty {
        // WGSL would read the digits, which overflow, before the sign.
        ScalarType::I32 if value == ty.limits().0 => format!("i32({value})"),
        ScalarType::I64 if value == ty.limits().0 => format!("i64({} - 1)", value + 1),
        ScalarType::I32 => format!("{value}i"),
        ScalarType::I64 => format!("{value}li"),
        ScalarType::U64 => format!("{value}lu"),
        _ => format!("{value}u"),
    }
}

impl Printer<'_> {
    pub(super) fn literal(&mut self, literal: Literal) -> Code {
        Code::number(match literal {
            Literal::Bool(value) => value.to_string(),
            Literal::F16(value) if value.is_finite() => format!("{:?}h", value.to_f32()),
            Literal::F32(value) if value.is_finite() => format!("{value:?}f"),
            Literal::F64(value) if value.is_finite() => format!("{value:?}lf"),
            Literal::F32(value) => {
                let bits = Code::atom(format!("{:#x}u", value.to_bits()));
                return self.helper("f32_from_bits".to_owned(), [bits]);
            }
            Literal::F16(_) | Literal::F64(_) => {
                return Code::call(
                    literal.ty().wgsl(),
                    [self.literal(literal.cast(ScalarType::F32))],
                );
            }
            _ => integer(literal.integer().unwrap_or(0), literal.ty()),
        })
    }
}
