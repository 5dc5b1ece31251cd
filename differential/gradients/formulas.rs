//! The functions that random kernels call. Each keeps its operands within its domain.

use wgweave::lang::{Matrix2, Matrix3};
use wgweave::prelude::*;

pub const SMOOTH: usize = 42;
pub const KINKED: usize = 10;

#[derive(Clone, Copy, KernelValue)]
enum Shape<T: Float> {
    Circle(T),
    Rectangle { width: T, height: T },
}

#[function]
fn number<T: Float>(value: f32) -> T {
    T::from_f32(value)
}

#[function]
fn scale_and_shift<T: Float>(value: &mut T, by: T) {
    *value *= by;
    *value -= by;
}

/// In several functions, since a kernel keeps every arm of a long `match`.
#[function]
pub fn smooth<T: Float>(#[comptime] which: usize, x: T, y: T, z: T) -> T {
    let (positive, small) = (x * x + number::<T>(0.5), x / (T::ONE + x * x));
    if which < 13 {
        algebraic(which, x, y, z, positive, small)
    } else if which < 25 {
        transcendental(which, x, y, positive, small)
    } else if which < 37 {
        aggregate(which, x, y, z, positive)
    } else if which == 37 {
        -x
    } else {
        small + small
    }
}

#[function]
fn algebraic<T: Float>(#[comptime] which: usize, x: T, y: T, z: T, positive: T, small: T) -> T {
    let one = T::ONE;
    match which {
        0 | 1 => x + y,
        2 => x - y,
        3..=5 => x * y,
        6 => y / positive,
        7 => x.mul_add(y, -z),
        8 => positive.sqrt() + positive.cbrt(),
        9 => positive.recip(),
        10 => small.exp() + small.exp2() + small.exp_m1(),
        11 => positive.ln() + small.ln_1p(),
        _ => positive.log2() - positive.log10() + positive.log(y * y + one + one),
    }
}

#[function]
fn transcendental<T: Float>(#[comptime] which: usize, x: T, y: T, positive: T, small: T) -> T {
    let one = T::ONE;
    match which {
        13 => x.sin(),
        14 => x.cos(),
        15 => small.tan(),
        16 => small.asin() + small.acos() * y,
        17 => x.atan() + y.atan2(positive),
        18 => small.sinh() * small.cosh(),
        19 => x.tanh(),
        20 => x.asinh() + (positive + one).acosh() + small.atanh(),
        21 => y.hypot(positive),
        22 => positive.powf(y.sin()),
        23 => small.powi(3) + positive.powi(-2),
        _ => x.midpoint(y).to_radians().to_degrees(),
    }
}

#[function]
fn aggregate<T: Float>(#[comptime] which: usize, x: T, y: T, z: T, positive: T) -> T {
    let (one, half) = (T::ONE, number::<T>(0.5));
    let (u, v) = (Vector3::new(x, y, one + z * z), Vector3::new(z, half, x * y));
    match which {
        25 => u.dot(v),
        26 => u.cross(v).y,
        27 => u.length() - v.distance(v * half - u),
        28 => u.normalize().dot(v),
        29 => (u * v + u / positive - v * y).element_sum(),
        30 => (Matrix3::from_cols(u, v, u.zxy()) * v).z,
        31 => {
            let m = Matrix2::from_cols(u.truncate(), v.truncate());
            (m * m.transpose() * y - m).determinant().tanh()
        }
        32 => {
            let mut w = u;
            w.x *= w.y;
            w *= z;
            w.x + w.y
        }
        33 => {
            let mut own = x;
            scale_and_shift(&mut own, y);
            own
        }
        34 => [x, y, z].iter().fold(one, |product, &it| product * it.sin()),
        35 => {
            let (a, b) = ((x.sin(), x.cos()), (y, [z, x]));
            a.0 * b.0 + a.1 * b.1[0]
        }
        _ => {
            let shapes = [Shape::Circle(x), Shape::Rectangle { width: y, height: z }];
            let area = |shape| match shape {
                Shape::Circle(radius) => radius * radius,
                Shape::Rectangle { width, height } => width * height,
            };
            area(shapes[0]) - area(shapes[1])
        }
    }
}

/// Of `x`, and of `y`, which is not near it.
#[function]
pub fn kinked<T: Float>(#[comptime] which: usize, x: T, y: T) -> T {
    let gap = x - y;
    match which {
        0 => x.max(y),
        1 => x.min(y),
        2 => gap.abs(),
        3 => x.clamp(y, y + T::ONE),
        4 => x.copysign(gap) * x,
        5 => gap.fract(),
        6 => gap.floor() * x,
        7 => gap % T::ONE + gap.rem_euclid(T::ONE),
        8 => {
            let root = gap.sqrt();
            if gap > T::ZERO { root * x } else { y }
        }
        _ => {
            if gap < T::ZERO {
                return x * y;
            }
            gap.signum() * y
        }
    }
}
