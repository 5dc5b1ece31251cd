//! The bounds that docs/cpu.md states. With `WGWEAVE_EVERY_FLOAT=1`, a function of one `f32` is tried
//! on them all, which takes a minute or two each.

use super::*;

const EDGES: [f64; 22] = [
    0.0,
    0.5,
    1.0,
    2.0,
    3.0,
    10.0,
    88.72284,
    89.41599,
    103.97208,
    128.0,
    149.0,
    709.782712893384,
    745.1332191019412,
    1024.0,
    1074.0,
    1e6,
    4e6,
    1e18,
    1e-40,
    1e-310,
    f64::INFINITY,
    f64::NAN,
];

fn edges() -> impl Iterator<Item = f64> + Clone {
    let near = |it: f64| {
        let single = it as f32;
        [it.next_down(), it, it.next_up(), single.next_down().into(), single.next_up().into()]
    };
    EDGES.into_iter().flat_map(near).flat_map(|it| [it, -it])
}

/// Seeded numbers: of any size, of the sizes at which functions bend, near 1, and near multiples of π / 2.
fn numbers(seed: u64) -> impl Iterator<Item = f64> {
    (0..100_000u64).map(move |k| {
        let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = mix(mix(mix(k + (seed << 32))));
        let (unit, size) = ((bits as i64) as f64 / 2f64.powi(63), (bits >> 8 & 31) as i32);
        match k % 6 {
            0 => f64::from_bits(bits),
            1 => f32::from_bits((bits >> 32) as u32).into(),
            2 => 1.0 + unit / 2f64.powi(size),
            3 => (unit * 2f64.powi(size)).round() * std::f64::consts::FRAC_PI_2,
            _ => unit * 2f64.powi(size / 2 - 4),
        }
    })
}

/// The error in units of the last place, of a float with these digits and this least step.
fn error(found: f64, exact: f64, rounded: f64, (digits, least): (u32, f64)) -> f64 {
    if !rounded.is_finite() || exact == 0.0 || found.is_nan() {
        let is_same = found.to_bits() == rounded.to_bits() || found.is_nan() && rounded.is_nan();
        return if is_same { 0.0 } else { f64::INFINITY };
    }
    let power = f64::from_bits(exact.to_bits() & f64::INFINITY.to_bits());
    let signs = if found.is_sign_negative() == exact.is_sign_negative() { 0.0 } else { 1e9 };
    (found - exact).abs() / (power / (1u64 << (digits - 1)) as f64).max(least) + signs
}

fn single_error(found: f32, exact: f64) -> f64 {
    error(found.into(), exact, (exact as f32).into(), (24, f32::from_bits(1).into()))
}

fn double_error(found: f64, exact: f64) -> f64 {
    error(found, exact, exact, (53, f64::from_bits(1)))
}

fn check<A: std::fmt::Debug>(name: &str, bound: f64, errors: impl Iterator<Item = (f64, A)>) {
    let (worst, at) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are arguments");
    println!("{name}: {worst:.3} at {at:?}");
    assert!(worst <= bound, "{name} is {worst} units off at {at:?}");
}

fn singles() -> Box<dyn Iterator<Item = f32>> {
    match std::env::var_os("WGWEAVE_EVERY_FLOAT") {
        Some(_) => Box::new((0..=u32::MAX).map(f32::from_bits)),
        None => Box::new(edges().chain(numbers(0)).map(|it| it as f32)),
    }
}

fn pairs() -> impl Iterator<Item = (f64, f64)> {
    let whole = numbers(3).zip(numbers(4).skip(4).map(f64::round));
    let mixed = (0..6).flat_map(|skipped| numbers(1).zip(numbers(2).skip(skipped)).take(30_000));
    edges().flat_map(|x| edges().map(move |y| (x, y))).chain(mixed).chain(whole)
}

/// Rust's own loses digits near 1.
fn exact_acosh(x: f64) -> f64 {
    if (1.0..2.0).contains(&x) { ((x - 1.0) * (x + 1.0)).sqrt().asinh() } else { x.acosh() }
}

/// Rust's own loses digits near -1.
fn exact_atanh(x: f64) -> f64 {
    x.abs().atanh().copysign(x)
}

/// A row has the exact function, the bounds for `f32` and `f64`, and the sizes that may be left to `std`.
macro_rules! of_one {
    ($($name:ident: $exact:expr, $single:literal $(and $double:literal)?, $is_left:expr;)*) => {$(
        #[test]
        fn $name() {
            let stays = |x: f64, found: f64| !(found.is_nan() && $is_left(x.abs()));
            let found = singles().map(|x| (x, crate::math::$name(x))).filter(|it| stays(it.0.into(), it.1.into()));
            check(stringify!($name), $single, found.map(|(x, it)| (single_error(it, $exact(x.into())), x)));
            $(
                let found = edges().chain(numbers(0)).map(|x| (x, crate::math::$name(x))).filter(|it| stays(it.0, it.1));
                check(concat!(stringify!($name), " of f64"), $double, found.map(|(x, it)| (double_error(it, $exact(x)), x)));
            )?
        }
    )*};
}

mod bounds {
    use super::{check, double_error, edges, numbers, single_error, singles};

    of_one! {
        exp: f64::exp, 2.0 and 2.0, |_| false;
        exp2: f64::exp2, 2.0 and 2.0, |_| false;
        exp_m1: f64::exp_m1, 3.0 and 3.0, |_| false;
        sinh: f64::sinh, 3.0 and 4.0, |size| size > 88.0;
        cosh: f64::cosh, 2.0 and 3.0, |size| size > 88.0;
        tanh: f64::tanh, 3.0 and 4.0, |_| false;
        ln: f64::ln, 2.0 and 2.0, |_| false;
        log2: f64::log2, 3.0 and 3.0, |_| false;
        log10: f64::log10, 1.0, |_| false;
        ln_1p: f64::ln_1p, 2.0 and 2.0, |_| false;
        asinh: f64::asinh, 3.0 and 4.0, |size| size >= 1e18;
        acosh: super::exact_acosh, 3.0 and 4.0, |size| size >= 0.9e18;
        atanh: super::exact_atanh, 3.0 and 4.0, |_| false;
        sin: f64::sin, 2.0 and 3.0, |size| size >= 1e6;
        cos: f64::cos, 2.0 and 3.0, |size| size >= 1e6;
        tan: f64::tan, 5.0 and 5.0, |size| size >= 1e6;
        asin: f64::asin, 3.0 and 3.0, |_| false;
        acos: f64::acos, 2.0 and 2.0, |_| false;
        atan: f64::atan, 3.0 and 5.0, |_| false;
        cbrt: f64::cbrt, 1.0, |_| false;
    }
}

#[test]
fn functions_of_two_numbers_keep_their_bounds() {
    let single = |name, bound, ours: fn(f32, f32) -> f32, exact: fn(f64, f64) -> f64| {
        let errors = pairs().map(|(x, y)| (x as f32, y as f32)).filter_map(|(x, y)| {
            let (found, is_usual) = (ours(x, y), [x, y].iter().all(|it| (1e-3..1e3).contains(it)));
            let error = single_error(found, exact(x.into(), y.into()));
            (is_usual || !found.is_nan()).then_some((error, (x, y)))
        });
        check(name, bound, errors);
    };
    single("powf", 1.0, powf, f64::powf);
    single("hypot", 1.0, hypot, f64::hypot);
    single("log", 3.0, log, f64::log);
    single("atan2", 3.0, atan2, f64::atan2);
    single("rem", 0.0, rem, |x, y| x % y);
    let errors = pairs().filter(|(x, y)| !(x / y).is_nan());
    check(
        "atan2 of f64",
        5.0,
        errors.map(|(x, y)| (double_error(atan2(x, y), x.atan2(y)), (x, y))),
    );
}

#[test]
fn results_that_fit_are_exact() {
    for whole in 1..=255u16 {
        let x = f32::from(whole);
        assert_eq!([powf(x, 1.0), powf(x, 2.0), powf(-x, 3.0)], [x, x * x, -x * x * x]);
        assert_eq!([cbrt(x * x * x), powf(x * x, 0.5), hypot(3.0 * x, 4.0 * x)], [x, x, 5.0 * x]);
    }
    for power in -149..=127 {
        let x = 2f64.powi(power) as f32;
        assert_eq!([exp2(power as f32), log2(x)], [x, power as f32]);
    }
    (0..=10).for_each(|power| assert_eq!(log10(10f64.powi(power) as f32), power as f32));
    assert_eq!([exp(0.0), cos(0.0), cosh(0.0), sin(std::f32::consts::FRAC_PI_2)], [1.0; 4]);
    assert_eq!([tanh(10.0), tanh(f32::MAX), log(8.0, 2.0)], [1.0, 1.0, 3.0]);
}
