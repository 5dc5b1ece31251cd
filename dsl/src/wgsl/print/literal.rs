//! Constants, each written with its type.

use super::Printer;
use super::code::Code;
use wgweave_ir::{Literal, ScalarType, Type};

pub(super) fn integer(value: i128, ty: ScalarType) -> String {
    match ty.sized() {
        // WGSL would read the digits, which overflow, before the sign.
        ScalarType::I32 if value == i32::MIN.into() => format!("i32({value})"),
        ScalarType::I64 if value == i64::MIN.into() => format!("i64({} - 1)", value + 1),
        ScalarType::I32 => format!("{value}i"),
        ScalarType::I64 => format!("{value}li"),
        ScalarType::U64 => format!("{value}lu"),
        _ => format!("{value}u"),
    }
}

impl Printer<'_> {
    /// One of an enum is written as the name of its variant.
    pub(super) fn constant(&mut self, ty: &Type, literal: Literal) -> Code {
        let variant = literal.integer().and_then(|value| self.types.variant(ty, value));
        variant.unwrap_or_else(|| self.literal(literal))
    }

    /// A float in a form that WGSL does not take for a constant.
    pub(super) fn float_from_bits(&mut self, literal: Literal) -> Code {
        // A cast could change a NaN's bits.
        let value =
            if let Literal::F32(_) = literal { literal } else { literal.cast(ScalarType::F32) };
        let bits = Code::atom(format!("{:#x}u", value.to_bits()));
        let single = self.helper("f32_from_bits".to_owned(), [bits]);
        match literal {
            Literal::F32(_) => single,
            _ => Code::call(literal.ty().sized().name(), [single]),
        }
    }

    pub(super) fn literal(&mut self, literal: Literal) -> Code {
        Code::number(match literal {
            Literal::Bool(value) => value.to_string(),
            Literal::F16(value) if value.is_finite() => format!("{:?}h", value.to_f32()),
            // Rust's shortest digits lie just past the largest `f32`, which WGSL forbids.
            Literal::F32(value) if value.abs() == f32::MAX => {
                format!("{}3.40282346e38f", if value < 0.0 { "-" } else { "" })
            }
            Literal::F32(value) if value.is_finite() => format!("{value:?}f"),
            Literal::F64(value) if value.is_finite() => format!("{value:?}lf"),
            Literal::F16(_) | Literal::F32(_) | Literal::F64(_) => {
                return self.float_from_bits(literal);
            }
            Literal::BF16(_) => return self.literal(literal.sized()),
            Literal::I8(_)
            | Literal::U8(_)
            | Literal::I16(_)
            | Literal::U16(_)
            | Literal::Isize(_)
            | Literal::I32(_)
            | Literal::U32(_)
            | Literal::Usize(_)
            | Literal::I64(_)
            | Literal::U64(_) => integer(literal.integer().unwrap_or(0), literal.ty()),
        })
    }
}
