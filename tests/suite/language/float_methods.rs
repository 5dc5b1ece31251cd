//! The float methods that WGSL lacks or computes loosely, and all those of `f64`.

// The same text serves both types, so some of it is needless for each.
#![allow(clippy::unnecessary_cast)]

macro_rules! of_both_floats {
    ($($module:ident: $ty:ident, $bits:ident, within $tight:literal, or $loose:literal;)*) => {$(
        mod $module {
            use wgweave::prelude::*;

            use crate::language::relative;

            const INF: $ty = $ty::INFINITY;
            const EDGES: [$ty; 27] = [
                0.0, -0.0, 1e-20, -1e-7, 0.001, 0.3, 0.37, 0.5, -0.5, 0.99, 1.0, -1.0, 1.5, 2.5, -2.5, 8.0,
                -27.0, 80.0, 1000.0, 3e9, -3e9, 1e19, -2e19, $ty::MAX / 64.0, INF, -INF, $ty::NAN,
            ];
            const MODEST: [$ty; 13] = [0.0, -0.0, 0.1, 0.5, 1.0, -1.0, 3.0, -4.0, 6.0, 2.5, INF, -INF, $ty::NAN];
            const ANGLES: [$ty; 16] = [
                0.0, -0.0, 1e-9, 0.02, 0.7, -2.0, 4.0, -100.0, 8191.0, 8193.5, 999_999.0, -1_000_001.0, 3e9,
                $ty::MAX, INF, $ty::NAN,
            ];
            const EXTREMES: [$ty; 9] = [
                0.0, -0.0, $ty::MIN_POSITIVE, $ty::MIN_POSITIVE / 4.0, -1.0, $ty::MAX, INF, -INF, $ty::NAN,
            ];

            same_as_rust! {
                rounding(x: $ty = EDGES) -> [$ty; 8] => {
                    [x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract(), x.signum(), x.abs()]
                }
                casts(x: $ty = EDGES) -> (i32, u32, i64, u64, f32, f64) => {
                    (x as i32, x as u32, x as i64, x as u64, x as f32, x as f64)
                }
                classes(x: $ty = EXTREMES) -> [bool; 6] => {
                    [x.is_normal(), x.is_subnormal(), x.is_nan(), x.is_finite(), x.is_infinite(), x.is_sign_negative()]
                }
                neighbours(x: $ty = EXTREMES) -> [$bits; 2] => { [x.next_up().to_bits(), x.next_down().to_bits()] }
                roots(x: $ty = EDGES) -> [$ty; 4], within relative($tight) => { [x.sqrt(), x.cbrt(), x.recip(), x.to_radians()] }
                exponentials(x: $ty = EDGES) -> [$ty; 3], within relative($tight) => { [x.exp(), x.exp2(), x.exp_m1()] }
                logarithms(x: $ty = EDGES) -> [$ty; 4], within $tight => { [x.ln(), x.log2(), x.log10(), x.log(3.0)] }
                small_logarithms(x: $ty = EDGES) -> $ty, within relative($tight) => { x.ln_1p() }
                whole_logarithms(x: $ty = [1.0, 8.0, 10.0, 1000.0, 1024.0, 1e6]) -> [$ty; 2] => { [x.log10().floor(), x.log2().floor()] }
                hyperbolic(x: $ty = EDGES) -> [$ty; 3], within relative($tight) => { [x.sinh(), x.cosh(), x.tanh()] }
                largest_hyperbolic(x: $ty = [88.0, 89.0, -89.4, 89.5]) -> [$ty; 2], within relative($tight) => { [x.sinh(), x.cosh()] }
                inverse_hyperbolic(x: $ty = EDGES) -> [$ty; 3], within relative($tight) => { [x.asinh(), x.acosh(), x.atanh()] }
                angles_of_any_size(x: $ty = ANGLES) -> (($ty, $ty), $ty), within $tight => { (x.sin_cos(), x.tan()) }
                small_sines(x: $ty = [1e-9, -1e-4, 0.02]) -> $ty, within relative($tight) => { x.sin() }
                inverse_angles(x: $ty = EDGES) -> [$ty; 3], within $loose => { [x.asin(), x.acos(), x.atan()] }
            }

            same_as_rust! {
                exact_pairs(x: $ty = EDGES, y: $ty = MODEST) -> [$ty; 5] => {
                    [x % y, x.rem_euclid(y), x.copysign(y), x.midpoint(y), x * y]
                }
                euclidean_quotients(x: $ty = MODEST, y: $ty = MODEST) -> $ty, within 1e-30 => { x.div_euclid(y) }
                hypot(x: $ty = EDGES, y: $ty = EDGES) -> $ty, within relative($tight) => { x.hypot(y) }
                powers(x: $ty = MODEST, y: $ty = MODEST) -> [$ty; 2], within $tight => { [x.powf(y), x.powi(y.clamp(-5.0, 5.0) as i32)] }
                order(x: $ty = MODEST, y: $ty = MODEST) -> ([$ty; 3], [bool; 2]), within 1e-30 => {
                    ([x.min(y), x.max(y), x.clamp(-1.0, 2.0)], [x != y, x <= y])
                }
                atan2(y: $ty = MODEST, x: $ty = MODEST) -> $ty, within $loose => { y.atan2(x) }
            }
        }
    )*};
}

of_both_floats! {
    of_f32: f32, u32, within 1e-5, or 5e-4;
    of_f64: f64, u64, within 1e-14, or 1e-14;
}
