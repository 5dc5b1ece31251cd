//! Every method of every integer type, at the edges of that type.

// The same text serves every type, so some of it is needless for each.
#![allow(clippy::all, arithmetic_overflow)]

macro_rules! of_every_integer {
    ($($module:ident: $ty:ident, $unsigned:ident;)*) => {$(
        mod $module {
            use wgweave::prelude::*;

            const MIDDLE: $ty = 1 << ($ty::BITS / 2);
            const EDGES: [$ty; 17] = [
                0, 1, 2, 3, 10, 33, 100, MIDDLE - 1, MIDDLE, MIDDLE + 7, $ty::MAX / 2 + 1, $ty::MAX - 1,
                $ty::MAX, $ty::MIN, $ty::MIN + 1, (0 as $ty).wrapping_sub(1), (0 as $ty).wrapping_sub(7),
            ];
            const COUNTS: [u32; 10] = [0, 1, 2, 3, 31, 32, 33, 63, 64, u32::MAX];

            same_as_rust! {
                arithmetic(a: $ty = EDGES, b: $ty = EDGES) -> ([$ty; 8], $unsigned, bool) => {
                    let divisor = if b == 0 { 5 } else { b };
                    let (quotient, rest) = (a.wrapping_div(divisor), a.wrapping_rem(divisor));
                    let euclid = a.wrapping_div_euclid(divisor) ^ a.wrapping_rem_euclid(divisor) * 3;
                    ([a + b * 3 - (a ^ !b), quotient, rest, euclid, a.midpoint(b), a.min(b), a.max(b), a.clamp(2, 40)], a.abs_diff(b), a < b)
                }
                saturating(a: $ty = EDGES, b: $ty = EDGES) -> [$ty; 4] => {
                    [a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.saturating_div(b | 1)]
                }
                overflowing(a: $ty = EDGES, b: $ty = EDGES) -> [($ty, bool); 6] => {
                    [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_div(b | 1), a.overflowing_rem(b | 1), a.overflowing_neg()]
                }
                checked(a: $ty = EDGES, b: $ty = EDGES) -> [Option<$ty>; 8] => {
                    [
                        a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b),
                        a.checked_div_euclid(b), a.checked_rem_euclid(b), a.checked_neg(),
                    ]
                }
                shifts(a: $ty = EDGES, n: u32 = COUNTS) -> ([$ty; 7], Option<$ty>, ($ty, bool)) => {
                    let plain = [a << n, a >> n, a << 35u64, a.rotate_left(n), a.rotate_right(n), a.unbounded_shl(n), a.unbounded_shr(n)];
                    (plain, a.checked_shl(n), a.overflowing_shr(n))
                }
                powers(a: $ty = EDGES, n: u32 = COUNTS) -> ($ty, $ty, Option<$ty>) => {
                    (a.wrapping_pow(n), a.saturating_pow(n), a.checked_pow(n))
                }
            }

            same_as_rust! {
                bits(a: $ty = EDGES) -> ([u32; 6], [$ty; 2]) => {
                    let counts = [a.count_ones(), a.count_zeros(), a.leading_zeros(), a.leading_ones(), a.trailing_zeros(), a.trailing_ones()];
                    (counts, [a.reverse_bits(), a.swap_bytes()])
                }
                logarithms(a: $ty = EDGES) -> (Option<u32>, Option<u32>, u32, $ty) => {
                    (a.checked_ilog2(), a.checked_ilog10(), a.max(1).ilog(3), a.max(0).isqrt())
                }
                casts(a: $ty = EDGES) -> (i32, u32, i64, u64, f32, f64) => {
                    (a as i32, a as u32, a as i64, a as u64, a as f32, a as f64)
                }
                constants(a: $ty = [0, 1]) -> [$ty; 4] => {
                    [$ty::MIN + a, $ty::MAX * 3 + a, ($ty::MAX >> 3) / 7 % 1000, 200 << 30]
                }
            }

            of_every_integer!(@signed $ty);
        }
    )*};
    (@signed i32) => { of_every_integer!(@of_signed i32 u32); };
    (@signed i64) => { of_every_integer!(@of_signed i64 u64); };
    (@signed u32) => { of_every_integer!(@of_unsigned u32 i32); };
    (@signed u64) => { of_every_integer!(@of_unsigned u64 i64); };
    (@of_signed $ty:ident $other:ident) => {
        same_as_rust! {
            signs(a: $ty = EDGES, b: $ty = EDGES) -> ([$ty; 6], $other, [Option<$ty>; 3], [bool; 2]) => {
                let b = b.cast_unsigned();
                let plain = [a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(), a.signum(), a.saturating_add_unsigned(b), a.saturating_sub_unsigned(b)];
                (plain, a.unsigned_abs(), [a.checked_abs(), a.checked_add_unsigned(b), a.checked_sub_unsigned(b)], [a.is_positive(), a.is_negative()])
            }
        }
    };
    (@of_unsigned $ty:ident $other:ident) => {
        same_as_rust! {
            multiples(a: $ty = EDGES, b: $ty = EDGES) -> ([$ty; 5], [Option<$ty>; 3], [bool; 2]) => {
                let (signed, divisor) = (b.cast_signed(), b.max(1));
                let plain = [a.div_ceil(divisor), (a / 2).next_multiple_of(divisor), a.wrapping_add_signed(signed), a.saturating_add_signed(signed), a.saturating_sub_signed(signed)];
                (plain, [a.checked_next_power_of_two(), a.checked_add_signed(signed), a.checked_sub_signed(signed)], [a.is_power_of_two(), a.is_multiple_of(b)])
            }
        }
    };
}

of_every_integer! {
    of_i32: i32, u32;
    of_u32: u32, u32;
    of_i64: i64, u64;
    of_u64: u64, u64;
}

/// A driver may do these in 32 bits, where it sees that the operands were widened.
mod of_widened {
    use wgweave::prelude::*;

    const EDGES: [i32; 9] = [0, 1, -1, 7, -7, 1 << 16, i32::MAX, i32::MIN, i32::MIN + 1];

    same_as_rust! {
        magnitudes(a: i32 = EDGES) -> ([i64; 6], [u64; 2], [bool; 2]) => {
            let x = a as i64;
            let by_hand = [if x < 0 { -x } else { x }, if x.is_negative() { -x } else { x }];
            let signed = [x.abs(), x.signum(), x.max(-x), x.min(-x), by_hand[0], by_hand[1]];
            (signed, [x.unsigned_abs(), x.abs_diff(0)], [x.is_negative(), x.is_positive()])
        }
    }

    same_as_rust! {
        signed(a: i32 = EDGES, b: i32 = EDGES) -> ([i64; 11], u64) => {
            let (x, y, divisor) = (a as i64, b as i64, (b | 1) as i64);
            let saturated = [x.saturating_add(y), x.saturating_sub(y), x.saturating_mul(y), x.saturating_pow(3)];
            ([
                saturated[0], saturated[1], saturated[2], saturated[3], x / divisor, x % divisor,
                x.div_euclid(divisor), x.rem_euclid(divisor), x.midpoint(y), x.min(y), x.max(y),
            ], x.abs_diff(y))
        }
        mixed(a: i32 = EDGES, b: i32 = EDGES) -> ([i64; 5], [u64; 3]) => {
            let (x, y, z) = (a as i64, b as u32 as i64, a as u64);
            let signed = [y.abs(), x.min(y), x.max(y), x.saturating_mul(y), x.rem_euclid(y | 1)];
            (signed, [z.min(b as u64), z.max(y as u64), z.abs_diff(y as u64)])
        }
    }
}
