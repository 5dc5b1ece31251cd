//! WGSL's own names for the operations of the IR.

use wgweave_ir::{Intrinsic, Method, Packing, ScalarType};

/// The builtin that gives Rust's result for a method of `ty`, wherever no helper is written for
/// that type. `None` if every type has a helper.
pub(super) fn spelling(method: Method, ty: &str) -> Option<&'static str> {
    use Method::*;
    Some(match method {
        min | max | abs | floor | ceil | trunc | sqrt | exp | exp2 | log2 | asin | acos => {
            method.name()
        }
        ln => "log",
        signum => "sign",
        mul_add => "fma",
        round_ties_even => "round",
        to_degrees => "degrees",
        to_radians => "radians",
        to_bits if ty == "f64" => "bitcast<u64>",
        to_bits => "bitcast<u32>",
        count_ones => "countOneBits",
        leading_zeros => "countLeadingZeros",
        trailing_zeros => "countTrailingZeros",
        reverse_bits => "reverseBits",
        first_leading_bit => "firstLeadingBit",
        first_trailing_bit => "firstTrailingBit",
        inverse_sqrt => "inverseSqrt",
        fast_sin => "sin",
        fast_cos => "cos",
        fast_tanh => "tanh",
        fast_pow => "pow",
        fast_min => "min",
        fast_max => "max",
        dot4_u8_packed => "dot4U8Packed",
        dot4_i8_packed => "dot4I8Packed",
        clamp | midpoint | div_euclid | rem_euclid | round | fract | recip | cbrt | hypot
        | copysign => return None,
        exp_m1 | ln_1p | log | log10 | powf | powi | next_up | next_down => return None,
        sin | cos | tan | atan | atan2 | sinh | cosh | tanh | asinh | acosh | atanh => return None,
        is_nan | is_finite | is_infinite | is_normal | is_subnormal | is_sign_negative
        | is_sign_positive => return None,
        saturating_add | saturating_sub | pow | isqrt | ilog | ilog2 | ilog10 | abs_diff
        | unsigned_abs => return None,
        count_zeros | leading_ones | trailing_ones | swap_bytes | extract_bits | insert_bits => {
            return None;
        }
        unbounded_shl | unbounded_shr | rotate_left | rotate_right | is_positive | is_negative => {
            return None;
        }
        is_power_of_two | next_power_of_two | is_multiple_of | div_ceil | next_multiple_of => {
            return None;
        }
        add_overflows | sub_overflows | mul_overflows | pow_overflows | mul_high => return None,
    })
}

/// The builtin that `fast_math` calls in place of a helper of `f32`.
pub(in super::super) fn plain_builtin(method: Method) -> Option<&'static str> {
    use Method::*;
    match method {
        powf => Some("pow"),
        min | max | clamp | sin | cos | tan | atan | atan2 | sinh | cosh | tanh | asinh | acosh
        | atanh => Some(method.name()),
        _ => None,
    }
}

/// `result` is the scalar type of what it gives.
pub(in super::super) fn intrinsic_name(intrinsic: Intrinsic, result: ScalarType) -> String {
    let packed = |packing| match packing {
        Packing::U8 => "4xU8",
        Packing::I8 => "4xI8",
        Packing::Unorm8 => "4x8unorm",
        Packing::Snorm8 => "4x8snorm",
        Packing::Unorm16 => "2x16unorm",
        Packing::Snorm16 => "2x16snorm",
        Packing::F16 => "2x16float",
    };
    match intrinsic {
        Intrinsic::Select => "select",
        Intrinsic::Any => "any",
        Intrinsic::All => "all",
        Intrinsic::Dot => "dot",
        Intrinsic::Cross => "cross",
        Intrinsic::Length => "length",
        Intrinsic::Distance => "distance",
        Intrinsic::Normalize => "normalize",
        Intrinsic::Transpose => "transpose",
        Intrinsic::CastInRange => result.sized().name(),
        Intrinsic::FromBits => return format!("bitcast<{result}>"),
        Intrinsic::Pack(packing) => return format!("pack{}", packed(packing)),
        Intrinsic::PackClamped(packing) => return format!("pack{}Clamp", packed(packing)),
        Intrinsic::Unpack(packing) => return format!("unpack{}", packed(packing)),
    }
    .to_owned()
}
