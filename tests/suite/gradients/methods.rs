//! The slope of every float method, against finite differences of Rust's own in `f64`.

use wgweave::lang::math;

use super::*;

/// One kernel for all, in which invocation `i` applies formula `i` to its own three elements.
macro_rules! formulas {
    ($name:ident, $count:ident: |$x:ident, $y:ident, $z:ident| $($number:literal => $formula:expr;)*) => {
        const $count: usize = [$($number),*].len();

        #[function]
        fn $name<T: Float>(which: usize, $x: T, $y: T, $z: T) -> T {
            match which {
                $($number => $formula,)*
                _ => T::ZERO,
            }
        }
    };
}

formulas! { smooth, SMOOTH: |x, y, z|
    0 => x.min(y) + x.max(z) * y;
    1 => x.clamp(y, z) + y.clamp(x, z) + z.clamp(x, y) * x;
    2 => x.midpoint(y) * z.div_euclid(x);
    3 => (-z).rem_euclid(y) + z % x;
    4 => (-x).abs() * y.signum();
    5 => z.floor() * x + z.ceil() * y + z.round() + z.round_ties_even() + z.trunc();
    6 => z.fract() + x.recip();
    7 => x.sqrt() + (-y).cbrt();
    8 => x.to_degrees() + y.to_radians();
    9 => x.exp() + y.exp2() + z.exp_m1();
    10 => x.ln() + y.ln_1p();
    11 => x.log(z) + y.log2() + z.log10();
    12 => x.sin() + y.cos() + z.tan();
    13 => x.asin() + y.acos() + z.atan();
    14 => x.atan2(-y) + y.hypot(-z);
    15 => x.sinh() + y.cosh() + z.tanh();
    16 => x.asinh() + y.atanh() + z.acosh();
    17 => x.powf(z) + (-y).powi(3) + z.powi(-2);
    18 => x.copysign(-y) + (-z).copysign(-x);
    19 => x.mul_add(y, z) / z - -x;
    20 => math::fast_min(x, y) + math::fast_max(y, z);
    21 => math::smoothstep(x, z, y) + math::mix(x, y, z) + math::saturate(x);
}

#[test]
fn every_method_has_its_slope() {
    #[kernel(workgroup_size = SMOOTH)]
    fn each(x: &[f32], out: &mut [f32]) {
        let i = global_id().x as usize;
        out[i] = smooth(i, x[3 * i], x[3 * i + 1], x[3 * i + 2]);
    }
    let at = [0.32, 0.7, 1.2].repeat(SMOOTH);
    let expected = differences(&at, |x| {
        (0..SMOOTH).map(|i| smooth(i, x[3 * i], x[3 * i + 1], x[3 * i + 2])).sum()
    });
    assert_gradient(&each::kernel(), SMOOTH, &at, &expected);
}

#[test]
fn the_fast_functions_have_the_slopes_of_the_exact_ones() {
    #[kernel(workgroup_size = 1)]
    fn fast(x: &[f32], out: &mut [f32]) {
        let (sine, root) = (math::fast_sin(x[0]) * math::fast_cos(x[1]), math::inverse_sqrt(x[2]));
        out[0] = sine
            + root
            + math::fast_tanh(x[3])
            + math::fast_pow(x[4], x[5])
            + x[6].next_up() * x[7].next_down();
    }
    let at = [0.3, 0.7, 1.2, -0.4, 1.5, 2.5, 2.0, 3.0];
    let expected = differences(&at, |x| {
        x[0].sin() * x[1].cos() + x[2].powf(-0.5) + x[3].tanh() + x[4].powf(x[5]) + x[6] * x[7]
    });
    for found in both_modes(&fast::kernel(), 1, &at) {
        assert!(
            found.iter().zip(&expected).all(|(&a, b)| (f64::from(a) - b).abs() < 2e-3),
            "{found:?}"
        );
    }
}

/// The expected values are PyTorch's.
#[test]
fn kinks_and_ties_follow_pytorch() {
    #[kernel(workgroup_size = 1)]
    fn kinks(x: &[f32], out: &mut [f32]) {
        out[0] = x[0].abs()
            + x[1].max(x[2])
            + x[3].min(1.0)
            + x[4].clamp(0.0, 1.0)
            + x[5].clamp(0.0, 1.0);
        out[1] = x[6].powf(2.0) + x[7].powf(x[8]) + x[9].powi(0) + Vec2::new(x[10], x[11]).length();
    }
    let at = [0.0, 2.0, 2.0, 1.0, 0.0, 1.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0];
    assert_gradient(
        &kinks::kernel(),
        1,
        &at,
        &[0.0, 0.5, 0.5, 0.5, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    );
}

#[function]
fn geometry<T: Float>(u: Vector3<T>, v: Vector3<T>) -> T {
    let m = wgweave::lang::Matrix3::from_cols(u, v, u.cross(v));
    let turned = (m * m.transpose() * u.x + m - m / v.y) * v - m.inverse() * u;
    let mut scaled = m;
    scaled *= m;
    turned.dot(u.normalize())
        + u.distance(v) * v.length()
        + (-scaled).determinant()
        + (u.abs() / v).max(u).element_sum()
}

#[test]
fn vectors_and_matrices_have_their_slopes() {
    #[kernel(workgroup_size = 1)]
    fn shapes(x: &[f32], out: &mut [f32]) {
        out[0] = geometry(Vec3::new(x[0], x[1], x[2]), Vec3::new(x[3], x[4], x[5]));
    }
    let at = [0.9, -0.3, 0.4, 0.2, 1.1, -0.6];
    let expected = differences(&at, |x| {
        geometry(Vector3::new(x[0], x[1], x[2]), Vector3::new(x[3], x[4], x[5]))
    });
    assert_gradient(&shapes::kernel(), 1, &at, &expected);
}

#[test]
fn a_rotation_has_its_slope() {
    #[kernel(workgroup_size = 1)]
    fn rotate(x: &[f32], out: &mut [f32]) {
        out[0] = (Quat::from_rotation_z(x[0]) * Vec3::new(x[1], x[2], 1.0)).x;
    }
    let at = [0.8, 2.0, -1.0];
    assert_gradient(
        &rotate::kernel(),
        1,
        &at,
        &differences(&at, |x| x[1] * x[0].cos() - x[2] * x[0].sin()),
    );
}

#[test]
fn a_gradient_passes_through_rounding_to_a_narrower_float() {
    #[kernel(workgroup_size = 1)]
    fn narrow(x: &[f32], out: &mut [f32]) {
        let rounded = bf16::from_f32(x[0]);
        out[0] = (rounded * rounded).to_f32() + (x[1] as i32) as f32;
    }
    assert_gradient(&narrow::kernel(), 1, &[1.5, 2.5], &[3.0, 0.0]);
}

#[function(gradient = softplus_gradient)]
fn softplus<T: Float>(x: T) -> T {
    x.max(T::ZERO) + (-x.abs()).exp().ln_1p()
}

#[function]
fn softplus_gradient<T: Float>(x: T, gradient: T) -> T {
    gradient * (x - softplus(x)).exp()
}

/// Its gradient is that of `(x * n, y)`, and not its own.
#[function(gradient = quantised_gradient)]
fn quantised(x: f32, n: u32, y: f32) -> Vec2 {
    Vec2::new(f32::from_bits((x * n as f32).to_bits() & !0xfff), y.round())
}

#[function]
fn quantised_gradient(_x: f32, n: u32, _y: f32, gradient: Vec2) -> (f32, u32, f32) {
    (gradient.x * n as f32, 0, gradient.y)
}

#[function(no_gradient)]
fn doubled_constant(x: &[f32], k: usize, copy: &mut f32) -> f32 {
    *copy = x[k];
    2.0 * x[k]
}

#[test]
fn a_function_gives_its_own_derivative_or_stops_it() {
    #[kernel(workgroup_size = 1)]
    fn options(x: &[f32], out: &mut [f32]) {
        #[function(no_gradient)]
        fn constant(x: f32) -> f32 {
            x
        }
        let mut copy = x[0];
        out[0] = softplus(x[0]) + quantised(x[1], 3, x[2]).dot(Vec2::new(2.0, 5.0));
        out[1] = x[3] * doubled_constant(x, 3, &mut copy) + copy + constant(x[4]) * x[4];
    }
    assert_gradient(&options::kernel(), 1, &[0.0, 1.0, 2.25, 3.0, 7.0], &[0.5, 6.0, 5.0, 6.0, 7.0]);
    assert!(!options::kernel().wgsl().contains("gradient"));
}

/// NVIDIA's driver computes such a difference again for each use, and may round it differently.
#[test]
fn a_bound_passes_its_gradient_to_a_difference_of_products() {
    #[kernel(workgroup_size = 24)]
    fn bounded(x: &[f32], out: &mut [f32]) {
        let i = global_id().x as usize;
        let [a, b, c] = [0, 1, 2].map(|k: usize| x[3 * i + k]);
        let difference = a * a - b * c;
        out[i] = match i % 3 {
            0 => difference.min(c + 4.0),
            1 => difference.clamp(-4.0, c + 4.0),
            _ => difference.copysign(difference + a * a * 1e-9),
        };
    }
    let at = varied(3 * 24);
    let expected = differences(&at, |x| x.chunks(3).map(|it| it[0] * it[0] - it[1] * it[2]).sum());
    assert_gradient(&bounded::kernel(), 24, &at, &expected);
}
