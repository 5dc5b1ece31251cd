//! The derivatives of operators and methods that work on each component alone. Both modes multiply
//! by the same slope, so this one table serves them both. At kinks and ties it agrees with PyTorch.

use std::f64::consts::{LN_2, LN_10};

use super::term::Term;
use crate::{BinaryOp, Method};

/// Whether the result changes smoothly with this operand, and does not only jump.
pub(super) fn has_slope(method: Method, position: usize) -> bool {
    use Method::*;
    !matches!(method, floor | ceil | round | round_ties_even | trunc | signum | div_euclid)
        && (method, position) != (copysign, 1)
}

/// `g` times the slope of `result` by the operand at `position`.
pub(super) fn of_operator<'e>(
    op: BinaryOp,
    [x, y]: [Term<'e>; 2],
    result: Term<'e>,
    position: usize,
    g: Term<'e>,
) -> Option<Term<'e>> {
    use BinaryOp::*;
    Some(match (op, position) {
        (Add, _) | (Sub | Rem, 0) => g,
        (Sub, _) => -g,
        (Mul, _) => g.times_factor([y, x][position]),
        (Div, 0) => g.over(y),
        (Div, _) => -g.times(result / y),
        (Rem, _) => -g.times((x - result) / y),
        (BitAnd | BitOr | BitXor | Shl | Shr | Eq | Ne | Lt | Le | Gt | Ge, _) => return None,
    })
}

/// As `of_operator`.
pub(super) fn of_method<'e>(
    method: Method,
    operands: &[Term<'e>],
    result: Term<'e>,
    position: usize,
    g: Term<'e>,
) -> Option<Term<'e>> {
    use BinaryOp::{Ge, Gt, Le, Lt};
    use Method::*;
    if !has_slope(method, position) {
        return None;
    }
    let (x, y, own) = (operands[0], operands[1.min(operands.len() - 1)], operands[position]);
    Some(match method {
        // No operand is tested for being the result: a driver may compute it twice, and fuse its
        // multiplication and addition only once.
        min | max | fast_min | fast_max => {
            let other = operands[1 - position];
            let wins = own.compare(if matches!(method, min | fast_min) { Lt } else { Gt }, other);
            let if_unordered = g.only_if(other.is_nan()).unless(own.is_nan());
            wins.choose(g, x.equals(y).choose(g * 0.5, if_unordered))
        }
        clamp => g.only_if(match position {
            0 => x.compare(Ge, y) & x.compare(Le, operands[2]),
            1 => x.compare(Lt, y) & y.compare(Le, operands[2]),
            _ => x.call_with(max, y).compare(Gt, own),
        }),
        midpoint => g * 0.5,
        rem_euclid => return of_operator(BinaryOp::Rem, [x, y], result, position, g),
        abs => x.compare(Lt, x.zero()).choose(-g, g.only_if(x.compare(Gt, x.zero()))),
        copysign => {
            let by_magnitude = result.compare(Lt, x.zero()).choose(-g, g);
            return of_method(abs, &[x], result, 0, by_magnitude);
        }
        fract | next_up | next_down => g,
        recip => -g.times(result * result),
        sqrt => g.times(0.5 / result),
        inverse_sqrt => g.times(-0.5 * result * result * result),
        cbrt => g.over(3.0 * result * result),
        to_degrees => g * 1f64.to_degrees(),
        to_radians => g * 1f64.to_radians(),
        exp => g.times(result),
        exp2 => g.times(result * LN_2),
        exp_m1 => g.times(x.call(exp)),
        ln => g.over(x),
        ln_1p => g.over(1.0 + x),
        log if position == 0 => g.over(x * y.call(ln)),
        log => -g.times(result / (y * y.call(ln))),
        log2 => g.over(x * LN_2),
        log10 => g.over(x * LN_10),
        sin => g.times(x.call(cos)),
        cos => -g.times(x.call(sin)),
        fast_sin => g.times(x.call(fast_cos)),
        fast_cos => -g.times(x.call(fast_sin)),
        tan => g.times(1.0 + result * result),
        asin => g.over(((1.0 - x) * (1.0 + x)).call(sqrt)),
        acos => -g.over(((1.0 - x) * (1.0 + x)).call(sqrt)),
        atan => g.over(1.0 + x * x),
        atan2 => {
            let length = x.call_with(hypot, y);
            g.times([y, -x][position] / length / length).unless(length.is_zero())
        }
        sinh => g.times(x.call(cosh)),
        cosh => g.times(x.call(sinh)),
        tanh | fast_tanh => g.times(1.0 - result * result),
        asinh => g.over(x.call_with(hypot, x.constant(1.0))),
        acosh => g.over((x - 1.0).call(sqrt) * (x + 1.0).call(sqrt)),
        atanh => g.over((1.0 - x) * (1.0 + x)),
        hypot => g.times(own / result).unless(result.is_zero()),
        powf | fast_pow if position == 0 => {
            g.times(y * x.call_with(method, y - 1.0)).unless(y.is_zero())
        }
        powf | fast_pow => g.times(result * x.call(ln)).unless(x.is_zero()),
        powi => g.times(y.cast_like(x) * x.call_with(powi, y - 1.0)).unless(y.is_zero()),
        mul_add if position == 2 => g,
        mul_add => g.times_factor([y, x][position]),

        floor | ceil | round | round_ties_even | trunc | signum | div_euclid => return None,
        is_nan | is_finite | is_infinite | is_sign_negative | is_sign_positive => return None,
        is_normal | is_subnormal | to_bits => return None,
        saturating_add | saturating_sub | pow | count_ones | ilog2 | isqrt | ilog => return None,
        ilog10 | trailing_ones | unbounded_shl | unbounded_shr | rotate_left => return None,
        rotate_right | reverse_bits | swap_bytes | count_zeros | leading_zeros => return None,
        leading_ones | trailing_zeros | abs_diff | unsigned_abs | is_positive => return None,
        is_negative | is_power_of_two | next_power_of_two | is_multiple_of => return None,
        div_ceil | next_multiple_of | add_overflows | sub_overflows | mul_overflows => return None,
        pow_overflows | first_leading_bit | first_trailing_bit | extract_bits => return None,
        insert_bits | mul_high | dot4_u8_packed | dot4_i8_packed => return None,
    })
}
